#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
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

  /// Samples in a row, with the polarity applied; the first is at `position`. Each call stands
  /// alone, so one with under two periods and 8 samples adds nothing.
  void add(std::uint64_t position, std::span<const std::uint16_t> samples);
  /// Empty until there are enough quiet samples.
  [[nodiscard]] OffsetPattern pattern() const;
  /// The statistical error of each offset; NaN until then.
  [[nodiscard]] double error_codes() const;

 private:
  static constexpr std::size_t kMaxPeriod = 16;
  /// Sums over windows of two periods.
  struct Tally {
    double windows = 0;
    double unrest = 0;
    double squares = 0;
    std::array<double, kMaxPeriod> offsets{};
  };

  void add_window(std::uint64_t position, const std::uint16_t* samples);
  [[nodiscard]] std::optional<Tally> quiet_windows() const;
  [[nodiscard]] double scatter(const Tally& tally) const;

  std::size_t period_samples_;
  std::vector<Tally> tallies_;  // By how restless the windows were.
};

}  // namespace daqloop::host::digitizer
