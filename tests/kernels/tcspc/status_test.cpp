#include <gmock/gmock.h>

#include "kernels/each_backend.hpp"
#include "kernels/tcspc/samples.hpp"

namespace daqloop::test {
namespace {

ON_EACH_BACKEND(Status);

constexpr Sample kShort{.bins = 1000};

void expect_flagged(const std::vector<Fit>& fits, const testing::Matcher<FitStatus>& status) {
  ASSERT_FALSE(fits.empty());
  for (const Fit& fit : fits) {
    ASSERT_THAT(fit.status, status);
    ASSERT_THAT(estimates_of(fit), testing::Each(testing::IsNan()));
  }
}

// With every estimator and number of exponentials, as a camera frame and as a recording.
void expect_always_flagged(Backend backend, Sample sample, const Counts& windows,
                           const testing::Matcher<FitStatus>& status) {
  for (const Estimator estimator : kEstimators) {
    for (const double second_rate : {0, 1}) {
      if (second_rate != 0 && estimator != Estimator::mle && estimator != Estimator::integral)
        break;
      sample.second_rate = second_rate;
      SCOPED_TRACE(testing::Message() << sample << ", estimator " << static_cast<int>(estimator));
      if (estimator == Estimator::mle)
        expect_flagged(fit_as_frame(backend, sample, windows), status);
      expect_flagged(fit_as_histograms(backend, sample, windows, estimator), status);
    }
  }
}

TEST_P(Status, EmptyAndNearlyEmptyWindows) {
  Counts counts(kShort.bins);
  expect_always_flagged(backend(), kShort, counts, FitStatus::empty);
  std::fill_n(counts.begin(), 19, 1);
  expect_always_flagged(backend(), kShort, counts, FitStatus::too_few_photons);
  EXPECT_EQ(fit_as_histograms(backend(), kShort, counts)[0].photons, 19U);
  counts[30] = 1;
  EXPECT_EQ(fit_as_histograms(backend(), kShort, counts)[0].status, FitStatus::ok);
  EXPECT_TRUE(fit_as_histograms(backend(), kShort, {}).empty());
}

TEST_P(Status, FlatHistogramsWithAndWithoutNoise) {
  expect_always_flagged(backend(), kShort, Counts(kShort.bins, 7), FitStatus::flat);
  for (const Sample& flat :
       {Sample{1000, 1, 1}, Sample{80, 1, 1, 0, 0, 0, 500}, Sample{5000, 1, 1, 0, 0, 0, 40}}) {
    expect_always_flagged(backend(), flat, flat.windows(kPixels), FitStatus::flat);
  }
}

TEST_P(Status, RisingHistograms) {
  for (const double rate : {-1e-3, -2e-2}) {
    const Sample rising{2000, rate, 0.1, 0, 0, 0, 1000};
    expect_always_flagged(backend(), rising, rising.windows(64), FitStatus::flat);
  }
}

TEST_P(Status, AllPhotonsInOneBin) {
  for (const std::uint32_t bin : {0, 1, 17, 200, 999}) {
    SCOPED_TRACE(bin);
    Counts counts(kShort.bins);
    counts[bin] = 5000;
    expect_always_flagged(backend(), kShort, counts, FitStatus::degenerate);
    for (std::uint32_t x = 0; x < kShort.bins; x += 10) ++counts[x];  // Dark counts change nothing.
    expect_always_flagged(backend(), kShort, counts, FitStatus::degenerate);
  }
}

TEST_P(Status, ASpikeInTheFirstBinOverABackgroundHasNoRate) {
  Counts counts(kShort.bins, 10);
  counts[0] = 500;
  expect_always_flagged(backend(), kShort, counts, testing::Ne(FitStatus::ok));
}

TEST_P(Status, TwoExponentialsAskedOfOne) {
  for (Sample sample : {Sample{20'000, 0.01, 0, 0, 0, 0, 2000}, Sample{1000, 1e-3, 0.1}}) {
    const Counts windows = sample.windows(kPixels);
    sample.second_rate = 1;
    expect_flagged(fit_as_frame(backend(), sample, windows), FitStatus::degenerate);
    expect_flagged(fit_as_histograms(backend(), sample, windows, Estimator::integral),
                   FitStatus::degenerate);
  }
}

TEST_P(Status, ADecayOfAHundredPhotonsFits) {
  const Sample sample{.photons = 100, .rate = 1e-3, .background_share = 0.05};
  const Counts windows = sample.windows(kPixels);
  for (const Estimator estimator : {Estimator::mle, Estimator::integral, Estimator::phasor}) {
    SCOPED_TRACE(static_cast<int>(estimator));
    Tally error;
    for (const Fit& fit : fit_as_frame(backend(), sample, windows, estimator)) {
      ASSERT_EQ(fit.status, FitStatus::ok);
      error.add(fit.alpha[0] / -sample.rate - 1);
    }
    EXPECT_LT(error.rms(), 0.17);  // The bound is 0.12, and `integral` is up to 1.35 times it.
  }
}

TEST_P(Status, AnyHistogramIsEitherFlaggedOrFinite) {
  Random random(1, "odd histograms");
  for (const std::uint32_t bins : {6, 33, 700}) {
    Counts counts(512 * bins);
    for (std::size_t start = 0; start < counts.size(); start += bins) {
      for (auto blocks = random.below(6); blocks > 0; --blocks) {
        const auto height = static_cast<std::uint32_t>(random.bits() >> (32 + random.below(32)));
        const std::size_t begin = random.chance(0.5) ? 0 : random.below(bins);
        std::fill_n(&counts[start + begin], 1 + random.below(bins - begin), height);
      }
    }
    for (const Estimator estimator : kEstimators) {
      for (const Fit& fit : fit_as_histograms(backend(), {.bins = bins}, counts, estimator)) {
        if (fit.status != FitStatus::ok) {
          expect_flagged({fit}, testing::_);
          continue;
        }
        ASSERT_TRUE(fit.alpha[0] < 0 && fit.alpha_sigma[0] > 0 && fit.beta[0] > 0 &&
                    std::isfinite(fit.alpha[0] + fit.alpha_sigma[0] + fit.beta[0] + fit.goodness))
            << testing::PrintToString(estimates_of(fit));
      }
    }
  }
}

}  // namespace
}  // namespace daqloop::test
