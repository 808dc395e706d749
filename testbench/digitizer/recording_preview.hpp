#pragma once
#include <optional>
#include <vector>

#include "daqloop/core/digitizer/settings.hpp"
#include "daqloop/testbench/digitizer/recording_file.hpp"

namespace daqloop::testbench::digitizer {

/// Sorts in part. Of two middle values it takes the lower; 0 if there are none.
double quantile(std::vector<double>& values, double share);

/// A pulse, as far as a first look can tell.
struct RoughPulse {
  double height = 0;
  double width_samples = 0;   ///< At half of its height.
  double length_samples = 0;  ///< At a tenth.
  bool has_end = true;        ///< False if it was still going when the samples ended.
};

/// A bounded part of a channel, for choosing parameters: pieces from all over it, and those with
/// its lowest and highest level.
class Preview {
 public:
  /// `grid` is the distance between possible levels, or 0.
  Preview(Recording& recording, const ChannelSurvey& channel, double grid);

  [[nodiscard]] const std::vector<std::vector<double>>& pieces() const { return pieces_; }
  [[nodiscard]] double median() const;
  /// The standard deviation of a mean of this many samples. Pulses and drift hardly move it.
  [[nodiscard]] double noise(std::size_t smoothing) const;
  /// Whether lone samples stand one step of the grid off their neighbours, as an ADC's do.
  [[nodiscard]] bool flickers() const;
  /// Whether far more samples have this level than lie just inside it, in spite of noise.
  [[nodiscard]] bool piles_up_at(double extreme) const;
  /// Those that stand clear of the noise and rise above `least_height`. Without a baseline, the
  /// median of each stretch stands for it.
  [[nodiscard]] std::vector<RoughPulse> pulses(bool negative, double least_height,
                                               std::optional<double> baseline,
                                               std::size_t stretch_samples) const;

 private:
  [[nodiscard]] std::vector<double> differences(std::size_t smoothing, std::size_t lag) const;

  std::vector<std::vector<double>> pieces_;
  double grid_;
  double span_;
  std::size_t noise_lag_;
};

/// How well baseline and threshold suit the samples.
struct LevelFit {
  std::uint64_t above = 0;
  std::uint64_t opposite = 0;  ///< As far from the baseline as the threshold, the other way.
  double largest_jump_codes =
      0;  ///< Of those between blocks that pass twice the threshold's height.
};

LevelFit examine_fit(const Settings& settings, std::span<const std::uint16_t> codes,
                     std::span<const std::uint64_t> trace_ends, std::span<const Level> levels);

}  // namespace daqloop::testbench::digitizer
