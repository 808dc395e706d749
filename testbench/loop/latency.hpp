#pragma once
#include <cstdint>
#include <deque>
#include <map>

#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// The times from the stimulus cycle that completes a datagram's data to its last byte at the pins.
class LatencyLog {
 public:
  /// By this time the stimulus has given this many items in all.
  void made(std::uint64_t items, std::uint64_t time_ps) {
    if (marks_.empty() || items > marks_.back().items) marks_.push_back({items, time_ps});
  }
  /// A datagram ends at this time, with which this many items in all are sent or dropped.
  void sent(std::uint64_t items, std::uint64_t time_ps) {
    while (marks_.size() > 1 && marks_.front().items < items) marks_.pop_front();
    if (marks_.empty() || marks_.front().time_ps > time_ps) return;
    ++counts_[(time_ps - marks_.front().time_ps + kStepPs / 2) / kStepPs];
  }
  void merge(const LatencyLog& other) {
    for (const auto& [steps, count] : other.counts_) counts_[steps] += count;
  }

  void add_metrics(Findings& findings) const {
    if (counts_.empty()) return;
    const auto microseconds = [](std::uint64_t steps) {
      return static_cast<double>(steps * kStepPs) / 1e6;
    };
    std::uint64_t all = 0;
    for (const auto& [steps, count] : counts_) all += count;
    auto median = counts_.begin();
    for (std::uint64_t below = median->second; 2 * below < all; below += median->second) ++median;
    findings.metrics["latency_median_us"] = microseconds(median->first);
    findings.metrics["latency_max_us"] = microseconds(counts_.rbegin()->first);
  }

 private:
  static constexpr std::uint64_t kStepPs = 1000;  // Under a clock cycle, so that one more shows.
  struct Mark {
    std::uint64_t items;
    std::uint64_t time_ps;
  };
  std::deque<Mark> marks_;
  std::map<std::uint64_t, std::uint64_t> counts_;
};

}  // namespace daqloop::testbench
