#pragma once
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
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
  /// The position at which the pattern last started, at or before the given one.
  using PatternOrigin = std::function<std::uint64_t(std::uint64_t position)>;

  /// Without `origin`, the pattern runs on from position 0.
  Analyzer(const Settings& settings, OffsetPattern pattern, PatternOrigin origin = {});

  /// A record and its continuations give one measurement, which may come with a later call.
  /// Throws std::invalid_argument if `samples` are not exactly those of the records.
  void measure(std::span<const Record> records, std::span<const std::uint16_t> samples,
               std::vector<Measurement>& measurements);
  void measure(std::span<const Peak> peaks, std::vector<Measurement>& measurements) const;
  void measure(std::span<const Energy> energies, std::vector<Measurement>& measurements) const;
  /// Gives a record whose continuation never came.
  void finish(std::vector<Measurement>& measurements);

 private:
  /// The highest sample of a record so far. Levels are from the baseline, and NaN where unknown.
  struct Top {
    double rank = -HUGE_VAL;
    std::uint64_t index = 0;
    std::uint64_t flat_begin = 0;  ///< The run of equal codes that it is part of.
    std::uint64_t flat_end = 0;
    std::array<double, 5> around{};  ///< From two samples before it to two after.
    double gate_to_record = NAN;     ///< From the last gate known before it to the first sample.
  };
  /// What is kept of a record and its continuations, which may go on for ever.
  struct OpenRecord {
    std::uint64_t position = 0;
    double baseline = 0;
    std::uint16_t flags = 0;
    std::uint64_t samples = 0;
    double area = 0;
    std::array<double, 2> last_levels{NAN, NAN};
    std::uint16_t last_code = 0;
    std::uint64_t flat_begin = 0;  ///< Of the run of equal codes that the last sample is part of.
    Top top{};
  };

  [[nodiscard]] std::size_t phase_of(std::uint64_t position) const;
  std::optional<std::size_t> scan(OpenRecord& open, std::uint64_t position,
                                  std::span<const std::uint16_t> codes);
  void extend(OpenRecord& open, const Record& part, std::span<const std::uint16_t> codes);
  [[nodiscard]] Measurement conclude(const OpenRecord& open) const;

  Settings settings_;
  double calibration_;
  PatternOrigin origin_;
  // What the pattern adds, by phase; never empty.
  std::vector<double> sample_offsets_;
  std::vector<std::array<double, 4>> peak_offsets_;
  std::vector<double> energy_offsets_;
  std::optional<OpenRecord> open_;
  std::vector<double> levels_;  // Of the part in hand, with two more at each end.
};

}  // namespace daqloop::host::digitizer
