// How fast the Verilated TCSPC board simulates, assertions on, with 5 readings in every cycle.
#include <benchmark/benchmark.h>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/random.hpp"
#include "daqloop/sim/board/builder.hpp"
#include "daqloop/sim/board/library.hpp"

namespace {

constexpr std::uint64_t kLaserPeriodPs = 12'500;
constexpr std::uint64_t kNetworkPeriodPs = 6'400;
constexpr std::size_t kQuantumCycles = 800;
constexpr std::size_t kCycleBytes = 16;
constexpr std::uint64_t kPreambleAndGapBytes = 20;

daqloop::Bytes full_rate_quantum() {
  daqloop::Random random(1, "readings");
  daqloop::Bytes bytes(kQuantumCycles * kCycleBytes);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = i % kCycleBytes == kCycleBytes - 1 ? 0x1F : static_cast<std::uint8_t>(random.bits());
  }
  return bytes;
}

void tcspc_board_at_full_rate(benchmark::State& state) {
  using namespace daqloop::sim;
  LoadedBoard board(
      build_board({"tcspc_board", {"stream", "net", "tcspc"}}).library,
      {.seed = 1, .stimulus_period_ps = kLaserPeriodPs, .network_period_ps = kNetworkPeriodPs});
  const DaqloopRegisterAccess run{.address = 0x100, .value = 1, .is_write = 1};
  DaqloopEvents events =
      board.advance({.until_ps = 1'000'000, .accesses = &run, .access_count = 1});

  const daqloop::Bytes stimulus = full_rate_quantum();
  std::uint64_t hold_until_ps = 0;
  double frame_bytes = 0;
  for ([[maybe_unused]] auto iteration : state) {
    DaqloopAdvance advance{.until_ps = events.now_ps + kQuantumCycles * kLaserPeriodPs,
                           .stimulus = stimulus.data(),
                           .stimulus_cycles = kQuantumCycles,
                           .hold_until_ps = &hold_until_ps};
    for (; events.now_ps < advance.until_ps; advance.stimulus_cycles = 0) {
      events = board.advance(advance);
      if (events.fault_count != 0 || events.dropped_count != 0) {
        state.SkipWithError("the board failed or dropped readings");
        return;
      }
      if (events.sent_count == 0) continue;
      const DaqloopFrame& frame = events.sent[0];
      const std::uint64_t slot_cycles = (frame.size_bytes + kPreambleAndGapBytes + 7) / 8;
      hold_until_ps = frame.start_ps + slot_cycles * kNetworkPeriodPs;
      frame_bytes += frame.size_bytes;
    }
  }
  state.counters["network_cycles"] = {static_cast<double>(events.network_cycles),
                                      benchmark::Counter::kIsRate};
  state.counters["simulated_gbit_per_s"] = 8e3 * frame_bytes / static_cast<double>(events.now_ps);
}
BENCHMARK(tcspc_board_at_full_rate)->MinTime(2)->Unit(benchmark::kMicrosecond);

}  // namespace

BENCHMARK_MAIN();
