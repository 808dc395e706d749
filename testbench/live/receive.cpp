#include <fmt/format.h>

#include <algorithm>

#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/live/accounts.hpp"
#include "daqloop/testbench/live/plan.hpp"
#include "daqloop/testbench/live/reception.hpp"
#include "daqloop/testbench/output/data_files.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;
using Purpose = StationJob::Purpose;
using Cause = Reception::Ending::Cause;

constexpr double kDefaultWaitS = 60;
constexpr double kDefaultIdleS = 5;

// Null if nothing in it is any chain's.
const Chain* chain_in_capture(const ReceiveOptions& options, const Chains& chains) {
  std::map<std::string, const Chain*> found;
  formats::DatagramReader reader(options.pcap, options.ports);
  while (const std::optional<formats::UdpDatagram> datagram = reader.next()) {
    for (const Chain& chain : chains) {
      if (chain.live && chain.live->recognizes && chain.live->recognizes(datagram->payload))
        found[chain.name] = &chain;
    }
  }
  if (found.size() > 1) {
    throw InputError("{}: holds datagrams of {} and of {}: name the chain", options.pcap.string(),
                     found.begin()->first, found.rbegin()->first);
  }
  return found.empty() ? nullptr : found.begin()->second;
}

// Nothing for a capture that holds no chain's datagrams.
std::optional<LivePlan> plan_of(const ReceiveOptions& options, const Chains& chains) {
  const std::string& subject = options.subject;
  if (!options.pcap.empty()) {
    refuse_options({{options.address.has_value(), "--listen"},
                    {options.idle_s.has_value(), "--idle-s"},
                    {options.wait_s.has_value(), "--wait-s"},
                    {options.record, "--record"}},
                   "does not go with --pcap");
    open_input(options.pcap);
  } else if (subject.empty()) {
    throw InputError("receive: name a chain or a scenario, or give --pcap");
  }
  const bool is_chain = std::ranges::count(chains, subject, &Chain::name) > 0;
  if (!is_chain && (subject.find_first_of("./") != std::string::npos || fs::exists(subject))) {
    refuse_options({{options.frames.has_value(), "--frames"}}, "the scenario says how many");
    return plan_scenario(options, chains);
  }
  refuse_options({{options.common.seed.has_value(), "--seed"}}, "needs a scenario");
  if (!subject.empty()) return plan_chain(chain_named(chains, subject, "receive"), options);
  if (const Chain* chain = chain_in_capture(options, chains)) return plan_chain(*chain, options);
  refuse_options({{!options.common.overrides.empty(), "--set"}},
                 "the capture holds no chain's datagrams, so name the chain that it is for");
  return std::nullopt;
}

Result count_foreign_capture(const ReceiveOptions& options) {
  Intake intake;
  intake.read(options.pcap, options.ports, nullptr);
  std::array<host::Landing, 1> nowhere{};
  while (!intake.receive(nowhere, {}).ended) {
  }
  Result result{.name = options.pcap.filename().string()};
  result.findings.checks.push_back(data_received(0, "no datagram is of a chain's wire format"));
  intake.conclude(0, result.findings);
  return result;
}

// From an open plan to its findings.
class Session {
 public:
  Session(const ReceiveOptions& options, LivePlan& plan, const Parameters& allowances,
          const host::Pinning& pinning, kernels::Backend backend, fs::path data_file)
      : options_(options),
        plan_(plan),
        allowances_(allowances),
        findings_(plan.result.findings),
        used_(plan.parameters),
        job_{plan.has_scenario ? Purpose::count : Purpose::store, used_, plan.has_scenario, backend,
             std::move(data_file)},
        station_(plan.live.station(job_, intake_)),
        reception_(intake_, pinning) {}

  /// False if no data of the board's stream came.
  bool run() {
    const Interruptions until_stored;
    {
      const Interruptions while_receiving;  // A first Ctrl-C ends only this part.
      take_stream();
    }
    try {
      if (station_->counts().delivered > 0) plan_.has_scenario ? verify() : analyse();
    } catch (const Interrupted& stop) {
      fail_unfinished(stop.what());
    }
    reception_.meter().add_figure(findings_);
    plan_.store(used_);
    for (const auto& [name, value] : values_of(allowances_)) {
      if (allowances_.is_set(name)) plan_.result.parameters[name] = value;
    }
    return station_->counts().data > 0;
  }

 private:
  void open() {
    if (!options_.pcap.empty()) return intake_.read(options_.pcap, options_.ports, station_.get());
    const std::vector<host::Endpoint> endpoints = endpoints_of(options_, station_->ports());
    const std::vector<std::uint16_t> ports = intake_.listen(endpoints, *station_);
    if (plan_.has_scenario || options_.record) intake_.record(recording());
    limits_.wait_s = options_.wait_s.value_or(kDefaultWaitS);
    limits_.idle_s = options_.idle_s.value_or(kDefaultIdleS);
    const std::string line =
        fmt::format("Listening on {} port {} for up to {:g} s\n", endpoints[0].address,
                    fmt::join(ports, ","), *limits_.wait_s);
    std::fputs(line.c_str(), stderr);
  }

