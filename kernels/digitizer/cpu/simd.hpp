#pragma once
#include <array>
#include <cstdint>
#include <span>

#include "daqloop/kernels/digitizer/rules.hpp"

// The loops over every sample. Each runs with the best instruction set that the processor has.
// They work in whole vectors, so all but the caller's codes need kSlack elements after their end,
// and samples need kSlack chunks.
namespace daqloop::kernels::digitizer::cpu {

inline constexpr int kSlack = 32;

/// Memory is about as slow as all the arithmetic, so each loop asks for some of the next tile's
/// codes while it works.
class Prefetcher {
 public:
  explicit Prefetcher(std::span<const std::uint16_t> codes)
      : next_(codes.data()), end_(codes.data() + codes.size()) {}

  template <int kCacheLines>
  void fetch() {
    constexpr int kLineCodes = 32;
    if (end_ - next_ < kCacheLines * kLineCodes) return;
    DAQLOOP_UNROLL
    for (int i = 0; i < kCacheLines; ++i) __builtin_prefetch(next_ + i * kLineCodes, 0, 2);
    next_ += kCacheLines * kLineCodes;
  }

 private:
  const std::uint16_t* next_;
  const std::uint16_t* end_;
};

/// A chunk's y, from 2 samples before it to at least 2 after.
using ChunkSums = std::array<std::int32_t, 48>;

struct LevelArrays {
  std::uint32_t* baselines;
  std::uint32_t* spreads;
  std::uint32_t* thresholds;
};

/// Chunks that start on a block's border, with the thresholds of their blocks.
struct Chunks {
  const std::uint16_t* samples;
  const std::uint32_t* thresholds;
  int count;
};

void apply_polarity(std::span<const std::uint16_t> codes, std::uint16_t mask,
                    std::uint16_t* samples);

/// Each chunk's sums of s[n] and of |s[n] - s[n-7]|.
void sum_chunks(const Settings& settings, const std::uint16_t* samples, int chunks,
                std::uint32_t* sums, std::uint32_t* differences, Prefetcher& prefetcher);

/// Level i comes from the sums of blocks i to i + 14.
void find_levels(const Settings& settings, const std::uint32_t* sums,
                 const std::uint32_t* differences, int count, const LevelArrays& levels);

/// Masks each chunk's samples above its threshold. With a `reach`, the mask only says whether any
/// sample that near the chunk is. Lists the chunks whose mask is not 0, and returns how many.
std::size_t mark_above(const Settings& settings, const Chunks& chunks, int reach,
                       std::uint32_t* masks, std::uint32_t* marked, Prefetcher& prefetcher);

/// For each marked chunk, writes its y and its candidates, but for the special rules of a trace's
/// first and last sample.
void find_candidates(const Settings& settings, const Chunks& chunks,
                     std::span<const std::uint32_t> marked, ChunkSums* sums,
                     std::uint32_t* candidates);

/// `samples[0]` is at `position`.
void measure_energies(const Settings& settings, const std::uint16_t* samples, std::int64_t position,
                      const Periods& periods, Energy* energies);

}  // namespace daqloop::kernels::digitizer::cpu
