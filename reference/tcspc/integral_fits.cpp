#include <Eigen/Core>
#include <Eigen/QR>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <vector>

#include "daqloop/reference/tcspc/fits.hpp"

namespace daqloop::reference::tcspc {
namespace {

using Eigen::VectorXd;

// Nothing if the columns are dependent. They differ in size by many orders, so they are scaled.
std::optional<VectorXd> regress(const VectorXd& y, const std::vector<VectorXd>& columns) {
  const auto count = static_cast<Eigen::Index>(columns.size());
  Eigen::MatrixXd design(y.size(), count);
  VectorXd lengths(count);
  for (Eigen::Index j = 0; j < count; ++j) {
    lengths[j] = columns[j].norm();
    if (!(lengths[j] > 0) || !std::isfinite(lengths[j])) return std::nullopt;
    design.col(j) = columns[j] / lengths[j];
  }
  Eigen::ColPivHouseholderQR<Eigen::MatrixXd> qr(design);
  qr.setThreshold(1e-11);
  if (qr.rank() < count) return std::nullopt;
  const VectorXd scaled = qr.solve(y);
  return scaled.cwiseQuotient(lengths);
}

VectorXd running_integral(const VectorXd& y) {
  VectorXd integral = VectorXd::Zero(y.size());
  for (Eigen::Index x = 1; x < y.size(); ++x) integral[x] = integral[x - 1] + (y[x - 1] + y[x]) / 2;
  return integral;
}

struct Histogram {
  explicit Histogram(Window counts) : x(counts.size()), y(counts.size()), ones(counts.size()) {
    for (Eigen::Index bin = 0; bin < x.size(); ++bin) {
      x[bin] = static_cast<double>(bin);
      y[bin] = counts[bin];
      ones[bin] = 1;
    }
  }
  VectorXd x;
  VectorXd y;
  VectorXd ones;
};

// The second, linear fit.
Estimate with_amplitudes(const Histogram& histogram, Decay decay) {
  std::vector<VectorXd> columns{histogram.ones};
  for (int k = 0; k < decay.exponentials; ++k) {
    const double alpha = decay.alpha.at(k);
    columns.emplace_back(histogram.x.unaryExpr([&](double x) { return std::exp(alpha * x); }));
  }
  const std::optional<VectorXd> amplitudes = regress(histogram.y, columns);
  if (!amplitudes) return {.decay = decay};
  decay.mu = (*amplitudes)[0];
  for (int k = 0; k < decay.exponentials; ++k) decay.beta.at(k) = (*amplitudes)[1 + k];
  const bool is_spike = decay.alpha[0] < -2 + 1e-6;  // What an instant decay gives.
  return {.valid = decay.decays() && !is_spike, .decay = decay};
}

Estimate one_exponential(const Histogram& histogram) {
  const auto& [x, y, ones] = histogram;
  const std::optional<VectorXd> coefficients = regress(y, {running_integral(y), x, ones});
  if (!coefficients) return {};
  return with_amplitudes(histogram, {.alpha = {(*coefficients)[0]}});
}

Estimate two_exponentials(const Histogram& histogram) {
  const auto& [x, y, ones] = histogram;
  const VectorXd s = running_integral(y);
  const std::optional<VectorXd> coefficients =
      regress(y, {running_integral(s), s, x.cwiseAbs2(), x, ones});
  if (!coefficients) return {.decay = {.exponentials = 2}};
  const double a = (*coefficients)[0];
  const double b = (*coefficients)[1];
  if (!(b * b + 4 * a > 0)) return {.decay = {.exponentials = 2}};
  const double root = std::sqrt(b * b + 4 * a);
  return with_amplitudes(histogram, {.exponentials = 2, .alpha = {(b - root) / 2, (b + root) / 2}});
}

}  // namespace

Estimate integral_fit(Window counts, int exponentials) {
  if (exponentials == 1) return one_exponential(Histogram(counts));
  if (exponentials == 2) return two_exponentials(Histogram(counts));
  throw std::invalid_argument("a decay has one or two exponentials");
}

Estimate anchored_integral_fit(Window counts) {
  if (counts.empty()) return {};
  const Histogram histogram(counts);
  const auto& [x, y, ones] = histogram;
  const std::optional<VectorXd> coefficients = regress(y - y[0] * ones, {x, running_integral(y)});
  if (!coefficients) return {};
  return with_amplitudes(histogram, {.alpha = {(*coefficients)[1]}});
}

}  // namespace daqloop::reference::tcspc
