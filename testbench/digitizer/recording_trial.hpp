#pragma once
#include <optional>
#include <span>
#include <vector>

#include "daqloop/reference/digitizer/channel.hpp"
#include "daqloop/testbench/digitizer/recording_preview.hpp"
#include "daqloop/testbench/digitizer/settings.hpp"

namespace daqloop::testbench::digitizer {

/// How well baseline and threshold suit the samples.
struct LevelFit {
  std::uint64_t above = 0;
  std::uint64_t opposite = 0;  ///< As far from the baseline as the threshold, the other way.
  /// Of those between blocks that pass twice the threshold's height.
  double largest_jump_codes = 0;
};

/// How well they suit the pulses, each held against the quiet level just before it.
struct FootFit {
  std::uint64_t pulses = 0;
  std::uint64_t raised = 0;     ///< The baseline lies measurably above that level.
  std::uint64_t crowded = 0;    ///< Their neighbours raise the tracked noise towards their height.
  std::uint64_t disturbed = 0;  ///< One or the other.
  std::uint64_t spoiled = 0;    ///< Lost under a raised threshold, or low by over a tenth.
  double raise_codes = 0;       ///< The median over those that are raised.
};

/// With the polarity applied.
struct QuietLevel {
  double codes = 0;
  double scatter_codes = 0;  ///< How far it strays, where that is more than noise explains.
  double noise_codes = NAN;  ///< Before the pulses, if there are enough samples.
};

/// The preview as codes, with its pulses: what the algorithms' settings are tried on.
class Trial {
 public:
  /// Of `pulses`, those with an end count. `noise` and `grid` are in levels.
  Trial(const Preview& preview, const Coding& coding, std::span<const RoughPulse> pulses,
        double noise, double grid);

  [[nodiscard]] std::size_t samples() const { return codes_.size(); }
  [[nodiscard]] reference::digitizer::Output run(const Settings& settings) const;

  [[nodiscard]] LevelFit fit_to_samples(const Settings& settings,
                                        std::span<const Level> levels) const;
  [[nodiscard]] FootFit fit_to_pulses(const Settings& settings,
                                      std::span<const Level> levels) const;
  /// The level before the pulses and far from them, if it is the same throughout.
  [[nodiscard]] std::optional<QuietLevel> steady_level(const Settings& settings,
                                                       std::span<const Level> levels) const;

  /// The share of their height that a moving mean takes from the narrower pulses, for each odd
  /// width in turn up to `widest`. It is measured on their mean shape.
  [[nodiscard]] std::vector<double> smoothing_losses(std::size_t widest) const;
  /// How many pulses hold more than one of these peaks.
  [[nodiscard]] std::size_t split_pulses(std::span<const Peak> peaks) const;

 private:
  struct Pulse : RoughPulse {
    std::size_t piece = 0;
    double foot = 0;  ///< The level before it.
    std::size_t foot_samples = 0;
    double foot_squares = 0;  ///< Of those samples about their mean.
    double drift = 0;         ///< How far the level may have risen since then.
  };

  [[nodiscard]] std::size_t begin_of(std::size_t piece) const {
    return piece == 0 ? 0 : ends_[piece - 1];
  }
  [[nodiscard]] double height_of(const Pulse& pulse) const {
    return upright_[pulse.top] - pulse.foot;
  }
  void find_foot(Pulse& pulse, std::size_t earliest) const;
  /// [piece], and their number at the end.
  [[nodiscard]] std::vector<std::size_t> first_blocks(const Settings& settings) const;
  [[nodiscard]] std::size_t block_of(const Pulse& pulse, std::size_t sample,
                                     const Settings& settings) const {
    return (sample - begin_of(pulse.piece)) >> settings.block_bits;
  }

  std::vector<std::uint16_t> codes_;
  std::vector<std::uint16_t> upright_;
  std::vector<std::uint64_t> ends_;  // Of the pieces.
  std::vector<Pulse> pulses_;
  double noise_codes_;
  double grid_codes_;
};

}  // namespace daqloop::testbench::digitizer
