// Conduction velocity from a local polynomial through the activation times (Bayly et al. 1998).
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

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
// Where many slopes are lost in noise, those that pass are the ones that noise made steeper.
constexpr double kLeastSurePercent = 80;
constexpr double kLeastKeptPercent = 60;  // The other tests, too, refuse gentle slopes first.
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
  double sigmas = NAN;   ///< Also where the fit is refused.
  bool central = false;  ///< With most of its square. A fit at an edge is much less sure.
  bool gentle_and_refused = false;  ///< Under a frame to the edge, which no block explains.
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
    const double sigmas = slope / slope_error;
    const bool central = 10 * std::ssize(points) >= 7 * (2 * radius_ + 1) * (2 * radius_ + 1);
    if (!broken && !turns) return {c[1], c[2], sigmas, central};
    return {.sigmas = sigmas,
            .central = central,
            .gentle_and_refused = slope * static_cast<double>(radius_) < 1};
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

/// For each pixel, the sum of the map over the square of this radius.
std::vector<double> sums_around(std::vector<double> map, const Field& field, std::size_t radius) {
  std::vector<double> sums;
  const auto along = [&](std::size_t first, std::size_t stride, std::size_t count) {
    sums.assign(count + 1, 0);
    for (std::size_t i = 0; i < count; ++i) sums[i + 1] = sums[i] + map[first + i * stride];
    for (std::size_t i = 0; i < count; ++i)
      map[first + i * stride] =
          sums[std::min(i + radius + 1, count)] - sums[i - std::min(i, radius)];
  };
  for (std::size_t row = 0; row < field.rows; ++row) along(row * field.columns, 1, field.columns);
  for (std::size_t column = 0; column < field.columns; ++column)
    along(column, field.columns, field.rows);
  return map;
}

bool is_sure(const Slope& slope) { return slope.sigmas >= kSlopeSigmas; }
bool is_kept(const Slope& slope) { return is_sure(slope) && !std::isnan(slope.right); }

/// The pixels around which so many fits fail that those which pass are no fair sample.
std::vector<bool> biased_pixels(std::span<const Slope> slopes, const Field& field,
                                Frame fit_radius) {
  // By how much the neighbours' votes clear both shares.
  const auto margins = [&](bool central_only) {
    std::vector<double> sure(slopes.size());
    std::vector<double> kept(slopes.size());
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      const Slope& slope = slopes[i];
      if (std::isnan(slope.sigmas) || (central_only && !slope.central)) continue;
      sure[i] = (is_sure(slope) ? 100 : 0) - kLeastSurePercent;
      kept[i] = (is_sure(slope) && !slope.gentle_and_refused ? 100 : 0) - kLeastKeptPercent;
    }
    // The square spans several fits, so that a pixel's own noise has little say.
    sure = sums_around(std::move(sure), field, 3 * fit_radius + 3);
    kept = sums_around(std::move(kept), field, 3 * fit_radius + 3);
    std::ranges::transform(sure, kept, sure.begin(), std::ranges::min);
    return sure;
  };
  const std::vector<double> of_all = margins(false);
  const std::vector<double> of_central = margins(true);
  std::vector<bool> biased(slopes.size());
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    const bool like_central = slopes[i].central || slopes[i].sigmas >= 2 * kSlopeSigmas;
    biased[i] =
        !std::isnan(slopes[i].sigmas) && of_all[i] < 0 && !(like_central && of_central[i] > 0);
  }
  return biased;
}

}  // namespace

void map_velocity(const Wave& wave, const Field& field, const MapSettings& settings, Beat& beat) {
  const Frame radius = settings.velocity_radius_pixels;
  const std::vector<Slope> slopes = slope_map(wave, field, radius);
  const std::vector<bool> biased = biased_pixels(slopes, field, radius);
  // The wider fit is costly, so a few pixels are not worth it.
  const bool widen =
      20 * static_cast<std::size_t>(std::ranges::count(biased, true)) > wave.members.size();
  const std::vector<Slope> wide =
      widen ? slope_map(wave, field, 2 * radius) : std::vector<Slope>(slopes.size());
  const std::vector<bool> still_biased = widen ? biased_pixels(wide, field, 2 * radius) : biased;
  const double cm_s = settings.pixel_mm / 10 * settings.frame_rate_hz;
  for (std::size_t pixel = 0; pixel < slopes.size(); ++pixel) {
    const Slope& slope = biased[pixel] ? wide[pixel] : slopes[pixel];
    if (!is_kept(slope) || (biased[pixel] && still_biased[pixel])) continue;
    const double scale = cm_s / (slope.right * slope.right + slope.down * slope.down);
    beat.velocity_right_cm_s[pixel] = static_cast<float>(slope.right * scale);
    beat.velocity_down_cm_s[pixel] = static_cast<float>(slope.down * scale);
  }
}

}  // namespace daqloop::host::optical
