#include "daqloop/sim/link.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "daqloop/sim/simulator.hpp"

namespace daqloop::sim {
namespace {

TEST(Wire, TakesTheTimeOfPreambleFrameAndGapAtItsRate) {
  Wire wire({.rate_gbps = 10, .latency_ps = 5000}, 1, "test");
  Bytes frame(9670);
  const Wire::Crossing first = wire.carry(frame, 100, 200);
  EXPECT_EQ(first.free_ps, 100U + 9690 * 800);
  EXPECT_EQ(first.arrivals_ps, std::vector{first.free_ps + 5000});
  EXPECT_EQ(wire.carry(frame, 300, 400).start_ps, first.free_ps);             // It queues.
  EXPECT_EQ(wire.carry(frame, 50'000'000, 90'000'000).free_ps, 90'000'000U);  // Stalls slow it.
}

TEST(Wire, FaultsComeAtTheirRatesAndDoWhatTheySay) {
  Wire wire({.pause_probability = 0.5,
             .pause_ps = 7,
             .loss_probability = 0.1,
             .corruption_probability = 0.2,
             .duplication_probability = 0.3,
             .reordering_probability = 0.4,
             .reordering_ps = 1'000'000'000'000},
            1, "test");
  constexpr int kFrames = 100'000;
  std::array<double, 5> counts{};
  for (int i = 0; i < kFrames; ++i) {
    Bytes frame(64);
    const auto [fate, start_ps, end_ps, free_ps, arrivals_ps] = wire.carry(frame, 0, 0);
    ASSERT_EQ(std::count(frame.begin(), frame.end(), 0), fate.corrupted ? 63 : 64);
    ASSERT_EQ(arrivals_ps.size(), fate.lost ? 0U : fate.duplicated ? 2U : 1U);
    ASSERT_EQ(!fate.lost && arrivals_ps[0] > end_ps, fate.reordered);
    const std::array happened{fate.lost, fate.corrupted, fate.duplicated, fate.reordered,
                              free_ps == end_ps + 7};
    for (std::size_t k = 0; k < counts.size(); ++k) counts[k] += happened[k] ? 1 : 0;
  }
  const std::array expected{0.1, 0.9 * 0.2, 0.72 * 0.3, 0.72 * 0.4, 0.5};
  for (std::size_t k = 0; k < counts.size(); ++k) {
    EXPECT_NEAR(counts[k] / kFrames, expected[k],
                5.5 * std::sqrt(expected[k] * (1 - expected[k]) / kFrames));
  }
}

TEST(Simulator, ItsDeathIsAFaultAndNotOurs) {
  Simulator simulator({.board_library = "no such library", .stimulus_period_ps = 12'500});
  const QuantumReport report = simulator.run({.stimulus_cycles = 1});
  ASSERT_EQ(report.faults.size(), 1U);
  EXPECT_NE(report.faults[0].find("the simulator ended with"), std::string::npos)
      << report.faults[0];
}

}  // namespace
}  // namespace daqloop::sim
