// Each check on the kernels' results is shown sound results, and then faults.
#include "daqloop/testbench/tcspc/examiners.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <numeric>

#include "daqloop/sim/tcspc/camera.hpp"
#include "daqloop/testbench/statistics.hpp"
#include "support/checks.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using kernels::tcspc::Estimator;
using kernels::tcspc::Fit;
using kernels::tcspc::FitStatus;
using kernels::tcspc::kBins;
using kernels::tcspc::kPixels;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr FitSettings kFit{.first_bin = 1000, .last_bin = kBins - 1, .period_bins = kBins};

sim::tcspc::Scene scene() {
  return {.pixels = std::vector<sim::tcspc::PixelTruth>(kPixels, {{1.5, 1}, {0.002, 0}}),
          .pulse_ns = 0.5,
          .response_sigma_ns = 0.04,
          .dark_per_cycle = 4e-5,
          .pile_up = false};
}

std::vector<std::uint32_t> expose(const sim::tcspc::Scene& lit, std::uint64_t readings) {
  std::vector<std::uint32_t> histograms(kPixels * kBins);
  sim::tcspc::Camera camera(lit, readings, 1);
  for (Bytes cycle(16); camera.fill(cycle) > 0;) {
    for (std::size_t lane = 0; lane < 5; ++lane) {
      const std::uint8_t* word = &cycle[3 * lane];
      histograms[word[0] | word[1] << 8 | word[2] << 16] += cycle[15] >> lane & 1;
    }
  }
  return histograms;
}

// A frame as sound kernels give it, which a test then spoils.
struct Shown {
  explicit Shown(const FitSettings& fit = kFit)
      : reference(expose(scene(), 1000 * kPixels)),
        histograms(reference),
        fits(fit_histograms(kernels::Backend::cpu, fit, reference, kBins)) {
    for (auto row = reference.begin(); row != reference.end(); row += kBins) {
      counts.push_back(std::accumulate(row, row + kBins, 0U));
    }
  }

  [[nodiscard]] std::vector<std::string> verdict(
      const std::unique_ptr<Examiner>& examiner,
      const std::function<void(Fit&)>& spoil = [](Fit&) {}) const {
    std::vector<Fit> spoiled = fits;
    for (Fit& fit : spoiled) spoil(fit);
    examiner->examine({0, {spoiled, counts, histograms}, reference});
    Findings findings;
    examiner->conclude(findings);
    return test::failures(findings.checks);
  }

  std::vector<std::uint32_t> reference;
  std::vector<std::uint32_t> histograms;
  std::vector<Fit> fits;
  std::vector<std::uint32_t> counts;
};

void flag(Fit& fit) {
  fit.status = FitStatus::flat;
  fit.alpha[0] = NAN;
}

TEST(CountingExaminer, SeesOnePhotonMovedOrMissing) {
  Shown shown;
  EXPECT_THAT(shown.verdict(counting_examiner(kFit, true)), IsEmpty());
  EXPECT_THAT(shown.verdict(counting_examiner(kFit, false), [](Fit& fit) { --fit.photons; }),
              Contains(StartsWith("pixel_counts")));
  ++shown.histograms.back();
  EXPECT_THAT(shown.verdict(counting_examiner(kFit, true)),
              Contains(HasSubstr("pixel 1023, bin 16383")));
  shown.histograms.clear();
  EXPECT_THAT(shown.verdict(counting_examiner(kFit, true)), Contains(StartsWith("histograms")));
  ++shown.counts[5];
  EXPECT_THAT(shown.verdict(counting_examiner(kFit, false)), Contains(HasSubstr("pixel 5:")));
}

TEST(ReferenceExaminer, SeesASmallShiftWithEachEstimator) {
  for (const auto& [estimator, sigmas] :
       {std::pair{Estimator::mle, 0.2}, std::pair{Estimator::integral, 0.01},
        std::pair{Estimator::phasor, 0.01}}) {
    FitSettings settings = kFit;
    settings.estimator = estimator;
    const Shown shown(settings);
    const double shift = sigmas;
    EXPECT_THAT(shown.verdict(reference_examiner(settings, 8)), IsEmpty());
    EXPECT_THAT(shown.verdict(reference_examiner(settings, 8),
                              [&](Fit& fit) { fit.alpha[0] += shift * fit.alpha_sigma[0]; }),
                Contains(StartsWith("rate_against_reference")));
    EXPECT_THAT(shown.verdict(reference_examiner(settings, 8), flag),
                Contains(HasSubstr("nothing was compared")));
  }
}

TEST(ReferenceExaminer, SeesAWrongAmplitudeOrBackground) {
  const Shown shown;
  for (const auto& spoil : std::vector<std::function<void(Fit&)>>{
           [](Fit& fit) { fit.beta[0] *= 1.02; }, [](Fit& fit) { fit.mu *= 1.5; },
           [](Fit& fit) { fit.mu = NAN; }}) {
    EXPECT_THAT(shown.verdict(reference_examiner(kFit, 8), spoil),
                Contains(StartsWith("curve_against_reference")));
  }
}

