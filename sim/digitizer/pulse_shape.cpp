#include "daqloop/sim/digitizer/pulse_shape.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace daqloop::sim::digitizer {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

// The point between `inside` and `outside` at which `holds` stops being true.
template <class Predicate>
double edge(double inside, double outside, Predicate holds) {
  for (int step = 0; step < 60; ++step) {
    const double middle = (inside + outside) / 2;
    (holds(middle) ? inside : outside) = middle;
  }
  return inside;
}

}  // namespace

PulseShape::PulseShape(double width_samples, double tail_samples)
    : sigma_(width_samples / std::sqrt(8 * std::numbers::ln2)), tail_(tail_samples) {
  if (tail_ > 0) {
    // A low-pass filter's output rises for as long as it is under its input.
    mode_ = edge(0, 10 * sigma_, [&](double time) {
      return unscaled(time) < std::exp(-time * time / (2 * sigma_ * sigma_));
    });
  }
  scale_ = 1 / unscaled(mode_);
  area_samples_ = scale_ * sigma_ * sqrt2 / inv_sqrtpi;
  for (std::size_t halvings = 1; halvings < reaches_.size(); ++halvings) {
    const double height = std::ldexp(1, -static_cast<int>(halvings));
    reaches_[halvings] = {distance_to(height, -1), distance_to(height, 1)};
  }
}

double PulseShape::at(double time_samples) const { return scale_ * unscaled(time_samples + mode_); }

Reach PulseShape::reach(double height) const {
  return reaches_[-std::ilogb(std::clamp(height, 0x1p-24, 1.0))];
}

// A Gaussian of height 1 at time 0, through a low-pass filter of gain 1.
double PulseShape::unscaled(double time_samples) const {
  const double x = time_samples / sigma_;
  if (tail_ == 0) return std::exp(-x * x / 2);
  const double rate = sigma_ / tail_;
  const double z = (rate - x) / sqrt2;
  const double gain = rate / (sqrt2 * inv_sqrtpi);
  if (z < 25) return gain * std::exp(rate * (rate / 2 - x)) * std::erfc(z);
  const double small = 1 / (2 * z * z);  // The exponential would overflow: use erfc's expansion.
  return gain * std::exp(-x * x / 2) * inv_sqrtpi / z * (1 - small * (1 - 3 * small));
}

double PulseShape::distance_to(double height, double direction) const {
  return edge(0, 20 * (sigma_ + tail_),
              [&](double distance) { return at(direction * distance) > height; });
}

}  // namespace daqloop::sim::digitizer