  void take_stream() {
    open();
    const Reception::Ending ending = reception_.run(*station_, limits_);
    const bool ramps = ending.cause == Cause::question && ending.question.kind == Control::ramp;
    if (ending.cause == Cause::question && !ramps) reception_.answer();
    const StreamCounts counts = station_->counts();
    if (options_.pcap.empty()) {
      if (counts.data > 0) make_way(recording());
      // Other traffic alone may show what is wrong, but is not worth an earlier recording.
      intake_.end_recording(counts.data > 0 ||
                            (intake_.datagrams() > 0 && !fs::exists(recording())));
    }

    std::uint64_t missing = ending.cause == Cause::enough_frames ? 0 : intake_.overflows();
    if (ending.cause == Cause::question && counts.joined == 0) {
      const std::uint64_t sent = ending.question.datagrams;
      missing = sent - std::min(sent, intake_.datagrams());
    }
    audit_stream(counts, missing, used_, findings_);
    intake_.conclude(used_.number("check.allowed_loss_percent"), findings_);
    audit_surplus(counts, intake_.malformed(), allowances_, plan_.parameters, findings_);
    was_interrupted_ = ending.cause == Cause::interruption;
    if (was_interrupted_) {
      fail_unfinished("the run was interrupted");
    } else if (counts.frames < options_.frames.value_or(0)) {
      fail_unfinished(
          fmt::format("the stream ended after {} of {} frames", counts.frames, *options_.frames));
    }
    if (ramps) take_ramp();
  }

  void take_ramp() {
    Parameters parameters = plan_.parameters;
    const std::unique_ptr<Station> station = plan_.live.station(
        {Purpose::ramp, parameters, plan_.has_scenario, job_.backend, job_.data_file}, intake_);
    reception_.answer();
    RampLog log;
    const Reception::Ending ending = reception_.run(
        *station, {limits_.wait_s, limits_.idle_s}, [&](const Control& step, double duration_s) {
          return log.add_step(step, station->counts(), duration_s);
        });
    log.conclude(findings_);
    if (ending.cause == Cause::question) return reception_.answer();
    fail_unfinished("the ramp broke off");
  }

  void analyse() {
    station_->conclude(findings_);
    findings_.notes.emplace_back(
        "No scenario was given, so the data were not compared with a truth.");
  }

  void verify() {
    if (was_interrupted_ && !options_.pcap.empty()) return;  // It would read on to the end.
    const Recorded recorded =
        options_.pcap.empty() ? Recorded{recording()} : Recorded{options_.pcap, options_.ports};
    used_ = plan_.parameters;
    plan_.live.verify(used_, job_.backend, recorded, findings_);
  }

  void fail_unfinished(std::string cause) {
    const Check check = unfinished_check(std::move(cause));
    if (std::ranges::count(findings_.checks, check.name, &Check::name) == 0)
      findings_.checks.push_back(check);
  }

  [[nodiscard]] fs::path recording() const { return options_.common.out / "received.pcap"; }

  const ReceiveOptions& options_;
  LivePlan& plan_;
  const Parameters& allowances_;
  Findings& findings_;
  Parameters used_;
  StationJob job_;
  Intake intake_;
  std::unique_ptr<Station> station_;
  Reception reception_;
  Reception::Limits limits_{.frames = options_.frames};
  bool was_interrupted_ = false;
};

}  // namespace

bool receive(const ReceiveOptions& options, const Chains& chains) {
  const fs::path& out = options.common.out;
  const Stopwatch stopwatch;
  set_aside_verdict(out);
  ReceiveOptions of_chain = options;
  const Parameters allowances = take_overrides(surplus_allowances(), of_chain.common.overrides);
  std::optional<LivePlan> plan = plan_of(of_chain, chains);
  endpoints_of(options, 1);
  const host::Pinning pinning(options.cpus);
  Outcome outcome = begin("receive", options.common);

  std::vector<fs::path> inputs = plan ? plan->inputs() : std::vector<fs::path>();
  inputs.push_back(options.pcap);
  outcome.inputs = inputs;
  // Data from a board cannot be made again. Like an input, the earlier file keeps its place until
  // there is a new one, and is never removed.
  inputs.push_back(out / "data.h5");
  DataFiles data_files(outcome.command, inputs);
  const fs::path data_file = data_files.claim(out);
  const bool has_data =
      plan && Session(options, *plan, allowances, pinning, outcome.backend, data_file).run();
  outcome.streamed = !has_data || fs::exists(data_file);
  data_files.settle(!outcome.streamed);

  Result& result =
      outcome.results.emplace_back(plan ? std::move(plan->result) : count_foreign_capture(options));
  if (has_data || !result.findings.tables.empty()) set_aside_side_files(out, inputs);
  if (!has_data && fs::exists(out / "data.h5"))
    result.findings.notes.emplace_back(
        "No data came, so those in the folder are an earlier run's.");
  result.wall_time_s = stopwatch.elapsed_s();
  show(to_text(result, true));
  return conclude(outcome, options.common);
}

}  // namespace daqloop::testbench
