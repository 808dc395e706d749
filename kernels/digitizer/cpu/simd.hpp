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

/// Some samples of one chunk.
struct Mark {
  std::int32_t chunk;
  std::uint32_t mask;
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
void sum_chunks(const std::uint16_t* samples, int chunks, std::uint32_t* sums,
                std::uint32_t* differences);

/// Level i comes from the sums of blocks i to i + 14.
void find_levels(const Settings& settings, const std::uint32_t* sums,
                 const std::uint32_t* differences, int count, const LevelArrays& levels);

/// Lists the chunks with samples above the threshold, and returns how many. With a `reach`, it
/// lists those within that many samples of one above their threshold, and the masks mean nothing.
int mark_above(const Settings& settings, const Chunks& chunks, int reach, Mark* marks);

/// For each mark, writes the chunk's y and its candidates. A trace's first and last sample have
/// rules of their own, which are left to the caller.
void find_candidates(const Settings& settings, const Chunks& chunks, std::span<const Mark> marks,
                     ChunkSums* sums, std::uint32_t* candidates);

/// `samples[0]` is at `position`.
void measure_energies(const Settings& settings, const std::uint16_t* samples, std::int64_t position,
                      const Periods& periods, Energy* energies);

}  // namespace daqloop::kernels::digitizer::cpu
