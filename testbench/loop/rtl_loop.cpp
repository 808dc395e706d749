#include "daqloop/testbench/loop/rtl_loop.hpp"

#include "daqloop/testbench/loop/board_counters.hpp"
#include "daqloop/testbench/loop/high_water.hpp"
#include "daqloop/testbench/loop/lockstep.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/registers.hpp"
#include "daqloop/testbench/loop/stations.hpp"

namespace daqloop::testbench {
namespace {

using namespace registers;

constexpr const char* kStopAt = "board.stop_at_us";  // Not every chain has it.

void start(Lockstep& loop, BoardPlan plan, const reference::Station& board) {
  for (const std::uint32_t address : {kStream, kFirstFrame, kFirstSequence})
    plan.after_reset.push_back({address, 0});
  for (std::uint32_t address = kItemsSent; address <= kFifoHighWater; address += 4)
    plan.after_reset.push_back({address, 0});
  loop.start(plan, {{board, kHostStation}});
  loop.step_until(
      [&] {
        if (loop.monitor().ledger().arp_replies.sent > 0) return true;
        loop.queue_arp_request();
        return false;
      },
      "an ARP reply");
}

bool is_random(const Parameters& parameters) {
  return parameters.integer("board.random_accesses") > 0;
}

bool stops_early(const Parameters& parameters) {
  return parameters.find(kStopAt) != nullptr && !parameters.is_default(kStopAt);
}

void play(Lockstep& loop, const Parameters& parameters, sim::Source& source,
          HighWaterLog& high_water) {
  const std::size_t arp_burst = is_random(parameters) ? 3 : 1;  // A busy board holds only one.
  const std::uint64_t end_ps =
      stops_early(parameters)
          ? loop.now_ps() + static_cast<std::uint64_t>(1e6 * parameters.number(kStopAt))
          : UINT64_MAX;
  Bytes stimulus(loop.quantum_cycles() * source.cycle_bytes());
  for (std::uint64_t quantum = 0; loop.now_ps() < end_ps; ++quantum) {
    const std::size_t cycles = source.fill(stimulus);
    if (cycles == 0) break;
    if (quantum % BoardSession::kQuantaPerArpRequest == 1) loop.queue_arp_request(arp_burst);
    loop.queue({.address = kFifoHighWater});
    loop.step(ByteView(stimulus).first(cycles * source.cycle_bytes()));
    loop.watch_data();
    high_water.note(loop.now_ps(), loop.last_read(kFifoHighWater));
  }
}

// No model knows which cycle such a stop cuts off. This one gets all the rest, which must therefore
// give no data.
void stop_under_stimulus(Lockstep& loop, const Parameters& parameters, sim::Source& source) {
  Bytes stimulus(loop.quantum_cycles() * source.cycle_bytes());
  Bytes first;
  for (std::size_t cycles = 0; (cycles = source.fill(stimulus)) > 0;) {
    const ByteView filled = ByteView(stimulus).first(cycles * source.cycle_bytes());
    if (first.empty()) first.assign(filled.begin(), filled.end());
    loop.play_model_alone(filled);
  }
  if (first.empty()) throw parameters.error(kStopAt, "is after the end of the stimulus");
  loop.stop_model();
  loop.step(first);
}

void stop(Lockstep& loop, const Parameters& parameters, const Bench& bench) {
  const BoardPlan& plan = bench.board;
  const bool abandons = parameters.flag("board.abandon_at_stop");
  loop.write(kControl, 0);
  if (stops_early(parameters)) {
    stop_under_stimulus(loop, parameters, *bench.source);
  } else {
    // That gives a run with no stimulus, or none at all: neither may send anything.
    if (is_random(parameters)) {
      loop.write(kControl, 1);
      loop.write(kControl, 0);
    }
    loop.stop_model();
  }
  loop.drain();
  loop.step_until([&] { return !loop.monitor().owes_arp_reply(); }, "an ARP reply");
  if (abandons) loop.write(kControl, 2);
  loop.step_until([&] { return loop.read(kStatus) == 0; },
                  abandons
                      ? "STATUS to clear after CONTROL.abandon"
                      : "every end of frame to be resent until acknowledged, and STATUS to clear");
  // Long enough for a resend that should not come.
  const std::uint64_t silence_ps = 2 * std::uint64_t{plan.resend_cycles} * sim::kNetworkPeriodPs;
  loop.step_until([&] { return loop.quiet_ps() > silence_ps; }, "the idle board to fall silent");
}

// Whatever the stopped board makes of it shows on the wire, or in its counters.
void disturb(Lockstep& loop, std::size_t cycle_bytes, std::uint64_t seed) {
  Random random(seed, "stimulus after the stop");
  Bytes stimulus(loop.quantum_cycles() * cycle_bytes);
  for (std::uint8_t& byte : stimulus) byte = static_cast<std::uint8_t>(random.bits());
  loop.step(stimulus);
  loop.step();
}

void judge_throughput(const Parameters& parameters, const Lockstep& loop,
                      const HighWaterLog& high_water, bool overflowed, Findings& findings) {
  const WireMonitor& wire = loop.monitor();
  note_throughput({wire.ledger().data.sent, wire.payload_gbps(), high_water.highest(),
                   loop.now_ps(), loop.board_cpu_s()},
                  parameters, findings);
  if (const std::int64_t allowed = parameters.integer("check.fifo_growth_entries"); allowed >= 0) {
    findings.checks.push_back(high_water.growth(allowed, overflowed));
  }
  wire.latency().add_metrics(findings);
  findings.metrics["longest_frame_bytes"] = static_cast<double>(wire.longest_frame_bytes());
}

}  // namespace

bool run_rtl_loop(const Parameters& parameters, const std::filesystem::path& board_library,
                  const std::filesystem::path& capture, Bench& bench, FrameBook& frames,
                  HostEnd& host, Ledger& ledger, Findings& findings) {
  WireCapture wire_capture(capture);
  Lockstep loop(parameters, board_library, wire_capture, bench, frames, host);
  HighWaterLog high_water;
  BoardCounters counters;
  std::optional<std::string> cut_short;
  const auto read_counters = [&] {
    return read_board_counters([&](std::uint32_t address) { return loop.read(address); },
                               bench.model->counters());
  };
  try {
    BoardCounters earlier;
    if (BoardSession::follows_a_run()) {
      earlier = read_counters();
      high_water.note_earlier(loop.read(kFifoHighWater));
    }
    start(loop, bench.board, board_station(parameters));
    play(loop, parameters, *bench.source, high_water);
    stop(loop, parameters, bench);
    disturb(loop, bench.source->cycle_bytes(), parameters.integer("run.seed"));
    high_water.note_final(loop.read(kFifoHighWater));
    counters = read_counters();
    counters.count_from(earlier);
  } catch (const CutShort& reason) {
    cut_short = reason.cause;
  }
  wire_capture.close();
  add_checks(loop.checks(), cut_short, findings);
  if (cut_short) return false;

  const WireMonitor& wire = loop.monitor();
  ledger.link = wire.ledger();
  ledger.dropped_in_fpga = counters.items_dropped;
  ledger.overflowed = bench.model->overflowed();
  const Handshakes& ends = wire.handshakes();
  Check acknowledged =
      share_check("ends_acknowledged", CheckKind::protocol,
                  std::max<std::uint64_t>(ends.unacknowledged(), counters.ends_abandoned),
                  ledger.link.frames, parameters.number("check.allowed_abandoned_ends_percent"),
                  "ends of frame were given up before their acknowledgement");
  if (ends.unacknowledged() > 0)
    acknowledged.detail += "; the first is " + ends.first_unacknowledged();
  findings.checks.push_back(std::move(acknowledged));
  findings.checks.push_back(check_board_counters(
      counters, ledger.link, bench.model->dropped_items(), ends.unacknowledged()));
  findings.checks.push_back(high_water.plausibility(bench.board.fifo_depth, ledger.overflowed,
                                                    ledger.link.data.sent > 0));
  judge_throughput(parameters, loop, high_water, ledger.overflowed, findings);
  return true;
}

}  // namespace daqloop::testbench
