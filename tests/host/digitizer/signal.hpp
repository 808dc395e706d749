#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include "daqloop/core/random.hpp"

namespace daqloop::test {

/// A Gaussian, convolved with an exponential if `tail` is not 0. Its maximum is 1, at time 0.
class PulseShape {
 public:
  explicit PulseShape(double sigma, double tail = 0) : sigma_(sigma), tail_(tail) {
    double low = 0;
    double high = 5 * sigma;
    for (int step = 0; step < 80; ++step) {
      const double third = (high - low) / 3;
      density(low + third) < density(high - third) ? low += third : high -= third;
    }
    peak_ = low;
    area_ = 1 / density(peak_);
  }

  double operator()(double time) const { return area_ * density(time + peak_); }
  [[nodiscard]] double area() const { return area_; }
  [[nodiscard]] double share_before(double time) const {
    const double x = time + peak_;
    return x < -front() ? 0 : normal_share(x / sigma_) - tail_ * density(x);
  }
  /// It is nothing outside these times.
  [[nodiscard]] double front() const { return 7 * sigma_ + peak_; }
  [[nodiscard]] double back() const { return 7 * sigma_ + 16 * tail_; }

 private:
  static double normal_share(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }
  [[nodiscard]] double density(double x) const {
    const double z = x / sigma_;
    if (tail_ == 0) return std::exp(-z * z / 2) / (sigma_ * std::sqrt(2 * std::numbers::pi));
    const double ratio = sigma_ / tail_;
    return std::exp(ratio * ratio / 2 - x / tail_) * normal_share(z - ratio) / tail_;
  }

  double sigma_;
  double tail_;
  double peak_ = 0;
  double area_ = 0;
};

inline const PulseShape kGaussianOf5(5 / 2.35482);  ///< Samples at half height.
inline const PulseShape kTailedOf5(1.2, 3.6);

/// Levels in codes, before the ADC.
struct Signal {
  Signal(std::size_t samples, double baseline) : levels(samples, baseline) {}

  void add_pulse(const PulseShape& shape, double time, double amplitude) {
    const double end = std::min(time + shape.back(), static_cast<double>(levels.size()));
    for (auto n = static_cast<std::size_t>(std::max(0.0, time - shape.front()));
         static_cast<double>(n) < end; ++n) {
      levels[n] += amplitude * shape(static_cast<double>(n) - time);
    }
  }

  void add_pattern(const std::vector<double>& offsets) {
    for (std::size_t n = 0; n < levels.size(); ++n) levels[n] += offsets[n % offsets.size()];
  }

  /// `memory` is the correlation of the noise from one sample to the next.
  void add_noise(Random& random, double sigma, double memory = 0) {
    double noise = random.normal();
    for (double& level : levels) {
      noise = memory * noise + std::sqrt(1 - memory * memory) * random.normal();
      level += sigma * noise;
    }
  }

  [[nodiscard]] std::vector<std::uint16_t> codes(double full_scale = 4095) const {
    std::vector<std::uint16_t> result(levels.size());
    std::transform(levels.begin(), levels.end(), result.begin(), [&](double level) {
      return static_cast<std::uint16_t>(std::clamp(std::round(level), 0.0, full_scale));
    });
    return result;
  }

  std::vector<double> levels;
};

}  // namespace daqloop::test
