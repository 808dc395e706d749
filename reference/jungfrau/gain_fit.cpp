#include "daqloop/reference/jungfrau/gain_fit.hpp"

#include <ceres/autodiff_first_order_function.h>
#include <ceres/gradient_problem.h>
#include <ceres/gradient_problem_solver.h>

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <numbers>

#include "daqloop/reference/quiet_ceres.hpp"

namespace daqloop::reference::jungfrau {
namespace {

using std::exp;
using std::log;

enum Index { kPedestal, kSpacing, kNoise, kPhotons, kParameters };
using Point = std::array<double, kParameters>;
using Jet = ceres::Jet<double, kParameters>;

// The share of any ADC value, so that a stray reading far from every peak has no pull.
constexpr double kStrayShare = 1e-12;
constexpr double kMostPhotons = 1000;
constexpr double kLeastPhotonsSeen = 5;
constexpr double kLeastSpacingSigmas = 2;

double plain(double value) { return value; }
double plain(const Jet& value) { return value.a; }

// A point is an offset from `centre`, in units that make the likelihood about round.
template <class T>
std::array<T, kParameters> values_at(const Peaks& centre, const T* point) {
  return {centre.pedestal_adu + point[kPedestal] * centre.noise_adu,
          centre.photon_adu + point[kSpacing] * centre.noise_adu,
          centre.noise_adu * exp(point[kNoise]), centre.photons * exp(point[kPhotons])};
}

template <class T>
T share_of(double adc, const std::array<T, kParameters>& values) {
  const auto& [pedestal, spacing, noise, photons] = values;
  const auto peak_at = [&](double sigmas) {
    const double offset = adc - plain(values[kPedestal]) + sigmas * plain(values[kNoise]);
    return static_cast<int>(std::clamp(offset / plain(values[kSpacing]), 0.0, kMostPhotons));
  };
  T sum(0.0);
  for (int peak = peak_at(-8), last = peak_at(8) + 1; peak <= last; ++peak) {
    const double count = peak;
    const T sigmas = (adc - pedestal - count * spacing) / noise;
    int sign = 0;
    sum += exp(count * log(photons) - photons - lgamma_r(count + 1, &sign) - sigmas * sigmas / 2.0);
  }
  return sum / (noise * std::sqrt(2 * std::numbers::pi)) + kStrayShare;
}

// Less the log-likelihood, for each frame. The bins' expected counts add up to the frames whatever
// the point, so empty bins add only a constant.
struct Surprise {
  const Spectrum* spectrum;
  Peaks centre;
  double frames;

  template <class T>
  bool operator()(const T* const point, T* cost) const {
    const std::array<T, kParameters> values = values_at(centre, point);
    if (!(plain(values[kSpacing]) > 0) || !std::isfinite(plain(values[kNoise]))) return false;
    *cost = T(0.0);
    for (const auto& [adc, count] : *spectrum) {
      *cost -= static_cast<double>(count) / frames * log(share_of(adc, values));
    }
    return std::isfinite(plain(*cost));
  }
};

// The likelihood has a maximum for each way to number the peaks, so the spacing is scanned first.
Peaks start_of(const Spectrum& spectrum, const Peaks& guess, double frames, double mean_adu) {
  Peaks best = guess;
  double least = HUGE_VAL;
  for (int percent = 80; percent <= 125; ++percent) {
    const double spacing = guess.photon_adu * percent / 100;
    const Peaks trial{guess.pedestal_adu, spacing, std::max(guess.noise_adu, spacing / 10),
                      std::max(1 / frames, (mean_adu - guess.pedestal_adu) / spacing)};
    double cost = 0;
    if (Surprise{&spectrum, trial, frames}(Point{}.data(), &cost) && cost < least) {
      least = cost;
      best = trial;
    }
  }
  return best;
}

}  // namespace

double Peaks::share(double adc) const {
  return share_of(adc, Point{pedestal_adu, photon_adu, noise_adu, photons});
}

std::optional<Peaks> fit_peaks(const Spectrum& spectrum, const Peaks& guess) {
  double frames = 0;
  double sum_adu = 0;
  for (const auto& [adc, count] : spectrum) {
    frames += static_cast<double>(count);
    sum_adu += static_cast<double>(count) * adc;
  }
  if (frames == 0) return std::nullopt;
  const Peaks start = start_of(spectrum, guess, frames, sum_adu / frames);

  silence_ceres();
  const ceres::GradientProblem problem(new ceres::AutoDiffFirstOrderFunction<Surprise, kParameters>(
      new Surprise{&spectrum, start, frames}));
  ceres::GradientProblemSolver::Options options;
  options.line_search_direction_type = ceres::BFGS;
  options.logging_type = ceres::SILENT;
  options.max_num_iterations = 200;
  options.function_tolerance = 1e-11;
  options.gradient_tolerance = 1e-6;
  ceres::GradientProblemSolver::Summary summary;
  Point point{};
  ceres::Solve(options, problem, point.data(), &summary);

  const auto [pedestal, spacing, noise, photons] = values_at(start, point.data());
  const bool is_resolved =
      photons * frames >= kLeastPhotonsSeen && noise >= 1 && spacing >= kLeastSpacingSigmas * noise;
  if (summary.termination_type != ceres::CONVERGENCE || !is_resolved) return std::nullopt;
  return Peaks{pedestal, spacing, noise, photons};
}

double photon_adu_bound(const Peaks& truth, std::uint64_t frames) {
  const std::array<Jet, kParameters> origin = {Jet(0, 0), Jet(0, 1), Jet(0, 2), Jet(0, 3)};
  const std::array<Jet, kParameters> values = values_at(truth, origin.data());
  const double step = truth.noise_adu / 2;
  const double span = truth.photon_adu * (truth.photons + 6 * std::sqrt(truth.photons) + 6);
  Eigen::Matrix4d information = Eigen::Matrix4d::Zero();
  for (int i = -16; (i - 16) * step < span; ++i) {
    const Jet share = share_of(truth.pedestal_adu + i * step, values);
    information += share.v * share.v.transpose() * (step / share.a);
  }
  const double variance = information.inverse()(kSpacing, kSpacing);
  return truth.noise_adu * std::sqrt(variance / static_cast<double>(frames));
}

}  // namespace daqloop::reference::jungfrau
