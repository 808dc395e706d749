#pragma once
#include "daqloop/kernels/digitizer/cuda/job.hpp"

namespace daqloop::kernels::digitizer::gpu {

/// The index of the last of the leading items for which `holds`, or -1.
template <class Item, class Test>
__device__ int last_where(std::span<const Item> items, Test holds) {
  int found = -1;
  for (int end = static_cast<int>(items.size()); end - found > 1;) {
    const int middle = (found + end) / 2;
    (holds(items[middle]) ? found : end) = middle;
  }
  return found;
}

/// One thread's chunk, within its piece. n counts from the piece's first sample.
struct View {
  __device__ View(const Job& of, int index)
      : job(of),
        settings(of.settings.algorithms),
        own(of.chunks[index]),
        piece(of.pieces[own.piece]),
        codes(of.codes + piece.first_code),
        polarity(polarity_mask(settings)),
        size(of.pieces[own.piece + 1].first_code - piece.first_code),
        begin((index - piece.first_chunk) * kChunkSamples),
        end(min(begin + kChunkSamples, size)),
        origin(of.extent.position + piece.first_code) {}

  __device__ int sample(int n) const { return __ldg(codes + max(0, min(n, size - 1))) ^ polarity; }

  __device__ const Chunk& chunk_at(int n) const {
    return job.chunks[piece.first_chunk + (n >> kChunkBits)];
  }

  __device__ std::uint32_t age(int n) const {
    const int last = last_where(job.gates, [&](std::int64_t gate) { return gate <= origin + n; });
    if (last < 0 || (own.piece > 0 && job.gates[last] < origin)) return kNoGate;
    return age_of(origin + n - job.gates[last]);
  }

  const Job& job;
  const Settings& settings;
  Chunk& own;
  Piece piece;
  const std::uint16_t* codes;
  int polarity;
  int size;
  int begin;
  int end;
  std::int64_t origin;  ///< The position of n = 0.
};

}  // namespace daqloop::kernels::digitizer::gpu
