#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "daqloop/core/files.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/commands/plan.hpp"
#include "daqloop/testbench/coverage/gate.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/release/baseline.hpp"
#include "daqloop/testbench/release/causes.hpp"
#include "daqloop/testbench/release/resources.hpp"
#include "daqloop/testbench/release/revisions.hpp"
#include "daqloop/testbench/release/shard.hpp"
#include "daqloop/testbench/release/untested_rtl.hpp"
#include "daqloop/testbench/replay/explain.hpp"
#include "daqloop/testbench/runner.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

// On a terminal only, and erased by whatever is printed next.
void draw_progress(std::size_t ended, std::size_t planned) {
  if (isatty(STDERR_FILENO) == 0) return;
  constexpr std::size_t kWidth = 30;
  fmt::print(stderr, "\r\033[K");
  if (ended == planned) return;
  fmt::print(stderr, "[{:<{}}] {}/{}", std::string(kWidth * ended / planned, '#'), kWidth, ended,
             planned);
}

// As run_cases(), but those with run.start_early go first.
bool run_long_first(const std::vector<Case>& cases, const Chains& chains, std::size_t jobs,
                    const std::function<void(std::size_t, Result)>& finished) {
  std::vector<std::size_t> order(cases.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(), [&](std::size_t index) {
    const auto early = cases[index].settings.find("run.start_early");
    return early != cases[index].settings.end() && early->second.value == Value(true);
  });
  std::vector<Case> ordered;
  ordered.reserve(cases.size());
  for (const std::size_t index : order) ordered.push_back(cases[index]);
  return run_cases(ordered, chains, jobs, [&](std::size_t place, Result result) {
    finished(order[place], std::move(result));
  });
}

// False if it was interrupted.
bool run_all(const std::vector<Case>& cases, const Options& options, const Chains& chains,
             CoverageGate& coverage, Outcome& outcome) {
  constexpr double kStoreIntervalS = 10;  // What a kill or a power cut can lose.
  std::vector<bool> has_ended(cases.size());
  std::vector<std::vector<std::string>> notes(cases.size());
  std::size_t ended = 0;
  std::size_t shown = 0;
  Stopwatch stored;
  const auto finished = [&](std::size_t index, Result result) {
    coverage.take(result);
    if (result.passed() && index % options.seeds != 0) {  // One seed's pictures stand for the rest.
      result.findings.svg_figures.clear();
      result.findings.arrays.clear();
    }
    notes[index] = first_notes(cases[index], result, chains,
                               case_folder(cases[index], options, outcome.by_case));
    for (const std::string& note : notes[index]) result.findings.notes.push_back(note);
    outcome.results[index] = std::move(result);
    has_ended[index] = true;
    draw_progress(0, 0);
    for (; shown < cases.size() && has_ended[shown]; ++shown) {
      show(to_text(outcome.results[shown], !outcome.by_case));
      if (!outcome.by_case) continue;  // It was shown in full.
      for (const std::string& note : notes[shown]) show(fmt::format("      {}\n", note));
    }
    draw_progress(++ended, cases.size());
    if (ended < cases.size() && stored.elapsed_s() > kStoreIntervalS) {
      write_output(options.out, outcome);
      stored = Stopwatch();
    }
  };

  draw_progress(0, cases.size());
  try {
    if (run_long_first(cases, chains, job_count(options), finished)) return true;
    fmt::print(stderr, "\nInterrupted after {} of {} cases.\n", ended, cases.size());
    return false;
  } catch (const std::exception&) {
    draw_progress(0, 0);
    if (ended > 0) write_output(options.out, outcome);
    throw;
  }
}

void request_waveform(const std::string& span, const fs::path& folder, const Chains& chains,
                      Case& planned) {
  if (!planned.skip_reason.empty() ||
      !runs_rtl(resolve(planned, chain_named(chains, planned.chain, planned.name))))
    return;
  planned.probe = waveform_span(span);
  planned.probe.waveform_file = folder / "waveform.fst";
  prepare_output(folder);
}

bool run_planned(std::string command, std::vector<Case> cases, bool by_case, const Options& options,
                 const Chains& chains, const std::optional<Baseline>& baseline = {}) {
  CoverageGate coverage(options, chains, cases);
  require_yosys(options);
  Outcome outcome = begin(std::move(command), options);
  outcome.shard = options.shard;
  outcome.by_case = by_case;
  coverage.begin(outcome);
  std::vector<fs::path> inputs;
  for (Case& planned : cases) {
    planned.backend = outcome.backend;
    const fs::path folder = case_folder(planned, options, by_case);
    if (options.waveform) request_waveform(*options.waveform, folder, chains, planned);
    planned.capture_file = folder / "wire.pcap";
    make_way(planned.capture_file);
    for (const auto& [name, setting] : planned.settings) add_inputs(setting.value, inputs);
    outcome.results.push_back(
        unfinished_result(planned, chains, "the run ended before this case did"));
  }
  outcome.inputs = inputs;
  set_aside_side_files(options.out, inputs);
  set_aside_evidence(options.out, inputs);
  if (const std::string verilator = sim::verilator_version(); !verilator.empty()) {
    outcome.versions["verilator"] = verilator;
  }
  const bool is_whole = run_all(cases, options, chains, coverage, outcome);
  note_revisions(outcome);
  if (is_whole) note_untested_rtl(options.rtl, outcome);
  coverage.conclude(outcome);
  group_failures(outcome);
  if (is_whole) count_resources(options, baseline, outcome);
  if (baseline) compare_with(*baseline, outcome);
  if (is_whole) explain_failures(cases, options, chains, outcome);
  return conclude(outcome, options);
}

}  // namespace

bool run(const fs::path& scenario, const Options& options, const Chains& chains) {
  set_aside_verdict(options.out);
  open_input(scenario);
  return run_planned("run", plan_cases({scenario}, options, chains), false, options, chains);
}

bool regress(std::vector<fs::path> paths, const Options& options, const Chains& chains) {
  // The folder's own result may be the baseline, since it lives on as the previous one.
  std::vector<fs::path> guarded{options.baseline};
  if (is_among(options.out / "result.json", guarded)) guarded.clear();
  std::optional<Baseline> baseline;
  try {
    // First, because it may be the result that this run replaces.
    if (!options.baseline.empty()) baseline = read_baseline(options.baseline);
  } catch (const InputError&) {
    set_aside_verdict(options.out, guarded);
    throw;
  }
  set_aside_verdict(options.out, guarded);
  return run_planned("regress",
                     shard_of(plan_cases(std::move(paths), options, chains), options.shard), true,
                     options, chains, baseline);
}

}  // namespace daqloop::testbench
