#pragma once
#include "daqloop/testbench/optical/subject.hpp"

// Settings for a video so noisy that the default ones find mostly noise for delays.
namespace daqloop::testbench::optical {

/// What the delays show in blocks of 5 x 5 cells, over which their noise largely cancels.
class DelayBlocks {
 public:
  void see(const Delays& delays, const Mask& mask, std::size_t columns);

  /// Whether there is hardly a block with sound delays. Background does not make it so.
  [[nodiscard]] bool are_noisy() const { return 10 * sound_ < all_; }
  /// The greatest mean of a block's links to the right, or of those downwards.
  [[nodiscard]] double slowest_steps() const { return slowest_steps_; }

 private:
  void see_block(const Delays& delays, const Mask& mask, std::size_t columns, std::size_t corner);

  std::size_t all_ = 0;
  std::size_t sound_ = 0;
  double slowest_steps_ = 0;
};

/// Calls `pass`, which filters the video as the parameters say, up to three times. In between, it
/// may change the smoothing and the limit of the delays, unless the user has set them.
void filter_and_tune(Parameters& parameters, const std::function<DelayBlocks()>& pass,
                     std::vector<std::string>& notes);

}  // namespace daqloop::testbench::optical
