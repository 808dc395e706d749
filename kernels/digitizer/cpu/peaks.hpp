#pragma once
#include "daqloop/kernels/digitizer/cpu/pile.hpp"
#include "daqloop/kernels/digitizer/cpu/trace.hpp"

namespace daqloop::kernels::digitizer::cpu {

/// What peak detection remembers within a trace.
struct PeakState {
  ClockLimit clock;
  std::int64_t above_until = 0;  ///< y is above the threshold from 0 up to here.
  std::int64_t followed = -1;    ///< The hysteresis has seen this sample,
  std::int32_t followed_y = 0;   ///< which has this y.
  std::int32_t low = kAboveAnySum;
  std::int32_t top = -1;  ///< The held y, if any.
};

/// Peak detection. It goes from candidate to candidate, and looks at the samples between them only
/// as far as the hysteresis needs.
class PeakFinder {
 public:
  explicit PeakFinder(const Settings& settings)
      : settings_(settings), state_{ClockLimit(settings)} {}

  /// After each append to the trace, with the marks of its fresh samples for a reach of half the
  /// smoothing.
  void advance(const Trace& trace, const Marks& near_above);

  Pile<Peak> peaks;

 private:
  void correct_candidates(const TraceView& trace, const Marks& marks, std::size_t index);

  Settings settings_;
  PeakState state_;
  Peak held_;
  std::vector<ChunkSums> sums_;
  std::vector<std::uint32_t> candidates_;
};

}  // namespace daqloop::kernels::digitizer::cpu
