#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "daqloop/host/digitizer/train_fit.hpp"

// The third step of find_windows: what a train's averaged pulse looks like.
namespace daqloop::host::digitizer {

/// In samples from the gate, for the train's first place. Ends are not part of their ranges.
struct PulseExtent {
  double peak = 0;
  std::int64_t begin = 0;  ///< Holds all but 0.02% of the area, with a margin for jitter.
  std::int64_t end = 0;
  std::int64_t half_height_end = 0;
  /// The baseline is flat from `quiet_begin` up to `begin`, and from `end` up to `quiet_end`, as
  /// far as the captures and the period go. The pulse's own tail is not counted.
  std::int64_t quiet_begin = 0;
  std::int64_t quiet_end = 0;
  double hidden_share = 0;  ///< Of the area: what lies under the noise, and was extrapolated.
};

PulseExtent measure_extent(std::span<const std::vector<std::uint16_t>> captures,
                           const PulseSearch& search, const Train& train);

}  // namespace daqloop::host::digitizer
