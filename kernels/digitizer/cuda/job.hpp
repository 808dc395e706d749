#pragma once
#include <cstdint>
#include <span>

#include "daqloop/kernels/digitizer/rules.hpp"

// What the host tells the kernels about one batch, and what they tell each other.
namespace daqloop::kernels::digitizer::gpu {

/// The part of one trace that a batch works on. It ends where the next piece starts.
struct Piece {
  std::int32_t first_code;
  std::int32_t first_chunk;
  std::int32_t first_block;
};

/// The kernels take each piece for a whole trace. Where it is not, that spoils only a margin, and
/// no results are due from there.
struct Extent {
  std::int64_t position = 0;  ///< Of code 0, the oldest of those kept from earlier batches.
  std::int32_t chunks = 0;
  std::int32_t first_due_chunk = 0;
  std::int32_t due_chunks = 0;
  std::int32_t first_due_block = 0;
  std::int32_t due_blocks = 0;
  std::int64_t first_due_position = 0;
  std::uint32_t energies = 0;
};

struct Chunk {
  std::int32_t piece;
  std::uint32_t sum;
  std::uint32_t differences;
  std::uint32_t baseline;
  std::uint32_t threshold;
  std::uint32_t above;
  std::uint32_t candidates;
  std::uint32_t kept;
  bool kept_before;  ///< These two: the samples next to the chunk.
  bool kept_after;
};

/// All that a stretch of a trace passes on to the samples after it.
struct Summary {
  static constexpr std::int32_t kNoTop = -1;

  std::int64_t range_start = -1;       ///< The position of the latest range.
  std::int64_t first_dip = INT64_MAX;  ///< The first at which y is not above the threshold.
  /// If `settled`, these are the hysteresis' state at the end, whatever it was at the start: `top`
  /// is the held y. If not, they are the stretch's highest candidate and its lowest y.
  std::int64_t top_position = 0;
  std::int32_t top = kNoTop;
  std::int32_t low = kAboveAnySum;
  bool settled = false;
  bool starts_trace = false;
};

/// From batch to batch. The held peak's samples may be long gone.
struct Carry {
  Summary summary;
  Peak held;
};

struct Counts {
  std::uint32_t records = 0;
  std::uint32_t samples = 0;
  std::uint32_t peaks = 0;
};

/// Every pointer is one that the device can use.
struct Job {
  ProcessorSettings settings;
  Extent extent;
  const std::uint16_t* codes;
  std::span<const Piece> pieces;  ///< With one more at the end.
  std::span<const std::int64_t> gates;
  std::span<const Periods> periods;

  Chunk* chunks;
  Summary* summaries;  ///< These two: once scanned, entry i is of all before due chunk i.
  Counts* counts;
  std::span<std::uint8_t> scan_space;
  Carry* carry;
  const std::uint16_t* history;           ///< The newest codes,
  std::span<std::uint16_t> next_history;  ///< and their place before the next batch.

  Record* records;
  std::uint16_t* samples;
  Peak* peaks;
  Energy* energies;
  Level* levels;
  Counts* totals;
};

}  // namespace daqloop::kernels::digitizer::gpu
