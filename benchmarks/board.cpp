// How fast the Verilated boards simulate at their full rates, with assertions on.
#include <benchmark/benchmark.h>

#include <span>
#include <vector>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/random.hpp"
#include "daqloop/sim/board/builder.hpp"
#include "daqloop/sim/board/library.hpp"
#include "daqloop/sim/jungfrau/bus.hpp"

namespace {
using namespace daqloop;

constexpr std::uint64_t kNetworkPeriodPs = 6'400;
constexpr std::uint64_t kPreambleAndGapBytes = 20;

struct Load {
  sim::BoardRecipe recipe;
  std::uint64_t stimulus_period_ps = 0;
  std::vector<DaqloopRegisterAccess> writes;
  Bytes quantum;  ///< Stimulus, played again and again.
};

/// Returns the stimulus cycles that it played.
double simulate(benchmark::State& state, Load load) {
  sim::LoadedBoard board(sim::build_board(load.recipe).library,
                         {.seed = 1,
                          .stimulus_period_ps = load.stimulus_period_ps,
                          .network_period_ps = kNetworkPeriodPs});
  load.writes.push_back({.address = 0x100, .value = 1, .is_write = 1});
  DaqloopEvents events = board.advance(
      {.until_ps = 1'000'000, .accesses = load.writes.data(), .access_count = load.writes.size()});

  const std::size_t cycles = load.quantum.size() / board.info().stimulus_bytes;
  std::vector<std::uint64_t> hold_until_ps(board.info().links);
  double frame_bytes = 0;
  for ([[maybe_unused]] auto iteration : state) {
    DaqloopAdvance advance{.until_ps = events.now_ps + cycles * load.stimulus_period_ps,
                           .stimulus = load.quantum.data(),
                           .stimulus_cycles = cycles,
                           .hold_until_ps = hold_until_ps.data()};
    for (; events.now_ps < advance.until_ps; advance.stimulus_cycles = 0) {
      events = board.advance(advance);
      if (events.fault_count != 0 || events.dropped_count != 0) {
        state.SkipWithError("the board failed or dropped data");
        return 0;
      }
      for (const DaqloopFrame& frame : std::span(events.sent, events.sent_count)) {
        const std::uint64_t slot_cycles = (frame.size_bytes + kPreambleAndGapBytes + 7) / 8;
        hold_until_ps[frame.link] = frame.start_ps + slot_cycles * kNetworkPeriodPs;
        frame_bytes += frame.size_bytes;
      }
    }
  }
  state.counters["network_cycles"] = {static_cast<double>(events.network_cycles),
                                      benchmark::Counter::kIsRate};
  state.counters["simulated_gbit_per_s"] = 8e3 * frame_bytes / static_cast<double>(events.now_ps);
  const DaqloopRegisterAccess high_water{.address = 0x164};
  const std::uint64_t until_ps = events.now_ps + 100 * kNetworkPeriodPs;
  events = board.advance({.until_ps = until_ps, .accesses = &high_water, .access_count = 1});
  while (events.reply_count == 0 && events.now_ps < until_ps && events.fault_count == 0) {
    events = board.advance({.until_ps = until_ps});
  }
  if (events.reply_count != 0) state.counters["fifo_high_water"] = events.replies[0].value;
  return static_cast<double>(state.iterations() * cycles);
}

// Five readings in every laser cycle.
void tcspc_board_at_full_rate(benchmark::State& state) {
  constexpr std::size_t kCycleBytes = 16;
  Random random(1, "readings");
  Bytes bytes(800 * kCycleBytes);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = i % kCycleBytes == kCycleBytes - 1 ? 0x1F : static_cast<std::uint8_t>(random.bits());
  }
  simulate(state, {{"tcspc_board", {"stream", "net", "tcspc"}}, 12'500, {}, bytes});
}
BENCHMARK(tcspc_board_at_full_rate)->MinTime(2)->Unit(benchmark::kMicrosecond);

// Falling pulses at 7.8 MHz on four noisy channels, and a gate for every 39. The arguments are the
// mode, and the samples of a zero-suppressed record.
void digitizer_board_at_full_rate(benchmark::State& state) {
  constexpr std::size_t kPulses = 39, kSamples = 10'000, kLanes = 8, kChannels = 4;
  constexpr std::size_t kPreAndPost = 10;
  const std::size_t width = state.range(1) - kPreAndPost;
  Random random(1, "noise");
  Bytes bytes;
  for (std::size_t first = 0; first < kSamples; first += kLanes) {
    for (std::size_t i = 0; i < kChannels * kLanes; ++i) {
      const std::size_t phase = (first + i % kLanes) * kPulses % kSamples / kPulses;
      bytes.push_back(static_cast<std::uint8_t>(random.below(8)));
      bytes.push_back(phase >= 64 && phase < 64 + width ? static_cast<std::uint8_t>(79 - phase)
                                                        : 1);
    }
    const std::uint8_t gate = first == 0 ? 0x80 : 0;
    bytes.insert(bytes.end(), {kLanes, gate, kPulses, 0});
  }
  const DaqloopRegisterAccess mode{0x200, static_cast<std::uint32_t>(state.range(0)), 1, 0};
  const double cycles =
      simulate(state, {{"digitizer_board", {"stream", "net", "digitizer"}}, 4'000, {mode}, bytes});
  state.counters["samples"] = {cycles * kChannels * kLanes, benchmark::Counter::kIsRate};
}
BENCHMARK(digitizer_board_at_full_rate)
    ->ArgNames({"mode", "record_samples"})
    ->ArgsProduct({{2, 3, 4}, {15}})
    ->Args({2, 16})
    ->Iterations(2'500)  // 10^8 samples, which is long enough for 1% too much to overflow.
    ->Unit(benchmark::kMicrosecond);

// Random frames. The arguments are the links, the stimulus cycles of a period, and those of a
// sample.
void jungfrau_board(benchmark::State& state) {
  using namespace sim::jungfrau;
  const BusSettings settings{static_cast<std::uint64_t>(state.range(1)),
                             static_cast<std::uint32_t>(state.range(2))};
  Random random(1, "words");
  std::vector<std::uint16_t> words(daqloop::jungfrau::kPixels);
  for (std::uint16_t& word : words) word = static_cast<std::uint16_t>(random.bits());
  Bus bus(settings, 1, 0);
  bus.begin({words});
  Bytes bytes(settings.period_cycles * kCycleBytes);
  bus.fill(bytes);
  const DaqloopRegisterAccess links{0x200, static_cast<std::uint32_t>(state.range(0)), 1, 0};
  simulate(state, {{"jungfrau_board", {"stream", "net", "jungfrau"}}, kCyclePs, {links}, bytes});
}
BENCHMARK(jungfrau_board)
    ->ArgNames({"links", "period_cycles", "sample_cycles"})
    ->Args({2, 20'000, 1})
    ->Args({2, 17'030, 1})
    ->Args({2, 32'868, 2})
    ->ArgsProduct({{1}, {36'363, 34'060}, {1, 2}})
    ->Iterations(50)
    ->Unit(benchmark::kMillisecond);

// Frames of 100 x 100 random pixels, four in every cycle of 100 MHz. The argument is their bits.
void optical_board_at_full_rate(benchmark::State& state) {
  constexpr std::size_t kLineWords = 25, kFrameWords = 100 * kLineWords;
  constexpr std::uint8_t kValid = 1, kFrameStart = 2, kLineEnd = 4;
  Random random(1, "pixels");
  Bytes bytes;
  for (std::size_t word = 0; word < kFrameWords; ++word) {
    for (int i = 0; i < 8; ++i) bytes.push_back(static_cast<std::uint8_t>(random.bits()));
    bytes.push_back(kValid | (word == 0 ? kFrameStart : 0) |
                    ((word + 1) % kLineWords == 0 ? kLineEnd : 0));
  }
  const DaqloopRegisterAccess bits{0x204, static_cast<std::uint32_t>(state.range(0)), 1, 0};
  const double cycles =
      simulate(state, {{"optical_board", {"stream", "net", "optical"}}, 10'000, {bits}, bytes});
  state.counters["frames"] = {cycles / kFrameWords, benchmark::Counter::kIsRate};
}
BENCHMARK(optical_board_at_full_rate)
    ->ArgName("bits")
    ->Arg(8)
    ->Arg(16)
    ->Iterations(2'000)
    ->Unit(benchmark::kMicrosecond);

}  // namespace

BENCHMARK_MAIN();
