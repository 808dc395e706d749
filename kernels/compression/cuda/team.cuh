#pragma once
#include "daqloop/kernels/compression/layout.hpp"
#include "daqloop/kernels/cuda/lanes.cuh"

// The threads that compress one block together. Each owns a segment of its bit planes.
namespace daqloop::kernels::compression::gpu {

using cuda::lanes::kLanes;
using cuda::lanes::kWholeWarp;
using cuda::lanes::lane;

inline constexpr int kSegmentBytes = 32;  ///< One for each bit of a mask.
inline constexpr int kTeamThreads = kBlockBytes / kSegmentBytes;
inline constexpr int kTeamWarps = kTeamThreads / kLanes;

DAQLOOP_LANES int warp() { return static_cast<int>(threadIdx.x / kLanes); }
DAQLOOP_LANES int segment_start() { return static_cast<int>(threadIdx.x * kSegmentBytes); }

/// Shared memory for one exchange between all threads. Using each once saves a barrier.
struct alignas(16) Exchange {
  int of_warp[kTeamWarps];

  /// Combines the values, none negative, of all earlier threads. The first thread gets 0.
  template <class Combine>
  DAQLOOP_LANES int earlier(int value, Combine combine) {
    DAQLOOP_UNROLL
    for (int distance = 1; distance < kLanes; distance *= 2) {
      const int below = __shfl_up_sync(kWholeWarp, value, distance);
      if (lane() >= distance) value = combine(value, below);
    }
    if (lane() == kLanes - 1) of_warp[warp()] = value;
    const int below = __shfl_up_sync(kWholeWarp, value, 1);
    int result = lane() == 0 ? 0 : below;
    __syncthreads();
    DAQLOOP_UNROLL
    for (int i = 0; i < kTeamWarps - 1; ++i) {
      if (i < warp()) result = combine(result, of_warp[i]);
    }
    return result;
  }
  DAQLOOP_LANES int earlier_max(int value) {
    return earlier(value, [](int a, int b) { return max(a, b); });
  }
  DAQLOOP_LANES int earlier_sum(int value) {
    return earlier(value, [](int a, int b) { return a + b; });
  }

  /// The first position under `none` that a later thread gives, or `none`. Such positions must
  /// rise with the thread.
  DAQLOOP_LANES int next(int position, int none) {
    const unsigned givers = __ballot_sync(kWholeWarp, position < none);
    if (lane() == max(__ffs(givers) - 1, 0)) of_warp[warp()] = position;
    const unsigned later = givers & ~1U << lane();
    const int nearest = __shfl_sync(kWholeWarp, position, __ffs(later) - 1);
    int result = later != 0 ? nearest : none;
    __syncthreads();
    DAQLOOP_UNROLL
    for (int i = 1; i < kTeamWarps; ++i) {
      if (i > warp()) result = min(result, of_warp[i]);
    }
    return result;
  }
};

}  // namespace daqloop::kernels::compression::gpu
