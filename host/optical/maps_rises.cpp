// Finds a trace's upstrokes by its gain over a short time, which drift hardly touches.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "daqloop/core/quantile.hpp"
#include "daqloop/host/optical/maps_trace.hpp"

namespace daqloop::host::optical {
namespace {

constexpr double kActiveSigmas = 7.5;  // A pixel's typical rise, over its smoothed noise.
constexpr double kRiseSigmas = 5;      // Any rise of such a pixel.
constexpr double kLeastShare = 0.12;   // Of the typical rise.
constexpr double kWeakShare = 0.25;
constexpr Frame kNoiseSamples = 200;
constexpr double kLongestReachSeconds = 0.1;

/// From the median second difference, which slopes and a minority of upstrokes leave alone.
double noise_of(std::span<const float> values, Frame lag, Frame most_samples) {
  const Frame frames = std::ssize(values);
  lag = std::min(lag, std::max<Frame>(1, frames / 12));
  const Frame places = frames - 2 * lag;
  std::array<double, kNoiseSamples> bends{};
  const Frame count = std::clamp<Frame>(places, 0, most_samples);
  const double stride =
      static_cast<double>(places) / static_cast<double>(std::max<Frame>(count, 1));
  for (Frame i = 0; i < count; ++i) {
    // Uneven strides cannot lock to a rhythm.
    const auto t = static_cast<Frame>(
        (static_cast<double>(i) + static_cast<double>(i * i % 17) / 17) * stride);
    bends[i] = std::abs(values[t] - 2 * values[t + lag] + values[t + 2 * lag]);
  }
  return quantile(std::span(bends).first(count), 0.5) / (0.6745 * std::sqrt(6.0));
}

std::vector<float> gains_of(const Trace& trace, Frame lag) {
  const Frame frames = trace.frames();
  const Frame half = frames / 2;
  const auto slope = static_cast<float>((trace.mean(frames - half, frames) - trace.mean(0, half)) /
                                        static_cast<double>(frames - half));
  // In a short video the slope is the beat's own.
  const float trend = frames > 16 * lag ? slope * static_cast<float>(2 * lag) : 0;
  std::vector<float> gains(frames);
  for (Frame t = 0; t < frames; ++t) {
    gains[t] = trace.smooth[std::min(t + lag, frames - 1)] -
               trace.smooth[std::max<Frame>(t - lag, 0)] - trend;
  }
  return gains;
}

/// One for each stretch from above the threshold to below half of it.
std::vector<Rise> rises_above(std::span<const float> gains, double threshold, Frame lag) {
  std::vector<Rise> rises;
  const Frame frames = std::ssize(gains);
  for (Frame t = 0; t < frames; ++t) {
    if (!(gains[t] > threshold)) continue;
    Frame top = t;
    for (; t < frames && gains[t] > threshold / 2; ++t) top = gains[t] > gains[top] ? t : top;
    Frame first = top;
    Frame last = top;
    while (first > 0 && gains[first - 1] > gains[top] / 2) --first;
    while (last + 1 < frames && gains[last + 1] > gains[top] / 2) ++last;
    rises.push_back({(first + last) / 2, std::max(lag, (last - first + 1) / 2), gains[top]});
  }
  return rises;
}

/// The median by weight of height, so that neither many ripples nor one flash decide it.
double typical_height(std::vector<Rise> rises) {
  if (rises.empty()) return 0;
  std::ranges::sort(rises, std::greater{}, &Rise::height);
  if (rises.size() > 2) rises[0].height = std::min(rises[0].height, 4 * rises[1].height);
  double left = 0;
  for (const Rise& rise : rises) left += rise.height / 2;
  return std::ranges::find_if(rises, [&](const Rise& rise) { return (left -= rise.height) <= 0; })
      ->height;
}

/// A second step without a recovery between, as in a notched upstroke, is the same beat.
bool recovers_between(const Trace& trace, const Rise& before, const Rise& after) {
  float top = trace.smooth[before.centre];
  float fall = 0;
  for (Frame t = before.centre; t < after.centre; ++t) {
    top = std::max(top, trace.smooth[t]);
    fall = std::max(fall, top - trace.smooth[t]);
  }
  return fall > 0.35 * before.height;
}

}  // namespace

void Trace::sum_up() {
  sums.resize(values.size() + 1);
  double sum = 0;
  for (std::size_t t = 0; t < values.size(); ++t) sums[t + 1] = sum += values[t];
}

void Trace::smoothen(Frame half_width) {
  smooth.resize(values.size());
  const double weight = 1 / static_cast<double>(2 * half_width + 1);
  const Frame inner_end = frames() - half_width;
  for (Frame t = 0; t < frames(); ++t) {
    smooth[t] = static_cast<float>(
        t >= half_width && t < inner_end
            ? (sums[t + half_width + 1] - sums[t - half_width]) * weight
            : mean(std::max<Frame>(t - half_width, 0), std::min(t + half_width + 1, frames())));
  }
}

std::vector<Rise> find_rises(Trace& trace, const Survey& field, const MapSettings& settings) {
  trace.smoothen(field.scale / 2);
  if (trace.frames() < 6) return {};
  trace.noise = noise_of(trace.values, std::min<Frame>(field.noise_lag, 4), kNoiseSamples / 3);
  trace.smooth_noise = noise_of(trace.smooth, field.noise_lag, kNoiseSamples);

  const Frame lag = field.scale + (field.scale + 1) / 2;
  const std::vector<float> gains = gains_of(trace, lag);
  const double floor = std::max(kRiseSigmas * trace.smooth_noise, settings.least_amplitude);
  const std::vector<Rise> candidates = rises_above(gains, floor, lag);
  const double typical = typical_height(candidates);
  // Noise reaches further in a longer trace, and once or twice more easily than in a rhythm.
  const double sigmas = kActiveSigmas + (candidates.size() < 3 ? 2 : 0) +
                        0.3 * std::log(std::max(1.0, static_cast<double>(trace.frames()) / 1000));
  if (typical <= sigmas * trace.smooth_noise) return {};

  std::vector<Rise> rises;
  for (const Rise& rise : rises_above(gains, std::max(floor, kLeastShare * typical), lag)) {
    if (static_cast<double>(rise.reach) >
        std::max(4.0, kLongestReachSeconds * settings.frame_rate_hz))
      continue;
    if (rises.empty() || recovers_between(trace, rises.back(), rise)) {
      rises.push_back(rise);
    } else if (rise.height > rises.back().height) {
      // Its centre may lie earlier, and the order must hold.
      rises.pop_back();
      while (!rises.empty() && rises.back().centre >= rise.centre) rises.pop_back();
      rises.push_back(rise);
    }
  }
  for (Rise& rise : rises) rise.weak = rise.height < kWeakShare * typical;
  return rises;
}

}  // namespace daqloop::host::optical
