#include "daqloop/reference/digitizer/pulse_fit.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <vector>

#include "daqloop/core/random.hpp"

namespace daqloop::reference::digitizer {
namespace {

constexpr double kWidthSigmas = 2.3548200450309493;

// By Simpson's rule, with the maximum found by search: no formula is shared with the fit.
std::vector<Sample> samples_of(const Pulse& pulse, int count) {
  const double sigma = pulse.width / kWidthSigmas;
  const auto gaussian = [&](double time) { return std::exp(-time * time / (2 * sigma * sigma)); };
  const auto convolved = [&](double time) {
    if (pulse.tail == 0) return gaussian(time);
    constexpr int kSteps = 2000;
    const double step = std::clamp(time + 9 * sigma, 0.0, 30 * pulse.tail) / kSteps;
    double sum = gaussian(time);
    for (int i = 1; i < kSteps; ++i) {
      sum += (i % 2 == 1 ? 4 : 2) * gaussian(time - i * step) * std::exp(-i * step / pulse.tail);
    }
    return sum * step;
  };
  double low = -sigma;
  double high = 5 * sigma;
  while (high - low > 1e-7) {
    const double middle = (low + high) / 2;
    (convolved(middle + 1e-4) > convolved(middle - 1e-4) ? low : high) = middle;
  }
  std::vector<Sample> samples(count);
  for (int n = 0; n < count; ++n) {
    samples[n] = {1.0 * n, pulse.baseline +
                               pulse.amplitude * convolved(n - pulse.time + low) / convolved(low)};
  }
  return samples;
}

TEST(PulseFit, RecoversANoiselessPulseWithItsShapeFixedOrFree) {
  for (const double tail : {0.0, 0.05, 2.0, 7.0, 60.0}) {
    for (const bool is_free : {false, true}) {
      SCOPED_TRACE(testing::Message() << "tail " << tail << ", free " << is_free);
      const Pulse truth{200, 30.37, 100.5, 5, tail};
      const bool frees_tail = is_free && tail > 1;  // A shorter one is just more width.
      const PulseFit fit = fit_pulse(samples_of(truth, 120),
                                     {.width = is_free ? 6.5 : 5, .tail = frees_tail ? 4 : tail},
                                     {}, {is_free, frees_tail});
      ASSERT_TRUE(fit.valid);
      EXPECT_NEAR(fit.pulse.amplitude, 200, 1e-3);
      EXPECT_NEAR(fit.pulse.time, 30.37, 1e-4);
      EXPECT_NEAR(fit.pulse.baseline, 100.5, 1e-3);
      EXPECT_NEAR(fit.pulse.width, 5, 1e-3);
      EXPECT_NEAR(fit.pulse.tail, tail, 1e-3);
      EXPECT_EQ(fit.error.width > 0, is_free);
      EXPECT_EQ(fit.error.tail > 0, frees_tail);
    }
  }
}

TEST(PulseFit, TheBoundOfAGaussianInWhiteNoiseIsItsClosedForm) {
  const Pulse truth{200, 30.37, 0, 5};
  const double sigma = 5 / kWidthSigmas;
  const double root_pi = std::sqrt(std::numbers::pi);
  const Pulse bound = cramer_rao_bound(samples_of(truth, 64), truth, {.white = 4});
  EXPECT_NEAR(bound.time, 2.0 / 200 * std::sqrt(2 * sigma / root_pi), 1e-9);
  EXPECT_NEAR(bound.amplitude,
              2 / std::sqrt(sigma * root_pi - 2 * std::numbers::pi * sigma * sigma / 64), 1e-9);
}

TEST(PulseFit, ReachesTheBoundAndStatesItsErrorsInCorrelatedNoise) {
  constexpr int kFits = 600;
  const Pulse truth{300, 20.8, 50, 5, 6};
  const Noise noise{.white = 1, .filtered = 4, .correlation = 0.8};
  const std::vector<Sample> clean = samples_of(truth, 80);
  const Pulse bound = cramer_rao_bound(clean, truth, noise, {true, true});
  Random random(1, "test");
  std::array<double, 6> squares{};
  for (int i = 0; i < kFits; ++i) {
    std::vector<Sample> samples = clean;
    double filtered = 2 * random.normal();
    for (Sample& sample : samples) {
      filtered = 0.8 * filtered + 1.2 * random.normal();
      sample.level += filtered + random.normal();
    }
    const PulseFit fit = fit_pulse(samples, {.width = 4, .tail = 8}, noise, {true, true});
    ASSERT_TRUE(fit.valid);
    const std::array pulls{(fit.pulse.time - truth.time) / bound.time,
                           (fit.pulse.amplitude - truth.amplitude) / bound.amplitude,
                           (fit.pulse.time - truth.time) / fit.error.time,
                           (fit.pulse.width - truth.width) / fit.error.width,
                           (fit.pulse.tail - truth.tail) / fit.error.tail,
                           std::sqrt(fit.chi_square_per_dof)};
    for (std::size_t k = 0; k < pulls.size(); ++k) squares.at(k) += pulls.at(k) * pulls.at(k);
  }
  for (const double sum : squares) EXPECT_NEAR(std::sqrt(sum / kFits), 1, 6 / std::sqrt(2 * kFits));
  EXPECT_NEAR(squares.back() / kFits, 1, 6 * std::sqrt(2.0 / 75 / kFits));
}

TEST(PulseFit, GivesNoNumbersForSamplesThatSettleNoPulse) {
  for (const std::vector<Sample>& samples :
       {std::vector<Sample>{}, samples_of({200, 1, 0, 5}, 3), samples_of({0, 20, 7, 5}, 40),
        samples_of({200, -3, 0, 5}, 40)}) {
    const PulseFit fit = fit_pulse(samples, {.width = 5}, {});
    EXPECT_FALSE(fit.valid) << samples.size();
    EXPECT_TRUE(std::isnan(fit.pulse.time));
  }
}

}  // namespace
}  // namespace daqloop::reference::digitizer
