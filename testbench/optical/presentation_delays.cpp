#include "daqloop/testbench/optical/presentation_delays.hpp"

#include <algorithm>
#include <cmath>

#include "daqloop/core/quantile.hpp"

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

// [patch][right, down], over the links that have a value; NaN if none has.
template <class Link>
std::vector<float> DelayPatches::means(const Link& frames_of) const {
  constexpr std::size_t kMostAcross = 6;
  const std::size_t rows = mask_.size() / columns_;
  const std::size_t high = std::clamp<std::size_t>(rows / kBlockSide, 1, kMostAcross);
  const std::size_t wide = std::clamp<std::size_t>(columns_ / kBlockSide, 1, kMostAcross);
  std::vector<float> sums(2 * high * wide);
  std::vector<float> counts(sums.size());
  for (std::size_t link = 0; link < 2 * mask_.size(); ++link) {
    const std::size_t pixel = link / 2;
    const bool is_down = link % 2 == 1;
    const std::size_t row = pixel / columns_;
    const std::size_t column = pixel % columns_;
    if (is_down ? row + 1 == rows : column + 1 == columns_) continue;
    const std::size_t next = pixel + (is_down ? columns_ : 1);
    const double frames = frames_of(pixel, next, is_down);
    if (mask_[pixel] == 0 || mask_[next] == 0 || std::isnan(frames)) continue;
    const std::size_t at = 2 * (row * high / rows * wide + column * wide / columns_) + link % 2;
    sums[at] += static_cast<float>(frames);
    ++counts[at];
  }
  for (std::size_t at = 0; at < sums.size(); ++at) sums[at] /= counts[at];
  return sums;
}

void DelayPatches::see(const Delays& delays) {
  if (filter_.max_delay_steps == 0) return;
  windows_.push_back(means([&](std::size_t pixel, std::size_t, bool is_down) {
    return static_cast<double>((is_down ? delays.down : delays.right)[pixel]) / kStepsPerFrame;
  }));
}

double DelayPatches::mismatch_frames(const std::vector<float>& activation_ms, double time_ms,
                                     double frame_rate_hz) const {
  if (windows_.empty() || !(time_ms >= 0)) return 0;
  const double frames_a_ms = frame_rate_hz / 1000;
  const auto window = static_cast<std::size_t>(time_ms * frames_a_ms) / filter_.window_frames;
  const std::vector<float>& delays = windows_[std::min(window, windows_.size() - 1)];
  const std::vector<float> own = means([&](std::size_t pixel, std::size_t next, bool) {
    return (activation_ms[next] - activation_ms[pixel]) * frames_a_ms;
  });
  // A wave that is slower than the limit has a warning of its own.
  const float limit = static_cast<float>(filter_.max_delay_steps) / kStepsPerFrame;
  const auto miss = [&](std::size_t at) {
    return std::isnan(own[at]) ? 0 : std::clamp(own[at], -limit, limit) - delays[at];
  };
  std::vector<double> misses;
  for (std::size_t at = 0; at < own.size(); at += 2) {
    if (!std::isnan(own[at]) || !std::isnan(own[at + 1]))
      misses.push_back(std::hypot(miss(at), miss(at + 1)));
  }
  return quantile(misses, 0.67);
}

}  // namespace daqloop::testbench::optical
