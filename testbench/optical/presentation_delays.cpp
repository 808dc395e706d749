#include "daqloop/testbench/optical/presentation_delays.hpp"

#include <algorithm>
#include <cmath>

namespace daqloop::testbench::optical {
namespace {

using daqloop::optical::Delays;
using daqloop::optical::kStepsPerFrame;

constexpr std::size_t kBlockSide = 5;
constexpr double kBlockCells = kBlockSide * kBlockSide;
constexpr double kSoundClosureFrames = 0.1;

double closure_of(double squares, double cells) {
  return std::sqrt(squares / cells) / 2 / kStepsPerFrame;
}

}  // namespace

bool DelayQuality::keeps_cell(std::size_t pixel) const {
  return (mask_[pixel] & mask_[pixel + 1] & mask_[pixel + columns_] &
          mask_[pixel + columns_ + 1]) != 0;
}

int DelayQuality::steps_around(const Delays& delays, std::size_t pixel) const {
  return delays.right[pixel] + delays.down[pixel + 1] - delays.right[pixel + columns_] -
         delays.down[pixel];
}

void DelayQuality::see(const Delays& delays) {
  const auto see_link = [&](int steps) {
    ++links_;
    link_squares_ += steps * steps;
    links_at_limit_ += std::abs(steps) == limit_steps_ ? 1 : 0;
  };
  for (std::size_t pixel = 0; pixel < mask_.size() && limit_steps_ > 0; ++pixel) {
    if (mask_[pixel] == 0) continue;
    const std::size_t to_right = columns_ - 1 - pixel % columns_;
    const std::size_t below = (mask_.size() - 1 - pixel) / columns_;
    if (to_right > 0 && mask_[pixel + 1] != 0) see_link(delays.right[pixel]);
    if (below > 0 && mask_[pixel + columns_] != 0) see_link(delays.down[pixel]);
    if (to_right == 0 || below == 0 || !keeps_cell(pixel)) continue;
    ++cells_;
    cell_squares_ += std::pow(steps_around(delays, pixel), 2);
    if (std::min(to_right, below) >= kBlockSide) see_block(delays, pixel);
  }
}

void DelayQuality::see_block(const Delays& delays, std::size_t corner) {
  int right = 0;
  int down = 0;
  int squares = 0;
  for (std::size_t cell = 0; cell < kBlockSide * kBlockSide; ++cell) {
    const std::size_t pixel = corner + cell / kBlockSide * columns_ + cell % kBlockSide;
    if (!keeps_cell(pixel)) return;
    right += delays.right[pixel];
    down += delays.down[pixel];
    const int sum = steps_around(delays, pixel);
    squares += sum * sum;
  }
  const double mean_steps = std::max(std::abs(right), std::abs(down)) / kBlockCells;
  ++blocks_;
  sound_blocks_ += closure_of(squares, kBlockCells) <= kSoundClosureFrames ? 1 : 0;
  slow_blocks_ += mean_steps > 0.9 * limit_steps_ ? 1 : 0;
  slowest_steps_ = std::max(slowest_steps_, mean_steps);
}

double DelayQuality::rms_frames() const {
  return std::sqrt(link_squares_ / links_) / kStepsPerFrame;
}

double DelayQuality::closure_frames() const { return closure_of(cell_squares_, cells_); }

}  // namespace daqloop::testbench::optical
