#pragma once
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "daqloop/host/digitizer/pulse_search.hpp"

// The second step of find_windows: which of the pulses form the gate's train.
namespace daqloop::host::digitizer {

struct Train {
  struct Member {
    FoundPulse pulse;
    std::int64_t place = 0;
  };

  double first_edge_samples = 0;  ///< Of place 0, from the gate.
  double period_samples = 0;      ///< 0 for a train of one.
  double period_error_samples = NAN;
  double jitter_samples = 0;  ///< The rms distance of the members from their places.
  std::int64_t places = 1;
  std::vector<Member> members;     ///< By capture, then by place.
  std::vector<FoundPulse> others;  ///< By capture, then by time.

  [[nodiscard]] double edge_of(std::int64_t place) const {
    return first_edge_samples + static_cast<double>(place) * period_samples;
  }
};

/// Nothing if the pulses are neither evenly spaced, nor at one place in most captures.
std::optional<Train> fit_train(const PulseSearch& search);

}  // namespace daqloop::host::digitizer
