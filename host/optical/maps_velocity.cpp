// Conduction velocity from a local polynomial through the activation times (Bayly et al. 1998).
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "daqloop/core/quantile.hpp"
#include "daqloop/host/optical/maps_field.hpp"
#include "daqloop/host/optical/maps_least_squares.hpp"

namespace daqloop::host::optical {
namespace {

using Terms = LeastSquares::Terms;

constexpr double kLeastErrorFrames = 0.005;
// The filter makes neighbours share their noise, so a slope is this much less sure than it seems.
constexpr double kSharedNoise = 2;
constexpr double kSlopeSigmas = 3.5;
// Where most slopes are lost in noise, those that pass are the ones that noise made steeper.
constexpr double kRareSlopeSigmas = 7;
constexpr double kMostTurn =
    0.6;  // The slope's change from the centre to the edge, as a share of it.
constexpr double kMostMissPixels = 0.2;  // The rms distance of the front from the fitted one.

struct Point {
  Terms terms;
  double delay;
  double error;
  double jitter;
};

struct Slope {
  double right = NAN;  ///< Frames per pixel.
  double down = NAN;
  double sigmas = 0;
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
    double jitters = 0;
    for (const Point& point : points) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += point.terms[i] * point.delay;
      squared_delays += point.delay * point.delay;
      errors += point.error;
      jitters += point.jitter;
    }
    const Terms c = squares.solve(sums, count_);
    const double miss = std::sqrt(std::max(0.0, squared_delays - LeastSquares::dot(c, sums)) /
                                  static_cast<double>(points.size() - count_));
    const double noise = std::max(kLeastErrorFrames, errors / static_cast<double>(points.size()));
    const double jitter = jitters / static_cast<double>(points.size());
    const double slope = std::sqrt(c[1] * c[1] + c[2] * c[2]);
    const double slope_error =
        std::sqrt(kSharedNoise * kSharedNoise * noise * noise + miss * miss) *
        std::sqrt(std::max(squares.variance({0, 1}, count_), squares.variance({0, 0, 1}, count_)));
    const double bend = std::sqrt(4 * c[3] * c[3] + 2 * c[4] * c[4] + 4 * c[5] * c[5]);

    const bool broken = miss > kMostMissPixels * slope +
                                   1.5 * std::max(noise, jitter);  // A block, a cut or a collision.
    const bool turns = bend * static_cast<double>(radius_) >
                       kMostTurn * slope + 6 * slope_error;  // A source or a sink.
    return broken || turns ? Slope{} : Slope{c[1], c[2], slope / slope_error};
  }

 private:
  Frame radius_;
  std::size_t count_;
  std::optional<LeastSquares> full_;  ///< The same for every window without a gap.
};

/// The filter's delays have noise too, so each pixel is early or late by an amount that its trace
/// does not show. The twist of each 2 x 2 cell tells its rms. Twists are capped, so that a block is
/// no jitter.
std::vector<double> jitter_map(std::span<const Upstroke* const> map, std::size_t columns) {
  std::vector<double> twists(map.size(), NAN);
  std::vector<double> known;
  for (std::size_t i = 0; i + columns + 1 < map.size(); ++i) {
    const std::array cell = {map[i], map[i + 1], map[i + columns], map[i + columns + 1]};
    if ((i + 1) % columns == 0 || std::ranges::count(cell, nullptr) > 0) continue;
    known.push_back(twists[i] =
                        std::abs(cell[0]->time - cell[1]->time - cell[2]->time + cell[3]->time));
  }
  const double usual = quantile(known, 0.5);
  constexpr double kMeanTwist = 1.596;  // For a normal jitter of rms 1.
  for (double& twist : twists)
    twist = (std::isnan(twist) ? usual : std::min(twist, 6 * usual)) / kMeanTwist;
  return twists;
}

std::vector<Slope> slope_map(const Wave& wave, const Field& field, Frame radius) {
  std::vector<const Upstroke*> map(field.rows * field.columns);
  for (const Member& member : wave.members) {
    if (!std::isnan(member.upstroke.amplitude)) map[member.pixel] = &member.upstroke;
  }
  const auto rows = static_cast<Frame>(field.rows);
  const auto columns = static_cast<Frame>(field.columns);
  std::vector<Slope> slopes(map.size());
  const std::vector<double> jitters = jitter_map(map, field.columns);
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
        const Frame place = pixel + down * columns + right;
        const Upstroke* other = map[place];
        if (other == nullptr) continue;
        const auto x = static_cast<double>(right);
        const auto y = static_cast<double>(down);
        points.push_back({{1, x, y, x * x, x * y, y * y},
                          other->time - map[pixel]->time,
                          other->time_error,
                          jitters[place]});
      }
    }
    slopes[pixel] = fitter.fit(points);
  }
  return slopes;
}

}  // namespace

void map_velocity(const Wave& wave, const Field& field, const MapSettings& settings, Beat& beat) {
  const std::vector<Slope> slopes = slope_map(wave, field, settings.velocity_radius_pixels);
  std::vector<double> sigmas;
  for (const Slope& slope : slopes) {
    if (!std::isnan(slope.right)) sigmas.push_back(slope.sigmas);
  }
  const double least_sigmas =
      quantile(sigmas, 0.5) < kSlopeSigmas ? kRareSlopeSigmas : kSlopeSigmas;
  const double cm_s = settings.pixel_mm / 10 * settings.frame_rate_hz;
  for (std::size_t pixel = 0; pixel < slopes.size(); ++pixel) {
    const Slope& slope = slopes[pixel];
    if (slope.sigmas < least_sigmas) continue;
    const double scale = cm_s / (slope.right * slope.right + slope.down * slope.down);
    beat.velocity_right_cm_s[pixel] = static_cast<float>(slope.right * scale);
    beat.velocity_down_cm_s[pixel] = static_cast<float>(slope.down * scale);
  }
}

}  // namespace daqloop::host::optical
