// Polarity and time scale, from the skew of the traces' steps: noise has none, at any scale.
#include <algorithm>
#include <cmath>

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

}  // namespace

StepMoments step_moments(const Trace& trace, double frame_rate_hz) {
  StepMoments result;
  const Frame first = kSettlingFrames;
  const Frame end = trace.frames();
  if (end - first < 4) return result;
  const Frame half = (end - first) / 2;
  const double slope = (trace.mean(end - half, end) - trace.mean(first, first + half)) /
                       static_cast<double>(end - half - first);
  for (std::size_t level = 0; level < levels(trace.values.size(), frame_rate_hz); ++level) {
    const Frame block = Frame{1} << level;
    const auto width = static_cast<double>(block);
    double cubes = 0;
    double absolute_cubes = 0;
    double count = 0;
    for (Frame t = first + block; t + block <= end; t += (block + 1) / 2) {
      const double step =
          trace.sums[t + block] - 2 * trace.sums[t] + trace.sums[t - block] - slope * width * width;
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
    result.in_doubt = std::ranges::none_of(pooled, [&](const Level& level) {
      return level.skewed && level.block <= 4 * result.scale && sign * level.skew() > kSureSkew;
    });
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
