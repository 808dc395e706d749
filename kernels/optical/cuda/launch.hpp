#pragma once
#include "daqloop/kernels/cuda/runtime.hpp"
#include "daqloop/kernels/optical/filter.hpp"
#include "daqloop/kernels/optical/rules.hpp"

namespace daqloop::kernels::optical::gpu {

/// One band of a block's rows. All pointers are the device's.
struct Job {
  Plan plan;
  BlockShape shape;
  Span correlated;
  Span output;
  Grid grid;
  const void* samples;  ///< Of the whole block, as is the video.
  float* video;

  // Runs of pixels, in whole rows. The first holds the others.
  Span traced;
  Span smoothed;
  Span linked;  ///< Those whose delays this band finds. Starts where `smoothed` does.
  Span filtered;

  float* traces;         ///< [traced pixel][trace_pitch()]
  double* smooth;        ///< [smoothed pixel][smooth_pitch()]
  Totals* totals;        ///< [smoothed pixel]
  double* correlations;  ///< [linked pixel][right, down][correlation_pitch()]
};

constexpr std::size_t trace_pitch(const Plan& plan, std::size_t frames) {
  return frames + std::size_t{2} * plan.shift_frames();
}
constexpr std::size_t smooth_pitch(std::size_t frames) { return frames + std::size_t{2} * kZeros; }
constexpr std::size_t correlation_pitch(const Plan& plan) {
  return std::size_t{kLagGroup} * lag_groups(plan.max_delay_steps);
}

/// Queues the band's kernels. The delays of the rows above `linked` must be there, or queued.
void filter_band(const cuda::Stream& stream, const Job& job);

}  // namespace daqloop::kernels::optical::gpu
