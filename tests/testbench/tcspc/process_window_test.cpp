#include <gtest/gtest.h>

#include <cmath>

#include "daqloop/core/random.hpp"
#include "daqloop/testbench/tcspc/figures.hpp"
#include "daqloop/testbench/tcspc/window.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using Decay = std::vector<std::uint64_t>;

// 1024 bins. A pulse at bin 100 with a response of 4 bins (one sigma), then a lifetime of 150 bins.
std::vector<double> ideal_decay(double photons, double background) {
  std::vector<double> means(1024);
  for (std::size_t bin = 0; bin < means.size(); ++bin) {
    const double x = static_cast<double>(bin) - 100;
    means[bin] =
        background + photons / 150 * std::exp(-x / 150) * std::erfc(-x / 4 / std::sqrt(2)) / 2;
  }
  return means;
}

Decay drawn(const std::vector<double>& means, std::uint64_t seed = 0) {
  Random random(seed, "decay");
  Decay decay;
  for (const double mean : means) decay.push_back(random.poisson(mean));
  return decay;
}

TEST(FindWindow, StartsClearOfTheResponseAndKeepsTheTail) {
  for (const double photons : {1e3, 1e4, 1e6, 1e9}) {
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
      SCOPED_TRACE(testing::Message() << photons << " photons, seed " << seed);
      const BinRange window = find_window(drawn(ideal_decay(photons, photons / 5000), seed));
      ASSERT_GE(window.first, 108u);  // Two sigma after the pulse.
      ASSERT_LE(window.first, photons < 1e5 ? 250u : 150u);
      ASSERT_GE(window.last, 900u);
    }
  }
}

TEST(FindWindow, EndsBeforeEachArtefact) {
  const auto ending = [](auto change) {
    std::vector<double> means = ideal_decay(1e6, 50);
    for (std::size_t bin = 800; bin < means.size(); ++bin)
      means[bin] = change(bin - 800, means[bin]);
    const BinRange window = find_window(drawn(means));
    EXPECT_LT(window.first, 150u);
    EXPECT_GT(window.last, 700u);
    return window.last;
  };
  EXPECT_LT(ending([](std::size_t, double) { return 0.0; }), 800u) << "padding";
  EXPECT_LT(ending([](std::size_t, double) { return 0.2; }), 800u) << "dead bins with stray counts";
  EXPECT_LT(ending([](std::size_t x, double) { return x == 0 ? 5e4 : 0.0; }), 800u)
      << "a spike above the peak";
  EXPECT_LT(ending([](std::size_t x, double mean) { return mean + 2.0 * static_cast<double>(x); }),
            800u)
      << "a rise";
}

TEST(FindWindow, PassesOverASpikeAtTheStartAndUnevenBins) {
  std::vector<double> means = ideal_decay(1e8, 1000);
  for (std::size_t bin = 0; bin < means.size(); ++bin)
    means[bin] *= bin < 20 ? 0 : bin % 2 == 0 ? 1.1 : 0.9;
  means[20] = 1e7;
  const BinRange window = find_window(drawn(means));
  EXPECT_GE(window.first, 108u);
  EXPECT_LE(window.first, 160u);
  EXPECT_GE(window.last, 950u);
}

TEST(FindWindow, FollowsADecayThatWrapsRound) {
  Decay decay = drawn(ideal_decay(1e6, 10));
  std::rotate(decay.begin(), decay.begin() + 130, decay.end());  // The pulse is now at bin 994.
  const BinRange window = find_window(decay);
  EXPECT_LT(window.first, 10u);
  EXPECT_GT(window.last, 800u);
  EXPECT_LT(window.last, 980u);
}

TEST(FindWindow, GivesAUsableRangeForAnyCounts) {
  Random random(1, "odd decays");
  for (int trial = 0; trial < 20'000; ++trial) {
    Decay decay(1 + random.below(trial % 2 == 0 ? 20 : 200));
    const double density = random.uniform();
    const std::uint64_t ceiling = 1ULL << random.below(33);
    for (std::uint64_t& count : decay) count = random.chance(density) ? random.below(ceiling) : 0;
    const BinRange window = find_window(decay);
    ASSERT_LT(window.last, decay.size()) << trial;
    ASSERT_GE(window.last + 1, window.first + std::min<std::size_t>(decay.size(), 8)) << trial;
  }
}

TEST(DecayFigure, GroupsSparseBinsIntoResidualsOfUnitSpread) {
  const kernels::tcspc::FitSettings settings{.first_bin = 1001, .last_bin = 15000};
  kernels::tcspc::Fit fit{.mu = 0.2, .beta = {2}, .alpha = {-1e-3}};
  std::vector<double> means(16384, 0.2);
  for (int x = 0; x < 15000; ++x) means[1001 + x] += 2 * std::exp(-1e-3 * x);
  const report::Plot plot = decay_figure("Pixel", drawn(means), 0.001, settings, fit);
  ASSERT_EQ(plot.panels.size(), 2u);
  const report::Series& residuals = plot.panels[1].series.at(0);
  const auto groups = static_cast<double>(residuals.y.size());
  EXPECT_LE(groups, 400);
  EXPECT_GT(residuals.x.front(), 1.001);
  EXPECT_LT(residuals.x.back(), 15.001);
  double squares = 0;
  for (const double residual : residuals.y) squares += residual * residual;
  EXPECT_NEAR(squares / groups, 1, 6 * std::sqrt(2 / groups));

  fit.alpha[0] = NAN;
  EXPECT_EQ(decay_figure("Flagged", drawn(means), 0.001, settings, fit).panels.size(), 1u);
}

}  // namespace
}  // namespace daqloop::testbench::tcspc
