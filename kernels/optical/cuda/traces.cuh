#pragma once
#include "daqloop/kernels/optical/cuda/launch.hpp"

// A warp takes one trace, with its lanes along time.
namespace daqloop::kernels::optical::gpu {

constexpr int kWarp = 32;
constexpr int kWarps = 8;  // In a block, whose threads are (lane, warp).
constexpr unsigned kAllLanes = 0xffff'ffff;

__device__ inline std::size_t warp_number() {
  return std::size_t{blockIdx.x} * kWarps + threadIdx.y;
}

__device__ inline double warp_total(double value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

/// At the block's frame 0.
__device__ inline const float* trace_of(const Job& job, std::size_t pixel) {
  return job.traces + (pixel - job.traced.first) * trace_pitch(job.plan, job.shape.frames) +
         job.plan.shift_frames();
}

/// A block turns a square of kWarp pixels and frames, and holds the video's ends.
template <class Sample>
__global__ void make_traces(const __grid_constant__ Job job) {
  __shared__ float square[kWarp][kWarp + 1];
  const std::size_t pitch = trace_pitch(job.plan, job.shape.frames);
  const std::size_t first_pixel = std::size_t{blockIdx.x} * kWarp;
  const int first_place = blockIdx.y * kWarp;
  const Sample* from = static_cast<const Sample*>(job.samples) + job.traced.first + first_pixel;
  for (int i = threadIdx.y; i < kWarp && first_pixel + threadIdx.x < job.traced.count;
       i += kWarps) {
    const int frame =
        min(max(first_place + i - job.plan.shift_frames(), 0), int(job.shape.frames) - 1);
    square[i][threadIdx.x] = from[frame * job.shape.rows * job.shape.columns + threadIdx.x];
  }
  __syncthreads();
  if (first_place + threadIdx.x >= pitch) return;
  for (int i = threadIdx.y; i < kWarp && first_pixel + i < job.traced.count; i += kWarps) {
    job.traces[(first_pixel + i) * pitch + first_place + threadIdx.x] = square[threadIdx.x][i];
  }
}

}  // namespace daqloop::kernels::optical::gpu
