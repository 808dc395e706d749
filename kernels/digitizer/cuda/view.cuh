#pragma once
#include "daqloop/kernels/digitizer/cuda/job.hpp"

namespace daqloop::kernels::digitizer::gpu {

/// The last of `items` whose key is at most `value`. The keys rise, and the first qualifies.
template <class Item, class Key>
__device__ int last_at_most(std::span<const Item> items, Key Item::*key, Key value) {
  int found = 0;
  for (int end = static_cast<int>(items.size()); end - found > 1;) {
    const int middle = (found + end) / 2;
    (items[middle].*key <= value ? found : end) = middle;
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
    return age_at(job.gates, own.piece == 0 ? 0 : origin, origin + n);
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
