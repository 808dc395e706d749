#include "daqloop/testbench/profile/profile.hpp"

#include <algorithm>
#include <set>

#include "daqloop/core/files.hpp"
#include "daqloop/kernels/stages.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/live/plan.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/profile/kernel_profile.hpp"
#include "daqloop/testbench/profile/slowdown.hpp"
#include "daqloop/testbench/profile/socket_profile.hpp"
#include "daqloop/testbench/profile/subject.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench {
namespace {

using namespace profile;

// A socket keeps three threads busy: its sender, its receiver and its processing.
std::vector<std::size_t> socket_counts(const ProfileOptions& wanted, const Options& options) {
  const bool uses_sockets = wanted.parts.empty() || std::ranges::count(wanted.parts, "sockets") > 0;
  if (!uses_sockets) {
    refuse_options({{!wanted.sockets.empty(), "--sockets"},
                    {wanted.soak_s > 0, "--soak-s"},
                    {wanted.boards != 1, "--boards"},
                    {!options.overrides.empty(), "--set"},
                    {options.seed.has_value(), "--seed"},
                    {!options.rtl.empty(), "--rtl"}},
                   "acts on the sockets, which --only leaves out");
    return {};
  }
  std::set<std::size_t> counts(wanted.sockets.begin(), wanted.sockets.end());
  if (counts.empty())
    counts = job_count({}) >= 12 && !wanted.quick ? std::set<std::size_t>{1, 4}
                                                  : std::set<std::size_t>{1};
  return {counts.begin(), counts.end()};
}

Result blank_result(const Subject& subject, const ProfileOptions& wanted,
                    const std::vector<std::size_t>& sockets, kernels::Backend backend) {
  const Parameters parameters = resolve(subject.planned, *subject.chain);
  Result result{.name = subject.planned.name,
                .chain = subject.chain->name,
                .description = subject.planned.description,
                .seed = parameters.integer_as<std::uint64_t>("run.seed"),
                .parameters = values_of(parameters)};
  Texts parts = subject.workloads;
  for (const std::size_t count : sockets) parts.push_back(sockets_text(count));
  result.parameters["profile.backend"] = std::string(to_text(backend));
  result.parameters["profile.quick"] = wanted.quick;
  result.parameters["profile.parts"] = parts;
  for (const WorkloadKind& kind : subject.chain->live->profiling.workloads) {
    if (kind.source && std::ranges::count(subject.workloads, kind.name) > 0)
      result.parameters["profile.input"] = kind.source();
  }
  result.findings.checks.push_back(unfinished_check("the run was interrupted"));
  return result;
}

class Profiler {
 public:
  Profiler(const ProfileOptions& wanted, const Options& options, kernels::Backend backend,
           const std::vector<std::size_t>& sockets, report::Section& section)
      : wanted_(wanted),
        options_(options),
        backend_(backend),
        effort_(wanted.quick ? kQuickEffort : Effort()) {
    Sheet sheet(machine_, section);
    if (wanted.quick)
      sheet.say(
          "With --quick, inputs fit in a cache and runs in a buffer: the rates are only rough.");
    ceilings_ = measure_ceilings(backend, sockets, effort_, sheet);
  }

  void profile(const Subject& subject, const Baseline::Case* before, Result& result,
               report::Section& section) const {
    const Stopwatch stopwatch;
    show(fmt::format("\n== {} ==\n", result.name));
    Findings findings = machine_;
    Sheet sheet(findings, section);
    Timeline timeline;
    const auto threads =
        static_cast<int>(std::get<std::int64_t>(result.parameters.at("host.threads")));
    const double headroom = profile_kernels(
        subject.chain->live->profiling.workloads, subject.workloads,
        {backend_, threads, effort_.input_bytes}, effort_, ceilings_, timeline, sheet);
    if (subject.has_sockets) profile_host(subject, headroom, result, timeline, sheet);
    if (before != nullptr)
      check_slowdown(*before, findings, wanted_.allowed_slowdown_percent, sheet);
    findings.text_files["timeline.json"] = timeline.to_json();
    result.findings = std::move(findings);
    result.wall_time_s = stopwatch.elapsed_s();
    show('\n' + to_text(result, false));
  }

