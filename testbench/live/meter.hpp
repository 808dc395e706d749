#pragma once
#include <chrono>
#include <vector>

#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// Shows rates and losses on standard error each second, and keeps a bounded history of them.
class Meter {
 public:
  using Clock = std::chrono::steady_clock;
  struct Totals {
    std::uint64_t payload_bytes = 0;
    std::uint64_t datagrams = 0;
    std::uint64_t frames = 0;
    std::uint64_t lost = 0;
    std::uint64_t incomplete_frames = 0;
    std::uint64_t overflows = 0;
  };

  [[nodiscard]] bool is_due(Clock::time_point now) const {
    return now - shown_at_ >= std::chrono::seconds(1);
  }
  /// With the rates since the last call.
  void show(const Totals& totals);
  void add_figure(Findings& findings) const;

 private:
  struct Sample {
    double time_s = 0;
    Totals totals;
  };
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_at_ = started_;
  Sample shown_;
  std::vector<Sample> history_{Sample{}};
  std::uint64_t lines_ = 0;
  std::uint64_t lines_per_sample_ = 1;
};

/// Seconds that any clock can hold.
inline Meter::Clock::duration clock_time(double time_s) {
  return std::chrono::duration_cast<Meter::Clock::duration>(
      std::chrono::duration<double>(std::min(time_s, 1e9)));
}

}  // namespace daqloop::testbench
