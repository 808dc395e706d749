// Polarity and time scale, from the skew of the traces' steps: noise has none, at any scale.
#include <algorithm>
#include <cmath>

#include "daqloop/core/quantile.hpp"
#include "daqloop/host/optical/maps_trace.hpp"

namespace daqloop::host::optical {
namespace {

constexpr double kLongestBlockSeconds = 0.13;
constexpr Frame kSettlingFrames = 2;  // Cameras often spoil a recording's first frames.
constexpr double kLeastSkew = 0.08;
constexpr double kSureSkew = 0.25;

std::size_t levels(std::size_t frames, double frame_rate_hz) {
  const double longest =
      std::min(static_cast<double>(frames) / 8, kLongestBlockSeconds * frame_rate_hz);
  return std::min(StepMoments::kLevels,
                  1 + static_cast<std::size_t>(std::log2(std::max(longest, 1.0))));
}

struct Level {
  Frame block = 1;
  double cubes = 0;
  double absolute_cubes = 0;
  bool skewed = false;  ///< By more than noise can be.
  [[nodiscard]] double skew() const { return absolute_cubes > 0 ? cubes / absolute_cubes : 0; }
  /// Greatest for blocks of about half an upstroke.
  [[nodiscard]] double sharpness() const {
    return skewed ? std::abs(cubes) / static_cast<double>(block * block) : 0;
  }
};

Level pool(std::span<const StepMoments> pixels, std::size_t level, std::size_t frames) {
  Level result{.block = Frame{1} << level};
  double squares = 0;
  for (const StepMoments& pixel : pixels) {
    result.cubes += pixel.cubes[level];
    result.absolute_cubes += pixel.absolute_cubes[level];
    squares += std::pow(pixel.absolute_cubes[level], 2);
  }
  if (squares == 0) return result;
  // The filter makes about 16 pixels and a few frames share their noise.
  const double independent = std::max(1.0, std::pow(result.absolute_cubes, 2) / squares / 16) *
                             static_cast<double>(frames) / static_cast<double>(result.block + 1);
  result.skewed =
      std::abs(result.skew()) > std::max(kLeastSkew, std::min(0.6, 6 / std::sqrt(independent)));
  return result;
}

struct Spell {
  Frame first;
  Frame end;
};

/// Where the trace is further than this from the centre, with margins. Nothing, if that is more
/// than two spells or a third of the video.
std::vector<Spell> few_spells_beyond(const Trace& trace, double centre, double distance) {
  const Frame margin = 2 + trace.frames() / 100;
  std::vector<Spell> spells;
  for (Frame t = 0; t < trace.frames() && spells.size() < 3; ++t) {
    if (std::abs(trace.values[t] - centre) <= distance) continue;
    if (spells.empty() || t - margin > spells.back().end)
      spells.push_back({std::max<Frame>(t - margin, 0), 0});
    spells.back().end = std::min(t + margin + 1, trace.frames());
  }
  Frame covered = 0;
  for (const Spell& spell : spells) covered += spell.end - spell.first;
  if (spells.size() > 2 || 3 * covered > trace.frames()) spells.clear();
  return spells;
}

/// How often the values turn round by more than the height.
int turns(std::span<const float> values, double height) {
  int count = 0;
  float sign = 1;
  float extreme = values.front();
  for (const float value : values) {
    if (sign * (value - extreme) > 0) extreme = value;
    if (sign * (extreme - value) <= height) continue;
    ++count;
    sign = -sign;
    extreme = value;
  }
  return count;
}

}  // namespace

bool bridge_outsized(Trace& trace, double least_amplitude) {
  std::array<double, 63> some{};
  for (Frame i = 0; i < std::ssize(some); ++i)
    some[i] = trace.values[i * trace.frames() / std::ssize(some)];
  const double centre = quantile(some, 0.5);
  const auto [lowest, highest] = std::ranges::minmax(trace.values);
  const double least = std::max(8 * raw_noise(trace, 4), 3 * least_amplitude);
  double distance = std::max(highest - centre, centre - lowest);
  std::vector<Spell> spells;
  while (distance / 2 > least) {
    std::vector<Spell> wider = few_spells_beyond(trace, centre, distance / 2);
    if (wider.empty()) break;
    spells = std::move(wider);
    distance /= 2;
  }
  if (spells.empty()) return false;
  std::vector<float> values = trace.values;
  for (const auto [first, end] : spells) {
    const float from = values[first > 0 ? first - 1 : end];
    const float to = end < trace.frames() ? values[end] : from;
    for (Frame t = first; t < end; ++t)
      values[t] =
          std::lerp(from, to, static_cast<float>(t - first) / static_cast<float>(end - first));
  }
  if (turns(values, std::max(1.5 * least, distance / 4)) < 6) return false;
  trace.values = std::move(values);
  trace.sum_up();
  return true;
}

StepMoments step_moments(const Trace& trace, double frame_rate_hz) {
  StepMoments result;
  const Frame first = kSettlingFrames;
  const Frame end = trace.frames();
  if (end - first < 4) return result;
  const auto slope_between = [&](Frame part) {
    return (trace.mean(end - part, end) - trace.mean(first, first + part)) /
           static_cast<double>(end - part - first);
  };
  // A lone beat tilts the halves, and a beat that is cut off the ends. Drift tilts both.
  const double by_halves = slope_between((end - first) / 2);
  const double slope =
      std::clamp(slope_between(1 + end / 32), std::min(by_halves, 0.0), std::max(by_halves, 0.0));
  // The ends are carried on, or long blocks would see just one side of a pulse that lies near one.
  const auto sum_before = [&](Frame t) {
    const Frame inside = std::clamp(t, first, end);
    if (t == inside) return trace.sums[t];
    const auto beyond = static_cast<double>(t - inside);
    const double level = t < first ? trace.mean(first, first + 4) : trace.mean(end - 4, end);
    return trace.sums[inside] + beyond * (level + slope * beyond / 2);
  };
  for (std::size_t level = 0; level < levels(trace.values.size(), frame_rate_hz); ++level) {
    const Frame block = Frame{1} << level;
    const auto width = static_cast<double>(block);
    double cubes = 0;
    double absolute_cubes = 0;
    double count = 0;
    for (Frame t = first + 1; t < end; t += (block + 1) / 2) {
      const double step =
          sum_before(t + block) - 2 * trace.sums[t] + sum_before(t - block) - slope * width * width;
      cubes += step * step * step;
      absolute_cubes += std::abs(step * step * step);
      ++count;
    }
    const double weight = 1 / (std::max(count, 1.0) * width * width * width);
    result.cubes[level] = static_cast<float>(cubes * weight);
    result.absolute_cubes[level] = static_cast<float>(absolute_cubes * weight);
  }
  const double start = trace.mean(first, end) - slope * static_cast<double>(first + end - 1) / 2;
  double cubes = 0;
  for (Frame t = first; t < end; ++t) {
    const double value = trace.values[t] - start - slope * static_cast<double>(t);
    cubes += value * value * value;
  }
  result.value_cubes = static_cast<float>(cubes / static_cast<double>(end));
  return result;
}

Survey survey(std::span<const StepMoments> pixels, std::size_t frames,
              const MapSettings& settings) {
  std::vector<Level> pooled(levels(frames, settings.frame_rate_hz));
  for (std::size_t level = 0; level < pooled.size(); ++level)
    pooled[level] = pool(pixels, level, frames);

  Survey result;
  const Level& sharpest = *std::ranges::max_element(pooled, {}, &Level::sharpness);
  if (sharpest.skewed) {
    result.positive = sharpest.cubes > 0;
    result.scale = sharpest.block;
    const double sign = result.positive ? 1 : -1;
    const auto along = [&](const Level& level) { return level.skewed ? sign * level.cubes : 0; };
    result.noise_lag = std::clamp<Frame>(std::ranges::max_element(pooled, {}, along)->block / 2, 1,
                                         std::max<Frame>(8, 2 * result.scale));
    result.raw_noise_lag = std::min<Frame>(result.noise_lag, 4);
    // With little skew the lag comes out too short for the noise that the filter's median leaves.
    if (std::abs(sharpest.skew()) < 0.6) result.noise_lag = std::max<Frame>(result.noise_lag, 4);
    result.skewed = std::ranges::any_of(pooled, [&](const Level& level) {
      return level.skewed && level.block <= 4 * result.scale && sign * level.skew() > kSureSkew;
    });
    result.in_doubt = !result.skewed;
  } else {
    // Pulses are symmetric, if there are any. Take the level that lasts longer for rest.
    double cubes = 0;
    for (const StepMoments& pixel : pixels) cubes += pixel.value_cubes;
    result.positive = cubes >= 0;
    result.scale =
        std::max<Frame>(1, std::ranges::max_element(pooled, {}, &Level::absolute_cubes)->block / 8);
    result.noise_lag = std::max<Frame>(6, result.scale);
  }
  if (settings.polarity != Polarity::automatic) {
    result.positive = settings.polarity == Polarity::positive;
    result.in_doubt = false;
  }
  return result;
}

}  // namespace daqloop::host::optical
