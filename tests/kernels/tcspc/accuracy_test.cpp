#include <complex>
#include <numeric>

#include "daqloop/core/error.hpp"
#include "daqloop/reference/tcspc/phasor.hpp"
#include "kernels/each_backend.hpp"
#include "kernels/tcspc/samples.hpp"

namespace daqloop::test {
namespace {

namespace model = reference::tcspc;

ON_EACH_BACKEND(Mle);
ON_EACH_BACKEND(Integral);
ON_EACH_BACKEND(Phasor);
ON_EACH_BACKEND(EveryEstimator);

// Rates per bin of the camera's 0.763 ps.
constexpr double kHalfNs = 1.526e-3;
constexpr double kTwoAndAHalfNs = 3.052e-4;
constexpr Sample kPair{50'000, kHalfNs, 0.001, kTwoAndAHalfNs, 0.5, 1500, 14884};

// How far the measured spread of `count` normal values may stray, relatively: 5.5 of its own sigma.
double spread_tolerance(double count) { return 5.5 / std::sqrt(2 * count); }

// Coarse bins lose under 0.05 sigma rms, so 16 fits of a right estimator stay under 0.1 but for
// a chance of 1e-7. The fit on all bins has only its stopping rule to answer for.
void expect_ceres_result(Backend backend, const Sample& sample) {
  SCOPED_TRACE(sample);
  constexpr std::size_t kFits = 16;
  const Counts windows = sample.windows(kFits);
  const std::vector<Fit> coarse = fit_as_frame(backend, sample, windows);
  const std::vector<Fit> fine = fit_as_histograms(backend, sample, windows);
  const auto sigma = model::cramer_rao_sigma(sample.truth(), sample.bins);
  Tally difference[2];
  for (std::size_t i = 0; i < kFits; ++i) {
    const auto ceres = model::poisson_fit(sample.window(windows, i), sample.exponentials());
    ASSERT_TRUE(ceres.valid);
    for (int k = 0; k < sample.exponentials(); ++k) {
      difference[k].add((coarse[i].alpha[k] - ceres.decay.alpha[k]) / sigma[k]);
      EXPECT_NEAR(fine[i].alpha[k], ceres.decay.alpha[k], 0.01 * sigma[k]);
    }
  }
  for (int k = 0; k < sample.exponentials(); ++k) EXPECT_LT(difference[k].rms(), 0.1);
}

TEST_P(Mle, AgreesWithCeresForOneExponential) {
  for (const double background : {0.0, 0.001, 0.3}) {
    // The slowest decay needs more photons before the window determines it at all.
    expect_ceres_result(backend(), {20'000, 1e-4, background});
    for (const double rate : {2.5e-4, 6e-4, 1e-3, 1e-2}) {
      expect_ceres_result(backend(), {1000, rate, background, 0, 0, 1500, 14884});
    }
  }
}

TEST_P(Mle, AgreesWithCeresForTwoExponentials) {
  expect_ceres_result(backend(), kPair);
  expect_ceres_result(backend(), {50'000, 1e-2, 0, 1e-3, 0.5});
  expect_ceres_result(backend(), {50'000, 2e-3, 0.3, 4e-4, 0.35});
}

TEST_P(Mle, AgreesWithCeresForAnyWindowLength) {
  for (const std::uint32_t bins : {4, 5, 31, 128, 129, 1000, 65536}) {
    const Sample sample{.photons = 3000, .rate = (bins < 10 ? 4.0 : 12.0) / bins, .bins = bins};
    SCOPED_TRACE(sample);
    const Counts windows = sample.windows(4);
    const std::vector<Fit> fits = fit_as_histograms(backend(), sample, windows);
    for (std::size_t i = 0; i < fits.size(); ++i) {
      const auto ceres = model::poisson_fit(sample.window(windows, i), 1);
      EXPECT_NEAR(fits[i].alpha[0], ceres.decay.alpha[0], 0.01 * ceres.alpha_sigma[0]);
    }
  }
}

TEST_P(Mle, ReachesTheBoundOnTheBackground) {
  // With no background and a tail that dies out, the optimum expects nothing in the last bin.
  const Sample sample{.photons = 1000, .rate = 2e-3};
  int on_bound = 0;
  for (const Fit& fit : fit_as_frame(backend(), sample, sample.windows(256))) {
    const double in_last_bin = fit.mu + fit.beta[0] * std::exp(fit.alpha[0] * (kBins - 1));
    EXPECT_GE(in_last_bin, 0);
    on_bound += in_last_bin * kBins < 1e-4 ? 1 : 0;
  }
  EXPECT_GT(on_bound, 128);
}

// 2048 fits measure a spread to 1.6%, so the limit of 1.1 is six sigma away.
void expect_bound_reached(Backend backend, const Sample& sample) {
  SCOPED_TRACE(sample);
  const model::Decay truth = sample.truth();
  const auto sigma = model::cramer_rao_sigma(truth, sample.bins);
  const auto bias = model::likelihood_bias(truth, sample.bins);
  Tally error[2];
  Tally claimed[2];
  Tally goodness;
  for (const std::uint64_t seed : {1, 2}) {
    for (const Fit& fit : fit_as_frame(backend, sample, sample.windows(kPixels, seed))) {
      ASSERT_EQ(fit.status, FitStatus::ok);
      goodness.add(fit.goodness);
      for (int k = 0; k < sample.exponentials(); ++k) {
        error[k].add((fit.alpha[k] - truth.alpha[k] - bias[k]) / sigma[k]);
        claimed[k].add(fit.alpha_sigma[k] / sigma[k]);
      }
    }
  }
  for (int k = 0; k < sample.exponentials(); ++k) {
    EXPECT_LT(error[k].spread(), 1.1);
    EXPECT_NEAR(claimed[k].rms() / error[k].spread(), 1, spread_tolerance(error[k].count()));
    // The formula for the bias ignores the bound on the background, which adds up to 0.1 sigma.
    EXPECT_NEAR(error[k].mean(), 0, 0.1 + 5 / std::sqrt(error[k].count()));
  }
  EXPECT_NEAR(goodness.mean(), 1, 0.05);
}

TEST_P(Mle, ReachesTheCramerRaoBoundForOneExponential) {
  expect_bound_reached(backend(), {1000, 2.5e-4, 0.001, 0, 0, 1500, 14884});
  expect_bound_reached(backend(), {1000, 1e-3, 0.3});
  expect_bound_reached(backend(), {1000, 1e-3, 0.01});
  expect_bound_reached(backend(), {1000, 1e-2, 0.03});
  expect_bound_reached(backend(), {1000, 4e-4, 0});
}

TEST_P(Mle, ReachesTheCramerRaoBoundForTwoExponentials) { expect_bound_reached(backend(), kPair); }

TEST_P(Mle, KeepsGainingFromMorePhotons) {
  for (const Estimator estimator : {Estimator::mle, Estimator::integral}) {
    double earlier[2] = {};
    for (const double photons : {1e6, 1e7, 1e11}) {
      const Sample sample{photons, 8e-3, 0.01, 2e-3, 0.5, 0, 2000};
      SCOPED_TRACE(sample);
      Tally error[2];
      for (const Fit& fit : fit_as_histograms(backend(), sample, sample.windows(128), estimator)) {
        error[0].add(fit.alpha[0] + sample.rate);
        error[1].add(fit.alpha[1] + sample.second_rate);
      }
      const auto sigma = model::cramer_rao_sigma(sample.truth(), sample.bins);
      for (int k = 0; k < 2; ++k) {
        if (photons > 1e6) {
          EXPECT_LT(error[k].rms(), 0.55 * earlier[k]);  // Ideally 0.32 or less.
        }
        if (estimator == Estimator::mle) {
          EXPECT_NEAR(error[k].rms() / sigma[k], 1, spread_tolerance(error[k].count()));
        }
        earlier[k] = error[k].rms();
      }
    }
  }
}

// Normal equations magnify a double's 1e-16 by the square of the regressors' condition number.
// The tolerance allows that number to be 1e4.
void expect_same_decay(const Fit& fit, const model::Estimate& expected) {
  constexpr double kRounding = 1e-8;
  ASSERT_EQ(fit.status == FitStatus::ok, expected.valid);
  if (!expected.valid) return;
  const model::Decay& decay = expected.decay;
  EXPECT_NEAR(fit.mu, decay.mu, kRounding * decay.beta[0]);
  for (int k = 0; k < decay.exponentials; ++k) {
    EXPECT_NEAR(fit.alpha[k] / decay.alpha[k], 1, kRounding);
    EXPECT_NEAR(fit.beta[k] / decay.beta[k], 1, kRounding);
  }
}

TEST_P(Integral, EqualsTheReferenceToRounding) {
  for (const Sample& sample :
       {Sample{1000, 1e-3}, Sample{20'000, 1e-4, 0.3}, Sample{5000, 1e-2, 0.01, 0, 0, 7, 1001},
        kPair, Sample{50'000, 1e-2, 0, 1e-3, 0.5}}) {
    SCOPED_TRACE(sample);
    const Counts windows = sample.windows(8);
    for (const Estimator estimator : {Estimator::integral, Estimator::integral_anchored}) {
      if (estimator == Estimator::integral_anchored && sample.exponentials() == 2) continue;
      const std::vector<Fit> from_frame = fit_as_frame(backend(), sample, windows, estimator);
      const std::vector<Fit> counted = fit_as_histograms(backend(), sample, windows, estimator);
      for (std::size_t i = 0; i < counted.size(); ++i) {
        const model::Window window = sample.window(windows, i);
        const model::Estimate expected = estimator == Estimator::integral
                                             ? model::integral_fit(window, sample.exponentials())
                                             : model::anchored_integral_fit(window);
        expect_same_decay(from_frame[i], expected);
        expect_same_decay(counted[i], expected);
      }
    }
  }
}

TEST_P(Phasor, EqualsTheReferenceWhetherOrNotTheWindowIsThePeriod) {
  const Sample sample{.photons = 5000, .rate = 0.03, .background_share = 0.02, .bins = 133};
  const Counts window = sample.windows(1);
  const std::complex<double> factor = std::polar(1.1, -0.05);
  for (const double period_bins : {100.0, 132.18, 133.0, 400.0, 5000.0}) {
    SCOPED_TRACE(period_bins);
    FitSettings settings = sample.settings(Estimator::phasor);
    settings.period_bins = period_bins;
    const std::complex<double> used = period_bins < 200 ? factor : 1;
    settings.calibration = {used.real(), used.imag()};
    const Fit fit = fit_histograms(backend(), settings, window, sample.bins)[0];
    const std::complex<double> expected = used * model::phasor(window, period_bins);
    EXPECT_NEAR(fit.phasor_g, expected.real(), 1e-12);
    EXPECT_NEAR(fit.phasor_s, expected.imag(), 1e-12);
    EXPECT_NEAR(fit.alpha[0] / model::alpha_from_phase(expected, sample.bins, period_bins), 1,
                1e-9);
  }
}

TEST_P(Phasor, CalibrationUndoesDelayAndBlurAndIgnoresBackground) {
  constexpr std::uint32_t kPeriod = 500;
  const auto recorded = [](double rate, double background) {
    Counts counts(kPeriod);
    for (std::uint32_t x = 0; x < kPeriod; ++x) {
      double count = background;
      for (std::uint32_t delay = 140; delay < 160; ++delay) {
        count += 1e7 * std::exp(-rate * ((x + kPeriod - delay) % kPeriod));
      }
      counts[x] = static_cast<std::uint32_t>(std::lround(count));
    }
    return counts;
  };
  FitSettings settings = Sample{.bins = kPeriod}.settings(Estimator::phasor);
  settings.calibration = calibrate_phasor(settings, recorded(1 / 80.0, 0), 80);
  const Fit clean = fit_histograms(backend(), settings, recorded(0.02, 0), kPeriod)[0];
  const Fit lit = fit_histograms(backend(), settings, recorded(0.02, 1e6), kPeriod)[0];
  EXPECT_NEAR(clean.alpha[0], -0.02, 1e-8);  // Rounding the counts to integers leaves 1e-10.
  EXPECT_NEAR(lit.alpha[0], -0.02, 1e-8);
  EXPECT_LT(clean.goodness, 0.01);
  EXPECT_GT(lit.goodness, 100);  // The background does pull the phasor inside the circle.
  EXPECT_TRUE(std::isnan(clean.beta[0]));

  EXPECT_THROW(calibrate_phasor(settings, Counts(kPeriod, 0), 80), InputError);
  EXPECT_THROW(calibrate_phasor(settings, Counts(kPeriod, 1000), 80), InputError);
  EXPECT_THROW(calibrate_phasor(settings, recorded(0.02, 0), 0), InputError);
}

TEST_P(EveryEstimator, ClaimsTheUncertaintyThatItHas) {
  const auto check = [](const Sample& sample, Estimator estimator) {
    SCOPED_TRACE(testing::Message() << sample << ", estimator " << static_cast<int>(estimator));
    Tally pull[2];
    Tally goodness;
    for (const Fit& fit : fit_as_histograms(backend(), sample, sample.windows(4096), estimator)) {
      pull[0].add((fit.alpha[0] + sample.rate) / fit.alpha_sigma[0]);
      pull[1].add((fit.alpha[1] + sample.second_rate) / fit.alpha_sigma[1]);
      goodness.add(fit.goodness);
    }
    for (int k = 0; k < sample.exponentials(); ++k) {
      EXPECT_NEAR(pull[k].rms(), 1, spread_tolerance(pull[k].count()));
    }
    // The phasor's has one degree of freedom, so a variance of 2. The anchored fit does fit badly.
    if (estimator != Estimator::integral_anchored) {
      EXPECT_NEAR(goodness.mean(), 1, 0.13);
    }
  };
  for (const Estimator estimator : kEstimators) check({30'000, 0.02, 0, 0, 0, 0, 250}, estimator);
  for (const Estimator estimator : {Estimator::mle, Estimator::integral}) {
    check({1000, 0.01, 0.2, 0, 0, 0, 1500}, estimator);
    check({100'000, 0.1, 0.01, 0.02, 0.5, 0, 250}, estimator);
  }
}

TEST_P(EveryEstimator, ShowsAWrongModelInItsGoodness) {
  const Sample sample{100'000, 0.1, 0, 0.02, 0.5, 0, 250};
  for (const Estimator estimator : kEstimators) {
    FitSettings settings = sample.settings(estimator);
    settings.exponentials = 1;
    EXPECT_GT(fit_histograms(backend(), settings, sample.windows(1), sample.bins)[0].goodness, 5);
  }
}

TEST_P(EveryEstimator, SharesOneAmplitudeAndTimeOriginAndObeysTheWindow) {
  constexpr double kBeta = 4e9;  // Past 2^31 in a bin, and far past 2^32 in a coarse bin.
  constexpr double kAlpha = -0.01;
  const Sample window{.first_bin = 37, .bins = 500};
  Counts counts(600, 0xffff'ffff);
  for (std::uint32_t x = 0; x < window.bins; ++x) {
    counts[window.first_bin + x] =
        static_cast<std::uint32_t>(std::llround(kBeta * std::exp(kAlpha * x)));
  }
  for (const Estimator estimator : kEstimators) {
    SCOPED_TRACE(static_cast<int>(estimator));
    const Fit fit = fit_histograms(backend(), window.settings(estimator), counts, counts.size())[0];
    // The trapezoid rule is off by alpha^2 / 12 = 8e-6; half a bin's shift would make 5e-3.
    EXPECT_NEAR(fit.alpha[0] / kAlpha, 1, 2e-5);
    EXPECT_NEAR(fit.beta[0] / kBeta, 1, 2e-5);
    EXPECT_EQ(fit.photons, std::accumulate(&counts[37], &counts[537], std::uint64_t{0}));
  }
}

}  // namespace
}  // namespace daqloop::test
