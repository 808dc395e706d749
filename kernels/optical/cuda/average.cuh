#pragma once
#include "daqloop/kernels/optical/cuda/traces.cuh"

// A block makes kRunFrames output frames of kWarps pixels.
namespace daqloop::kernels::optical::gpu {

constexpr int kRunFrames = 256;
constexpr int kLaneFrames = kRunFrames / kWarp + 1;  // With the median's margins.
static_assert(kMostMedian <= kWarp && kNeighbours <= kWarp);

/// A warp averages `frames` frames of one pixel. Each lane finds one neighbour's tap.
__device__ inline void average(const Job& job, std::size_t pixel, int first, int frames,
                               float* to) {
  const int lane = threadIdx.x;
  const int columns = job.grid.columns;
  const Tap own = lane < kNeighbours
                      ? find_tap(job.plan, job.grid, pixel / columns, pixel % columns, lane)
                      : Tap{};
  const auto scale = static_cast<float>(1 / warp_total(own.weight));
  float sums[kLaneFrames] = {};
  for (int i = 0; i < kNeighbours; ++i) {
    const float weight = __shfl_sync(kAllLanes, own.weight, i) * scale;
    const float next_share = __shfl_sync(kAllLanes, own.steps * (1.0f / kSteps), i);
    const int shift = __shfl_sync(kAllLanes, own.frames, i);
    if (weight == 0) continue;
    const float* values =
        trace_of(job, pixel + (i / kSide - kReach) * columns + i % kSide - kReach) + first + shift;
    DAQLOOP_UNROLL
    for (int k = 0; k < kLaneFrames; ++k) {
      const int t = min(lane + k * kWarp, frames - 1);
      sums[k] = fmaf(weight, fmaf(next_share, values[t + 1] - values[t], values[t]), sums[k]);
    }
  }
  DAQLOOP_UNROLL
  for (int k = 0; k < kLaneFrames; ++k) to[lane + k * kWarp] = sums[k];
}

template <int kCount>
__global__ void filter_pixels(const __grid_constant__ Job job) {
  // The padding keeps the reads below, of kWarps pixels at a few frames, in different banks.
  __shared__ float averages[kWarps][kLaneFrames * kWarp + kWarp / kWarps];
  const int first = job.output.first + blockIdx.y * kRunFrames;
  const int end = min(first + kRunFrames, int(job.output.end()));
  const int lowest = max(first - kCount / 2, 0);
  const int highest = min(end + kCount / 2, int(job.shape.frames)) - 1;
  if (warp_number() < job.filtered.count) {
    average(job, job.filtered.first + warp_number(), lowest, highest - lowest + 1,
            averages[threadIdx.y]);
  }
  __syncthreads();

  const int thread = threadIdx.y * kWarp + threadIdx.x;
  const std::size_t index = std::size_t{blockIdx.x} * kWarps + thread % kWarps;
  if (index >= job.filtered.count) return;
  for (int t = first + thread / kWarps; t < end; t += kWarp) {
    float values[kCount];
    DAQLOOP_UNROLL
    for (int i = 0; i < kCount; ++i) {
      values[i] = averages[thread % kWarps][min(max(t + i - kCount / 2, lowest), highest) - lowest];
    }
    place_median(values, [](float& a, float& b) {
      const float least = fminf(a, b);
      b = fmaxf(a, b);
      a = least;
    });
    job.video[(t - job.output.first) * job.shape.rows * job.shape.columns + job.filtered.first +
              index] = values[kCount / 2];
  }
}

}  // namespace daqloop::kernels::optical::gpu