 private:
  void profile_host(const Subject& subject, double kernel_headroom, Result& result,
                    Timeline& timeline, Sheet& sheet) const {
    const TemporaryFolder scratch(options_.out);
    Case planned = subject.planned;
    planned.backend = backend_;
    Result simulated;
    const std::optional<Stream> stream =
        record_stream(planned, *subject.chain, scratch.path(), simulated);
    for (const Check& check : simulated.findings.checks) sheet.check("simulation_", check);
    result.rtl_hash = simulated.rtl_hash;
    result.replaced_modules = simulated.replaced_modules;
    result.rtl_files = simulated.rtl_files;
    if (!stream) return;
    const double board_gbps = stream->board_bytes_per_s * kGbitPerByte;
    sheet.metric("board_gbps", board_gbps);
    sheet.metric("board_cycles_per_cpu_s", simulated.findings.metrics.at("board_cycles_per_cpu_s"));
    sheet.say(fmt::format(
        "\nThe RTL sent {1} datagrams in {0} frame(s), at {2:.3g} Gbit/s in simulated time: "
        "that is the real rate below.",
        stream->digests.size(), stream->playlist.datagrams(), board_gbps));
    if (stream->is_one_burst) {
      sheet.say(
          "With so few frames it lacks the pauses between them, so the real rate may be far lower, "
          "and the sizing too high.");
    }
    const BoardLoad load = profile_sockets(*stream, wanted_, effort_, ceilings_, timeline, sheet);
    const bool has_gpu = backend_ == kernels::Backend::cuda && std::isfinite(kernel_headroom);
    sheet.table("sizing", sizing_for(wanted_.boards, load,
                                     has_gpu ? std::optional(kernel_headroom) : std::nullopt));
  }

  const ProfileOptions& wanted_;
  const Options& options_;
  kernels::Backend backend_;
  Effort effort_;
  Findings machine_;
  Ceilings ceilings_;
};

}  // namespace

bool run_profile(const ProfileOptions& wanted, const Options& options, const Chains& chains) {
  std::optional<Baseline> baseline;  // First, since it may be in --out.
  if (!options.baseline.empty()) baseline = read_baseline(options.baseline);
  const std::vector<Subject> subjects = subjects_of(wanted, options, chains);
  const std::vector<std::size_t> sockets = socket_counts(wanted, options);
  std::vector<Result> results;
  std::vector<const Baseline::Case*> earlier;
  for (const Subject& subject : subjects) {
    results.push_back(
        blank_result(subject, wanted, sockets, kernels::choose_backend(options.backend)));
    earlier.push_back(baseline ? &comparable_case(*baseline, results.back()) : nullptr);
  }
  set_aside_verdict(options.out);
  Outcome outcome = begin("profile", options);
  set_aside_side_files(options.out, {});
  outcome.streamed = true;  // It has no arrays.
  outcome.by_case = subjects.size() > 1;
  outcome.results = std::move(results);

  const Interruptions interruptions;
  try {
    const Profiler profiler(wanted, options, outcome.backend, sockets,
                            outcome.sections.emplace_back(report::Section{"The machine"}));
    for (std::size_t index = 0; index < subjects.size(); ++index) {
      Result& result = outcome.results[index];
      profiler.profile(subjects[index], earlier[index], result,
                       outcome.sections.emplace_back(report::Section{"Profile of " + result.name}));
    }
  } catch (const Interrupted&) {
    show("Interrupted: the chains that were finished are stored.\n");
  }
  return conclude(outcome, options);
}

}  // namespace daqloop::testbench
