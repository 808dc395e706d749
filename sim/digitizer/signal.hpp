#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "daqloop/core/digitizer/records.hpp"

namespace daqloop::sim::digitizer {

using namespace daqloop::digitizer;

/// A pulse as the source made it, before noise, mismatch, rounding and clipping.
struct TruePulse {
  double position = 0;         ///< Of its maximum, in samples.
  double amplitude_codes = 0;  ///< From the baseline; positive with either polarity.
  double area_code_samples = 0;
  std::uint64_t train_number = 0;
  std::uint64_t pulse_number = 0;  ///< Of its bunch, counting empty ones too.
  bool is_stray = false;           ///< It came at a random time, in no bunch.
};

/// The next samples of all channels, all in one trace.
struct Stretch {
  std::uint64_t position = 0;                     ///< Of its first sample.
  std::vector<std::vector<std::uint16_t>> codes;  ///< [channel][sample], all of one length.
  std::vector<Gate> gates;                        ///< In order, and at most one in a clock.
  bool ends_trace = false;
  /// [channel]: those whose maxima lie in this stretch, in order. Empty if the truth is not known.
  std::vector<std::vector<TruePulse>> pulses;

  [[nodiscard]] std::size_t samples() const { return codes.front().size(); }
};

/// What a digitizer's inputs see.
class Signal {
 public:
  virtual ~Signal() = default;
  /// Overwrites `stretch` with 1 to 65536 samples; false if there are none left. The last one ends
  /// its trace. One that does not end its trace has a multiple of 32 samples.
  virtual bool next(Stretch& stretch) = 0;
};

}  // namespace daqloop::sim::digitizer
