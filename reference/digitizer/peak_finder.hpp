#pragma once
#include <array>
#include <optional>
#include <vector>

#include "daqloop/core/digitizer/settings.hpp"
#include "daqloop/reference/digitizer/sample.hpp"

namespace daqloop::reference::digitizer {

/// Finds the peaks of one trace.
class PeakFinder {
 public:
  PeakFinder(const Settings& settings, std::vector<Peak>& peaks)
      : settings_(settings), peaks_(peaks) {}

  void take(const Sample& sample);
  void end();

 private:
  [[nodiscard]] std::int64_t reach() const { return settings_.smoothing / 2; }
  [[nodiscard]] const Sample& at(std::int64_t number) const;
  [[nodiscard]] std::int64_t sum_around(std::int64_t number) const;
  [[nodiscard]] std::int64_t y(std::int64_t offset) const { return sums_[offset + 2]; }
  [[nodiscard]] bool is_place_of_turn() const;
  void step();
  void apply_hysteresis(const Sample& sample, const std::optional<Peak>& candidate);
  void close_clock();

  const Settings& settings_;
  std::vector<Peak>& peaks_;
  std::array<Sample, 128> recent_;  // A ring, which covers the widest smoothing.
  std::int64_t taken_ = 0;
  std::int64_t n_ = 0;                  // The next sample to be judged.
  std::array<std::int64_t, 5> sums_{};  // y[n-2] to y[n+2].
  bool above_from_start_ = true;
  std::int64_t low_ = 0;
  std::optional<Peak> held_;
  std::vector<Peak> confirmed_;  // In this clock.
};

}  // namespace daqloop::reference::digitizer
