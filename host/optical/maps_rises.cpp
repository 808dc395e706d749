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
constexpr double kClearSigmas = 9.5;  // Noise does not reach this.
constexpr double kOutsized = 4;       // Times the rises that come next in height.
constexpr Frame kNoiseSamples = 200;
constexpr double kLongestReachSeconds = 0.1;

/// Place i of `count`, spread unevenly so as not to lock to a rhythm.
Frame scattered(Frame i, Frame count, Frame places) {
  return (17 * i + i * i % 17) * places / (17 * count);
}

/// From the median second difference, which slopes and a minority of upstrokes leave alone.
double noise_of(std::span<const float> values, Frame lag, Frame most_samples) {
  const Frame frames = std::ssize(values);
  lag = std::min(lag, std::max<Frame>(1, frames / 12));
  const Frame places = frames - 2 * lag;
  std::array<double, kNoiseSamples> bends{};
  const Frame count = std::clamp<Frame>(places, 0, most_samples);
  for (Frame i = 0; i < count; ++i) {
    const Frame t = scattered(i, count, places);
    bends[i] = std::abs(values[t] - 2 * values[t + lag] + values[t + 2 * lag]);
  }
  return quantile(std::span(bends).first(count), 0.5) / (0.6745 * std::sqrt(6.0));
}

/// The gain that drift alone makes. If it is too low, rest seems to rise; and both a recovery and
/// an early beat pass for falling drift. So a fall counts only as far as most of the trace shows
/// it.
double trend_of(const Trace& trace, std::span<const float> gains, Frame lag) {
  const Frame frames = trace.frames();
  if (frames <= 16 * lag) return 0;  // In a short video the slope is the beat's own.
  std::array<double, 48> some{};
  for (Frame i = 0; i < std::ssize(some); ++i)
    some[i] = gains[scattered(i, std::ssize(some), frames)];
  if (const double median = quantile(some, 0.5); median >= 0) return median;
  const Frame half = frames / 2;
  const double overall = (trace.mean(frames - half, frames) - trace.mean(0, half)) *
                         static_cast<double>(2 * lag) / static_cast<double>(frames - half);
  return std::min(0.0, std::max(overall, quantile(some, 0.75)));
}

