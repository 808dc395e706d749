#pragma once
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "daqloop/core/digitizer/records.hpp"
#include "daqloop/core/digitizer/settings.hpp"
#include "daqloop/host/digitizer/offset_pattern.hpp"

namespace daqloop::host::digitizer {

using namespace daqloop::digitizer;

/// What the host makes of one result, with the offset pattern removed. NaN where it cannot tell.
struct Measurement {
  std::uint64_t position = 0;    ///< The result's own.
  std::uint64_t samples = 0;     ///< Of a record, its continuations included; else 0.
  double time_samples = NAN;     ///< Of the interpolated maximum, from `position`.
  double flight_samples = NAN;   ///< Of that maximum, from the gate.
  double amplitude_codes = NAN;  ///< Of that maximum, from the baseline.
  /// In the user's unit: of an energy, its value; of a record, its area times the calibration.
  double energy = NAN;
  std::uint32_t pulse_number = 0;  ///< Of an energy.
  /// As the result's, but kClipped is set for every kind. kContinued or kContinues remain only if a
  /// part of the record was lost.
  std::uint16_t flags = 0;
};

/// Measures one channel's results, from the board or the kernels, in their order. One thread only.
class Analyzer {
 public:
  Analyzer(const Settings& settings, OffsetPattern pattern);

  /// A record and its continuations give one measurement, which may come with a later call.
  void measure(std::span<const Record> records, std::span<const std::uint16_t> samples,
               std::vector<Measurement>& measurements);
  void measure(std::span<const Peak> peaks, std::vector<Measurement>& measurements) const;
  void measure(std::span<const Energy> energies, std::vector<Measurement>& measurements) const;
  /// Gives a record whose continuation never came.
  void finish(std::vector<Measurement>& measurements);

 private:
  Settings settings_;
  OffsetPattern pattern_;
};

}  // namespace daqloop::host::digitizer
