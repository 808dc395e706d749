#pragma once
#include <algorithm>
#include <vector>

#include "daqloop/reference/optical/filter.hpp"

namespace daqloop::reference::optical {

using Trace = std::vector<double>;

inline Trace trace_of(const Clip& clip, std::size_t pixel, Span frames) {
  Trace trace(frames.count);
  for (std::size_t frame = 0; frame < frames.count; ++frame)
    trace[frame] = clip.samples[(frames.first + frame) * clip.rows * clip.columns + pixel];
  return trace;
}

/// Beyond its ends, a trace holds their values.
inline double held(const Trace& trace, std::ptrdiff_t index) {
  return trace[std::clamp<std::ptrdiff_t>(index, 0, std::ssize(trace) - 1)];
}

inline Trace interpolated(const Trace& trace) {
  constexpr std::size_t kSteps = daqloop::optical::kStepsPerFrame;
  Trace steps((trace.size() - 1) * kSteps + 1, trace.back());
  for (std::size_t frame = 0; frame + 1 < trace.size(); ++frame) {
    const double per_step = (trace[frame + 1] - trace[frame]) / kSteps;
    for (std::size_t step = 0; step < kSteps; ++step)
      steps[frame * kSteps + step] = trace[frame] + per_step * static_cast<double>(step);
  }
  return steps;
}

}  // namespace daqloop::reference::optical
