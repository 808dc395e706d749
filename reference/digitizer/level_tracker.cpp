#include "daqloop/reference/digitizer/level_tracker.hpp"

#include <algorithm>

namespace daqloop::reference::digitizer {
namespace {

constexpr std::size_t kWindowBlocks = 15;

std::uint32_t median(const std::deque<std::uint32_t>& values) {
  std::array<std::uint32_t, kWindowBlocks> sorted{};
  std::sort(sorted.begin(), std::copy(values.begin(), values.end(), sorted.begin()));
  return sorted.at((values.size() - 1) / 2);
}

}  // namespace

void LevelTracker::take(const Sample& sample, std::vector<Sample>& ready) {
  if (taken_ == 0) earlier_.fill(sample.value);
  std::int64_t& lagged = earlier_[taken_ % kLag];
  sum_ += sample.value;
  differences_ += std::abs(sample.value - lagged);
  lagged = sample.value;
  waiting_.push_back(sample);

  const std::size_t block_samples = std::size_t{1} << settings_.block_bits;
  if (++taken_ % block_samples != 0) return;
  means_.push_back(static_cast<std::uint32_t>(sum_ * 256 >> settings_.block_bits));
  spreads_.push_back(static_cast<std::uint32_t>(differences_ * 16 >> settings_.block_bits));
  sum_ = differences_ = 0;
  if (means_.size() > kWindowBlocks) {
    means_.pop_front();
    spreads_.pop_front();
  }
  if (means_.size() < kWindowBlocks) return;
  // The first full window also serves the blocks before its middle.
  while (waiting_.size() > kWindowBlocks / 2 * block_samples) release_block(ready);
}

void LevelTracker::end(std::vector<Sample>& ready) {
  while (!waiting_.empty()) release_block(ready);
}

Level LevelTracker::level() const {
  Level level{.baseline = settings_.fixed_baseline};
  if (!means_.empty()) {
    if (!settings_.baseline_is_fixed) level.baseline = median(means_);
    level.spread = median(spreads_);
  }
  const std::uint64_t margin = std::max(std::uint64_t{settings_.minimum} * 256,
                                        std::uint64_t{level.spread} * settings_.gain >> 2);
  level.threshold = std::min(static_cast<std::uint32_t>((level.baseline + margin) >> 8), 65535U);
  return level;
}

void LevelTracker::release_block(std::vector<Sample>& ready) {
  levels_.push_back(level());
  for (std::size_t i = 0; i < std::size_t{1} << settings_.block_bits && !waiting_.empty(); ++i) {
    ready.push_back(waiting_.front());
    ready.back().level = levels_.back();
    waiting_.pop_front();
  }
}

}  // namespace daqloop::reference::digitizer
