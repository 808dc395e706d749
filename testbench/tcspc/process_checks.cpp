#include <algorithm>
#include <cmath>
#include <numeric>

#include "daqloop/reference/tcspc/fits.hpp"
#include "daqloop/reference/tcspc/phasor.hpp"
#include "daqloop/testbench/tcspc/process_analysis.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using kernels::tcspc::Estimator;
using kernels::tcspc::FitSettings;
namespace plain = reference::tcspc;

// Both sides solve the same problem on the same counts, so only their stopping rules part them.
// A tenth of the statistical error adds half a percent to it.
constexpr double kAgreementSigma = 0.1;

Check check_photons_accounted(const RecordingAnalysis& analysis) {
  const std::map<std::string, double>& tallies = analysis.recording.tallies;
  double accounted =
      std::accumulate(analysis.summed_decay.begin(), analysis.summed_decay.end(), 0.0);
  for (const char* name :
       {"late_photons", "between_line_photons", "other_channel_photons", "other_frame_photons"}) {
    if (tallies.contains(name)) accounted += tallies.at(name);
  }
  return {"photons_accounted",
          CheckKind::accounting,
          analysis.recording.counts.size(),
          std::abs(tallies.at("recorded_photons") - accounted),
          0,
          "Photons in the file that are neither in a histogram nor counted as left out"};
}

Check check_window_counts(const RecordingAnalysis& analysis) {
  Check check{"window_counts",
              CheckKind::exact,
              analysis.pixel_fits.size(),
              0,
              0,
              "Pixels whose photons in the window differ between the kernels and a plain sum"};
  const formats::tcspc::Recording& recording = analysis.recording;
  for (std::size_t pixel = 0; pixel < analysis.pixel_fits.size(); ++pixel) {
    const std::uint32_t* counts = &recording.counts[pixel * recording.bins];
    const std::uint64_t sum =
        std::accumulate(counts + analysis.settings.first_bin,
                        counts + analysis.settings.last_bin + 1, std::uint64_t{0});
    if (sum == analysis.pixel_fits[pixel].photons) continue;
    if (++check.value == 1) {
      check.detail = fmt::format("Row {}, column {}: the kernels count {} photons, a plain sum {}",
                                 pixel / recording.columns, pixel % recording.columns,
                                 analysis.pixel_fits[pixel].photons, sum);
    }
  }
  return check;
}

plain::Estimate reference_estimate(plain::Window window, const FitSettings& settings) {
  switch (settings.estimator) {
    case Estimator::mle: return plain::poisson_fit(window, settings.exponentials);
    case Estimator::integral: return plain::integral_fit(window, settings.exponentials);
    case Estimator::integral_anchored: return plain::anchored_integral_fit(window);
    case Estimator::phasor: break;
  }
  const std::complex<double> factor(settings.calibration.real, settings.calibration.imaginary);
  const double alpha = plain::alpha_from_phase(factor * plain::phasor(window, settings.period_bins),
                                               window.size(), settings.period_bins);
  return {.valid = alpha < 0, .decay = {.alpha = {alpha}}};
}

double deviance(plain::Window window, const plain::Decay& decay) {
  double sum = 0;
  for (std::size_t x = 0; x < window.size(); ++x) {
    const double expected = decay.expected(static_cast<double>(x));
    sum += expected - window[x] + (window[x] > 0 ? window[x] * std::log(window[x] / expected) : 0);
  }
  return 2 * sum;
}

// The length of a Fisher-scoring step from two exponentials, in standard deviations.
double distance_from_optimum(plain::Window window, const plain::Decay& decay) {
  constexpr int kUnknowns = 5;
  double system[kUnknowns][kUnknowns + 1] = {};  // The information, with the score beside it.
  for (std::size_t bin = 0; bin < window.size(); ++bin) {
    const auto x = static_cast<double>(bin);
    const double fast = std::exp(decay.alpha[0] * x);
    const double slow = std::exp(decay.alpha[1] * x);
    const double expected = decay.expected(x);
    const double terms[] = {1, fast, slow, x * fast, x * slow, window[bin] - expected};
    for (int i = 0; i < kUnknowns; ++i) {
      for (int j = 0; j <= kUnknowns; ++j) system[i][j] += terms[i] * terms[j] / expected;
    }
  }
  double squared = 0;
  for (int i = 0; i < kUnknowns; ++i) {
    squared += system[i][kUnknowns] * system[i][kUnknowns] / system[i][i];
    for (int below = i + 1; below < kUnknowns; ++below) {
      const double factor = system[below][i] / system[i][i];
      for (int j = i; j <= kUnknowns; ++j) system[below][j] -= factor * system[i][j];
    }
  }
  return std::sqrt(squared);
}

Check check_summed_fit(const RecordingAnalysis& analysis) {
  const FitSettings& settings = analysis.settings;
  const kernels::tcspc::Fit& fit = analysis.summed_fit;
  const std::vector<std::uint32_t> window(analysis.summed_decay.begin() + settings.first_bin,
                                          analysis.summed_decay.begin() + settings.last_bin + 1);
  const plain::Estimate expected = reference_estimate(window, settings);
  Check check{"summed_fit",
              CheckKind::numeric,
              static_cast<std::uint64_t>(settings.exponentials),
              0,
              kAgreementSigma,
              "The summed decay's rate less the reference model's, in standard deviations"};
  // Two exponentials have several optima, and any search can miss the best.
  if (settings.estimator == Estimator::mle && settings.exponentials == 2) {
    const plain::Decay found{2, fit.mu, {fit.beta[0], fit.beta[1]}, {fit.alpha[0], fit.alpha[1]}};
    if (deviance(window, found) < deviance(window, expected.decay) - 1) {
      check.value = distance_from_optimum(window, found);
      check.detail =
          "The fit is likelier than the reference model's; its distance from an optimum, in "
          "standard deviations";
      return check;
    }
  }
  if (!expected.valid) {
    check.value = NAN;
    check.detail = "The kernels fit the summed decay, but the reference model finds no decay";
    return check;
  }
  for (int k = 0; k < settings.exponentials && !std::isnan(check.value); ++k) {
    const double distance = std::abs(fit.alpha[k] - expected.decay.alpha[k]) / fit.alpha_sigma[k];
    if (!(distance <= check.value)) check.value = distance;
  }
  return check;
}

}  // namespace

std::vector<Check> check_analysis(const RecordingAnalysis& analysis) {
  std::vector<Check> checks{check_photons_accounted(analysis), check_window_counts(analysis)};
  // A flagged fit reports no number, so there is none to confirm.
  if (analysis.summed_fit.status == kernels::tcspc::FitStatus::ok) {
    checks.push_back(check_summed_fit(analysis));
  }
  return checks;
}

}  // namespace daqloop::testbench::tcspc
