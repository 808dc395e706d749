#pragma once
#include "daqloop/core/optical/video.hpp"

namespace daqloop::testbench::optical {

/// How well delays describe a wave. A cell is 2 x 2 pixels, around which a wave's delays sum to 0.
/// A block is 5 x 5 cells, over which their noise largely cancels.
class DelayQuality {
 public:
  /// The mask must outlive it.
  DelayQuality(const daqloop::optical::Mask& mask, std::size_t columns, int limit_steps)
      : mask_(mask), columns_(columns), limit_steps_(limit_steps) {}
  void see(const daqloop::optical::Delays& delays);

  // Each is NaN if there is nothing to tell it by.
  [[nodiscard]] double rms_frames() const;
  /// Half the rms sum around a cell: one link's error, as far as its neighbours do not share it.
  [[nodiscard]] double closure_frames() const;
  [[nodiscard]] double at_limit_percent() const { return 100 * links_at_limit_ / links_; }
  /// Blocks whose mean delay is within a tenth of the limit.
  [[nodiscard]] double too_slow_percent() const { return 100 * slow_blocks_ / blocks_; }

  /// Whether hardly a block has sound delays. Background alone does not make it so.
  [[nodiscard]] bool is_noisy_throughout() const { return 10 * sound_blocks_ < blocks_; }
  /// The greatest mean of a block's links to the right, or of those downwards.
  [[nodiscard]] double slowest_steps() const { return slowest_steps_; }

 private:
  [[nodiscard]] bool keeps_cell(std::size_t pixel) const;
  [[nodiscard]] int steps_around(const daqloop::optical::Delays& delays, std::size_t pixel) const;
  void see_block(const daqloop::optical::Delays& delays, std::size_t corner);

  const daqloop::optical::Mask& mask_;
  std::size_t columns_;
  int limit_steps_;
  double links_ = 0;
  double link_squares_ = 0;
  double links_at_limit_ = 0;
  double cells_ = 0;
  double cell_squares_ = 0;
  double blocks_ = 0;
  double sound_blocks_ = 0;
  double slow_blocks_ = 0;
  double slowest_steps_ = 0;
};

/// Keeps each window's delays as means over a few patches of the image, to hold beats against.
class DelayPatches {
 public:
  /// The mask must outlive it.
  DelayPatches(const daqloop::optical::Mask& mask, std::size_t columns,
               const daqloop::optical::FilterSettings& filter)
      : mask_(mask), columns_(columns), filter_(filter) {}
  void see(const daqloop::optical::Delays& delays);

  /// How far the gradient of a beat's activation is from the delays at its time, in frames a pixel:
  /// what a third of the patches exceed. 0 if there are no delays.
  [[nodiscard]] double mismatch_frames(const std::vector<float>& activation_ms, double time_ms,
                                       double frame_rate_hz) const;

 private:
  template <class Link>
  [[nodiscard]] std::vector<float> means(const Link& frames_of) const;

  const daqloop::optical::Mask& mask_;
  std::size_t columns_;
  daqloop::optical::FilterSettings filter_;
  std::vector<std::vector<float>> windows_;
};

}  // namespace daqloop::testbench::optical
