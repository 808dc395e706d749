#include <gtest/gtest.h>

#include "reference/tcspc/decays.hpp"

namespace daqloop::reference::tcspc {
namespace {

// With no background and a long window, the delays are a geometric sample, whose rate is
// ln(1 + 1 / mean). The empty tail fixes mu.
TEST(Bounds, MatchTheClosedFormsWithNoBackground) {
  constexpr double kPhotons = 1000;
  for (const double rate : {0.003, 0.01, 0.5}) {
    const Decay truth = decay_with(kPhotons, 0, {-rate}, 16384);
    EXPECT_NEAR(cramer_rao_sigma(truth, 16384)[0] * std::sqrt(kPhotons), 2 * std::sinh(rate / 2),
                1e-9);
    EXPECT_NEAR(likelihood_bias(truth, 16384)[0] * kPhotons, -std::sinh(rate), 1e-9);
  }
}

// Three bins decide three parameters: alpha = ln(v / u), with u = y0 - y1 and v = y1 - y2.
TEST(Bounds, MatchErrorPropagationInThreeBins) {
  for (const double mu : {50.0, -100.0}) {  // The second leaves the last bin empty.
    const Decay truth{1, mu, {400}, {-std::log(2)}};
    const double u = 200;
    const double v = 100;
    const double u_variance = (mu + 400) + (mu + 200);
    const double v_variance = (mu + 200) + (mu + 100);
    const double covariance = -(mu + 200);
    EXPECT_NEAR(cramer_rao_sigma(truth, 3)[0],
                std::sqrt(u_variance / (u * u) + v_variance / (v * v) - 2 * covariance / (u * v)),
                1e-9);
    EXPECT_NEAR(likelihood_bias(truth, 3)[0], (u_variance / (u * u) - v_variance / (v * v)) / 2,
                1e-9);
  }
}

// To first order, the variance and the bias of a fit follow from its first and second derivatives
// by each count. Those come here from fits of a noiseless histogram with one bin moved.
TEST(Bounds, MatchTheFitsResponseToEachBinForTwoExponentials) {
  constexpr std::size_t kWindow = 12;
  const Decay truth{2, 2e4, {1e6, 5e5}, {-1.5, -0.3}};
  const Counts centre = rounded(truth, kWindow);
  const Decay middle = poisson_fit(centre, 2).decay;
  std::array<double, 2> variance{};
  std::array<double, 2> bias{};
  for (std::size_t x = 0; x < kWindow; ++x) {
    const std::uint32_t step = centre[x] / 100;
    Counts moved = centre;
    moved[x] = centre[x] + step;
    const Decay up = poisson_fit(moved, 2).decay;
    moved[x] = centre[x] - step;
    const Decay down = poisson_fit(moved, 2).decay;
    const double weight = centre[x] / std::pow(step, 2);
    for (int k = 0; k < 2; ++k) {
      variance.at(k) += weight * std::pow((up.alpha.at(k) - down.alpha.at(k)) / 2, 2);
      bias.at(k) += weight * (up.alpha.at(k) - 2 * middle.alpha.at(k) + down.alpha.at(k)) / 2;
    }
  }
  // A step of 1% leaves terms of higher order, and the fits' own tolerance enters the bias.
  for (int k = 0; k < 2; ++k) {
    EXPECT_NEAR(cramer_rao_sigma(truth, kWindow).at(k) / std::sqrt(variance.at(k)), 1, 0.005);
    EXPECT_NEAR(likelihood_bias(truth, kWindow).at(k) / bias.at(k), 1, 0.1);
  }
}

TEST(Bounds, PredictTheSpreadAndMeanOfManyFits) {
  constexpr int kFits = 2500;
  constexpr std::size_t kWindow = 24;
  const Decay truth = decay_with(2000, 0.3, {-0.4}, kWindow);
  const double sigma = cramer_rao_sigma(truth, kWindow)[0];
  const double mean = truth.alpha[0] + likelihood_bias(truth, kWindow)[0];
  double sum = 0;
  double sum_of_squares = 0;
  for (int index = 0; index < kFits; ++index) {
    const Estimate fit = poisson_fit(draw(truth, kWindow, index), 1);
    ASSERT_TRUE(fit.valid) << index;
    const double deviation = (fit.decay.alpha[0] - mean) / sigma;
    sum += deviation;
    sum_of_squares += deviation * deviation;
  }
  EXPECT_NEAR(sum / kFits, 0, 5.5 / std::sqrt(kFits));
  EXPECT_NEAR(sum_of_squares / kFits, 1, 5.5 * std::sqrt(2.0 / kFits));
}

TEST(Bounds, AreInfiniteForParametersThatTheDataCannotTellApart) {
  EXPECT_TRUE(std::isinf(cramer_rao_sigma({2, 1, {5, 5}, {-0.01, -0.01}}, 1000)[1]));
  EXPECT_TRUE(std::isinf(cramer_rao_sigma({1, 1, {0}, {-0.01}}, 1000)[0]));
  EXPECT_TRUE(std::isinf(cramer_rao_sigma({1, 1, {5}, {-0.01}}, 2)[0]));
}

}  // namespace
}  // namespace daqloop::reference::tcspc
