#pragma once
#include "daqloop/kernels/digitizer/cpu/pile.hpp"
#include "daqloop/kernels/digitizer/cpu/trace.hpp"

namespace daqloop::kernels::digitizer::cpu {

/// Zero suppression. It visits only the chunks with samples above the threshold.
class RecordFinder {
 public:
  explicit RecordFinder(const Settings& settings) : rule_(settings) {}

  /// After each append to the trace, with the marks of its fresh samples.
  void advance(const Trace& trace, const Marks& above, Prefetcher& prefetcher);

  Pile<Record> records;
  Pile<std::uint16_t> samples;

 private:
  /// What is left to write of one range.
  struct Range {
    std::int64_t start;
    std::int64_t last_hit;
  };

  void find_ranges(const Marks& above);
  void write_ranges(TraceView trace, bool last_is_open, Prefetcher& prefetcher);

  HitRule rule_;
  std::int64_t marked_end_ = 0;  ///< The sample after the last marked chunk,
  std::uint32_t marked_ = 0;     ///< and that chunk's mask.
  Pile<Range> ranges_;           ///< Between calls: the open one, if any.
  bool continued_ = false;       ///< Whether that one has had a record.
};

}  // namespace daqloop::kernels::digitizer::cpu
