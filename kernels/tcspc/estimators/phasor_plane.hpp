#pragma once
#include <cmath>
#include <numbers>

#include "daqloop/kernels/dense.hpp"
#include "daqloop/kernels/tcspc/estimators/limits.hpp"
#include "daqloop/kernels/tcspc/plan.hpp"

// From a histogram's phasor to its rate. Nothing here visits a bin.
namespace daqloop::kernels::tcspc {

struct Polar {
  double modulus;
  double phase;
};

/// The phasor of a noiseless exponential over the window, as a ratio of geometric series.
class IdealPhasor {
 public:
  DAQLOOP_PORTABLE explicit IdealPhasor(const Plan& plan) : bins_(plan.window_bins) {
    const double radians_per_bin = 2 * std::numbers::pi / plan.settings.period_bins;
    bin_turn_ = turn(radians_per_bin);
    window_turn_ = turn(radians_per_bin * bins_);
  }

  [[nodiscard]] DAQLOOP_PORTABLE Polar at(double rate) const {
    const Vector<2> above = series_end(rate * bins_, window_turn_);
    const Vector<2> below = series_end(rate, bin_turn_);
    const double real = above[0] * below[0] + above[1] * below[1];
    const double imaginary = above[1] * below[0] - above[0] * below[1];
    return {std::hypot(real, imaginary) / (below[0] * below[0] + below[1] * below[1]),
            std::atan2(imaginary, real)};
  }

  /// The fastest rate with this phase; NaN if there is none. In a window longer than the period
  /// the phase falls again for the slowest decays, so the search comes from the fast end.
  [[nodiscard]] DAQLOOP_PORTABLE double rate_with_phase(double phase) const {
    const double slowest = kSlowestRatePerWindow / bins_;
    double slow = kFastestRatePerBin;
    if (!(at(slow).phase < phase)) return kNoValue;
    double fast = slow;
    while (at(slow).phase < phase) {
      if (slow <= slowest) return kNoValue;
      fast = slow;
      slow = std::fmax(slow / 1.5, slowest);
    }
    while (fast - slow > 1e-12 * slow) {
      const double middle = (fast + slow) / 2;
      (at(middle).phase < phase ? fast : slow) = middle;
    }
    return (fast + slow) / 2;
  }

 private:
  /// 1 - cos and sin of an angle.
  DAQLOOP_PORTABLE static Vector<2> turn(double angle) {
    const double half_sine = std::sin(angle / 2);
    return {2 * half_sine * half_sine, std::sin(angle)};
  }
  /// (1 - exp(-decay + i angle)) / (1 - exp(-decay)).
  DAQLOOP_PORTABLE static Vector<2> series_end(double decay, const Vector<2>& turn) {
    const double odds = 1 / std::expm1(decay);
    return {1 + odds * turn[0], -odds * turn[1]};
  }

  double bins_;
  Vector<2> bin_turn_;
  Vector<2> window_turn_;
};

/// The covariance of one photon's (cos, sin), from the moments as in Plan::flat_moments.
DAQLOOP_PORTABLE Symmetric<2> phasor_covariance(const Vector<5>& moments) {
  constexpr double kRounding = 1e-13;  // Keeps it definite in a window far shorter than the period.
  return {moments[2] - moments[0] * moments[0] + kRounding, moments[3] - moments[0] * moments[1],
          moments[4] - moments[1] * moments[1] + kRounding};
}

/// Whether an uncalibrated phasor lies further from a flat histogram's than noise would put it.
DAQLOOP_PORTABLE bool differs_from_flat(const Vector<2>& phasor, double photons, const Plan& plan) {
  const Vector<2> offset{phasor[0] - plan.flat_moments[0], phasor[1] - plan.flat_moments[1]};
  const Vector<2> scaled = SymmetricSolver<2>(phasor_covariance(plan.flat_moments)).solve(offset);
  return photons * (offset[0] * scaled[0] + offset[1] * scaled[1]) > kSignificantDeviance;
}

/// The variance of along * log(modulus) + across * phase, for one photon.
DAQLOOP_PORTABLE double polar_variance(const Vector<5>& moments, double along, double across) {
  const double squared_modulus = moments[0] * moments[0] + moments[1] * moments[1];
  const double g = (along * moments[0] - across * moments[1]) / squared_modulus;
  const double s = (along * moments[1] + across * moments[0]) / squared_modulus;
  const Symmetric<2> covariance = phasor_covariance(moments);
  return g * g * covariance[0] + 2 * g * s * covariance[1] + s * s * covariance[2];
}

DAQLOOP_PORTABLE Fit fit_from_phasor(const Vector<5>& moments, double photons, const Plan& plan) {
  if (!differs_from_flat({moments[0], moments[1]}, photons, plan)) {
    return without_estimates(FitStatus::flat);
  }
  const PhasorCalibration& factor = plan.settings.calibration;
  const double g = factor.real * moments[0] - factor.imaginary * moments[1];
  const double s = factor.real * moments[1] + factor.imaginary * moments[0];
  const IdealPhasor ideal(plan);
  const double rate = ideal.rate_with_phase(std::atan2(s, g));
  if (!(rate > 0)) return without_estimates(FitStatus::flat);

  const double step = 1e-4 * rate;
  const Polar slower = ideal.at(rate - step / 2);
  const Polar faster = ideal.at(rate + step / 2);
  const double phase_step = slower.phase - faster.phase;
  const double modulus_slope = std::log(slower.modulus / faster.modulus) / phase_step;
  const double modulus_error = std::log(std::hypot(g, s) / ideal.at(rate).modulus);

  Fit fit = without_estimates(FitStatus::ok);
  fit.alpha[0] = -rate;
  fit.alpha_sigma[0] = std::sqrt(polar_variance(moments, 0, step / phase_step) / photons);
  if (!(fit.alpha_sigma[0] < rate)) return without_estimates(FitStatus::degenerate);
  fit.goodness =
      modulus_error * modulus_error * photons / polar_variance(moments, 1, -modulus_slope);
  fit.phasor_g = g;
  fit.phasor_s = s;
  // A calibration moves the decay's start away from first_bin, so beta would mean nothing.
  if (!factor.from_reference) {
    fit.beta[0] = photons * std::expm1(-rate) / std::expm1(-rate * plan.window_bins);
  }
  return fit;
}

}  // namespace daqloop::kernels::tcspc
