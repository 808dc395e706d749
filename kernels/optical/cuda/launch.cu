#include "daqloop/kernels/optical/backends.hpp"
#include "daqloop/kernels/optical/cuda/average.cuh"
#include "daqloop/kernels/optical/cuda/delays.cuh"

namespace daqloop::kernels::optical::gpu {

void filter_band(const cuda::Stream& stream, const Job& job) {
  const auto launch = [&](void (*kernel)(Job), std::size_t across, std::size_t along, int warps) {
    kernel<<<dim3(across, along), dim3(kWarp, warps), 0, stream.get()>>>(job);
    cuda::check(cudaGetLastError(), "start filtering a video");
  };
  launch(job.shape.sample_bytes == 1 ? make_traces<std::uint8_t> : make_traces<std::uint16_t>,
         parts_of(job.traced.count, kWarp),
         parts_of(trace_pitch(job.plan, job.shape.frames), kWarp), kWarps);
  if (job.linked.count > 0 && job.plan.lag_limit_steps(job.correlated.count) > 0) {
    launch(smooth_traces, parts_of(job.smoothed.count, kWarps), 1, kWarps);
    launch(correlate, parts_of(2 * job.linked.count, kWarps), 1, kWarps);
    launch(find_delays, parts_of(2 * job.linked.count, kWarp), 1, 1);
  }
  with_median_of(job.plan.median_frames, [&](auto count) {
    launch(filter_pixels<decltype(count)::value>, parts_of(job.filtered.count, kWarps),
           parts_of(job.output.count, kRunFrames), kWarps);
  });
}

}  // namespace daqloop::kernels::optical::gpu
