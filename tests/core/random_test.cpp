#include "daqloop/core/random.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <set>
#include <vector>

namespace daqloop {
namespace {

constexpr int kDraws = 200'000;
// A normal deviate exceeds this once in 4 x 10^11 draws, which leaves room for many comparisons.
constexpr double kSigmas = 7;

// The Dvoretzky-Kiefer-Wolfowitz inequality puts the chance of a larger distance under 10^-9.
double distance_limit(int draws) { return std::sqrt(std::log(2e9) / (2 * draws)); }

void expect_distribution(const std::function<double()>& draw,
                         const std::function<double(double)>& cumulative) {
  std::vector<double> values(kDraws);
  std::generate(values.begin(), values.end(), draw);
  std::sort(values.begin(), values.end());
  double distance = 0;
  for (int i = 0; i < kDraws; ++i) {
    distance = std::max(distance, std::abs(cumulative(values[i]) - (i + 1.0) / kDraws));
  }
  EXPECT_LT(distance, distance_limit(kDraws));
}

void expect_mean(const std::function<double()>& draw, double mean, double variance) {
  double sum = 0;
  for (int i = 0; i < kDraws; ++i) sum += draw();
  EXPECT_NEAR(sum / kDraws, mean, kSigmas * std::sqrt(variance / kDraws));
}

TEST(Random, UniformIsFlat) {
  Random random(1, "uniform");
  expect_distribution([&] { return random.uniform(); }, [](double x) { return x; });
}

TEST(Random, EveryBitIsFair) {
  Random random(1, "bits");
  for (int bit = 0; bit < 64; ++bit) {
    SCOPED_TRACE(bit);
    expect_mean([&] { return static_cast<double>(random.bits() >> bit & 1); }, 0.5, 0.25);
  }
}

TEST(Random, BelowGivesEachValueEquallyOften) {
  Random random(1, "below");
  std::vector<int> counts(7);
  for (int i = 0; i < kDraws; ++i) ++counts.at(random.below(7));
  for (const int count : counts) {
    EXPECT_NEAR(count, kDraws / 7.0, kSigmas * std::sqrt(kDraws * 6 / 49.0));
  }
  EXPECT_EQ(random.below(1), 0U);
  // A remainder would give the lowest third of this range half of the draws.
  expect_mean([&] { return random.below(3ULL << 62) < 1ULL << 62 ? 1 : 0; }, 1 / 3.0, 2 / 9.0);
}

TEST(Random, ChanceHasItsProbability) {
  Random random(1, "chance");
  for (const double p : {0.0, 0.01, 0.5, 1.0}) {
    expect_mean([&] { return random.chance(p) ? 1 : 0; }, p, p * (1 - p));
  }
}

TEST(Random, ExponentialHasItsShapeAndMean) {
  Random random(1, "exponential");
  const auto draw = [&] { return random.exponential(); };
  expect_distribution(draw, [](double x) { return -std::expm1(-x); });
  expect_mean(draw, 1, 1);
}

TEST(Random, NormalHasItsShapeTailsAndIndependentPairs) {
  Random random(1, "normal");
  expect_distribution([&] { return random.normal(); },
                      [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; });
  expect_mean([&] { return std::pow(random.normal(), 2); }, 1, 2);
  expect_mean([&] { return std::pow(random.normal(), 4); }, 3, 105 - 9);
  expect_mean([&] { return random.normal() * random.normal(); }, 0, 1);
}

TEST(Random, PoissonHasItsProbabilitiesOnBothSidesOfTheChangeOfMethod) {
  for (const double mean : {0.0, 0.01, 1.0, 9.99, 10.0, 37.5, 2000.0}) {
    SCOPED_TRACE(mean);
    Random random(1, "poisson");
    std::vector<double> counts(3000);
    for (int i = 0; i < kDraws; ++i) ++counts.at(random.poisson(mean));
    double excess = 0;
    for (std::size_t k = 0; k < counts.size(); ++k) {
      const auto n = static_cast<double>(k);
      const double log_power = k == 0 ? 0 : n * std::log(mean);
      const double expected = kDraws * std::exp(log_power - mean - std::lgamma(n + 1));
      // The constant covers rare values, whose counts are far from normal.
      ASSERT_NEAR(counts[k], expected, kSigmas * std::sqrt(expected) + 10) << "value " << k;
      excess += (counts[k] - expected) / kDraws;
      ASSERT_LT(std::abs(excess), distance_limit(kDraws)) << "up to " << k;
    }
  }
}

TEST(Random, PoissonKeepsItsMomentsAtALargeMean) {
  constexpr double kMean = 1e9;
  Random random(1, "poisson");
  const auto deviation = [&] { return static_cast<double>(random.poisson(kMean)) - kMean; };
  expect_mean(deviation, 0, kMean);
  expect_mean([&] { return std::pow(deviation(), 2); }, kMean, kMean + 2 * kMean * kMean);
}

TEST(Random, TheSameKeyGivesTheSameStream) {
  Random first(5, "source", 9);
  Random second(5, "source", 9);
  for (int i = 0; i < 100; ++i) ASSERT_EQ(first.bits(), second.bits());
}

TEST(Random, StreamsWithNeighbouringKeysShareNoValue) {
  EXPECT_THROW(Random(1, ""), std::logic_error);
  std::set<std::uint64_t> seen;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    for (const char* purpose : {"a", "b", "ab", "ba"}) {
      for (std::uint64_t index = 0; index < 20; ++index) {
        Random random(seed, purpose, index);
        for (int i = 0; i < 8; ++i) ASSERT_TRUE(seen.insert(random.bits()).second);
      }
    }
  }
}

TEST(Random, FirstDrawsOfNeighbouringKeysAreFlatAndUncorrelated) {
  std::uint64_t n = 0;
  const auto identity = [](double x) { return x; };
  expect_distribution([&] { return Random(1, "a", n++).uniform(); }, identity);
  expect_distribution([&] { return Random(n++, "a").uniform(); }, identity);

  const auto product = [&](Random first, Random second) {
    n += 2;
    return (first.uniform() - 0.5) * (second.uniform() - 0.5);
  };
  expect_mean([&] { return product({1, "a", n}, {1, "a", n + 1}); }, 0, 1 / 144.0);
  expect_mean([&] { return product({n, "a"}, {n + 1, "a"}); }, 0, 1 / 144.0);
  expect_mean([&] { return product({n, "a"}, {n, "b"}); }, 0, 1 / 144.0);
}

}  // namespace
}  // namespace daqloop
