#include "daqloop/testbench/tcspc/simulated.hpp"

#include "daqloop/reference/tcspc/board_model.hpp"
#include "daqloop/reference/tcspc/counting.hpp"
#include "daqloop/sim/tcspc/camera.hpp"
#include "daqloop/testbench/narrator.hpp"
#include "daqloop/testbench/tcspc/camera_response.hpp"
#include "daqloop/testbench/tcspc/estimator_targets.hpp"
#include "daqloop/testbench/tcspc/examiners.hpp"
#include "daqloop/testbench/tcspc/settings.hpp"
#include "daqloop/testbench/tcspc/simulated_source.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using kernels::tcspc::Estimator;
using sim::tcspc::kBins;
using sim::tcspc::kPixels;

// The reference gives as many readings as the run, so its noise alone would widen the error of the
// pixels' mean by sqrt(2); the rest is for a reference whose lifetime suits the period less well.
constexpr double kCalibrationFactor = 2;

// The same instrument looking at a sample of one lifetime, with all pixels summed.
std::vector<std::uint32_t> measure_reference(sim::tcspc::Scene scene, double lifetime_ns,
                                             std::uint64_t readings, std::uint64_t seed) {
  for (sim::tcspc::PixelTruth& pixel : scene.pixels) pixel.lifetime_ns = {lifetime_ns, lifetime_ns};
  sim::tcspc::Camera camera(std::move(scene), readings, Random(seed, "phasor reference").bits());
  reference::tcspc::CameraBoardModel board({.readings_per_frame = UINT32_MAX});
  std::vector<std::uint32_t> histograms(kPixels * kBins);
  std::vector<Bytes> payloads;
  for (Bytes cycle(camera.cycle_bytes()); camera.items_produced() < readings; payloads.clear()) {
    camera.fill(cycle);
    board.take(cycle, false, payloads);
    if (camera.items_produced() == readings) board.stop(payloads);
    for (const Bytes& payload : payloads) {
      reference::tcspc::count_readings(board.read(payload).value().body, histograms);
    }
  }
  std::vector<std::uint32_t> summed(kBins);
  for (std::size_t index = 0; index < histograms.size(); ++index)
    summed[index % kBins] += histograms[index];
  return summed;
}

FitSettings calibrated_fit(const Parameters& parameters, Estimator estimator,
                           const sim::tcspc::Scene& scene) {
  FitSettings fit = scene_fit(parameters, estimator, scene);
  if (estimator == Estimator::phasor && calibrates_phasor(parameters)) {
    const double lifetime_ns = parameters.number("fit.reference_lifetime_ns");
    fit.calibration =
        calibrate_phasor(fit,
                         measure_reference(scene, lifetime_ns, exposure_of(parameters).readings,
                                           parameters.integer("run.seed")),
                         lifetime_ns / (scene.period_ns / kBins));
  }
  return fit;
}

}  // namespace

Subject simulated_subject(const Parameters& parameters, kernels::Backend backend) {
  const auto seed = parameters.integer_as<std::uint64_t>("run.seed");
  const sim::tcspc::Scene scene = scene_of(parameters);
  const Exposure exposure = exposure_of(parameters);
  const double bin_width_ns = scene.period_ns / kBins;
  Subject subject{.source = std::make_unique<sim::tcspc::Camera>(scene, exposure.readings, seed,
                                                                 exposure.cycles),
                  .fit = calibrated_fit(parameters, usual_estimator(parameters), scene)};
  const FitSettings& fit = subject.fit;
  std::vector<Contender> contenders =
      contenders_of(parameters, !other_component_count(scene, fit.exponentials));
  SceneTargets targets(scene);
  for (Contender& contender : contenders) {
    const Estimator estimator = contender.fit.estimator;
    contender.fit = estimator == fit.estimator ? fit : calibrated_fit(parameters, estimator, scene);
    contender.targets = targets.of_lit_pixels(contender.fit);
  }

  std::vector<bool> lit;
  lit.reserve(scene.pixels.size());
  for (const sim::tcspc::PixelTruth& pixel : scene.pixels)
    lit.push_back(component_count(pixel) > 0);
  add_fit_examiners(parameters, lit, !contenders.empty(), subject);
  if (parameters.flag("check.physics")) {
    subject.examiners.push_back(physics_examiner(
        fit,
        Yardstick(scene, {fit.first_bin, fit.last_bin}, seed,
                  fit.estimator == Estimator::reconvolution),
        {.bias_percent = parameters.number("check.allowed_bias_percent"),
         .spread_ratio = parameters.number("check.allowed_spread_ratio"),
         .sigma_error_percent = parameters.number("check.allowed_sigma_error_percent"),
         .calibration_factor = fit.calibration.from_reference ? kCalibrationFactor : 1}));
  }
  if (parameters.flag("run.pictures"))
    subject.examiners.push_back(picture_examiner(fit, bin_width_ns, &scene));
  for (const char* key : {"source.response", "fit.response"}) {
    if (!parameters.is_default(key))
      subject.examiners.push_back(narrator<Examiner>(camera_response(parameters, key).warnings));
  }
  add_contest(parameters, std::move(contenders), lit, bin_width_ns, backend, subject);
  return subject;
}

}  // namespace daqloop::testbench::tcspc