std::vector<float> gains_of(const Trace& trace, Frame lag) {
  std::vector<float> gains(trace.frames());
  for (Frame t = 0; t < trace.frames(); ++t) {
    gains[t] = trace.smooth[std::min(t + lag, trace.frames() - 1)] -
               trace.smooth[std::max<Frame>(t - lag, 0)];
  }
  const auto trend = static_cast<float>(trend_of(trace, gains, lag));
  for (float& gain : gains) gain -= trend;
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

/// The first frame from `from` that is under the level, or `end`.
Frame first_under(const Trace& trace, double level, Frame from, Frame end) {
  while (from < end && trace.smooth[from] >= level) ++from;
  return from;
}

/// A step does not come back before `end`, and a flash does at once.
bool is_like_a_beat(const Trace& trace, const Rise& rise, Frame end) {
  const Frame top = trace.inside(rise.centre + rise.reach);
  const double foot = trace.smooth[trace.inside(rise.centre - 2 * rise.reach)];
  const Frame back = first_under(trace, foot + rise.height / 2, top, end);
  return back > top + rise.reach && back < end;
}

/// The median by weight of height, so that many ripples do not decide it. One or two outsized rises
/// have no say if a rhythm stands clear of the noise without them.
double typical_height(const Trace& trace, std::vector<Rise> rises, Frame lag) {
  if (rises.empty()) return 0;
  std::ranges::sort(rises, std::greater{}, &Rise::height);
  const double clear = kClearSigmas * trace.smooth_noise;
  for (const Frame outsized : {2, 1}) {
    if (std::ssize(rises) <= outsized) continue;
    const double next = rises[outsized].height;
    if (rises[outsized - 1].height < kOutsized * next) continue;
    const auto alike = std::count_if(rises.begin() + outsized, rises.end(), [&](const Rise& rise) {
      return rise.height > std::max(clear, next / 3) && rise.reach <= 2 * lag;
    });
    if (alike < (is_like_a_beat(trace, rises[outsized - 1], trace.frames()) ? 3 : 2)) continue;
    rises.erase(rises.begin(), rises.begin() + outsized);
    break;
  }
  // Ripples of noise grow in number with the video's length, and a single beat does not.
  if (rises.front().height > clear) {
    const double least = std::min(clear, rises.front().height / kOutsized);
    std::erase_if(rises, [&](const Rise& rise) { return rise.height < least; });
  }
  double left = 0;
  for (const Rise& rise : rises) left += rise.height / 2;
  return std::ranges::find_if(rises, [&](const Rise& rise) { return (left -= rise.height) <= 0; })
      ->height;
}

/// Whether a rise is a second step of the upstroke before it, or the dome after its spike. A dome
/// outlasts its spike by far, and a premature beat does not outlast the beat before it.
bool continues(const Trace& trace, const Rise& before, const Rise& rise, Frame next,
               double most_height) {
  float top = trace.smooth[before.centre];
  float fall = 0;
  Frame notch = before.centre;
  for (Frame t = before.centre; t < rise.centre; ++t) {
    top = std::max(top, trace.smooth[t]);
    if (top - trace.smooth[t] > fall) {
      fall = top - trace.smooth[t];
      notch = t;
    }
  }
  if (fall <= 0.35 * std::min(before.height, most_height)) return true;
  const double foot = trace.smooth[trace.inside(before.centre - 2 * before.reach)];
  if (fall > 0.7 * (trace.smooth[notch] + fall - foot)) return false;
  const Frame end = first_under(trace, trace.smooth[notch], rise.centre + rise.reach, next);
  return 2 * (end - rise.centre) >
         5 * std::max(notch - before.centre, (rise.centre - before.centre) / 2);
}

/// One rise for each beat: the highest of its steps.
std::vector<Rise> join_steps(const Trace& trace, std::span<const Rise> steps, double typical) {
  std::vector<Rise> rises;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Rise rise = steps[i];
    const auto later = steps.subspan(i + 1);
    const auto strong = std::ranges::find_if(
        later, [&](const Rise& step) { return step.height >= kWeakShare * typical; });
    const Frame next = strong == later.end() ? trace.frames() : strong->centre;
    const bool artefact = rise.height > kOutsized * typical && !is_like_a_beat(trace, rise, next);
    rise.weak = artefact || rise.height < kWeakShare * typical;
    rise.last_top = rise.centre + rise.reach;
    const bool apart =
        rises.empty() || artefact || (rises.back().weak && rises.back().height > typical);
    if (!apart && continues(trace, rises.back(), rise, next, 2 * typical)) {
      if (rise.height <= rises.back().height) {
        rises.back().last_top = std::max(rises.back().last_top, rise.last_top);
        continue;
      }
      rises.pop_back();
    }
    // Its centre may lie earlier, and the order must hold.
    while (!rises.empty() && rises.back().centre >= rise.centre) rises.pop_back();
    rises.push_back(rise);
  }
  return rises;
}

}  // namespace

double raw_noise(const Trace& trace, Frame lag) {
  return noise_of(trace.values, lag, kNoiseSamples / 3);
}

double usual_height(std::span<const Rise> rises) {
  std::vector<double> heights(rises.size());
  std::ranges::transform(rises, heights.begin(), &Rise::height);
  return quantile(heights, 0.5);
}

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
  trace.noise = raw_noise(trace, field.raw_noise_lag);
  trace.smooth_noise = noise_of(trace.smooth, field.noise_lag, kNoiseSamples);

  const Frame lag = field.scale + (field.scale + 1) / 2;
  const std::vector<float> gains = gains_of(trace, lag);
  const double floor = std::max(kRiseSigmas * trace.smooth_noise, settings.least_amplitude);
  const std::vector<Rise> candidates = rises_above(gains, floor, lag);
  const double typical = typical_height(trace, candidates, lag);
  // Noise reaches further in a longer trace, and once or twice more easily than in a rhythm.
  const double sigmas = kActiveSigmas + (candidates.size() < 3 ? 2 : 0) +
                        0.3 * std::log(std::max(1.0, static_cast<double>(trace.frames()) / 1000));
  if (typical <= sigmas * trace.smooth_noise) return {};

  std::vector<Rise> steps = rises_above(gains, std::max(floor, kLeastShare * typical), lag);
  const double longest = std::max(4.0, kLongestReachSeconds * settings.frame_rate_hz);
  std::erase_if(steps, [&](const Rise& step) { return static_cast<double>(step.reach) > longest; });
  return join_steps(trace, steps, typical);
}

}  // namespace daqloop::host::optical
