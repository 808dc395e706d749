#pragma once
#include <array>

namespace daqloop::sim::digitizer {

/// How far a pulse extends from its maximum, in samples.
struct Reach {
  double before = 0;
  double after = 0;

  [[nodiscard]] double length() const { return before + after; }
};

/// A Gaussian, convolved with an exponential if it has a tail. Its maximum is 1, at time 0.
class PulseShape {
 public:
  /// The width is the Gaussian's, at half height. The tail is a time constant, or 0.
  PulseShape(double width_samples, double tail_samples);

  [[nodiscard]] double at(double time_samples) const;
  [[nodiscard]] double area_samples() const { return area_samples_; }
  /// Where it has fallen to `height`, rounded down to a power of two, and to 2^-24 at the least.
  [[nodiscard]] Reach reach(double height) const;
  /// Beyond this, the source leaves a pulse out.
  [[nodiscard]] Reach full_reach() const { return reaches_.back(); }

 private:
  [[nodiscard]] double unscaled(double time_samples) const;
  [[nodiscard]] double distance_to(double height, double direction) const;

  double sigma_;
  double tail_;
  double mode_ = 0;
  double scale_ = 1;
  double area_samples_ = 0;
  std::array<Reach, 25> reaches_{};
};

}  // namespace daqloop::sim::digitizer
