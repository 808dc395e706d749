#pragma once
#include <array>
#include <cstddef>
#include <vector>

#include "daqloop/reference/tcspc/fits.hpp"

namespace daqloop::reference::tcspc {

/// The Poisson likelihood of a decay, as a smooth function with no constraint, for poisson_fit().
///
/// The expected counts are written as a level floor plus components that fall to zero in the last
/// bin. A point holds the square root of the floor's photons, then for each component the square
/// root of its photons and the logarithm of its rate. So no expected count can be negative, and an
/// optimum with an empty last bin is an ordinary minimum, at a floor of 0.
class Likelihood {
 public:
  static constexpr int kMaxParameters = 5;
  using Point = std::array<double, kMaxParameters>;
  using Curvature = std::array<Point, kMaxParameters>;

  Likelihood(Window counts, int exponentials);
  /// A cheap approximation with neighbouring bins pooled, for finding a start.
  [[nodiscard]] Likelihood coarse() const;

  [[nodiscard]] int parameters() const { return 1 + 2 * exponentials_; }
  [[nodiscard]] double photons() const { return photons_; }
  /// Points spread over all the rates that the window can show.
  [[nodiscard]] std::vector<Point> starts() const;

  /// Half the deviance; not finite where a photon is impossible. `curvature` may be null. It gets
  /// the sum of each photon's squared score, which is close to the Hessian near the optimum.
  double evaluate(const Point& point, Point& gradient, Curvature* curvature = nullptr) const;

  [[nodiscard]] Decay decay(const Point& point) const;
  /// False if a component has vanished, or has become a straight line or a spike in the first bin.
  [[nodiscard]] bool is_proper(const Point& point) const;

 private:
  struct Entry {
    double x;
    double count;
  };
  std::vector<Entry> entries_;  ///< The bins that are not empty.
  double bins_;
  double photons_ = 0;
  int exponentials_;
};

}  // namespace daqloop::reference::tcspc
