#include "daqloop/testbench/loop/rtl_loop.hpp"

#include <cmath>

#include "daqloop/testbench/loop/board_counters.hpp"
#include "daqloop/testbench/loop/lockstep.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/registers.hpp"
#include "daqloop/testbench/loop/stations.hpp"

namespace daqloop::testbench {
namespace {

using namespace registers;

constexpr std::uint64_t kQuantaPerArpRequest = 16;

// The FIFO's high-water mark, at each time that it rose.
class HighWaterLog {
 public:
  void note(std::uint64_t now_ps, std::uint32_t entries) {
    if (entries > highest()) rises_.emplace_back(now_ps, entries);
    if (samples_++ == 0) start_ps_ = now_ps;
    end_ps_ = now_ps;
  }
  /// The wait after the stop is no part of the run, and must not move its middle.
  void note_final(std::uint32_t entries) { note(end_ps_, entries); }
  [[nodiscard]] std::uint32_t highest() const { return rises_.empty() ? 0 : rises_.back().second; }

  [[nodiscard]] Check growth(std::int64_t allowed_entries, bool overflowed) const {
    std::uint32_t midway = 0;
    for (const auto& [time_ps, entries] : rises_) {
      if (time_ps <= (start_ps_ + end_ps_) / 2) midway = entries;
    }
    return {"fifo_flat",
            CheckKind::throughput,
            samples_,
            overflowed ? NAN : static_cast<double>(highest() - midway),  // Full is flat too.
            static_cast<double>(allowed_entries),
            fmt::format("the high-water mark was {} entries midway and {} at the end{}", midway,
                        highest(), overflowed ? ", and the FIFO overflowed" : "")};
  }

  /// The board's word is all there is for its FIFO, so it must fit what else is known.
  [[nodiscard]] Check plausibility(std::uint32_t depth, bool overflowed) const {
    constexpr std::uint32_t kUnseenEntries = 16;  // The reader learns of writes some cycles late.
    const std::uint32_t least = overflowed && depth > kUnseenEntries ? depth - kUnseenEntries : 1;
    Comparison mark("fifo_high_water", CheckKind::accounting,
                    "the mark fits the FIFO's depth, and any overflow");
    mark.expect(highest() >= least && highest() <= depth,
                "FIFO_HIGH_WATER is {}, expected {} to {}", highest(), least, depth);
    return mark.check();
  }

