#pragma once
#include <optional>
#include <vector>

#include "daqloop/report/canvas.hpp"

// Long series are cut down to what a screen can show. Their extremes always stay.
namespace daqloop::report {

/// Points in their order, with nothing in place of each that cannot be drawn.
using Trace = std::vector<std::optional<Point>>;

/// Keeps the first, lowest, highest and last point of each pixel column, and the gaps between them.
Trace thin_line(const Trace& trace);
/// Keeps one point in each cell of a grid that is just coarse enough to leave a few thousand.
std::vector<Point> thin_points(const Trace& trace);

}  // namespace daqloop::report
