#include <algorithm>
#include <cmath>

#include "daqloop/formats/datagram_file.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/live/plan.hpp"
#include "daqloop/testbench/live/sender.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

constexpr double kDefaultGbps = 1;
constexpr double kDefaultRampGbps = 10;
constexpr std::size_t kDefaultSteps = 20;
constexpr double kDefaultStepS = 1;
constexpr double kDefaultWaitS = 60;

/// A capture to play. A model is slower than a link, so a scenario becomes one first.
struct Playlist {
  fs::path file;
  /// The place of each destination port in their order. Nothing else of the addresses is used.
  std::map<std::uint16_t, std::size_t> places;
  std::uint64_t datagrams = 0;
  Repetition repetition;

  void add(std::uint16_t port) {
    stop_if_interrupted();
    ++datagrams;
    if (!places.try_emplace(port).second) return;
    std::size_t next = 0;
    for (auto& entry : places) entry.second = next++;
  }
};

void validate(const SendOptions& options) {
  if (options.subject.empty() == options.pcap.empty())
    throw InputError("send: give either a scenario or --pcap");
  if (!options.pcap.empty()) {
    refuse_options({{options.ramp, "--ramp"},
                    {!options.write.empty(), "--write"},
                    {options.common.seed.has_value(), "--seed"},
                    {!options.common.overrides.empty(), "--set"},
                    {options.common.jobs > 0, "--jobs"}},
                   "needs a scenario");
    open_input(options.pcap);
  }
  if (!options.write.empty()) {
    refuse_options({{options.ramp, "--ramp"},
                    {options.lockstep, "--lockstep"},
                    {options.address.has_value(), "--to"},
                    {!options.ports.empty(), "--port"}},
                   "does not go with --write, which sends nothing");
    const fs::path folder = fs::absolute(options.write).parent_path();
    if (!fs::is_directory(folder) ||
        (fs::exists(options.write) && !fs::is_regular_file(options.write)))
      throw InputError("--write {}: must be a file in a folder that exists",
                       options.write.string());
  }
  refuse_options(
      {{options.steps && !options.ramp, "--steps"}, {options.step_s && !options.ramp, "--step-s"}},
      "needs --ramp");
  refuse_options({{options.wait_s && !options.ramp && !options.lockstep, "--wait-s"}},
                 "needs --lockstep or --ramp");
  refuse_options({{options.ramp && options.lockstep, "--lockstep"}}, "does not go with --ramp");
  refuse_options({{std::ranges::count(options.ports, 0) > 0, "--port"}}, "nothing listens on 0");
  refuse_options({{options.rate_gbps.value_or(1) > 1000, "--rate-gbps"}}, "1000 is the most");
  endpoints_of(options, 1);
}

void refuse_to_displace_inputs(const SendOptions& options, const LivePlan& plan) {
  std::vector<fs::path> inputs = plan.inputs();
  inputs.emplace_back(options.subject);
  for (const fs::path& taken : {options.write, aside_name(options.write)}) {
    if (is_among(taken, inputs))
      throw InputError("--write {}: would replace the input {}", options.write.string(),
                       taken.string());
  }
}

void render(LivePlan& plan, kernels::Backend backend, double rate_gbps, Playlist& playlist) {
  formats::DatagramWriter writer(playlist.file);
  double time_ns = 0;
  playlist.repetition =
      plan.live.render(plan.parameters, backend, [&](std::size_t index, ByteView payload) {
        const auto port = static_cast<std::uint16_t>(kDefaultPort + index);
        playlist.add(port);
        writer.write(static_cast<std::uint64_t>(time_ns), port, {&payload, 1}, payload.size());
        time_ns += 8 * static_cast<double>(payload.size()) / rate_gbps;
      });
  set_aside(playlist.file);
  if (fs::exists(playlist.file))
    throw InputError("--write {}: exists, and cannot become {}", playlist.file.string(),
                     aside_name(playlist.file).string());
  writer.commit();
}

void survey(Playlist& playlist, Findings& findings) {
  formats::DatagramReader reader(playlist.file);
  while (const std::optional<formats::UdpDatagram> datagram = reader.next())
    playlist.add(datagram->destination_port);
  if (const std::uint64_t damaged = reader.counts().udp_datagrams - playlist.datagrams; damaged > 0)
    findings.notes.push_back(fmt::format("{} cut or corrupted datagrams were not sent.", damaged));
}

/// Plays a playlist again and again, as one stream.
class EndlessStream {
 public:
  explicit EndlessStream(const Playlist& playlist) : playlist_(playlist) {}

  void send_next(Sender& sender) {
    std::optional<formats::UdpDatagram> datagram = reader_.value().next();
    if (!datagram) {
      ++pass_;
      datagram = reader_.emplace(playlist_.file).next();
    }
    ByteView payload = datagram.value().payload;
    if (pass_ > 0) {
      copy_.assign(payload.begin(), payload.end());
      playlist_.repetition.renumber(pass_, copy_);
      payload = copy_;
    }
    sender.send(playlist_.places.at(datagram->destination_port), payload);
  }

