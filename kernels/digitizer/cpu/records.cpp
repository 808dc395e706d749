#include "daqloop/kernels/digitizer/cpu/records.hpp"

#include <bit>
#include <cstring>

namespace daqloop::kernels::digitizer::cpu {

inline std::int64_t RecordFinder::range_end() const {
  return std::min(last_hit_ + rule_.after + 1, trace_.size());
}

inline void RecordFinder::write_record(std::int64_t end, std::uint16_t flags) {
  const std::int64_t start = record_start_;
  Record& record = records_.emplace_back();
  record.position = trace_.origin() + start;
  record.age = trace_.age(start);
  record.baseline = trace_.level(start).baseline;
  record.samples = static_cast<std::uint16_t>(end - start);
  record.flags = flags | flag_if(start == 0, kCutAtStart) |
                 flag_if(end == trace_.size(), kCutAtEnd) | flag_if(continued_, kContinued);
  // Copies of a fixed size need no call, and seldom a second turn of the loop.
  if (samples_.size() < kept_ + kMaxRecordSamples) samples_.resize(2 * kept_ + kMaxRecordSamples);
  for (std::int64_t i = 0; i < end - start; i += kChunkSamples) {
    std::memcpy(&samples_[kept_ + i], trace_.samples(start + i), 2 * kChunkSamples);
  }
  kept_ += end - start;
}

inline void RecordFinder::write_full_records() {
  for (std::int64_t limit = 0; (limit = record_limit(record_start_)) < range_end();) {
    write_record(limit, kContinues);
    record_start_ = limit;
    continued_ = true;
  }
}

inline void RecordFinder::close_range() {
  write_full_records();
  write_record(range_end(), 0);
  in_range_ = continued_ = false;
}

inline void RecordFinder::take_hits(std::int64_t first, std::int64_t last) {
  if (in_range_ && first - last_hit_ > rule_.merging) close_range();
  if (!in_range_) record_start_ = std::max<std::int64_t>(first - rule_.before, 0);
  in_range_ = true;
  last_hit_ = last;
}

void RecordFinder::advance(std::span<const Mark> above) {
  for (const Mark& mark : above) {
    const std::int64_t n = trace_.fresh_begin() + mark.chunk * kChunkSamples;
    std::uint64_t hits = rule_.hits(n == marked_end_ ? marked_ : 0, mark.mask);
    marked_end_ = n + kChunkSamples;
    marked_ = mark.mask;
    while (hits != 0) {
      const std::uint64_t carried = hits + (hits & -hits);  // The carry runs through the first run.
      take_hits(n + std::countr_zero(hits), n + std::countr_zero(carried) - 1);
      hits &= carried;
    }
  }
  if (trace_.ended()) marked_ = 0;
  if (!in_range_) return;
  if (trace_.ended() || trace_.fresh_end() - last_hit_ > rule_.merging) {
    close_range();
  } else {
    write_full_records();
  }
}

void RecordFinder::clear_results() {
  records_.clear();
  kept_ = 0;
}

}  // namespace daqloop::kernels::digitizer::cpu
