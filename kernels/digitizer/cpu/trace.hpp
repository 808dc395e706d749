#pragma once
#include <vector>

#include "daqloop/kernels/digitizer/cpu/simd.hpp"

namespace daqloop::kernels::digitizer::cpu {

/// A trace until its next append. A loop that has its own copy can keep it in registers.
struct TraceView {
  /// The first and last sample repeat, as far as any smoothing reaches.
  [[nodiscard]] const std::uint16_t* samples(std::int64_t n) const {
    return oldest_samples + (n - oldest);
  }
  [[nodiscard]] std::uint32_t baseline(std::int64_t n) const {
    return baselines[(n - oldest) >> block_bits];
  }
  [[nodiscard]] std::uint32_t threshold(std::int64_t n) const {
    return thresholds[(n - oldest) >> block_bits];
  }
  /// n may not fall from call to call.
  std::uint32_t age(std::int64_t n) {
    while (*next_gate <= origin + n) gate = *next_gate++;
    return age_of(origin + n - gate);
  }

  std::int64_t origin;  ///< The position of n = 0.
  std::int64_t size;
  std::int64_t oldest;  ///< The n at which the arrays start.
  std::uint32_t block_bits;
  const std::uint16_t* oldest_samples;
  const std::uint32_t* baselines;
  const std::uint32_t* thresholds;
  const std::int64_t* next_gate;
  std::int64_t gate = -std::int64_t{kNoGate};
};

/// See mark_above(). Chunk 0 starts at the sample `begin`.
struct Marks {
  std::int64_t begin;
  const std::uint32_t* masks;
  std::span<const std::uint32_t> chunks;
};

/// The recent samples, levels and gates of the open trace. n counts from its first sample.
class Trace {
 public:
  /// Small enough that each stage finds the samples in the first-level cache.
  static constexpr std::size_t kTileSamples = 8192;

  /// Keeps what records and peaks look back at, and at least `history_samples`.
  Trace(const Settings& settings, std::int64_t history_samples, bool with_levels);

  /// Takes up to kTileSamples. After the end of a trace, the next call starts another.
  void append(std::span<const std::uint16_t> codes, std::span<const Gate> gates, bool ends,
              Prefetcher& prefetcher);

  [[nodiscard]] TraceView view() const {
    return {origin_,
            size_,
            oldest_,
            settings_.block_bits,
            samples_,
            baselines_.data(),
            thresholds_.data(),
            gates_.data()};
  }
  [[nodiscard]] bool ended() const { return ended_; }

  /// The samples that got their level in the last append(): whole blocks, but for a trace's last.
  [[nodiscard]] std::int64_t fresh_begin() const { return fresh_begin_; }
  [[nodiscard]] std::int64_t fresh_end() const { return fresh_end_; }
  [[nodiscard]] Chunks fresh_chunks() const;
  /// Marks those. Valid until the next call.
  Marks mark_fresh(int reach, Prefetcher& prefetcher);
  [[nodiscard]] Level level(std::int64_t n) const {
    return {baselines_[block(n)], spreads_[block(n)], thresholds_[block(n)]};
  }

 private:
  [[nodiscard]] std::int64_t block(std::int64_t n) const {
    return (n - oldest_) >> settings_.block_bits;
  }
  void restart();
  void drop_old_samples();
  void sum_blocks(std::int64_t begin, Prefetcher& prefetcher);
  void level_blocks();
  void fill_levels(std::int64_t first_block, std::int64_t end_block, const Level& level);
  [[nodiscard]] Level level_of_short_trace();

  Settings settings_;
  bool with_levels_;
  std::int64_t history_samples_;
  std::int64_t capacity_samples_;
  HostBuffer buffer_;
  std::uint16_t* samples_;  ///< In buffer_. It and the arrays of blocks start at oldest_.
  std::vector<std::uint32_t> sums_, differences_, baselines_, spreads_, thresholds_;
  std::vector<std::uint32_t> masks_, marked_;
  std::vector<std::int64_t> gates_{INT64_MAX};  ///< That one stays last, to stop a search.
  std::int64_t origin_ = 0;
  std::int64_t oldest_ = 0;
  std::int64_t size_ = 0;
  std::int64_t fresh_begin_ = 0;
  std::int64_t fresh_end_ = 0;
  bool ended_ = false;
};

}  // namespace daqloop::kernels::digitizer::cpu
