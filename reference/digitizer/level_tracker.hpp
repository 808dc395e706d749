#pragma once
#include <array>
#include <deque>
#include <vector>

#include "daqloop/core/digitizer/settings.hpp"
#include "daqloop/reference/digitizer/sample.hpp"

namespace daqloop::reference::digitizer {

/// Gives each sample of one trace its block's baseline and threshold.
class LevelTracker {
 public:
  LevelTracker(const Settings& settings, std::vector<Level>& levels)
      : settings_(settings), levels_(levels) {}

  /// Both append the samples whose level is now known.
  void take(const Sample& sample, std::vector<Sample>& ready);
  void end(std::vector<Sample>& ready);

 private:
  static constexpr std::size_t kLag = 7;

  [[nodiscard]] Level level() const;
  void release_block(std::vector<Sample>& ready);

  const Settings& settings_;
  std::vector<Level>& levels_;
  std::deque<Sample> waiting_;
  std::array<std::int64_t, kLag> earlier_{};
  std::uint64_t taken_ = 0;
  std::int64_t sum_ = 0;
  std::int64_t differences_ = 0;
  std::deque<std::uint32_t> means_;  // Of the last whole blocks, as are the spreads.
  std::deque<std::uint32_t> spreads_;
};

}  // namespace daqloop::reference::digitizer