 private:
  std::vector<std::pair<std::uint64_t, std::uint32_t>> rises_;
  std::uint64_t start_ps_ = 0;
  std::uint64_t end_ps_ = 0;
  std::uint64_t samples_ = 0;
};

void write(Lockstep& loop, std::uint32_t address, std::uint64_t value) {
  loop.queue({.address = address, .value = static_cast<std::uint32_t>(value), .is_write = true});
}

void start(Lockstep& loop, const BoardPlan& plan, const reference::Station& board) {
  if (const std::uint32_t id = loop.read(kId); id != kIdValue) {
    throw CutShort{fmt::format("register ID reads {:#x}, expected {:#x}", id, kIdValue)};
  }
  for (const auto [address, value] : plan.after_reset) loop.queue_expected(address, value);
  for (const auto& [base, station] :
       {std::pair{kLocalStation, board}, std::pair{kRemoteStation, kHostStation}}) {
    write(loop, base, station.mac >> 32);
    write(loop, base + 4, station.mac);
    write(loop, base + 8, station.ip);
    write(loop, base + 12, station.port);
  }
  for (const auto [address, value] : plan.setup) write(loop, address, value);
  loop.queue({.address = kId, .is_write = true, .refused = true});
  loop.queue({.address = kUnused, .refused = true});
  write(loop, kControl, 1);
  // Settings are locked during a run. If one of these took, the datagrams would show it too.
  loop.queue({.address = kRemoteStation + 12, .value = 1, .is_write = true, .refused = true});
  for (const auto [address, value] : plan.setup) {
    loop.queue({.address = address, .value = value, .is_write = true, .refused = true});
  }
  loop.step_until([&] { return (loop.read(kStatus) & 1) != 0; }, "STATUS to show the run");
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
    if (quantum % kQuantaPerArpRequest == 1) loop.queue_arp_request();
    loop.queue({.address = kFifoHighWater});
    loop.step(ByteView(stimulus).first(cycles * source.cycle_bytes()));
    loop.watch_data();
    high_water.note(loop.now_ps(), loop.last_read(kFifoHighWater));
  }
}

void stop(Lockstep& loop, const BoardPlan& plan, bool abandons) {
  write(loop, kControl, 0);
  loop.stop_model();
  loop.step_until([&] { return !loop.monitor().awaits_data(); }, "the last datagrams");
  loop.step_until([&] { return !loop.monitor().owes_arp_reply(); }, "an ARP reply");
  if (abandons) write(loop, kControl, 2);
  loop.step_until([&] { return loop.read(kStatus) == 0; },
                  abandons
                      ? "STATUS to clear after CONTROL.abandon"
                      : "every end of frame to be resent until acknowledged, and STATUS to clear");
  // Long enough for a resend that should not come.
  const std::uint64_t silence_ps = 2 * std::uint64_t{plan.resend_cycles} * sim::kNetworkPeriodPs;
  loop.step_until([&] { return loop.quiet_ps() > silence_ps; }, "the idle board to fall silent");
}

void judge_throughput(const Parameters& parameters, const Lockstep& loop,
                      const HighWaterLog& high_water, bool overflowed, Findings& findings) {
  const WireMonitor& wire = loop.monitor();
  if (const double minimum = parameters.number("check.minimum_payload_gbps"); minimum > 0) {
    findings.checks.push_back({"payload_rate", CheckKind::throughput, wire.ledger().data.sent,
                               wire.payload_gbps(), minimum,
                               "data on the wire, without headers, in Gbit/s of simulated time",
                               Check::Bound::at_least});
  }
  if (const std::int64_t allowed = parameters.integer("check.fifo_growth_entries"); allowed >= 0) {
    findings.checks.push_back(high_water.growth(allowed, overflowed));
  }
  const double cycles = static_cast<double>(loop.now_ps()) / sim::kNetworkPeriodPs;
  findings.metrics["payload_gbps"] = wire.payload_gbps();
  findings.metrics["fifo_high_water_entries"] = high_water.highest();
  findings.metrics["longest_frame_bytes"] = static_cast<double>(wire.longest_frame_bytes());
  findings.metrics["simulated_time_s"] = static_cast<double>(loop.now_ps()) * 1e-12;
  findings.metrics["board_cycles_per_cpu_s"] = cycles / loop.board_cpu_s();
}

}  // namespace

bool run_rtl_loop(const Parameters& parameters, const std::filesystem::path& board_library,
                  const std::filesystem::path& capture, Bench& bench, FrameBook& frames,
                  HostEnd& host, Ledger& ledger, Findings& findings) {
  Lockstep loop(parameters, board_library, capture, bench, frames, host);
  HighWaterLog high_water;
  BoardCounters counters;
  std::optional<std::string> cut_short;
  try {
    start(loop, bench.board, board_station(parameters));
    play(loop, *bench.source, high_water);
    stop(loop, bench.board, parameters.flag("board.abandon_at_stop"));
    high_water.note_final(loop.read(kFifoHighWater));
    counters = read_board_counters([&](std::uint32_t address) { return loop.read(address); },
                                   bench.model->counters());
  } catch (const CutShort& reason) {
    cut_short = reason.cause;
  }
  loop.close_capture();

  for (Check& check : loop.checks()) {
    // A check that the run never reached would only distract from the cause.
    if (!cut_short || check.compared > 0) findings.checks.push_back(std::move(check));
  }
  if (cut_short) {
    findings.checks.push_back(unfinished_check(*cut_short));
    return false;
  }
  const WireMonitor& wire = loop.monitor();
  ledger.link = wire.ledger();
  ledger.dropped_in_fpga = counters.items_dropped;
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
  findings.checks.push_back(
      high_water.plausibility(bench.board.fifo_depth, counters.items_dropped > 0));
  judge_throughput(parameters, loop, high_water, counters.items_dropped > 0, findings);
  return true;
}

}  // namespace daqloop::testbench
