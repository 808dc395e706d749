#include "daqloop/reference/tcspc/likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace daqloop::reference::tcspc {
namespace {

constexpr int root_index(int component) { return 1 + 2 * component; }
constexpr int log_rate_index(int component) { return 2 + 2 * component; }

// exp(-rate x) less its value in the last bin, scaled to a sum of 1 over the window.
class Shape {
 public:
  struct Value {
    double share;
    double by_log_rate;
  };

  // Beyond these limits it is a straight line or a single bin, and stops changing.
  Shape(double log_rate, double bins)
      : rate_(std::clamp(std::exp(log_rate), 1e-3 / bins, 30.0)),
        limited_(rate_ != std::exp(log_rate)),
        last_(bins - 1),
        at_last_(exponential(last_)) {
    const double step = std::expm1(-rate_);
    const double sum = std::expm1(-rate_ * bins) / step;
    const double first_moment = (bins * at_last_ - sum) * std::exp(-rate_) / step;
    area_ = sum - bins * at_last_;
    per_area_ = 1 / area_;
    area_by_alpha_ = first_moment - bins * last_ * at_last_;
  }

  [[nodiscard]] Value at(double x) const {
    const double here = exponential(x);
    const double share = (here - at_last_) * per_area_;
    const double by_alpha = (x * here - last_ * at_last_ - share * area_by_alpha_) * per_area_;
    return {share, limited_ ? 0 : -rate_ * by_alpha};
  }
  [[nodiscard]] double rate() const { return rate_; }
  [[nodiscard]] double area() const { return area_; }

 private:
  // Cut off where it no longer matters, before its products underflow.
  [[nodiscard]] double exponential(double x) const {
    return rate_ * x > 150 ? 0 : std::exp(-rate_ * x);
  }

  double rate_;
  bool limited_;
  double last_;
  double at_last_;
  double area_;
  double per_area_;
  double area_by_alpha_;
};

}  // namespace

Likelihood::Likelihood(Window counts, int exponentials)
    : bins_(static_cast<double>(counts.size())), exponentials_(exponentials) {
  if (exponentials != 1 && exponentials != 2) {
    throw std::invalid_argument("a decay has one or two exponentials");
  }
  for (std::size_t x = 0; x < counts.size(); ++x) {
    if (counts[x] == 0) continue;
    entries_.push_back({static_cast<double>(x), static_cast<double>(counts[x])});
    photons_ += counts[x];
  }
}

Likelihood Likelihood::coarse() const {
  Likelihood result({}, exponentials_);
  result.bins_ = bins_;
  result.photons_ = photons_;
  double pool_end = -1;
  for (const auto [x, count] : entries_) {
    if (x > pool_end) {  // Pools are narrow at both ends, where the logarithm bends most.
      result.entries_.push_back({0, 0});
      pool_end = x + std::min(0.05 * x, 0.25 * (bins_ - 1 - x));
    }
    Entry& pool = result.entries_.back();
    pool.count += count;
    pool.x += (x - pool.x) * count / pool.count;
  }
  return result;
}

std::vector<Likelihood::Point> Likelihood::starts() const {
  const double floor = std::sqrt(0.1 * photons_);
  const double root = std::sqrt(0.9 * photons_ / exponentials_);
  const double log_step = std::log(6.0);
  std::vector<Point> points;
  for (int rung = 0; rung == 0 || rung * log_step < std::log(bins_ / 2); ++rung) {
    const double log_rate = std::log(2 / bins_) + rung * log_step;
    points.push_back({floor, root, log_rate, root, log_rate + log_step});
    if (exponentials_ == 1) continue;
    // A faint, much faster component is an optimum of its own, which equal shares do not reach.
    points.push_back({floor, std::sqrt(0.9 * photons_), log_rate, std::sqrt(0.005 * photons_),
                      log_rate + 2 * log_step});
  }
  return points;
}

double Likelihood::evaluate(const Point& point, Point& gradient, Curvature* curvature) const {
  const std::array<Shape, 2> shapes{Shape(point[log_rate_index(0)], bins_),
                                    Shape(point[log_rate_index(1)], bins_)};
  // The sum of all expected counts, which is all that the empty bins contribute to.
  double cost = point[0] * point[0] - photons_;
  gradient = {2 * point[0]};
  for (int k = 0; k < exponentials_; ++k) {
    cost += point[root_index(k)] * point[root_index(k)];
    gradient[root_index(k)] = 2 * point[root_index(k)];
  }
  if (curvature != nullptr) *curvature = {};

  const double floor = point[0] * point[0] / bins_;
  const double floor_slope = 2 * point[0] / bins_;
  for (const auto [x, count] : entries_) {
    double expected = floor;
    Point slope{floor_slope};
    for (int k = 0; k < std::min(exponentials_, 2); ++k) {  // A known limit lets it be unrolled.
      const double root = point[root_index(k)];
      const auto [share, by_log_rate] = shapes[k].at(x);
      expected += root * root * share;
      slope[root_index(k)] = 2 * root * share;
      slope[log_rate_index(k)] = root * root * by_log_rate;
    }
    const double ratio = count / expected;
    cost += count * std::log(ratio);
    for (int i = 0; i < kMaxParameters; ++i) gradient[i] -= ratio * slope[i];
    if (curvature == nullptr) continue;
    for (int i = 0; i < kMaxParameters; ++i) {
      const double weighted = ratio * slope[i] / expected;
      for (int j = 0; j < kMaxParameters; ++j) (*curvature)[i][j] += weighted * slope[j];
    }
  }
  return cost;
}

Decay Likelihood::decay(const Point& point) const {
  Decay result{.exponentials = exponentials_};
  for (int k = 0; k < exponentials_; ++k) {
    const Shape shape(point[log_rate_index(k)], bins_);
    result.alpha.at(k) = -shape.rate();
    result.beta.at(k) = point[root_index(k)] * point[root_index(k)] / shape.area();
  }
  if (exponentials_ == 2 && result.alpha[1] < result.alpha[0]) {
    std::swap(result.alpha[0], result.alpha[1]);
    std::swap(result.beta[0], result.beta[1]);
  }
  result.mu = point[0] * point[0] / bins_ - result.expected(bins_ - 1);
  return result;
}

bool Likelihood::is_proper(const Point& point) const {
  for (int k = 0; k < exponentials_; ++k) {
    const double photons = point[root_index(k)] * point[root_index(k)];
    const double rate = std::exp(point[log_rate_index(k)]);
    const double photons_after_first_bin = photons * std::exp(-rate);
    if (!(photons_after_first_bin > 0.01 && rate * bins_ > 0.02)) return false;
  }
  return true;
}

}  // namespace daqloop::reference::tcspc
