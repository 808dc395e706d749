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

void start(Lockstep& loop, BoardPlan plan, const reference::Station& board) {
  for (const std::uint32_t address : {kStream, kFirstFrame, kFirstSequence})
    plan.after_reset.push_back({address, 0});
  for (std::uint32_t address = kItemsSent; address <= kFifoHighWater; address += 4)
    plan.after_reset.push_back({address, 0});
  plan.after_reset.push_back({kResendCycles, kDefaultResendCycles});
  loop.start(plan, {{board, kHostStation}});
  loop.step_until(
      [&] {
        if (loop.monitor().ledger().arp_replies.sent > 0) return true;
        loop.queue_arp_request();
        return false;
      },
      "an ARP reply");
}

void play(Lockstep& loop, sim::Source& source, HighWaterLog& high_water) {
  Bytes stimulus(loop.quantum_cycles() * source.cycle_bytes());
  for (std::uint64_t quantum = 0;; ++quantum) {
    const std::size_t cycles = source.fill(stimulus);
    if (cycles == 0) break;
    if (quantum % BoardSession::kQuantaPerArpRequest == 1) loop.queue_arp_request();
    loop.queue({.address = kFifoHighWater});
    loop.step(ByteView(stimulus).first(cycles * source.cycle_bytes()));
    loop.watch_data();
    high_water.note(loop.now_ps(), loop.last_read(kFifoHighWater));
  }
}

void stop(Lockstep& loop, const BoardPlan& plan, bool abandons) {
  loop.write(kControl, 0);
  loop.stop_model();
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
  try {
    start(loop, bench.board, board_station(parameters));
    play(loop, *bench.source, high_water);
    stop(loop, bench.board, parameters.flag("board.abandon_at_stop"));
    disturb(loop, bench.source->cycle_bytes(), parameters.integer("run.seed"));
    high_water.note_final(loop.read(kFifoHighWater));
    counters = read_board_counters([&](std::uint32_t address) { return loop.read(address); },
                                   bench.model->counters());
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
  findings.checks.push_back(high_water.plausibility(bench.board.fifo_depth, ledger.overflowed));
  judge_throughput(parameters, loop, high_water, ledger.overflowed, findings);
  return true;
}

}  // namespace daqloop::testbench
