// Conduction velocity from a local polynomial through the activation times (Bayly et al. 1998).
#include <algorithm>
#include <cmath>
#include <optional>

#include "daqloop/host/optical/maps_field.hpp"
#include "daqloop/host/optical/maps_least_squares.hpp"

namespace daqloop::host::optical {
namespace {

using Terms = LeastSquares::Terms;

constexpr double kLeastErrorFrames = 0.005;
// The filter makes neighbours share their noise, so a slope is this much less sure than it seems.
constexpr double kSharedNoise = 2.5;
constexpr double kSlopeSigmas = 4;
constexpr double kMostMissPixels = 0.2;  // The rms distance of the front from the fitted one.

struct Point {
  Terms terms;
  double delay;
  double error;
};

struct Slope {
  double right = NAN;  ///< Frames per pixel.
  double down = NAN;
};

class Fitter {
 public:
  explicit Fitter(Frame radius) : radius_(radius), count_(radius == 1 ? 3 : 6) {}

  Slope fit(std::span<const Point> points) {
    if (std::ssize(points) < (radius_ + 1) * (radius_ + 1)) return {};
    const bool full = std::ssize(points) == (2 * radius_ + 1) * (2 * radius_ + 1);
    LeastSquares squares = full ? full_.value_or(LeastSquares{}) : LeastSquares{};
    if (!full || !full_) {
      for (const Point& point : points) squares.add(point.terms);
      if (squares.factor() < count_) return {};
      if (full) full_ = squares;
    }
    Terms sums{};
    double squared_delays = 0;
    double errors = 0;
    for (const Point& point : points) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += point.terms[i] * point.delay;
      squared_delays += point.delay * point.delay;
      errors += point.error;
    }
    const Terms c = squares.solve(sums, count_);
    const double miss = std::sqrt(std::max(0.0, squared_delays - LeastSquares::dot(c, sums)) /
                                  static_cast<double>(points.size() - count_));
    const double noise = std::max(kLeastErrorFrames, errors / static_cast<double>(points.size()));
    const double slope = std::sqrt(c[1] * c[1] + c[2] * c[2]);
    const double slope_error =
        std::max(kSharedNoise * noise, miss) *
        std::sqrt(std::max(squares.variance({0, 1}, count_), squares.variance({0, 0, 1}, count_)));
    const double bend = std::sqrt(4 * c[3] * c[3] + 2 * c[4] * c[4] + 4 * c[5] * c[5]);

    const bool simultaneous = slope < kSlopeSigmas * slope_error;
    const bool broken =
        miss > kMostMissPixels * slope + 1.5 * noise;  // A block, a cut or a collision.
    const bool turns = bend * static_cast<double>(radius_) > slope;  // A source or a sink.
    return simultaneous || broken || turns ? Slope{} : Slope{c[1], c[2]};
  }

 private:
  Frame radius_;
  std::size_t count_;
  std::optional<LeastSquares> full_;  ///< The same for every window without a gap.
};

}  // namespace

void map_velocity(const Wave& wave, const Field& field, const MapSettings& settings, Beat& beat) {
  std::vector<const Upstroke*> map(field.rows * field.columns);
  for (const Member& member : wave.members) {
    if (!std::isnan(member.upstroke.amplitude)) map[member.pixel] = &member.upstroke;
  }
  const auto rows = static_cast<Frame>(field.rows);
  const auto columns = static_cast<Frame>(field.columns);
  const Frame radius = settings.velocity_radius_pixels;
  const double cm_s = settings.pixel_mm / 10 * settings.frame_rate_hz;
  Fitter fitter(radius);
  std::vector<Point> points;
  for (Frame pixel = 0; pixel < rows * columns; ++pixel) {
    if (map[pixel] == nullptr) continue;
    const Frame row = pixel / columns;
    const Frame column = pixel % columns;
    points.clear();
    for (Frame down = -std::min(radius, row); down <= std::min(radius, rows - 1 - row); ++down) {
      for (Frame right = -std::min(radius, column); right <= std::min(radius, columns - 1 - column);
           ++right) {
        const Upstroke* other = map[pixel + down * columns + right];
        if (other == nullptr) continue;
        const auto x = static_cast<double>(right);
        const auto y = static_cast<double>(down);
        points.push_back(
            {{1, x, y, x * x, x * y, y * y}, other->time - map[pixel]->time, other->time_error});
      }
    }
    const Slope slope = fitter.fit(points);
    const double scale = cm_s / (slope.right * slope.right + slope.down * slope.down);
    beat.velocity_right_cm_s[pixel] = static_cast<float>(slope.right * scale);
    beat.velocity_down_cm_s[pixel] = static_cast<float>(slope.down * scale);
  }
}

}  // namespace daqloop::host::optical
