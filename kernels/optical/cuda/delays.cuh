#pragma once
#include "daqloop/kernels/optical/cuda/traces.cuh"

namespace daqloop::kernels::optical::gpu {

__device__ inline double* smoothed_values(const Job& job, std::size_t index) {
  return job.smooth + index * smooth_pitch(job.correlated.count) + kZeros;
}

__global__ void smooth_traces(const __grid_constant__ Job job) {
  const std::size_t index = warp_number();
  if (index >= job.smoothed.count || job.grid.mask[job.smoothed.first + index] == 0) return;
  const int lane = threadIdx.x;
  const int frames = job.correlated.count;
  const int radius = job.plan.radius_frames;
  const float* raw = trace_of(job, job.smoothed.first + index) + job.correlated.first;
  double* to = smoothed_values(job, index);

  double mean = 0;  // The sum is of integers and so exact: a constant trace becomes zeros.
  for (int t = lane; t < frames; t += kWarp) mean += raw[t];
  mean = warp_total(mean) / frames;
  for (int t = lane; t < kZeros; t += kWarp) to[-1 - t] = to[frames + t] = 0;
  constexpr int kAtOnce = 4;
  for (int t = lane; t < frames; t += kAtOnce * kWarp) {
    double values[kAtOnce] = {};
    for (int i = 0; i <= 2 * radius; ++i) {
      DAQLOOP_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        const int frame = min(max(t + k * kWarp + i - radius, 0), frames - 1);
        values[k] += job.plan.smoothing[i] * (raw[frame] - mean);
      }
    }
    DAQLOOP_UNROLL
    for (int k = 0; k < kAtOnce; ++k) {
      if (t + k * kWarp < frames) to[t + k * kWarp] = values[k];
    }
  }
  __syncwarp();

  double sum = 0, squares = 0, adjacent = 0;
  for (int t = lane; t < frames; t += kWarp) {
    sum += to[t];
    squares += to[t] * to[t];
    adjacent += to[t] * to[t + 1];
  }
  const Totals totals = interpolated_totals(job.plan, warp_total(sum), warp_total(squares),
                                            warp_total(adjacent), to[0], to[frames - 1]);
  if (lane == 0) job.totals[index] = totals;
}

/// Two for each linked pixel.
struct Link {
  __device__ Link(const Job& job, std::size_t number)
      : down(number % 2 == 1),
        a(number / 2),
        b(a + (down ? job.shape.columns : 1)),
        correlation(job.correlations + number * correlation_pitch(job.plan)),
        reach(lag_frames(job.plan.lag_limit_steps(job.correlated.count))) {
    const std::uint8_t* mask = job.grid.mask + job.linked.first;
    exists = a < job.linked.count && (down ? b < job.smoothed.count : b % job.shape.columns != 0) &&
             mask[a] != 0 && mask[b] != 0;
  }

  bool down;
  std::size_t a, b;     ///< Among the smoothed pixels.
  double* correlation;  ///< From a lag of -reach frames on.
  int reach;
  bool exists;
};

__global__ void correlate(const __grid_constant__ Job job) {
  const Link link(job, warp_number());
  if (!link.exists) return;
  const double* a = smoothed_values(job, link.a);
  for (int first = 0; first <= 2 * link.reach; first += kLagGroup) {
    const double* b = smoothed_values(job, link.b) + first - link.reach;
    double sums[kLagGroup] = {};
    for (int t = threadIdx.x; t < int(job.correlated.count); t += kWarp) {
      DAQLOOP_UNROLL
      for (int k = 0; k < kLagGroup; ++k) sums[k] += a[t] * b[t + k];
    }
    DAQLOOP_UNROLL
    for (int k = 0; k < kLagGroup; ++k) {
      const double total = warp_total(sums[k]);
      if (threadIdx.x == 0) link.correlation[first + k] = total;
    }
  }
}

/// A thread for each link.
__global__ void find_delays(const __grid_constant__ Job job) {
  const Link link(job, std::size_t{blockIdx.x} * blockDim.x + threadIdx.x);
  if (!link.exists) return;
  (link.down ? job.grid.down : job.grid.right)[job.linked.first + link.a] =
      find_delay(job.plan, job.correlated.count, {smoothed_values(job, link.a), job.totals[link.a]},
                 {smoothed_values(job, link.b), job.totals[link.b]}, link.correlation + link.reach);
}

}  // namespace daqloop::kernels::optical::gpu
