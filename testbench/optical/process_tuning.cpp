#include "daqloop/testbench/optical/process_tuning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daqloop/testbench/optical/presentation.hpp"

// docs/process-optical.md gives the measurements behind these figures.
namespace daqloop::testbench::optical {
namespace {

using daqloop::optical::kStepsPerFrame;

constexpr std::size_t kSide = 5;
constexpr double kCells = kSide * kSide;
constexpr double kSoundClosureFrames = 0.1;
constexpr double kNoisySmoothingFrames = 3;
constexpr double kLimitMargin = 1.25;

}  // namespace

void DelayBlocks::see(const Delays& delays, const Mask& mask, std::size_t columns) {
  for (std::size_t row = 0; row + kSide < mask.size() / columns; ++row) {
    for (std::size_t column = 0; column + kSide < columns; ++column)
      see_block(delays, mask, columns, row * columns + column);
  }
}

void DelayBlocks::see_block(const Delays& delays, const Mask& mask, std::size_t columns,
                            std::size_t corner) {
  int right = 0;
  int down = 0;
  int squares = 0;
  for (std::size_t cell = 0; cell < kSide * kSide; ++cell) {
    const std::size_t pixel = corner + cell / kSide * columns + cell % kSide;
    if (!is_kept_cell(mask, columns, pixel)) return;
    right += delays.right[pixel];
    down += delays.down[pixel];
    const int sum = steps_around_cell(delays, columns, pixel);
    squares += sum * sum;
  }
  ++all_;
  sound_ += std::sqrt(squares / kCells) / 2 <= kSoundClosureFrames * kStepsPerFrame ? 1 : 0;
  slowest_steps_ = std::max({slowest_steps_, std::abs(right) / kCells, std::abs(down) / kCells});
}

void filter_and_tune(Parameters& parameters, const std::function<DelayBlocks()>& pass,
                     std::vector<std::string>& notes) {
  DelayBlocks blocks = pass();
  if (!blocks.are_noisy()) return;
  std::vector<std::string> chosen;
  const auto choose = [&](const std::string& name, double frames) {
    if (parameters.is_set(name)) return;
    parameters.set(name, frames, "chosen from the data");
    chosen.push_back(fmt::format("{} = {:g}", name, frames));
    blocks = pass();
  };
  choose("filter.smoothing_frames", kNoisySmoothingFrames);
  const double limit_frames =
      std::max(1.0, std::ceil(kLimitMargin * blocks.slowest_steps())) / kStepsPerFrame;
  if (limit_frames < parameters.number("filter.max_delay_frames"))
    choose("filter.max_delay_frames", limit_frames);
  if (chosen.empty()) return;
  notes.push_back(fmt::format(
      "The delays were noisy throughout the image, so this was chosen from the data: {}. A value "
      "that you set is kept.",
      fmt::join(chosen, " and ")));
}

}  // namespace daqloop::testbench::optical
