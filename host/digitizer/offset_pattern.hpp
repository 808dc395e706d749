#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace daqloop::host::digitizer {

/// What an ADC's interleaved cores add to the sample at position p: offsets_codes[p mod size], with
/// the polarity applied. Their mean is 0. Empty for none.
struct OffsetPattern {
  std::vector<double> offsets_codes;
};

/// Finds the pattern in raw samples, which may hold pulses and drift.
class PatternEstimator {
 public:
  explicit PatternEstimator(std::size_t period_samples);  ///< 8 or 16.

  /// Samples in a row, with the polarity applied; the first is at `position`.
  void add(std::uint64_t position, std::span<const std::uint16_t> samples);
  /// Empty until there are enough quiet samples.
  [[nodiscard]] OffsetPattern pattern() const;
  /// The statistical error of each offset; NaN until then.
  [[nodiscard]] double error_codes() const;

 private:
  std::size_t period_samples_;
};

}  // namespace daqloop::host::digitizer
