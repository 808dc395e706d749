#include "daqloop/sim/optical/action_potential.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace daqloop::sim::optical {
namespace {

constexpr std::size_t kTableSteps = 2048;
constexpr double kRiseSigmas = 2.5631;  // From 10 to 90% of a normal distribution.

double look_up(const std::vector<double>& table, double share) {
  const double place = share * kTableSteps;
  const std::size_t step = std::min(static_cast<std::size_t>(place), kTableSteps - 1);
  return table[step] + (place - static_cast<double>(step)) * (table[step + 1] - table[step]);
}

}  // namespace

ActionPotential::ActionPotential(const Durations& durations) : foot_ms_(durations.foot_ms()) {
  // cos²(π/2 y) is 0.5 at y = 0.5, and 0.2 at this y.
  const double at_80 = std::acos(std::sqrt(0.2)) * 2 / std::numbers::pi;
  const double half_ms = durations.apd50_ms - foot_ms_;
  const double power = std::log(2 * at_80) / std::log((durations.apd80_ms - foot_ms_) / half_ms);
  fall_ms_ = half_ms * std::exp2(1 / power);

  const double foot = foot_ms_ / durations.rise_ms * kRiseSigmas / std::numbers::sqrt2;
  for (std::size_t step = 0; step <= kTableSteps; ++step) {
    const double share = static_cast<double>(step) / kTableSteps;
    up_.push_back(0.5 + 0.5 * std::erf((2 * share - 1) * foot) / std::erf(foot));
    down_.push_back(0.5 + 0.5 * std::cos(std::numbers::pi * std::pow(share, power)));
  }
}

double ActionPotential::at(double time_ms, double stretch) const {
  if (time_ms <= -foot_ms_ || time_ms >= end_ms(stretch)) return 0;
  if (time_ms < foot_ms_) return look_up(up_, 0.5 + 0.5 * time_ms / foot_ms_);
  return look_up(down_, (time_ms - foot_ms_) / (stretch * fall_ms_));
}

double ActionPotential::rise_ms(double from_share, double to_share) const {
  const auto steps =
      std::ranges::lower_bound(up_, to_share) - std::ranges::lower_bound(up_, from_share);
  return static_cast<double>(steps) / kTableSteps * 2 * foot_ms_;
}

}  // namespace daqloop::sim::optical
