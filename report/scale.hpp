#pragma once
#include <limits>
#include <string>
#include <vector>

namespace daqloop::report {

/// The lowest and highest of some values; empty at first.
struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(double value);
  [[nodiscard]] bool empty() const { return low > high; }
};

struct Tick {
  double position;    ///< As from Scale::position().
  std::string label;  ///< Empty for a minor tick.
};

bool is_drawable(double value, bool logarithmic);

/// Places values along an axis. An empty or constant range is widened, so any range will do.
class Scale {
 public:
  /// `margin` is the room left at each end, as a share of the range.
  Scale(Range range, bool logarithmic, double margin);

  /// From 0 at the low end to 1 at the high end.
  [[nodiscard]] double position(double value) const;
  /// At round values, with no more than about `labels` labelled.
  [[nodiscard]] std::vector<Tick> ticks(int labels) const;

 private:
  [[nodiscard]] double transformed(double value) const;
  [[nodiscard]] std::vector<Tick> even_ticks(double low, double high, int labels) const;
  [[nodiscard]] std::vector<Tick> decade_ticks(int labels) const;

  bool logarithmic_;
  double low_ = 0;  ///< The ends are exponents of 10 on a logarithmic scale.
  double high_ = 1;
};

}  // namespace daqloop::report
