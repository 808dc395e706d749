#pragma once
#include <vector>

#include "daqloop/kernels/digitizer/cpu/trace.hpp"

namespace daqloop::kernels::digitizer::cpu {

/// Zero suppression. It visits only the chunks with samples above the threshold.
class RecordFinder {
 public:
  RecordFinder(const Settings& settings, const Trace& trace) : rule_(settings), trace_(trace) {}

  /// After each append to the trace, with the marks of its fresh samples.
  void advance(std::span<const Mark> above);

  [[nodiscard]] std::span<const Record> records() const { return records_; }
  [[nodiscard]] std::span<const std::uint16_t> samples() const { return {samples_.data(), kept_}; }
  void clear_results();

 private:
  void take_hits(std::int64_t first, std::int64_t last);
  void write_full_records();
  void close_range();
  void write_record(std::int64_t end, std::uint16_t flags);
  [[nodiscard]] std::int64_t range_end() const;

  HitRule rule_;
  const Trace& trace_;
  std::int64_t marked_end_ = 0;  ///< The sample after the last marked chunk,
  std::uint32_t marked_ = 0;     ///< and that chunk's mask.
  bool in_range_ = false;
  bool continued_ = false;
  std::int64_t record_start_ = 0;
  std::int64_t last_hit_ = 0;
  std::vector<Record> records_;
  std::vector<std::uint16_t> samples_;
  std::size_t kept_ = 0;
};

}  // namespace daqloop::kernels::digitizer::cpu
