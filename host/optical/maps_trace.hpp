#pragma once
#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "daqloop/host/optical/maps.hpp"

// The steps of map_beats() that see one pixel at a time. All times are in frames.
namespace daqloop::host::optical {

using Frame = std::ptrdiff_t;

/// One pixel's samples, with sums that make any mean cheap.
struct Trace {
  std::vector<float> values;
  std::vector<double> sums;   ///< Of the values before each frame.
  std::vector<float> smooth;  ///< For finding things. Levels and times come from the values.
  double noise = 0;           ///< The rms of the values.
  double smooth_noise = 0;

  void sum_up();
  void smoothen(Frame half_width);
  [[nodiscard]] Frame frames() const { return std::ssize(values); }
  [[nodiscard]] Frame inside(Frame frame) const {
    return std::clamp<Frame>(frame, 0, frames() - 1);
  }
  [[nodiscard]] double mean(Frame first, Frame end) const {
    return (sums[end] - sums[first]) / static_cast<double>(end - first);
  }
};

/// The rms of the values' noise, if it has forgotten after the lag.
double raw_noise(const Trace& trace, Frame lag);

/// Bridges one or two spells that go far beyond a rhythm, such as dark frames or a flash. False,
/// with the trace as it was, if there are none or no rhythm is left without them.
bool bridge_outsized(Trace& trace, double least_amplitude);

/// Moments of the steps between the means of adjacent blocks of 1, 2, 4... frames.
struct StepMoments {
  static constexpr std::size_t kLevels = 10;
  std::array<float, kLevels> cubes{};
  std::array<float, kLevels> absolute_cubes{};
  float value_cubes = 0;  ///< Of the values themselves, about their trend.
};
StepMoments step_moments(const Trace& trace, double frame_rate_hz);

/// What the whole field says of its beats.
struct Survey {
  bool positive = true;
  bool in_doubt = true;
  bool skewed = false;      ///< Clearly, as beats are, whatever polarity is set.
  Frame scale = 1;          ///< About half an upstroke.
  Frame noise_lag = 8;      ///< Long enough for filtered noise to forget, but short beside a beat.
  Frame raw_noise_lag = 4;  ///< The same for unsmoothed values.
};
Survey survey(std::span<const StepMoments> pixels, std::size_t frames, const MapSettings& settings);

/// Roughly where a trace rises quickly.
struct Rise {
  Frame centre = 0;
  Frame reach = 0;  ///< From the centre to about the foot or the top.
  double height = 0;
  Frame last_top = 0;  ///< Of its last step or its dome. Recovery comes after this.
  bool weak = false;   ///< Or an artefact. Such rises join a beat, but make none.
};
/// Also smooths the trace and finds its noise. Beats must point up.
std::vector<Rise> find_rises(Trace& trace, const Survey& field, const MapSettings& settings);
double usual_height(std::span<const Rise> rises);

/// Fits the resting level and subtracts it. Adds to the coefficients, which are those of Drift.
void remove_drift(Trace& trace, std::span<const Rise> rises, std::span<float> coefficients);

/// One beat in one pixel. NaN is for what the trace does not show.
struct Upstroke {
  double time = 0;  ///< Always there, but only rough if the amplitude is NaN.
  float time_error = NAN;
  float amplitude = NAN;
  float rise = NAN;
  float apd50 = NAN;
  float apd80 = NAN;
  float reach = 0;
  float cycle = INFINITY;  ///< To the nearer of the pixel's upstrokes before and after.
  bool weak = false;
  bool whole = false;  ///< The video's ends cut off nothing up to half recovery.
};
std::vector<Upstroke> measure(const Trace& trace, std::span<const Rise> rises,
                              const MapSettings& settings);

}  // namespace daqloop::host::optical
