#include "daqloop/testbench/tcspc/subject.hpp"

#include <algorithm>
#include <cmath>

#include "daqloop/formats/tcspc/recording.hpp"
#include "daqloop/reference/tcspc/board_model.hpp"
#include "daqloop/reference/tcspc/counting.hpp"
#include "daqloop/sim/tcspc/camera.hpp"
#include "daqloop/sim/tcspc/replay.hpp"
#include "daqloop/testbench/tcspc/examiners.hpp"
#include "daqloop/testbench/tcspc/parameters.hpp"

namespace daqloop::testbench::tcspc {
namespace {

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

formats::tcspc::Recording read_recording(const Parameters& parameters) {
  formats::tcspc::Selection selection;
  if (parameters.integer("source.recording_channel") >= 0) {
    selection.channel = parameters.integer_as<int>("source.recording_channel");
  }
  if (parameters.integer("source.recording_curve") > 0) {
    selection.curve = parameters.integer_as<int>("source.recording_curve");
  }
  return formats::tcspc::read_recording(parameters.text("source.recording"), selection);
}

}  // namespace

Subject simulated_subject(const Parameters& parameters) {
  const auto seed = parameters.integer_as<std::uint64_t>("run.seed");
  const sim::tcspc::Scene scene = scene_of(parameters);
  const std::uint64_t readings = readings_to_simulate(parameters);
  const double bin_width_ns = scene.period_ns / kBins;
  Subject subject{.source = std::make_unique<sim::tcspc::Camera>(scene, readings, seed),
                  .fit = fit_settings(parameters, usual_window(parameters, scene), kBins)};
  FitSettings& fit = subject.fit;
  if (calibrates_phasor(parameters)) {
    const double lifetime_ns = parameters.number("fit.reference_lifetime_ns");
    fit.calibration = calibrate_phasor(fit, measure_reference(scene, lifetime_ns, readings, seed),
                                       lifetime_ns / bin_width_ns);
  }

  std::vector<bool> lit;
  lit.reserve(scene.pixels.size());
  for (const sim::tcspc::PixelTruth& pixel : scene.pixels)
    lit.push_back(component_count(pixel) > 0);
  subject.examiners.push_back(
      status_examiner(fit, std::move(lit), parameters.number("check.allowed_flagged_percent")));
  if (parameters.flag("check.physics")) {
    subject.examiners.push_back(physics_examiner(
        fit, Yardstick(scene, {fit.first_bin, fit.last_bin}, seed),
        {.bias_percent = parameters.number("check.allowed_bias_percent"),
         .spread_ratio = parameters.number("check.allowed_spread_ratio"),
         .sigma_error_percent = parameters.number("check.allowed_sigma_error_percent"),
         .calibration_factor = calibrates_phasor(parameters) ? kCalibrationFactor : 1}));
  }
  subject.examiners.push_back(picture_examiner(fit, bin_width_ns, &scene));
  return subject;
}

Subject recorded_subject(const Parameters& parameters, kernels::Backend backend) {
  const formats::tcspc::Recording recording = read_recording(parameters);
  RecordedDecay decay{std::vector<std::uint64_t>(recording.bins), recording.bin_width_ns};
  for (std::size_t index = 0; index < recording.counts.size(); ++index) {
    decay.counts[index % recording.bins] += recording.counts[index];
  }
  if (std::all_of(decay.counts.begin(), decay.counts.end(),
                  [](auto count) { return count == 0; })) {
    throw parameters.error("source.recording", "the chosen curve or channel has no photon");
  }

  const double scale = decay.camera_bins_per_bin();
  const double bin_width_ns = recording.bin_width_ns / scale;
  const BinRange found =
      find_window(std::span(decay.counts).first(std::max<std::size_t>(recording.whole_bins, 1)));
  const BinRange window{static_cast<std::uint32_t>(std::lround(found.first * scale)),
                        static_cast<std::uint32_t>(std::lround((found.last + 1) * scale)) - 1};
  Subject subject{
      .source = std::make_unique<sim::tcspc::Replay>(
          sim::tcspc::RecordedImage{recording.rows, recording.columns, recording.bins,
                                    recording.counts},
          parameters.number("source.photons_per_cycle"), parameters.integer("run.seed")),
      .fit = fit_settings(parameters, window,
                          recording.period_ns ? *recording.period_ns / bin_width_ns : kBins)};
  subject.examiners.push_back(status_examiner(subject.fit, std::vector<bool>(kPixels, true),
                                              parameters.number("check.allowed_flagged_percent")));
  subject.examiners.push_back(picture_examiner(subject.fit, bin_width_ns, nullptr));
  if (parameters.flag("check.physics")) {
    subject.examiners.push_back(replay_examiner(subject.fit, backend, std::move(decay)));
  }
  return subject;
}

}  // namespace daqloop::testbench::tcspc