TEST(ReplayExaminer, PassesARecordingWithFinerBinsThanTheCameras) {
  // Two lifetimes fitted as one, so that the result hangs on where the window starts.
  Shown shown;
  std::fill(shown.histograms.begin(), shown.histograms.end(), 0);
  RecordedDecay recorded{std::vector<std::uint64_t>(4 * kBins), 0.001};
  for (std::size_t bin = 0; bin < recorded.counts.size(); ++bin) {
    const auto x = static_cast<double>(bin);
    recorded.counts[bin] = std::llround(50 + 1e5 * std::exp(-x / 1500) + 1e4 * std::exp(-x / 6000));
    shown.histograms[bin / 4] += static_cast<std::uint32_t>(recorded.counts[bin]);
  }
  EXPECT_THAT(shown.verdict(replay_examiner(kFit, kernels::Backend::cpu, recorded)), IsEmpty());
}

TEST(StatusExaminer, SeesFlagsBeyondTheAllowanceAndNumbersWhereNoneBelong) {
  const Shown shown;
  std::vector<bool> lit(kPixels, true);
  EXPECT_THAT(shown.verdict(status_examiner(kFit, lit, 0)), IsEmpty());
  EXPECT_THAT(shown.verdict(status_examiner(kFit, lit, 99), flag),
              Contains(StartsWith("flagged_fits")));
  EXPECT_THAT(shown.verdict(status_examiner(kFit, lit, 100),
                            [](Fit& fit) { fit.status = FitStatus::flat; }),
              Contains(StartsWith("fit_statuses")));
  EXPECT_THAT(shown.verdict(status_examiner(kFit, lit, 0), [](Fit& fit) { fit.alpha[0] = NAN; }),
              Contains(StartsWith("fit_statuses")));
  lit[9] = false;
  EXPECT_THAT(shown.verdict(status_examiner(kFit, lit, 0)), Contains(HasSubstr("dark pixel 9")));
}

TEST(PhysicsExaminer, SeesBiasNoiseAndAFalseUncertainty) {
  const Shown shown;
  const auto examiner = [] {
    return physics_examiner(kFit, Yardstick(scene(), {kFit.first_bin, kFit.last_bin}, 1),
                            {.spread_ratio = 1.05, .sigma_error_percent = 5});
  };
  Random random(1, "noise");
  EXPECT_THAT(shown.verdict(examiner()), IsEmpty());
  EXPECT_THAT(shown.verdict(examiner(), [](Fit& fit) { fit.alpha[0] *= 1.02; }),
              Contains(StartsWith("rate_bias")));
  EXPECT_THAT(
      shown.verdict(examiner(),
                    [&](Fit& fit) { fit.alpha[0] += fit.alpha_sigma[0] * random.normal(); }),
      Contains(StartsWith("rate_spread")));
  EXPECT_THAT(shown.verdict(examiner(), [](Fit& fit) { fit.alpha_sigma[0] *= 1.5; }),
              Contains(StartsWith("rate_uncertainty")));
  // The truth itself, with no noise, is no fit of these photons either.
  EXPECT_THAT(shown.verdict(examiner(), [](Fit& fit) { fit.alpha[0] = -12.5 / kBins / 1.5; }),
              Contains(StartsWith("rate_uncertainty")));
}

TEST(ReplayExaminer, SeesADecayThatIsNotTheRecordings) {
  const Shown shown;
  RecordedDecay recorded{std::vector<std::uint64_t>(256), 12.5 / 256};
  for (std::size_t i = 0; i < shown.reference.size(); ++i)
    recorded.counts[i % kBins / 64] += shown.reference[i];
  EXPECT_THAT(shown.verdict(replay_examiner(kFit, kernels::Backend::cpu, recorded)), IsEmpty());

  recorded.counts[20] -= 1000;  // A thousandth of the photons come later.
  recorded.counts[60] += 1000;
  EXPECT_THAT(shown.verdict(replay_examiner(kFit, kernels::Backend::cpu, recorded)),
              Contains(StartsWith("lifetime_of_recording")));
}

TEST(Truth, PredictsTheCamerasHistogram) {
  sim::tcspc::Scene lit = scene();
  lit.pixels.assign(kPixels, {{6, 0.4}, {0.0004, 0.0006}});
  lit.response_sigma_ns = 0.2;
  lit.afterpulse_probability = 0.1;
  lit.afterpulse_ns = 5000;  // Only those that come many periods later are flat.
  constexpr std::uint64_t kReadings = 2'000'000;
  const std::vector<std::uint32_t> histograms = expose(lit, kReadings);
  const BinRange tail = tail_of(lit).value_or(BinRange{0, 0});
  EXPECT_EQ(tail.first, 1967U);  // 1.5 ns.
  EXPECT_EQ(tail.last, 15727U);  // 0.5 ns before the end.

  const reference::tcspc::Decay decay = true_decay(lit, lit.pixels[0], tail.first);
  for (std::size_t first = tail.first; first + 500 <= tail.last; first += 500) {
    double found = 0;
    double expected = 0;
    for (std::size_t bin = first; bin < first + 500; ++bin) {
      expected += kReadings * decay.expected(static_cast<double>(bin - tail.first));
      for (std::size_t pixel = 0; pixel < kPixels; ++pixel)
        found += histograms[pixel * kBins + bin];
    }
    EXPECT_NEAR(found, expected, 5.7 * std::sqrt(expected)) << "from bin " << first;
  }
}

TEST(Statistics, RareSpreadMatchesTheChiSquareTable) {
  // With 100 degrees of freedom, 0.1% lie above 149.449 and 0.1% below 61.918.
  EXPECT_NEAR(rare_spread_ratio(101, 3.0902), std::sqrt(1.49449), 1e-3);
  EXPECT_NEAR(rare_spread_ratio(101, -3.0902), std::sqrt(0.61918), 1e-3);
}

}  // namespace
}  // namespace daqloop::testbench::tcspc
