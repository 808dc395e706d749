#pragma once
#include <algorithm>
#include <cmath>
#include <ostream>
#include <vector>

#include "daqloop/core/random.hpp"
#include "daqloop/kernels/tcspc/processor.hpp"
#include "daqloop/reference/tcspc/fits.hpp"

namespace daqloop::test {

using kernels::Backend;
using kernels::tcspc::Estimator;
using kernels::tcspc::Fit;
using kernels::tcspc::FitSettings;
using kernels::tcspc::FitStatus;
using kernels::tcspc::kBins;
using kernels::tcspc::kPixels;
using Counts = std::vector<std::uint32_t>;

inline constexpr Estimator kEstimators[] = {Estimator::mle, Estimator::integral,
                                            Estimator::integral_anchored, Estimator::phasor};

/// A known decay inside a window. A second rate of 0 means one exponential.
struct Sample {
  double photons;
  double rate;
  double background_share = 0;
  double second_rate = 0;
  double second_share = 0;  ///< Of all photons, like the background's.
  std::uint32_t first_bin = 0;
  std::uint32_t bins = kBins;

  [[nodiscard]] int exponentials() const { return second_rate == 0 ? 1 : 2; }

  [[nodiscard]] FitSettings settings(Estimator estimator = Estimator::mle) const {
    return {.estimator = estimator,
            .exponentials = exponentials(),
            .first_bin = first_bin,
            .last_bin = first_bin + bins - 1,
            .period_bins = static_cast<double>(bins)};
  }

  [[nodiscard]] reference::tcspc::Decay truth() const {
    const auto amplitude = [&](double of_rate, double share) {
      return share == 0 ? 0 : photons * share * std::expm1(-of_rate) / std::expm1(-of_rate * bins);
    };
    return {.exponentials = exponentials(),
            .mu = photons * background_share / bins,
            .beta = {amplitude(rate, 1 - background_share - second_share),
                     amplitude(second_rate, second_share)},
            .alpha = {-rate, -second_rate}};
  }

  /// One photon's bin, counted from the window's start. A negative rate rises.
  std::uint32_t draw(Random& random) const {
    const double kind = random.uniform();
    if (kind < background_share) return static_cast<std::uint32_t>(random.below(bins));
    const double r = kind < background_share + second_share ? second_rate : rate;
    const double x = -std::log1p(random.uniform() * std::expm1(-r * bins)) / r;
    return std::min(static_cast<std::uint32_t>(x), bins - 1);
  }

  /// Windows alone, as [histogram][bin].
  [[nodiscard]] Counts windows(std::size_t count, std::uint64_t seed = 1) const {
    Counts counts(count * bins);
    const reference::tcspc::Decay decay = truth();
    for (std::size_t i = 0; i < count; ++i) {
      Random random(seed, "window", i);
      std::uint32_t* window = &counts[i * bins];
      if (photons < 4.0 * bins) {
        for (auto n = random.poisson(photons); n > 0; --n) ++window[draw(random)];
        continue;
      }
      for (std::uint32_t x = 0; x < bins; ++x) {
        window[x] = static_cast<std::uint32_t>(random.poisson(decay.expected(x)));
      }
    }
    return counts;
  }

  [[nodiscard]] reference::tcspc::Window window(const Counts& windows, std::size_t index) const {
    return {&windows[index * bins], bins};
  }

  friend std::ostream& operator<<(std::ostream& out, const Sample& s) {
    return out << s.photons << " photons, rates " << s.rate << " and " << s.second_rate
               << ", background " << s.background_share << ", " << s.bins << " bins";
  }
};

inline void append_reading(Bytes& frame, std::size_t pixel, std::size_t delay) {
  frame.push_back(static_cast<std::uint8_t>(pixel >> 2));
  frame.push_back(static_cast<std::uint8_t>((pixel & 3) << 6 | delay >> 8));
  frame.push_back(static_cast<std::uint8_t>(delay));
}

/// Fits the windows as the first pixels of a camera frame.
inline std::vector<Fit> fit_as_frame(Backend backend, const Sample& sample, const Counts& windows,
                                     Estimator estimator = Estimator::mle) {
  Bytes frame;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    for (std::uint32_t n = 0; n < windows[i]; ++n) {
      append_reading(frame, i / sample.bins, sample.first_bin + i % sample.bins);
    }
  }
  const auto processor = kernels::tcspc::make_processor(
      backend, {.fit = sample.settings(estimator), .max_frame_readings = frame.size() / 3});
  processor->submit(frame);
  const auto fits = processor->collect().fits.first(windows.size() / sample.bins);
  return {fits.begin(), fits.end()};
}

inline std::vector<Fit> fit_as_histograms(Backend backend, Sample sample, const Counts& windows,
                                          Estimator estimator = Estimator::mle) {
  sample.first_bin = 0;
  return kernels::tcspc::fit_histograms(backend, sample.settings(estimator), windows, sample.bins);
}

inline std::vector<double> estimates_of(const Fit& fit) {
  return {fit.mu,       fit.beta[0],        fit.beta[1],        fit.alpha[0],
          fit.alpha[1], fit.alpha_sigma[0], fit.alpha_sigma[1], fit.goodness,
          fit.phasor_g, fit.phasor_s};
}

/// Equal to the last bit, NaN included.
inline bool identical(const Fit& a, const Fit& b) {
  const std::vector<double> first = estimates_of(a);
  const std::vector<double> second = estimates_of(b);
  return a.status == b.status && a.photons == b.photons &&
         std::equal(first.begin(), first.end(), second.begin(),
                    [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

/// The mean, spread and rms of a series.
class Tally {
 public:
  void add(double value) {
    ++count_;
    sum_ += value;
    squares_ += value * value;
  }
  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] double mean() const { return sum_ / count_; }
  [[nodiscard]] double rms() const { return std::sqrt(squares_ / count_); }
  [[nodiscard]] double spread() const {
    return std::sqrt((squares_ - sum_ * mean()) / (count_ - 1));
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

}  // namespace daqloop::test
