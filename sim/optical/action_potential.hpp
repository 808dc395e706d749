#pragma once
#include <vector>

namespace daqloop::sim::optical {

struct Durations {
  double rise_ms = 0;   ///< From 10 to 90%.
  double apd50_ms = 0;  ///< From the upstroke's middle; above foot_ms().
  double apd80_ms = 0;  ///< Above that.

  /// The upstroke starts and ends this far from its middle.
  [[nodiscard]] double foot_ms() const { return 1.25 * rise_ms; }
  /// A time in the repolarisation, once that is made longer by a factor.
  [[nodiscard]] double stretched_ms(double time_ms, double stretch) const {
    return foot_ms() + stretch * (time_ms - foot_ms());
  }
};

/// The normal distribution's integral up, and then cos²(π/2 x^p) down, as x goes from 0 to 1.
class ActionPotential {
 public:
  explicit ActionPotential(const Durations& durations);

  /// From 0 to 1, at a time from the upstroke's middle.
  [[nodiscard]] double at(double time_ms, double stretch) const;
  /// When it is at rest again.
  [[nodiscard]] double end_ms(double stretch) const { return foot_ms_ + stretch * fall_ms_; }
  /// The upstroke's time between two shares of its height.
  [[nodiscard]] double rise_ms(double from_share, double to_share) const;

 private:
  double foot_ms_;
  double fall_ms_ = 0;
  std::vector<double> up_;
  std::vector<double> down_;
};

}  // namespace daqloop::sim::optical
