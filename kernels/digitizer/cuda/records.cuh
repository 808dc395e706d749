#pragma once
#include "daqloop/kernels/digitizer/cuda/view.cuh"

namespace daqloop::kernels::digitizer::gpu {

__device__ inline std::uint32_t find_above(const View& view) {
  const auto threshold = static_cast<int>(view.own.threshold);
  std::uint32_t above = 0;
  DAQLOOP_UNROLL
  for (int i = 0; i < kChunkSamples; ++i) {
    above |= view.sample(view.begin + i) > threshold ? 1U << i : 0;
  }
  return above & ~0U >> (view.begin + kChunkSamples - view.end);
}

/// Marks the kept samples. Beside the chunk's own hits, only the nearest on each side matters.
/// Returns the position of the last range that starts in the chunk, or -1.
__device__ inline std::int64_t find_kept(const View& view) {
  const HitRule rule(view.settings);
  const auto hits_at = [&](int n) {
    return rule.hits(n == 0 ? 0 : view.chunk_at(n - 1).above, view.chunk_at(n).above);
  };
  const int lowest = max(view.begin - 1, 0);
  const int highest = min(view.end, view.size - 1);
  std::uint64_t kept = 0;  // Bit 0 is the sample before the chunk.
  int last_hit = -2 * rule.merging - 1;
  const auto take_hit = [&](int n) {
    const int from = max((n - last_hit <= rule.merging ? last_hit : n) - rule.before, lowest);
    const int to = min(n + rule.after, highest);
    if (from <= to) kept |= ((2ULL << (to - from)) - 1) << (from - view.begin + 1);
    last_hit = n;
  };
  for (int n = view.begin; n > 0 && n > view.begin - rule.merging - 1; n -= kChunkSamples) {
    const std::uint32_t hits = hits_at(n - kChunkSamples);
    if (hits == 0) continue;
    take_hit(n - 1 - __clz(hits));
    break;
  }
  for (std::uint32_t hits = hits_at(view.begin); hits != 0; hits &= hits - 1) {
    take_hit(view.begin + __ffs(hits) - 1);
  }
  for (int n = view.end; n < view.size && n <= view.end + rule.merging; n += kChunkSamples) {
    const std::uint32_t hits = hits_at(n);
    if (hits == 0) continue;
    take_hit(n + __ffs(hits) - 1);
    break;
  }
  view.own.kept_before = (kept & 1) != 0;
  view.own.kept = static_cast<std::uint32_t>(kept >> 1);
  view.own.kept_after = kept >> (kChunkSamples + 1) != 0;
  const auto starts = static_cast<std::uint32_t>(kept >> 1 & ~kept);
  return starts == 0 ? -1 : view.origin + view.begin + kChunkSamples - 1 - __clz(starts);
}

/// Calls `take(start, end, flags)` for each record that ends in the chunk.
template <class Take>
__device__ void for_each_record(const View& view, const Summary& before, Take take) {
  for (std::uint64_t kept = view.own.kept; kept != 0;) {
    const std::uint64_t carried = kept + (kept & -kept);  // The carry runs through the first run.
    const int first = view.begin + __ffsll(static_cast<long long>(kept)) - 1;
    const int end = view.begin + __ffsll(static_cast<long long>(carried)) - 1;
    kept &= carried;
    const bool older = first == view.begin && view.own.kept_before;
    const std::int64_t range = older ? before.range_start - view.origin : first;
    // Every record but a range's first starts on a chunk's border, and the cuts are evenly spaced.
    const auto since_cut =
        static_cast<int>((view.begin - (range & -kChunkSamples)) % kMaxRecordSamples);
    const auto start = static_cast<int>(std::max<std::int64_t>(range, view.begin - since_cut));
    const bool goes_on = end == view.begin + kChunkSamples && view.own.kept_after;
    if (goes_on && end < record_limit(start)) continue;
    take(start, end,
         flag_if(start == 0, kCutAtStart) | flag_if(end == view.size, kCutAtEnd) |
             flag_if(start > range, kContinued) | flag_if(goes_on, kContinues));
  }
}

__device__ inline void write_records(const View& view, const Summary& before, Counts place) {
  for_each_record(view, before, [&](int start, int end, int flags) {
    view.job.records[place.records++] = {static_cast<std::uint64_t>(view.origin + start),
                                         view.age(start), view.chunk_at(start).baseline,
                                         static_cast<std::uint16_t>(end - start),
                                         static_cast<std::uint16_t>(flags)};
    for (int n = start; n < end; ++n) {
      view.job.samples[place.samples++] = static_cast<std::uint16_t>(view.sample(n));
    }
  });
}

}  // namespace daqloop::kernels::digitizer::gpu
