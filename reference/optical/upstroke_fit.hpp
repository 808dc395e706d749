#pragma once
#include <optional>
#include <span>

namespace daqloop::reference::optical {

/// rest + amplitude / (1 + 81^((middle - t) / rise)), with t in frames from the first sample.
struct Upstroke {
  double middle_frames = 0;  ///< Both half its height and its steepest point.
  double rise_frames = 0;    ///< From 10 to 90%.
  double rest = 0;
  double amplitude = 0;  ///< Negative if it dims.
};

/// Least squares with Ceres, over samples that hold one upstroke and little else. Empty unless it
/// converges on a step that lies within the samples and stands out of their noise.
std::optional<Upstroke> fit_upstroke(std::span<const float> samples);

}  // namespace daqloop::reference::optical
