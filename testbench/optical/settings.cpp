#include "daqloop/testbench/optical/settings.hpp"

#include <cmath>

namespace daqloop::testbench::optical {
namespace {

using daqloop::optical::FilterSettings;
using daqloop::optical::kStepsPerFrame;
using host::optical::Activation;
using host::optical::MapSettings;
using host::optical::Polarity;

}  // namespace

std::size_t memory_bytes(const Parameters& parameters) {
  return parameters.integer_as<std::size_t>("host.memory_mb") * 1'000'000;
}

ParameterTable analysis_parameters() {
  using P = Parameter;
  using enum Owner;
  constexpr double kSteps = kStepsPerFrame;
  const FilterSettings filter;
  const MapSettings maps;
  return {
      P::integer("filter.window_frames", kernel, static_cast<std::int64_t>(filter.window_frames),
                 16, FilterSettings::kMostWindowFrames,
                 "Frames that share one set of delays. A window should hold a beat or more."),
      P::number("filter.max_delay_frames", kernel, filter.max_delay_steps / kSteps, 0,
                FilterSettings::kMostDelaySteps / kSteps,
                "The longest delay between two neighbours, in whole tenths; 0 gives the plain "
                "Gaussian filter."),
      P::number("filter.smoothing_frames", kernel, filter.smoothing_frames, 0,
                FilterSettings::kMostSmoothingFrames,
                "The sigma of the smoothing in time that only the search for delays sees."),
      P::number("filter.sigma_pixels", kernel, filter.sigma_pixels, 0.05, 100,
                "The sigma of the 5 x 5 Gaussian."),
      P::integer("filter.median_frames", kernel, filter.median_frames, 1,
                 FilterSettings::kMostMedianFrames,
                 "The width of the median in time: odd; 1 for none."),
      P::choice("input.polarity", input, {"auto", "positive", "negative"},
                "Whether a beat brightens (calcium dyes) or dims (most voltage dyes)."),
      P::integer("drift.order", host, maps.drift_order, 0, 5,
                 "Of the polynomial through each pixel's resting level; 0 removes no drift."),
      P::choice("maps.activation", host, {"half_amplitude", "steepest"},
                "The point of the upstroke that is the activation time."),
      P::number("maps.rise_from_percent", host, maps.rise_from_percent, 5, 45,
                "The rise time starts at this share of the amplitude."),
      P::number("maps.rise_to_percent", host, maps.rise_to_percent, 55, 95,
                "It ends at this share."),
      P::integer("maps.velocity_radius_pixels", host, maps.velocity_radius_pixels, 1, 16,
                 "How far around a pixel the fit of its conduction velocity reaches."),
      P::integer("host.memory_mb", host, 2000, 2, 1'000'000,
                 "For videos and tiles, on host and GPU together. It has no effect on the result."),
  };
}

void validate_analysis(const Parameters& parameters) {
  if (parameters.integer("filter.median_frames") % 2 == 0)
    throw parameters.error("filter.median_frames", "must be odd");
  const double steps = parameters.number("filter.max_delay_frames") * kStepsPerFrame;
  if (std::abs(steps - std::round(steps)) > 1e-6)
    throw parameters.error("filter.max_delay_frames", "must be a multiple of 0.1");
  if (steps == 0)
    parameters.refuse({"filter.smoothing_frames"}, "needs filter.max_delay_frames above 0");
}

host::optical::VideoFilter::Plan filter_plan(const Parameters& parameters, kernels::Backend backend,
                                             int threads) {
  return {.settings = {.window_frames = parameters.integer_as<std::size_t>("filter.window_frames"),
                       .max_delay_steps = static_cast<int>(std::lround(
                           parameters.number("filter.max_delay_frames") * kStepsPerFrame)),
                       .smoothing_frames = parameters.number("filter.smoothing_frames"),
                       .sigma_pixels = parameters.number("filter.sigma_pixels"),
                       .median_frames = parameters.integer_as<int>("filter.median_frames")},
          .backend = backend,
          .threads = threads,
          .memory_bytes = memory_bytes(parameters) / 2};
}

MapSettings map_settings(const Parameters& parameters) {
  const std::string& polarity = parameters.text("input.polarity");
  return {.polarity = polarity == "auto"       ? Polarity::automatic
                      : polarity == "positive" ? Polarity::positive
                                               : Polarity::negative,
          .drift_order = parameters.integer_as<int>("drift.order"),
          .activation = parameters.text("maps.activation") == "steepest"
                            ? Activation::steepest
                            : Activation::half_amplitude,
          .rise_from_percent = parameters.number("maps.rise_from_percent"),
          .rise_to_percent = parameters.number("maps.rise_to_percent"),
          .velocity_radius_pixels = parameters.integer_as<int>("maps.velocity_radius_pixels")};
}

host::optical::Room video_room(const Parameters& parameters, const std::filesystem::path& scratch) {
  return {memory_bytes(parameters) / 8, scratch};
}

host::optical::Room map_room(const Parameters& parameters, const std::filesystem::path& scratch) {
  return {memory_bytes(parameters) / 2, scratch};
}

}  // namespace daqloop::testbench::optical
