#pragma once
#include <vector>

#include "daqloop/kernels/digitizer/cpu/trace.hpp"

namespace daqloop::kernels::digitizer::cpu {

/// Peak detection. It goes from candidate to candidate, and looks at the samples between them only
/// as far as the hysteresis needs.
class PeakFinder {
 public:
  PeakFinder(const Settings& settings, const Trace& trace);

  /// After each append to the trace, with the marks of its fresh samples for a reach of half the
  /// smoothing.
  void advance(std::span<const Mark> near_above);

  [[nodiscard]] std::span<const Peak> peaks() const { return peaks_; }
  void clear_results() { peaks_.clear(); }

 private:
  /// What starts afresh with each trace.
  struct State {
    ClockLimit clock;
    std::int64_t above_until = 0;  ///< y is above the threshold from 0 up to here.
    std::int64_t followed = -1;    ///< The hysteresis has seen this sample,
    std::int32_t followed_y = 0;   ///< which has this y.
    std::int32_t low = kAboveAnySum;
    bool holds = false;
    Peak held{};
  };

  [[nodiscard]] std::int32_t sum_at(std::int64_t n) const;
  [[nodiscard]] std::int32_t rise_into(std::int64_t n) const;
  [[nodiscard]] std::uint32_t with_trace_ends(std::uint32_t candidates, std::int64_t n,
                                              const ChunkSums& sums) const;
  void describe(std::int64_t m, const std::int32_t* y, Peak& peak) const;
  void extend_start();
  void take_candidate(std::int64_t m, const std::int32_t* y);
  void follow_to(std::int64_t last, std::int32_t last_y);
  Peak* confirm(std::int64_t n);
  void confirm_held(std::int64_t n);

  Settings settings_;
  const Trace& trace_;
  int reach_;
  std::int32_t hysteresis_;
  State state_;
  std::vector<ChunkSums> sums_;
  std::vector<std::uint32_t> candidates_;
  std::vector<Peak> peaks_;
};

}  // namespace daqloop::kernels::digitizer::cpu
