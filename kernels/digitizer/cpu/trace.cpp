#include "daqloop/kernels/digitizer/cpu/trace.hpp"

#include <numeric>

#include "daqloop/kernels/digitizer/gates.hpp"

namespace daqloop::kernels::digitizer::cpu {
namespace {

constexpr int kRepeatedSamples = 64;

// The newest 8 blocks wait for their level, which takes the 8 before them too. A record can wait
// for a hit that would merge with it.
std::int64_t own_history_samples(const Settings& settings) {
  return (std::int64_t{kMedianBlocks + 1} << settings.block_bits) + HitRule(settings).merging +
         kMaxRecordSamples;
}

}  // namespace

Trace::Trace(const Settings& settings, std::int64_t history_samples, bool with_levels)
    : settings_(settings),
      with_levels_(with_levels),
      history_samples_(std::max(history_samples, own_history_samples(settings))),
      capacity_samples_(2 * history_samples_ + std::int64_t{kTileSamples}),
      buffer_(Backend::cpu, 2 * (kRepeatedSamples + capacity_samples_ + kSlack * kChunkSamples)),
      samples_(reinterpret_cast<std::uint16_t*>(buffer_.bytes().data()) + kRepeatedSamples) {
  std::ranges::fill(buffer_.bytes(), 0);
  for (auto* blocks :
       {&sums_, &differences_, &baselines_, &spreads_, &thresholds_, &masks_, &marked_}) {
    blocks->resize(capacity_samples_ / kChunkSamples + 2 * kSlack);
  }
}

void Trace::append(std::span<const std::uint16_t> codes, std::span<const Gate> gates, bool ends,
                   Prefetcher& prefetcher) {
  if (ended_) restart();
  if (size_ - oldest_ + std::ssize(codes) > capacity_samples_) drop_old_samples();
  for (const Gate& gate : gates) {
    gates_.insert(gates_.end() - 1, static_cast<std::int64_t>(gate.position));
  }
  const std::int64_t begin = size_;
  apply_polarity(codes, polarity_mask(settings_), samples_ + (begin - oldest_));
  size_ += std::ssize(codes);
  ended_ = ends;
  if (begin == 0) std::fill_n(samples_ - kRepeatedSamples, kRepeatedSamples, samples_[0]);
  if (ends) std::fill_n(samples_ + (size_ - oldest_), kRepeatedSamples, *view().samples(size_ - 1));
  if (!with_levels_) return;
  fresh_begin_ = fresh_end_;
  fresh_end_ = ends ? size_ : samples_with_level(settings_, size_);
  sum_blocks(begin, prefetcher);
  if (fresh_end_ > fresh_begin_) level_blocks();
}

Chunks Trace::fresh_chunks() const {
  return {view().samples(fresh_begin_), &thresholds_[block(fresh_begin_)],
          static_cast<int>((fresh_end_ - fresh_begin_ + kChunkSamples - 1) / kChunkSamples)};
}

Marks Trace::mark_fresh(int reach, Prefetcher& prefetcher) {
  const Chunks chunks = fresh_chunks();
  const std::size_t count =
      mark_above(settings_, chunks, reach, masks_.data(), marked_.data(), prefetcher);
  masks_[chunks.count - 1] &= ~0U >> (-fresh_end_ & (kChunkSamples - 1));  // Past the trace's end.
  return {fresh_begin_, masks_.data(), {marked_.data(), count}};
}

void Trace::restart() {
  origin_ += size_;
  oldest_ = size_ = fresh_begin_ = fresh_end_ = 0;
  gates_.assign(1, INT64_MAX);
}

void Trace::drop_old_samples() {
  const std::int64_t blocks = block(size_ - history_samples_);
  const std::int64_t dropped = blocks << settings_.block_bits;
  std::copy(samples_ + dropped, samples_ + (size_ - oldest_), samples_);
  for (auto* values : {&sums_, &differences_, &baselines_, &spreads_, &thresholds_}) {
    std::copy(values->begin() + blocks, values->begin() + block(size_), values->begin());
  }
  oldest_ += dropped;
  forget_gates(gates_, origin_ + oldest_);
}

// Sums the blocks that the samples from `begin` made whole.
void Trace::sum_blocks(std::int64_t begin, Prefetcher& prefetcher) {
  const std::int64_t first = block(begin);
  const auto blocks = static_cast<int>(block(size_) - first);
  const int chunks_each = 1 << (settings_.block_bits - kChunkBits);
  sum_chunks(settings_, samples_ + (first << settings_.block_bits), blocks * chunks_each,
             &sums_[first], &differences_[first], prefetcher);
  if (chunks_each == 1) return;
  for (std::uint32_t* values : {&sums_[first], &differences_[first]}) {
    for (int i = 0; i < blocks; ++i) {
      values[i] = std::reduce(values + i * chunks_each, values + (i + 1) * chunks_each);
    }
  }
}

void Trace::level_blocks() {
  const std::int64_t end = block(fresh_end_ - 1) + 1;
  if (size_ >> settings_.block_bits < kMedianBlocks) {
    fill_levels(0, end, level_of_short_trace());
    return;
  }
  // Blocks with a centred window; the others repeat the nearest of these.
  const std::int64_t first = fresh_begin_ == 0 ? kMedianReach : block(fresh_begin_);
  const std::int64_t last = block(size_) - kMedianReach - 1;
  find_levels(settings_, &sums_[first - kMedianReach], &differences_[first - kMedianReach],
              static_cast<int>(last + 1 - first),
              {&baselines_[first], &spreads_[first], &thresholds_[first]});
  fill_levels(block(fresh_begin_), first, level(oldest_ + (first << settings_.block_bits)));
  fill_levels(last + 1, end, level(oldest_ + (last << settings_.block_bits)));
}

void Trace::fill_levels(std::int64_t first_block, std::int64_t end_block, const Level& level) {
  for (std::int64_t i = first_block; i < end_block; ++i) {
    baselines_[i] = level.baseline;
    spreads_[i] = level.spread;
    thresholds_[i] = level.threshold;
  }
}

Level Trace::level_of_short_trace() {
  const std::int64_t blocks = block(size_);
  const std::int64_t middle = (blocks - 1) / 2;
  for (auto* values : {&sums_, &differences_}) {
    std::nth_element(values->begin(), values->begin() + middle, values->begin() + blocks);
  }
  return level_of(settings_, sums_[middle], differences_[middle], blocks > 0);
}

}  // namespace daqloop::kernels::digitizer::cpu
