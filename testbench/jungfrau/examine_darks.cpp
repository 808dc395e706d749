#include <algorithm>

#include "daqloop/core/quantile.hpp"
#include "daqloop/testbench/jungfrau/simulated.hpp"
#include "daqloop/testbench/jungfrau/simulated_examiners.hpp"

namespace daqloop::testbench::jungfrau {
namespace {

// For maps that are stored as floats, in standard errors of one pixel.
constexpr double kSlack = 0.002;
// The ADC clips a noisy pixel's readings, and leaves this much of its noise at least.
constexpr double kUnclippedShare = 0.85;

// Each is one rounding of a nearly exact value.
bool agree(float found, float expected) {
  return std::isnan(expected) ? std::isnan(found)
                              : std::abs(found - expected) <= std::abs(expected) * 0x1p-23F;
}

// Chernoff's bound on the chance that a measured noise reaches this ratio to the true one.
double chance_of_noise(double ratio, std::uint64_t frames) {
  const double square = ratio * ratio;
  return std::exp(-static_cast<double>(frames - 1) / 2 * (square - 1 - std::log(square)));
}

// The most of some rare, independent events that chance explains, by Chernoff's bound.
double most_events(double expected) {
  double events = std::floor(expected) + 1;
  while (events * std::log(events / expected) - events + expected < kRareLogOdds) ++events;
  return events - 1;
}

}  // namespace

Check mean_check(std::string name, const Moments& pulls, double slack, std::string_view what) {
  return {std::move(name),
          CheckKind::physics,
          pulls.count(),
          std::abs(pulls.mean()),
          kRarerSigmas / std::sqrt(static_cast<double>(pulls.count())) + slack,
          fmt::format("{}: mean {:+.3g}", what, pulls.mean())};
}

Check spread_check(std::string name, const Moments& pulls, double slack, std::string_view what) {
  const double side = pulls.spread() < 1 ? -1 : 1;
  const double furthest =
      rare_spread_ratio(pulls.count(), side * kRarerSigmas) * (1 + side * slack);
  return {std::move(name),
          CheckKind::physics,
          pulls.count(),
          std::abs(pulls.spread() - 1),
          std::abs(furthest - 1),
          fmt::format("{}: spread {:.4f}; its distance from 1", what, pulls.spread())};
}

void DarkChecks::compare_with_reference(std::size_t module, const Calibration& found,
                                        const Calibration& reference) {
  const auto compare = [&](std::string_view what, const auto& ours, const auto& theirs) {
    for (std::size_t stage = 0; stage < kStages; ++stage) {
      for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
        reference_.expect(agree(ours[stage].at(pixel), theirs[stage][pixel]),
                          "module {}, row {}, column {}: the {} of stage {} is {}, expected {}",
                          module, pixel / kColumns, pixel % kColumns, what, stage,
                          ours[stage][pixel], theirs[stage][pixel]);
      }
    }
  };
  compare("pedestal", found.pedestal_adu, reference.pedestal_adu);
  compare("noise", found.noise_adu, reference.noise_adu);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    reference_.expect(found.mask.at(pixel) == reference.mask[pixel],
                      "module {}, row {}, column {}: the mask is {}, expected {}", module,
                      pixel / kColumns, pixel % kColumns, found.mask[pixel], reference.mask[pixel]);
  }
}

void DarkChecks::compare_with_truth(const Calibration& found, const Sensor& sensor) {
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    const auto frames = static_cast<double>(frames_[stage]);
    for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
      if (sensor.defect(pixel) != 0) continue;
      const sim::jungfrau::Response& truth = sensor.response(stage, pixel);
      const double error = double{found.pedestal_adu[stage][pixel]} - truth.pedestal_adu;
      const double noise = found.noise_adu[stage][pixel];
      pedestals_[stage].add(error * std::sqrt(frames / truth.variance_adu2()));
      variances_[stage].add((noise * noise / truth.variance_adu2() - 1) *
                            std::sqrt((frames - 1) / 2));
    }
  }
  judge_mask(found, sensor);
}

// The rules that validate_simulated allows leave only the noisy bit to chance.
void DarkChecks::judge_mask(const Calibration& found, const Sensor& sensor) {
  const double threshold_adu = rules_.noisy_ratio * finite_median(found.noise_adu[0]);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const std::uint8_t defect = sensor.defect(pixel);
    const double ratio = threshold_adu / std::sqrt(sensor.response(0, pixel).variance_adu2());
    Errors& errors = defect == 0 ? false_ : missed_;
    ++errors.pixels;
    if (defect == 0 ? found.mask[pixel] != 0 : (found.mask[pixel] & defect) == 0) ++errors.wrong;
    if (defect == 0) errors.expected += chance_of_noise(ratio, frames_[0]);
    if (defect == kNoisy) errors.expected += chance_of_noise(ratio / kUnclippedShare, frames_[0]);
  }
}

void DarkChecks::conclude(Findings& findings) const {
  if (reference_.check().compared > 0) findings.checks.push_back(reference_.check());
  if (false_.pixels == 0) return;
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    const auto named = [&](const char* what) { return fmt::format("stage{}_{}", stage, what); };
    const char* pedestals = "pedestals less the true ones, in their standard errors";
    const char* variances = "squared noise less the true one, in its standard errors";
    // A variance has longer tails than a normal value, so its spread is less certain.
    const double tails = std::sqrt(1 + 6 / static_cast<double>(frames_[stage] - 1)) - 1;
    const double chance = kRarerSigmas / std::sqrt(2 * static_cast<double>(false_.pixels));
    findings.checks.insert(
        findings.checks.end(),
        {mean_check(named("pedestal_bias"), pedestals_[stage], kSlack, pedestals),
         spread_check(named("pedestal_spread"), pedestals_[stage], kSlack, pedestals),
         mean_check(named("noise_bias"), variances_[stage], kSlack, variances),
         spread_check(named("noise_spread"), variances_[stage], kSlack + tails * chance,
                      variances)});
  }
  const auto add = [&](const char* name, const Errors& errors, const char* what) {
    findings.metrics[name] = static_cast<double>(errors.wrong);
    if (errors.pixels == 0) return;
    findings.checks.push_back({name, CheckKind::physics, errors.pixels,
                               static_cast<double>(errors.wrong), most_events(errors.expected),
                               what});
  };
  add("missed_bad_pixels", missed_, "dead, hot and noisy pixels without their bit in the mask");
  add("false_bad_pixels", false_, "good pixels in the mask");
  findings.metrics["planted_bad_pixels"] = static_cast<double>(missed_.pixels);
}

}  // namespace daqloop::testbench::jungfrau
