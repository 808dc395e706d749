#include "daqloop/reference/optical/upstroke_fit.hpp"

#include <ceres/autodiff_cost_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "daqloop/reference/quiet_ceres.hpp"

namespace daqloop::reference::optical {
namespace {

enum Index { kMiddle, kRise, kRest, kAmplitude, kParameters };

// A sharper step looks the same in the samples, and has no slope for the solver to follow.
constexpr double kLeastRiseFrames = 0.5;
constexpr double kLeastAmplitudeSigmas = 3;

struct Residuals {
  std::span<const float> samples;

  template <class T>
  bool operator()(const T* const point, T* residuals) const {
    using std::tanh;
    for (std::size_t frame = 0; frame < samples.size(); ++frame) {
      const T phase = (static_cast<double>(frame) - point[kMiddle]) / point[kRise];
      const T share = 0.5 + 0.5 * tanh(std::log(9.0) * phase);
      residuals[frame] = point[kRest] + point[kAmplitude] * share - double{samples[frame]};
    }
    return true;
  }
};

}  // namespace

std::optional<Upstroke> fit_upstroke(std::span<const float> samples) {
  if (samples.size() <= kParameters) return {};
  if (!std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); })) return {};
  const auto last = static_cast<double>(samples.size() - 1);
  std::array<double, kParameters> point = {last / 2, last / 3, samples.front(),
                                           samples.back() - samples.front()};
  silence_ceres();
  ceres::Problem problem;
  problem.AddResidualBlock(new ceres::AutoDiffCostFunction<Residuals, ceres::DYNAMIC, kParameters>(
                               new Residuals{samples}, static_cast<int>(samples.size())),
                           nullptr, point.data());
  problem.SetParameterLowerBound(point.data(), kRise, kLeastRiseFrames);
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_QR;
  options.logging_type = ceres::SILENT;
  options.max_num_iterations = 200;
  options.parameter_tolerance = 0;  // It is relative, and the resting level is large.
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);

  const double noise = std::sqrt(2 * summary.final_cost / (last + 1 - double{kParameters}));
  const double reach = point[kRise] / 2;
  if (summary.termination_type != ceres::CONVERGENCE || point[kMiddle] < reach ||
      point[kMiddle] > last - reach || std::abs(point[kAmplitude]) <= kLeastAmplitudeSigmas * noise)
    return {};
  return Upstroke{point[kMiddle], point[kRise], point[kRest], point[kAmplitude]};
}

}  // namespace daqloop::reference::optical
