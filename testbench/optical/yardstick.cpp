#include "daqloop/testbench/optical/yardstick.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daqloop/core/quantile.hpp"
#include "daqloop/core/random.hpp"
#include "daqloop/reference/optical/upstroke_fit.hpp"
#include "daqloop/testbench/statistics.hpp"

namespace daqloop::testbench::optical {
namespace {

constexpr double kReachRises = 1.5;
constexpr double kLeastReachFrames = 4;
constexpr double kAgreeingShare = 0.9;

struct Sample {
  std::size_t pixel = 0;
  double map_ms = 0;
};

// The median, turned to 10-90% as for the fit's curve. NaN if there is none.
double usual_rise_ms(const Observation& seen) {
  std::vector<double> rises;
  for (const Beat& beat : seen.beats) {
    std::ranges::copy_if(beat.rise_ms, std::back_inserter(rises),
                         [](float rise) { return rise > 0; });
  }
  const auto logit = [](double percent) { return std::log(percent / (100 - percent)); };
  const double span = logit(seen.maps.rise_to_percent) - logit(seen.maps.rise_from_percent);
  return rises.empty() ? NAN : quantile(rises, 0.5) * 2 * logit(90) / span;
}

// Each activation between two times has the same chance.
std::vector<Sample> choose(const Observation& seen, std::size_t count, double from_ms,
                           double to_ms) {
  std::vector<Sample> samples;
  Random random(0, "upstrokes to fit");
  std::uint64_t offered = 0;
  for (const Beat& beat : seen.beats) {
    for (std::size_t pixel = 0; pixel < beat.activation_ms.size(); ++pixel) {
      const Sample sample{pixel, beat.activation_ms[pixel]};
      if (!(sample.map_ms >= from_ms && sample.map_ms <= to_ms)) continue;
      const std::uint64_t place = random.below(++offered);
      if (samples.size() < count) {
        samples.push_back(sample);
      } else if (place < count) {
        samples[place] = sample;
      }
    }
  }
  return samples;
}

// Infinite if there is no upstroke of the video's polarity.
double fitted_ms(const Observation& seen, const Sample& sample, std::size_t reach_frames) {
  const double frame_ms = 1000 / seen.maps.frame_rate_hz;
  const std::size_t first = std::lround(sample.map_ms / frame_ms) - reach_frames;
  const std::size_t columns = seen.filtered.columns();
  const auto fit = reference::optical::fit_upstroke(seen.filtered.read_floats(
      {{first, 2 * reach_frames + 1}, {sample.pixel / columns, 1}, {sample.pixel % columns, 1}}));
  const bool brightens = seen.summary.polarity == host::optical::Polarity::positive;
  if (!fit || (fit->amplitude > 0) != brightens) return INFINITY;
  return (static_cast<double>(first) + fit->middle_frames) * frame_ms;
}

// A fit that failed counts as the greatest difference.
Check agreement(const char* name, const char* other, std::vector<double> differences_ms,
                double rise_ms, double limit_percent) {
  for (double& difference : differences_ms) difference = std::abs(difference);
  const auto failed = std::ranges::count(differences_ms, INFINITY);
  return {name,
          CheckKind::physics,
          differences_ms.size(),
          100 * quantile(differences_ms, kAgreeingShare) / rise_ms,
          limit_percent,
          fmt::format("9 in 10 fits lie this near to {}, in % of the rise time of {:.3g} ms; {} "
                      "found no upstroke",
                      other, rise_ms, failed)};
}

void examine(const Observation& seen, std::size_t fits, double limit_percent,
             const TrueActivation& truth, Findings& findings) {
  const double frame_ms = 1000 / seen.maps.frame_rate_hz;
  const double rise_ms = usual_rise_ms(seen);
  const double reach = std::ceil(std::fmax(kLeastReachFrames, kReachRises * rise_ms / frame_ms));
  const double last_ms = (static_cast<double>(seen.filtered.frames()) - 1 - reach) * frame_ms;
  std::vector<double> from_map;
  std::vector<double> from_truth;
  Moments difference;
  Moments fit_error;
  Moments map_error;
  for (const Sample& sample : choose(seen, fits, reach * frame_ms, last_ms)) {
    const double fit_ms = fitted_ms(seen, sample, static_cast<std::size_t>(reach));
    const double true_ms = truth ? truth(sample.pixel, sample.map_ms) : NAN;
    from_map.push_back(sample.map_ms - fit_ms);
    if (std::isfinite(fit_ms)) difference.add(sample.map_ms - fit_ms);
    if (std::isnan(true_ms)) continue;
    from_truth.push_back(fit_ms - true_ms);
    if (std::isinf(fit_ms)) continue;
    fit_error.add(fit_ms - true_ms);
    map_error.add(sample.map_ms - true_ms);
  }
  findings.checks.push_back(
      agreement("activation_against_fit", "the maps", from_map, rise_ms, limit_percent));
  findings.metrics["activation_after_fit_ms"] = difference.mean();
  findings.metrics["activation_from_fit_rms_ms"] = difference.rms();
  if (!truth) return;
  findings.checks.push_back(
      agreement("fit_against_truth", "the truth", from_truth, rise_ms, limit_percent));
  findings.metrics["fit_bias_ms"] = fit_error.mean();
  findings.metrics["fit_error_rms_ms"] = fit_error.rms();
  findings.metrics["activation_error_where_fitted_rms_ms"] = map_error.rms();
}

}  // namespace

ParameterTable yardstick_parameters() {
  return {Parameter::integer("check.upstroke_fits", Owner::check, 300, 0, 100'000,
                             "Upstrokes to fit with Ceres, as the yardstick for activation times."),
          Parameter::number("check.fit_difference_percent", Owner::check, 10, 0, 100,
                            "Of the rise time: 9 in 10 activation times are this near the fit's.")};
}

Examiner upstroke_yardstick(const Parameters& parameters, const TrueActivation& truth) {
  const auto fits = parameters.integer_as<std::size_t>("check.upstroke_fits");
  if (fits == 0) parameters.refuse({"check.fit_difference_percent"}, "needs check.upstroke_fits");
  return [fits, truth, limit = parameters.number("check.fit_difference_percent")](
             const Observation& seen, Findings& findings) {
    if (fits > 0) examine(seen, fits, limit, truth, findings);
  };
}

}  // namespace daqloop::testbench::optical
