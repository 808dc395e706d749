#include "daqloop/report/thinning.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>

namespace daqloop::report {
namespace {

constexpr std::size_t kMaxLinePoints = 2000;
constexpr std::size_t kMaxDots = 5000;

std::vector<Point> one_per_cell(const std::vector<Point>& points, double cell) {
  std::unordered_set<std::int64_t> taken;
  std::vector<Point> kept;
  for (const Point& point : points) {
    const std::int64_t key =
        std::llround(point.x / cell) * 1'000'000 + std::llround(point.y / cell);
    if (taken.insert(key).second) kept.push_back(point);
  }
  return kept;
}

}  // namespace

Trace thin_line(const Trace& trace) {
  if (trace.size() <= kMaxLinePoints) return trace;
  struct Column {
    bool after_gap;
    Point first, top, bottom, last;
  };
  std::vector<Column> columns;  // In the order in which the line reaches them.
  std::unordered_map<std::int64_t, std::size_t> index_at;
  bool after_gap = false;
  for (const std::optional<Point>& point : trace) {
    if (point) {
      const auto [entry, is_new] = index_at.try_emplace(std::llround(point->x), columns.size());
      if (is_new) columns.push_back({after_gap, *point, *point, *point, *point});
      Column& column = columns[entry->second];
      if (point->y < column.top.y) column.top = *point;
      if (point->y > column.bottom.y) column.bottom = *point;
      column.last = *point;
    }
    after_gap = !point;
  }

  Trace thinned;
  for (const Column& column : columns) {
    if (column.after_gap) thinned.emplace_back();
    thinned.emplace_back(column.first);
    // An extreme that is also the first or last point would make a smooth line double back.
    for (const Point& extreme : {column.top, column.bottom}) {
      if (extreme.y != column.first.y && extreme.y != column.last.y) thinned.emplace_back(extreme);
    }
    thinned.emplace_back(column.last);
  }
  return thinned;
}

std::vector<Point> thin_points(const Trace& trace) {
  std::vector<Point> points;
  for (const std::optional<Point>& point : trace) {
    if (point) points.push_back(*point);
  }
  if (points.size() <= kMaxDots) return points;

  const auto [top, bottom] = std::minmax_element(
      points.begin(), points.end(), [](const Point& a, const Point& b) { return a.y < b.y; });
  double cell = 1;
  std::vector<Point> kept = one_per_cell(points, cell);
  while (kept.size() > kMaxDots) kept = one_per_cell(points, cell *= 1.5);
  kept.push_back(*top);
  kept.push_back(*bottom);
  return kept;
}

}  // namespace daqloop::report
