#pragma once
#include "daqloop/kernels/digitizer/cuda/view.cuh"

namespace daqloop::kernels::digitizer::gpu {

__device__ inline void sum_chunk(const View& view) {
  std::uint32_t sum = 0;
  std::uint32_t differences = 0;
  int samples[kSpreadLag + kChunkSamples];
  DAQLOOP_UNROLL
  for (int i = 0; i < kSpreadLag + kChunkSamples; ++i) {
    samples[i] = view.sample(view.begin - kSpreadLag + i);
    if (i < kSpreadLag) continue;
    sum += samples[i];
    differences = __sad(samples[i], samples[i - kSpreadLag], differences);
  }
  view.own.sum = sum;
  view.own.differences = differences;
}

/// The value with `rank` others before it in order. Counting needs no indexing, so it stays in
/// registers.
__device__ inline std::uint32_t with_rank(const std::uint32_t (&values)[kMedianBlocks], int rank) {
  std::uint32_t found = 0;
  DAQLOOP_UNROLL
  for (const std::uint32_t value : values) {
    int lower = 0;
    DAQLOOP_UNROLL
    for (const std::uint32_t other : values) lower += other < value ? 1 : 0;
    if (lower <= rank) found = max(found, value);
  }
  return found;
}

/// Each chunk of a block works this out for itself, which saves a kernel.
__device__ inline Level find_level(const View& view) {
  const std::uint32_t bits = view.settings.block_bits;
  const int whole = view.size >> bits;
  const int first = max(0, min((view.begin >> bits) - kMedianReach, whole - kMedianBlocks));
  std::uint32_t sums[kMedianBlocks];
  std::uint32_t differences[kMedianBlocks];
  DAQLOOP_UNROLL
  for (int i = 0; i < kMedianBlocks; ++i) sums[i] = differences[i] = i < whole ? 0 : UINT32_MAX;
  for (int n = first << bits; n < (first + 1) << bits; n += kChunkSamples) {
    DAQLOOP_UNROLL
    for (int i = 0; i < kMedianBlocks; ++i) {
      if (i >= whole) continue;
      const Chunk& chunk = view.chunk_at(n + (i << bits));
      sums[i] += chunk.sum;
      differences[i] += chunk.differences;
    }
  }
  const int rank = (min(whole, kMedianBlocks) - 1) / 2;
  return level_of(view.settings, with_rank(sums, rank), with_rank(differences, rank), whole > 0);
}

}  // namespace daqloop::kernels::digitizer::gpu
