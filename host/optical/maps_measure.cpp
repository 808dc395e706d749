// The levels and times of each beat in one trace.
#include <algorithm>
#include <cmath>

#include "daqloop/host/optical/maps_trace.hpp"

namespace daqloop::host::optical {
namespace {

constexpr double kNoiseFrames = 3;     // Filtered noise stays alike for about this long.
constexpr double kSettledRises = 1.2;  // From half amplitude to a level that can be trusted.

/// The highest level (sign 1) or the lowest (-1) from `first` to `last`. The extreme sample is
/// biased by noise and the extreme of long means by shape, so this takes the longest mean that
/// falls short of no shorter one by more than noise explains.
double extreme(const Trace& trace, Frame first, Frame last, double sign) {
  double top = -HUGE_VAL;
  for (Frame t = first; t <= last; ++t) top = std::max(top, sign * trace.smooth[t]);
  const auto far = [&](Frame t) {
    return std::max(sign * trace.smooth[t], sign * trace.values[t]) < top - 3 * trace.noise;
  };
  while (far(first)) ++first;
  while (far(last)) --last;

  const Frame length = last - first + 1;
  double result = 0;
  double least = -HUGE_VAL;
  for (Frame width = 1;; width = std::min(2 * width, length)) {
    double best = -HUGE_VAL;
    for (Frame t = first; t + width <= last + 1; t += (width + 3) / 4) {
      best = std::max(best, sign * (trace.sums[t + width] - trace.sums[t]));
    }
    best /= static_cast<double>(width);
    if (best < least) break;
    result = best;
    if (2 * width > length) break;
    const double span = std::max(static_cast<double>(width), kNoiseFrames);
    const double chances = std::max(1.0, static_cast<double>(length) / span);
    least = std::max(least, best - trace.noise * std::sqrt(kNoiseFrames / span) *
                                       (1 + std::sqrt(2 * std::log(chances))));
  }
  return sign * result;
}

/// How far from frame t to the next the level is crossed, on the cubic through four samples.
double crossing_share(std::span<const float> values, Frame t, double level) {
  const double from = values[t] - level;
  const double step = values[t + 1] - values[t];
  double share = -from / step;
  if (t == 0 || t + 2 >= std::ssize(values)) return share;
  const double bend_here = step - (values[t] - values[t - 1]);
  const double bend_next = values[t + 2] - values[t + 1] - step;
  // At a corner the cubic would overshoot.
  if (std::max(std::abs(bend_here), std::abs(bend_next)) > 2 * std::abs(step)) return share;
  for (int round = 0; round < 3; ++round) {
    const double bow =
        share * (share - 1) * (bend_here * (2 - share) + bend_next * (1 + share)) / 6;
    share = std::clamp(-(from + bow) / step, 0.0, 1.0);
  }
  return share;
}

/// When the trace passes the level upwards (sign 1) or downwards (-1), searching from `start` in
/// either direction up to the bounds. NaN if it does not. Noise makes the first of several
/// crossings early and the last late, so this adds up the time that is spent on the near side.
double crossing(const Trace& trace, double level, double sign, Frame start, Frame lowest,
                Frame highest, double margin) {
  const auto past = [&](Frame t) { return sign * (trace.values[t] - level); };
  const auto clearly = [&](Frame t, double side) {
    return side * past(t) > 0 && side * sign * (trace.smooth[t] - level) >= margin;
  };
  Frame last = start;
  while (last < highest && !clearly(last, 1)) ++last;
  Frame first = last;
  while (first > lowest && !clearly(first, -1)) --first;
  last = first;
  while (last < highest && !clearly(last, 1)) ++last;
  // Where a bound came first, the outermost crossing will do.
  while (first < last && past(first) >= 0) ++first;
  while (last > first && past(last) < 0) --last;
  if (first == last) return NAN;

  auto time = static_cast<double>(first);
  for (Frame t = first; t < last; ++t) {
    const bool near = past(t) < 0;
    if (near == (past(t + 1) < 0)) {
      time += near ? 1 : 0;
    } else {
      const double share = crossing_share(trace.values, t, level);
      time += near ? share : 1 - share;
    }
  }
  return time;
}

/// The vertex of a parabola through the greatest slope, each taken over a quarter of the rise
/// either way.
double steepest(const Trace& trace, double from, double to) {
  const Frame width = std::max<Frame>(1, std::lround((to - from) / 4));
  const auto slope = [&](Frame t) {
    return trace.mean(t + 1, t + 1 + width) - trace.mean(t - width, t);
  };
  const Frame first = std::max(static_cast<Frame>(from), width + 1);
  const Frame last = std::min(static_cast<Frame>(to) + 1, trace.frames() - width - 2);
  if (first > last) return NAN;
  Frame best = first;
  for (Frame t = first; t <= last; ++t) best = slope(t) > slope(best) ? t : best;
  const double bend = 2 * slope(best) - slope(best - 1) - slope(best + 1);
  const double shift = bend > 0 ? (slope(best + 1) - slope(best - 1)) / (2 * bend) : 0;
  return static_cast<double>(best) + std::clamp(shift, -0.5, 0.5);
}

/// The beat lies between `lowest` and `highest`.
Upstroke measure_one(const Trace& trace, const Rise& rise, Frame lowest, Frame highest,
                     const MapSettings& settings) {
  Upstroke result{.time = static_cast<double>(rise.centre),
                  .reach = static_cast<float>(rise.reach),
                  .weak = rise.weak};
  lowest = std::max(lowest, rise.centre - 5 * rise.reach);
  const auto smooth = trace.smooth.begin();
  const Frame foot = std::min_element(smooth + lowest, smooth + rise.centre + 1) - smooth;
  Frame top = rise.centre;
  Frame fallen = rise.centre;
  for (; fallen < highest; ++fallen) {
    if (smooth[fallen] > smooth[top]) top = fallen;
    if (fallen > rise.last_top && 2 * smooth[fallen] < smooth[top] + smooth[foot]) break;
  }
  const double baseline = extreme(trace, lowest, rise.centre, -1);
  const double amplitude = extreme(trace, rise.centre, fallen, 1) - baseline;
  if (amplitude <= 0) return result;

  const auto up = [&](double share) {
    const double margin = std::min(trace.smooth_noise, amplitude * std::min(share, 1 - share) / 2);
    return crossing(trace, baseline + share * amplitude, 1,
                    std::max(foot, rise.centre - rise.reach), lowest, fallen, margin);
  };
  const double half = up(0.5);
  const double from = up(0.1);
  const double to = up(0.9);
  const auto last_frame = static_cast<double>(trace.frames() - 1);
  const double settled = std::max(kSettledRises * (to - from), 1.0);
  if (!(to > from && half >= settled && half + settled <= last_frame)) return result;
  // Near the video's end, a peak counts only if the trace has turned.
  if (top + rise.reach / 2 >= trace.frames() - 1 && half + 2 * settled > last_frame) return result;
  const bool by_slope = settings.activation == Activation::steepest;
  const double time = by_slope ? steepest(trace, from, to) : half;
  if (std::isnan(time)) return result;

  const Frame last_top = std::clamp(rise.last_top, top, std::max(top, highest));
  const auto duration = [&](double share) {
    return static_cast<float>(crossing(trace, baseline + share * amplitude, -1, last_top, top,
                                       highest,
                                       std::min(2 * trace.smooth_noise, amplitude * share / 2)) -
                              time);
  };
  result.time = time;
  result.time_error =
      static_cast<float>((by_slope ? 3 : 1) * trace.noise / amplitude * (to - from));
  result.amplitude = static_cast<float>(amplitude);
  const bool usual = settings.rise_from_percent == 10 && settings.rise_to_percent == 90;
  result.rise = static_cast<float>(usual ? to - from
                                         : up(settings.rise_to_percent / 100) -
                                               up(settings.rise_from_percent / 100));
  result.apd50 = duration(0.5);
  result.apd80 = duration(0.2);
  // Only noise can put the crossings out of order.
  if (result.rise <= 0) result.rise = NAN;
  if (result.apd50 <= 0 || result.apd80 < result.apd50) result.apd50 = result.apd80 = NAN;
  result.whole = !std::isnan(result.apd50) || highest < trace.frames() - 1;
  return result;
}

}  // namespace

std::vector<Upstroke> measure(const Trace& trace, std::span<const Rise> rises,
                              const MapSettings& settings) {
  std::vector<Upstroke> upstrokes;
  upstrokes.reserve(rises.size());
  Frame lowest = 0;
  for (std::size_t i = 0; i < rises.size(); ++i) {
    // The next beat takes over at its foot.
    Frame highest = trace.frames() - 1;
    if (i + 1 < rises.size()) {
      const Rise& next = rises[i + 1];
      const Frame from =
          std::max((rises[i].centre + next.centre + 1) / 2, next.centre - 2 * next.reach);
      const auto smooth = trace.smooth.begin();
      highest = std::min_element(smooth + from, smooth + next.centre + 1) - smooth;
    }
    Upstroke upstroke = measure_one(trace, rises[i], lowest, highest, settings);
    lowest = std::min(highest, rises[i].centre + rises[i].reach);
    if (!upstrokes.empty()) {
      if (upstroke.time <= upstrokes.back().time) continue;
      upstroke.cycle = static_cast<float>(upstroke.time - upstrokes.back().time);
      upstrokes.back().cycle = std::min(upstrokes.back().cycle, upstroke.cycle);
    }
    upstrokes.push_back(upstroke);
  }
  return upstrokes;
}

}  // namespace daqloop::host::optical
