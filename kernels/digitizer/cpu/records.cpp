#include "daqloop/kernels/digitizer/cpu/records.hpp"

#include <bit>
#include <cstring>

namespace daqloop::kernels::digitizer::cpu {

void RecordFinder::advance(const Trace& trace, const Marks& above, Prefetcher& prefetcher) {
  find_ranges(above);
  if (trace.ended()) marked_ = 0;
  if (ranges_.span().empty()) return;
  const std::int64_t since_hit = trace.fresh_end() - ranges_.span().back().last_hit;
  write_ranges(trace.view(), !trace.ended() && since_hit <= rule_.merging, prefetcher);
}

void RecordFinder::find_ranges(const Marks& above) {
  const HitRule rule = rule_;
  std::int64_t marked_end = marked_end_;
  std::uint32_t marked = marked_;
  std::int64_t last_hit = ranges_.span().empty() ? -rule.merging - 1 : ranges_.span()[0].last_hit;
  Range* end = ranges_.room_for(above.chunks.size() * kChunkSamples / 2);
  const Marks marks = above;
  for (const std::uint32_t chunk : marks.chunks) {
    const std::int64_t n = marks.begin + chunk * kChunkSamples;
    std::uint64_t hits = rule.hits(n == marked_end ? marked : 0, marks.masks[chunk]);
    marked_end = n + kChunkSamples;
    marked = marks.masks[chunk];
    while (hits != 0) {
      const std::uint64_t carried = hits + (hits & -hits);  // The carry runs through the first run.
      const std::int64_t first_hit = n + std::countr_zero(hits);
      if (first_hit - last_hit > rule.merging) {
        end++->start = std::max<std::int64_t>(first_hit - rule.before, 0);
      }
      end[-1].last_hit = last_hit = n + std::countr_zero(carried) - 1;
      hits &= carried;
    }
  }
  ranges_.end_at(end);
  marked_end_ = marked_end;
  marked_ = marked;
}

// Of an open range, it writes the records that are sure to be continued.
void RecordFinder::write_ranges(TraceView trace, bool last_is_open, Prefetcher& prefetcher) {
  const std::span<const Range> ranges = ranges_.span();
  const std::size_t most_samples = trace.size - ranges[0].start;
  Record* const first = records.room_for(ranges.size() + most_samples / kChunkSamples);
  Record* next = first;
  std::uint16_t* kept = samples.room_for(most_samples + kChunkSamples);
  const auto write = [&](std::int64_t start, std::int64_t end, int flags) {
    *next++ = {static_cast<std::uint64_t>(trace.origin + start), trace.age(start),
               trace.baseline(start), static_cast<std::uint16_t>(end - start),
               static_cast<std::uint16_t>(flags)};
    // Copies of a fixed size need no call, and seldom a second turn of the loop.
    for (std::int64_t i = 0; i < end - start; i += kChunkSamples) {
      std::memcpy(kept + i, trace.samples(start + i), 2 * kChunkSamples);
    }
    kept += end - start;
  };
  const int after = rule_.after;
  Prefetcher ahead = prefetcher;
  Range open{};
  for (const Range& range : ranges) {
    ahead.fetch<2>();
    const std::int64_t end = std::min(range.last_hit + after + 1, trace.size);
    std::int64_t start = range.start;
    bool continued = &range == ranges.data() && continued_;
    for (; record_limit(start) < end; start = record_limit(start), continued = true) {
      write(start, record_limit(start), flag_if(continued, kContinued) | kContinues);
    }
    if (last_is_open && &range == &ranges.back()) {
      open = {start, range.last_hit};
      continued_ = continued;
    } else {
      write(start, end, flag_if(continued, kContinued) | flag_if(end == trace.size, kCutAtEnd));
    }
  }
  prefetcher = ahead;
  if (next != first && ranges[0].start == 0) first->flags |= kCutAtStart;
  records.end_at(next);
  samples.end_at(kept);
  ranges_.clear();
  continued_ = continued_ && last_is_open;
  if (last_is_open) ranges_.push(open);
}

}  // namespace daqloop::kernels::digitizer::cpu
