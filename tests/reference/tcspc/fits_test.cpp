#include "daqloop/reference/tcspc/fits.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <numbers>
#include <numeric>
#include <thread>

#include "daqloop/reference/tcspc/counting.hpp"
#include "daqloop/reference/tcspc/phasor.hpp"
#include "reference/tcspc/decays.hpp"

namespace daqloop::reference::tcspc {
namespace {

// Rounding to whole counts disturbs these by 10^-9 of their height.
const Decay kSingle{1, 2e7, {1e9}, {-0.01}};
const Decay kDouble{2, 2e7, {1e9, 5e8}, {-0.04, -0.01}};

void expect_decay(const Estimate& estimate, const Decay& truth, double relative) {
  ASSERT_TRUE(estimate.valid);
  EXPECT_NEAR(estimate.decay.mu, truth.mu, relative * truth.beta[0]);
  for (int k = 0; k < truth.exponentials; ++k) {
    EXPECT_NEAR(estimate.decay.alpha.at(k) / truth.alpha.at(k), 1, relative);
    EXPECT_NEAR(estimate.decay.beta.at(k) / truth.beta.at(k), 1, relative);
  }
}

// Finds the top of a function with a single peak, which may be at either end.
double golden_section(const std::function<double(double)>& function, double low, double high) {
  constexpr double kRatio = std::numbers::phi - 1;
  double inner = low + kRatio * (high - low);
  double inner_value = function(inner);
  for (int i = 0; i < 36; ++i) {  // `inner` is always nearer to `high`, which may lie below `low`.
    const double other = high - kRatio * (high - low);
    const double other_value = function(other);
    if (other_value > inner_value) {
      high = std::exchange(inner, other);
      inner_value = other_value;
    } else {
      low = std::exchange(high, other);
    }
  }
  return inner;
}

double log_likelihood(const Counts& counts, const Decay& decay) {
  double sum = 0;
  for (std::size_t x = 0; x < counts.size(); ++x) {
    const double expected = decay.expected(static_cast<double>(x));
    sum += (counts[x] > 0 ? counts[x] * std::log(expected / counts[x]) : 0) + counts[x] - expected;
  }
  return sum;
}

// The best alpha of one exponential, without derivatives. The best fit expects as many photons as
// were seen, which leaves only the share of them that lies below the level of the last bin.
double alpha_by_search(const Counts& counts, double near) {
  const auto bins = static_cast<double>(counts.size());
  const auto profile = [&](double alpha) {
    const double last = std::exp(alpha * (bins - 1));
    const double area = std::expm1(alpha * bins) / std::expm1(alpha) - bins * last;
    std::vector<std::array<double, 2>> counts_and_shapes;
    for (std::size_t x = 0; x < counts.size(); ++x) {
      if (counts[x] == 0) continue;
      const double shape = (std::exp(alpha * static_cast<double>(x)) - last) / area;
      counts_and_shapes.push_back({static_cast<double>(counts[x]), shape});
    }
    const auto at_share = [&](double share) {
      double sum = 0;
      for (const auto [count, shape] : counts_and_shapes) {
        sum += count * std::log(share / bins + (1 - share) * shape);
      }
      return sum;
    };
    return at_share(golden_section(at_share, 0, 1));
  };
  return golden_section(profile, near * 4, near / 4);
}

TEST(ReferenceCounting, TakesThePixelFromTheFirstTenBits) {
  Counts histograms(kPixels * kBins);
  count_readings(Bytes{0x00, 0x40, 0x02, 0x80, 0x20, 0x00, 0xff, 0xff, 0xff, 0x00, 0x40, 0x02},
                 histograms);
  EXPECT_EQ(histograms[1 * kBins + 2], 2U);
  EXPECT_EQ(histograms[512 * kBins + 8192], 1U);
  EXPECT_EQ(histograms.back(), 1U);
  EXPECT_EQ(std::accumulate(histograms.begin(), histograms.end(), 0U), 4U);
  EXPECT_THROW(count_readings(Bytes{1, 2}, histograms), std::invalid_argument);
}

TEST(ReferenceFits, ShareOneConventionOnANoiselessDecay) {
  for (const Decay& truth : {kSingle, kDouble}) {
    const Counts counts = rounded(truth, 600);
    expect_decay(poisson_fit(counts, truth.exponentials), truth, 1e-5);
    expect_decay(least_squares_fit(counts, truth.exponentials), truth, 1e-6);
    // The trapezoid rule is off by alpha^2 / 12, which is 1.3 x 10^-4 at most.
    expect_decay(integral_fit(counts, truth.exponentials), truth, 3e-4);
  }
  expect_decay(anchored_integral_fit(rounded(kSingle, 600)), kSingle, 2e-5);
}

TEST(ReferenceFits, IntegralFitsFollowTheTrapezoidRuleExactly) {
  const Counts halving{1027, 515, 259, 131, 67, 35, 19, 11};  // 2 tanh(-ln(2) / 2) is -2/3.
  EXPECT_NEAR(integral_fit(halving, 1).decay.alpha[0], -2 / 3.0, 1e-12);
  EXPECT_NEAR(anchored_integral_fit(halving).decay.alpha[0], -2 / 3.0, 1e-12);
  const Estimate two = integral_fit(rounded({2, 2e7, {1e9, 5e8}, {-0.004, -0.001}}, 16384), 2);
  EXPECT_NEAR(two.decay.alpha[0], 2 * std::tanh(-0.002), 1e-10);
  EXPECT_NEAR(two.decay.alpha[1], 2 * std::tanh(-0.0005), 1e-10);
}

TEST(ReferenceFits, OneStrayPhotonInTheFirstBinSwaysOnlyTheAnchoredFit) {
  Counts counts = rounded({1, 2, {20}, {-0.001}}, 16384);
  const double plain = integral_fit(counts, 1).decay.alpha[0];
  const double anchored = anchored_integral_fit(counts).decay.alpha[0];
  ++counts[0];  // A twentieth of the height, and one in 50,000 photons.
  EXPECT_NEAR(integral_fit(counts, 1).decay.alpha[0] / plain, 1, 1e-3);
  EXPECT_GT(anchored_integral_fit(counts).decay.alpha[0] / anchored, 1.02);
}

TEST(ReferenceFits, FindNoDecayWhereThereIsNone) {
  Counts spike(200);
  spike[0] = 1000;
  Counts rise = rounded(kSingle, 200);
  std::reverse(rise.begin(), rise.end());
  testing::internal::CaptureStderr();
  for (const Counts& counts : {Counts{}, Counts{9, 4}, Counts(200), Counts(200, 50), spike, rise}) {
    SCOPED_TRACE(testing::PrintToString(counts));
    for (const int exponentials : {1, 2}) {
      EXPECT_FALSE(poisson_fit(counts, exponentials).valid);
      EXPECT_FALSE(least_squares_fit(counts, exponentials).valid);
      EXPECT_FALSE(integral_fit(counts, exponentials).valid);
    }
    EXPECT_FALSE(anchored_integral_fit(counts).valid);
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_THROW(poisson_fit(spike, 3), std::invalid_argument);
  EXPECT_THROW(integral_fit(spike, 0), std::invalid_argument);
}

TEST(ReferenceFits, LeastSquaresLeavesResidualsThatNoParameterCanReduce) {
  const Counts counts = draw(decay_with(5000, 0.1, {-0.01}, 1000), 1000, 0);
  const Estimate fit = least_squares_fit(counts, 1);
  ASSERT_TRUE(fit.valid);
  std::array<double, 3> overlaps{};
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const auto x = static_cast<double>(bin);
    const double residual = counts[bin] - fit.decay.expected(x);
    overlaps[0] += residual;
    overlaps[1] += residual * std::exp(fit.decay.alpha[0] * x);
    overlaps[2] += residual * std::exp(fit.decay.alpha[0] * x) * fit.decay.alpha[0] * x;
  }
  // At the truth, noise makes each of these tens of photons.
  for (const double overlap : overlaps) EXPECT_NEAR(overlap, 0, 1e-3);
}

TEST(PoissonFit, AgreesWithASearchOnAndOffTheLimitOnMu) {
  struct Case {
    double photons, background_share, alpha;
    std::size_t bins;
  };
  int on_the_limit = 0;
  for (const Case& c :
       {Case{100, 0, -0.01, 16384}, Case{100, 0.3, -0.001, 16384}, Case{1000, 0, -0.001, 16384},
        Case{1000, 0.002, -0.001, 16384}, Case{300, 0, -0.0003, 16384},
        Case{1000, 0.01, -0.0005, 45000}, Case{1e5, 0, -0.15, 100}, Case{1e7, 0.3, -0.02, 100}}) {
    for (int index = 0; index < 6; ++index) {
      SCOPED_TRACE(testing::Message() << c.photons << " photons, " << c.alpha << ", " << index);
      const Counts counts =
          draw(decay_with(c.photons, c.background_share, {c.alpha}, c.bins), c.bins, index);
      const Estimate fit = poisson_fit(counts, 1);
      ASSERT_TRUE(fit.valid);
      EXPECT_NEAR(fit.decay.alpha[0], alpha_by_search(counts, c.alpha), 0.005 * fit.alpha_sigma[0]);
      const double last = fit.decay.expected(static_cast<double>(c.bins - 1));
      EXPECT_GE(last, 0);
      on_the_limit += last * static_cast<double>(c.bins) < 1e-4 ? 1 : 0;
    }
  }
  EXPECT_GE(on_the_limit, 6);  // The first case has no photon anywhere near the last bin.
}

// Expectation-maximisation never lowers the likelihood, and needs no derivative. Each step shares
// the photons out among the parts, then gives each part the amplitude and rate that suit its share.
Decay maximise_by_sharing(const Counts& counts, Decay decay) {
  const auto bins = static_cast<double>(counts.size());
  for (int step = 0; step < 4000; ++step) {
    double background = 0;
    std::array<double, 2> photons{};
    std::array<double, 2> delays{};
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
      const auto x = static_cast<double>(bin);
      const double weight = counts[bin] / decay.expected(x);
      background += weight * decay.mu;
      for (int k = 0; k < 2; ++k) {
        const double share = weight * decay.beta.at(k) * std::exp(decay.alpha.at(k) * x);
        photons.at(k) += share;
        delays.at(k) += share * x;
      }
    }
    decay.mu = background / bins;
    for (int k = 0; k < 2; ++k) {
      double& alpha = decay.alpha.at(k);  // From the mean of a geometric distribution that is cut.
      alpha = -std::log1p(1 / (delays.at(k) / photons.at(k) + bins / std::expm1(-alpha * bins)));
      decay.beta.at(k) = photons.at(k) * std::expm1(alpha) / std::expm1(alpha * bins);
    }
  }
  return decay;
}

TEST(PoissonFit, AgreesWithExpectationMaximisationOnTwoExponentials) {
  for (const double photons : {5e3, 5e4, 1e7}) {
    const Decay truth = decay_with(photons, 0.1, {-0.2, -0.04}, 256);
    const Counts counts = draw(truth, 256, 0);
    const Decay expected = maximise_by_sharing(counts, truth);
    const Estimate fit = poisson_fit(counts, 2);
    ASSERT_TRUE(fit.valid);
    EXPECT_NEAR(fit.decay.alpha[0], expected.alpha[0], 0.005 * fit.alpha_sigma[0]);
    EXPECT_NEAR(fit.decay.alpha[1], expected.alpha[1], 0.005 * fit.alpha_sigma[1]);
    EXPECT_NEAR(fit.deviance_per_dof, -2 * log_likelihood(counts, expected) / (256 - 5), 1e-6);
  }
}

TEST(PoissonFit, BeatsTheTruthFromItsOwnStartOverTheWholeRange) {
  constexpr std::size_t kWindow = 2048;
  std::uint64_t index = 0;
  for (const double photons : {5e4, 1e7, 1e10}) {
    for (const double alpha : {-0.003, -0.01, -0.08}) {
      for (const double background_share : {0.0, 0.001, 0.3}) {
        for (const auto& alphas : {std::vector{alpha}, std::vector{4 * alpha, alpha}}) {
          SCOPED_TRACE(testing::Message() << "case " << ++index);
          const Decay truth = decay_with(photons, background_share, alphas, kWindow);
          const Counts counts = draw(truth, kWindow, index);
          const Estimate fit = poisson_fit(counts, truth.exponentials);
          EXPECT_TRUE(fit.valid);
          EXPECT_GT(log_likelihood(counts, fit.decay), log_likelihood(counts, truth));
          EXPECT_NEAR(fit.decay.alpha[0], truth.alpha[0], 7 * fit.alpha_sigma[0]);
        }
      }
    }
  }
}

TEST(PoissonFit, GivesTheSameResultOnSeveralThreads) {
  const Counts counts = draw(decay_with(2e4, 0.1, {-0.04, -0.01}, 1000), 1000, 0);
  std::array<Estimate, 4> fits;
  {
    std::vector<std::jthread> threads;
    threads.reserve(fits.size());
    for (Estimate& fit : fits) threads.emplace_back([&] { fit = poisson_fit(counts, 2); });
  }
  const Estimate alone = poisson_fit(counts, 2);
  ASSERT_TRUE(alone.valid);
  for (const Estimate& fit : fits) EXPECT_EQ(fit.decay.alpha, alone.decay.alpha);
}

TEST(ReferencePhasor, IsTheMeanOfThePhotonsDirections) {
  EXPECT_LT(std::abs(phasor(Counts{4, 3, 1, 0}, 4) - std::complex(3 / 8.0, 3 / 8.0)), 1e-15);
  EXPECT_TRUE(std::isnan(phasor(Counts(4), 4).real()));
}

TEST(ReferencePhasor, OfAnIdealDecayIsAGeometricSeries) {
  const std::complex<double> exponent(-0.01, 2 * std::numbers::pi / 132.18);
  const std::complex<double> expected = (1.0 - std::exp(exponent * 100.0)) /
                                        (1.0 - std::exp(exponent)) * std::expm1(-0.01) /
                                        std::expm1(-1.0);
  EXPECT_LT(std::abs(ideal_phasor(-0.01, 100, 132.18) - expected), 1e-13);
}

TEST(ReferencePhasor, PhaseGivesBackTheRateOrNothing) {
  for (const double alpha : {-0.0002, -0.01, -1.0}) {
    for (const std::size_t bins : {500, 1000}) {
      const std::complex<double> measured = phasor(rounded({1, 0, {4e9}, {alpha}}, bins), 1000);
      EXPECT_NEAR(alpha_from_phase(measured, bins, 1000) / alpha, 1, 1e-6);
    }
  }
  for (const std::complex<double> impossible :
       {std::complex(0.5, -0.1), {-0.5, 0.1}, {1, 0}, {std::nan(""), 0}}) {
    EXPECT_TRUE(std::isnan(alpha_from_phase(impossible, 1000, 1000))) << impossible;
  }
}

}  // namespace
}  // namespace daqloop::reference::tcspc