 private:
  const Playlist& playlist_;
  std::optional<formats::DatagramReader> reader_{std::in_place, playlist_.file};
  std::uint64_t pass_ = 0;
  Bytes copy_;
};

double gbps_of(const Control& sent) {
  return 8 * static_cast<double>(sent.bytes) / static_cast<double>(sent.duration_ns);
}

void ramp(const SendOptions& options, const Playlist& playlist, Sender& sender) {
  const std::size_t steps = options.steps.value_or(kDefaultSteps);
  const double step_s = options.step_s.value_or(kDefaultStepS);
  sender.report(Control::ramp);
  EndlessStream stream(playlist);
  for (std::size_t step = 1; step <= steps; ++step) {
    const double rate_gbps = options.rate_gbps.value_or(kDefaultRampGbps) *
                             static_cast<double>(step) / static_cast<double>(steps);
    sender.begin(rate_gbps, false);
    // By the amount, so that a step is the same on any machine.
    while (8e-9 * static_cast<double>(sender.sent().bytes) < rate_gbps * step_s)
      stream.send_next(sender);
    const Control sent = sender.sent();
    const std::uint64_t lost = sender.report(Control::step).datagrams;
    show(fmt::format("Step {} of {}: {:.3g} Gbit/s set, {:.3g} sent; {} of {} datagrams lost\n",
                     step, steps, rate_gbps, gbps_of(sent), lost, sent.datagrams));
    if (lost > 0) break;
  }
}

void play(const SendOptions& options, const Playlist& playlist, Findings& findings) {
  const bool talks = options.lockstep || options.ramp;
  Sender sender(endpoints_of(options, options.pcap.empty() ? playlist.places.size() : 1),
                options.wait_s.value_or(kDefaultWaitS));
  std::optional<double> rate_gbps = options.ramp ? std::nullopt : options.rate_gbps;
  if (!talks && !rate_gbps) rate_gbps = kDefaultGbps;
  if (talks) sender.settle();
  sender.begin(rate_gbps, talks);
  formats::DatagramReader reader(playlist.file);
  while (const std::optional<formats::UdpDatagram> datagram = reader.next())
    sender.send(playlist.places.at(datagram->destination_port), datagram->payload);

  const Control sent = sender.sent();
  Comparison all("all_sent", CheckKind::accounting,
                 "every datagram left; only the receiver can tell whether they came");
  all.expect_equal("datagrams", sent.datagrams, playlist.datagrams);
  findings.checks.push_back(all.check());
  findings.metrics["datagrams_sent"] = static_cast<double>(sent.datagrams);
  findings.metrics["payload_bytes"] = static_cast<double>(sent.bytes);
  findings.metrics["payload_gbps"] = gbps_of(sent);
  if (rate_gbps && gbps_of(sent) < 0.95 * *rate_gbps) {
    findings.notes.push_back(fmt::format("Warning: only {:.3g} of the {:g} Gbit/s were reached.",
                                         gbps_of(sent), *rate_gbps));
  }
  if (options.ramp) ramp(options, playlist, sender);
  if (talks) sender.finish();
}

void prepare_and_play(const SendOptions& options, std::optional<LivePlan>& plan,
                      kernels::Backend backend, Findings& findings) {
  const TemporaryFolder scratch(options.common.out);
  Playlist playlist{!plan                   ? options.pcap
                    : options.write.empty() ? scratch.path() / "scenario.pcap"
                                            : options.write};
  plan ? render(*plan, backend, options.rate_gbps.value_or(kDefaultGbps), playlist)
       : survey(playlist, findings);
  if (playlist.datagrams == 0) {
    throw InputError("{}: gives no sound UDP datagram",
                     plan ? options.subject : options.pcap.string());
  }
  if (options.write.empty()) return play(options, playlist, findings);

  Playlist written{playlist.file};
  survey(written, findings);
  Comparison all("all_written", CheckKind::accounting, "every datagram reads back");
  all.expect_equal("datagrams", written.datagrams, playlist.datagrams);
  findings.checks.push_back(all.check());
  findings.metrics["datagrams_written"] = static_cast<double>(written.datagrams);
}

}  // namespace

bool send(const SendOptions& options, const Chains& chains) {
  set_aside_verdict(options.common.out);
  validate(options);
  std::optional<LivePlan> plan;
  if (options.pcap.empty()) plan = plan_scenario(options, chains);
  if (plan && !options.write.empty()) refuse_to_displace_inputs(options, *plan);
  Outcome outcome = begin("send", options.common);
  outcome.streamed = true;  // It has no arrays, and leaves a data.h5 alone.
  Result capture{.name = options.pcap.filename().string()};
  Result& result = plan ? plan->result : capture;

  const Interruptions interruptions;
  const Stopwatch stopwatch;
  try {
    prepare_and_play(options, plan, outcome.backend, result.findings);
  } catch (const Interrupted& stop) {
    result.findings.checks.push_back(unfinished_check(stop.what()));
  }
  if (plan) plan->store(plan->parameters);
  result.wall_time_s = stopwatch.elapsed_s();
  show(to_text(result, true));
  outcome.results.push_back(result);
  return conclude(outcome, options.common);
}

}  // namespace daqloop::testbench
