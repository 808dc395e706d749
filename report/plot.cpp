#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <stdexcept>

#include "daqloop/report/canvas.hpp"
#include "daqloop/report/draw.hpp"
#include "daqloop/report/thinning.hpp"

namespace daqloop::report {
namespace {

constexpr double kWidth = 600;
constexpr double kTallestPanel = 260;
constexpr double kShortestPanel = 70;
constexpr double kPanelGap = 14;
constexpr double kAxisLabelWidth = 26;
constexpr double kLegendRowHeight = 18;
constexpr std::size_t kMaxPanels = 8;
constexpr std::size_t kMaxSeries = 21;

// Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
constexpr std::array<std::string_view, 7> kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                   "#e69f00", "#56b4e9", "#000000"};
constexpr std::array<std::string_view, 3> kDashes{"none", "6 4", "1 4"};

template <class Item>
std::span<const Item> at_most(const std::vector<Item>& items, std::size_t count) {
  return {items.data(), std::min(items.size(), count)};
}

std::string pen(std::size_t series_index, Mark mark, std::size_t points) {
  const double dot_size = points <= 60 ? 6 : points <= 600 ? 3.5 : 2.2;
  return fmt::format(
      R"(stroke="{}" stroke-width="{}" stroke-dasharray="{}" stroke-linecap="round" )"
      R"(stroke-linejoin="round")",
      kColours.at(series_index % kColours.size()), mark == Mark::line ? 1.5 : dot_size,
      kDashes.at(mark == Mark::line ? series_index / kColours.size() : 0));
}

std::string dot(Point point) { return fmt::format("M{:.1f} {:.1f}h0", point.x, point.y); }

// Each piece of a line starts as a dot, so that a lone point between gaps shows too.
std::string outline(const Trace& trace, Mark mark) {
  std::string result;
  if (mark == Mark::points) {
    for (const Point& point : thin_points(trace)) result += dot(point);
    return result;
  }
  bool joined = false;
  for (const std::optional<Point>& point : thin_line(trace)) {
    if (point) result += joined ? fmt::format("L{:.1f} {:.1f}", point->x, point->y) : dot(*point);
    joined = point.has_value();
  }
  return result;
}

bool is_drawable(const Series& series, std::size_t i, const Axis& x, const Axis& y) {
  return report::is_drawable(series.x[i], x.logarithmic) &&
         report::is_drawable(series.y[i], y.logarithmic);
}

struct PanelLayout {
  const Panel& panel;
  double height;
  bool empty;
  Scale scale;
  std::vector<Tick> ticks;
};

// Also widens `x_range` to the panel's data.
PanelLayout lay_out(const Panel& panel, const Axis& x, double tallest, Range& x_range) {
  Range range;
  for (const Series& series : at_most(panel.series, kMaxSeries)) {
    if (series.x.size() != series.y.size()) {
      throw std::invalid_argument("a series needs as many x as y values");
    }
    for (std::size_t i = 0; i < series.x.size(); ++i) {
      if (!is_drawable(series, i, x, panel.y)) continue;
      x_range.include(series.x[i]);
      range.include(series.y[i]);
    }
  }
  const double share = panel.relative_height / tallest;
  const double height =
      std::round(std::max(kShortestPanel, share <= 1 ? kTallestPanel * share : kTallestPanel));
  const Scale scale(range, panel.y.logarithmic, 0.05);
  return {panel, height, range.empty(), scale,
          range.empty() ? std::vector<Tick>() : scale.ticks(static_cast<int>(height / 36))};
}

class PlotPainter {
 public:
  PlotPainter(const Axis& x, Range x_range, double left)
      : x_(x), x_scale_(x_range, x.logarithmic, 0.02), left_(left), width_(kWidth - left - 20) {
    if (x_range.empty()) return;
    x_ticks_ = x_scale_.ticks(8);
    const double label_width = Canvas::side_width(x_ticks_);
    if (label_width > 50) {
      width_ -= label_width / 2 - 20;
      x_ticks_ = x_scale_.ticks(static_cast<int>(width_ / label_width) - 2);
    }
  }

  void add_panel(const PanelLayout& layout, bool is_last) {
    add_legend(layout.panel);
    const Box box{left_, top_, width_, layout.height};
    canvas_.grid(box, Side::left, layout.ticks);
    canvas_.grid(box, Side::bottom, x_ticks_);
    std::size_t index = 0;
    for (const Series& series : at_most(layout.panel.series, kMaxSeries)) {
      canvas_.path(outline(trace(series, layout, box), series.mark),
                   pen(index++, series.mark, series.x.size()));
    }
    if (layout.empty) canvas_.text(box.centre(), Align::centre, "No data", box.width);
    canvas_.frame(box);
    canvas_.ticks(box, Side::left, layout.ticks);
    canvas_.ticks(box, Side::bottom, x_ticks_, is_last);
    add_y_label(layout.panel.y.label, box);
    top_ = box.bottom() + (is_last ? Canvas::kBottomAxisHeight : kPanelGap);
    if (is_last) canvas_.text({box.centre().x, top_ - 11}, Align::centre, x_.label, box.width);
  }

  void note_left_out(std::size_t count, std::size_t limit, std::string_view things) {
    if (count <= limit) return;
    canvas_.text({left_, top_ + kLegendRowHeight / 2}, Align::left,
                 fmt::format("Only {} of {} {} are drawn", limit, count, things), width_);
    top_ += kLegendRowHeight;
  }

  [[nodiscard]] std::string finish(std::string_view title) const {
    return canvas_.finish(title, kWidth, top_);
  }

 private:
  [[nodiscard]] Trace trace(const Series& series, const PanelLayout& layout, const Box& box) const {
    Trace points(series.x.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (!is_drawable(series, i, x_, layout.panel.y)) continue;
      points[i] = {box.left + x_scale_.position(series.x[i]) * box.width,
                   box.bottom() - layout.scale.position(series.y[i]) * box.height};
    }
    return points;
  }

  // Above the panel, where it can hide no data.
  void add_legend(const Panel& panel) {
    constexpr double kKeyWidth = 24;
    double x = 0;
    for (std::size_t i = 0; i < std::min(panel.series.size(), kMaxSeries); ++i) {
      const Series& series = panel.series[i];
      if (series.name.empty()) continue;
      const double width = kKeyWidth + Canvas::text_width(series.name);
      if (x > 0 && x + width > width_) {
        x = 0;
        top_ += kLegendRowHeight;
      }
      const Point key{left_ + x, top_ + kLegendRowHeight / 2 - 2};
      canvas_.path(series.mark == Mark::line ? dot(key) + "h18" : dot({key.x + 14, key.y}),
                   pen(i, series.mark, 1));
      canvas_.text({key.x + kKeyWidth, key.y}, Align::left, series.name, width_ - kKeyWidth);
      x += width + 12;
    }
    if (x > 0) top_ += kLegendRowHeight;
    note_left_out(panel.series.size(), kMaxSeries, "series");
  }

  // A label that is longer than its panel breaks at the space nearest to its middle.
  void add_y_label(std::string_view label, const Box& box) {
    const double room = box.height + 3 * kPanelGap;
    const std::size_t middle = label.size() / 2;
    const std::size_t before = label.rfind(' ', middle);
    const std::size_t after = label.find(' ', middle);
    const bool use_before = before != std::string_view::npos && middle - before <= after - middle;
    const std::size_t space = use_before ? before : after;
    if (Canvas::text_width(label) <= box.height + kPanelGap || space == std::string_view::npos) {
      canvas_.upright_text({kAxisLabelWidth / 2, box.centre().y}, label, room);
      return;
    }
    canvas_.upright_text({7, box.centre().y}, label.substr(0, space), room);
    canvas_.upright_text({20, box.centre().y}, label.substr(space + 1), room);
  }

  Canvas canvas_;
  const Axis& x_;
  Scale x_scale_;
  std::vector<Tick> x_ticks_;
  double left_;
  double width_;
  double top_ = Canvas::kTitleHeight;
};

}  // namespace

std::string draw(const Plot& plot) {
  const std::vector<Panel> one_empty_panel(1);
  const std::span<const Panel> panels =
      at_most(plot.panels.empty() ? one_empty_panel : plot.panels, kMaxPanels);
  double tallest = 0;
  for (const Panel& panel : panels) tallest = std::max(tallest, panel.relative_height);

  Range x_range;
  std::vector<PanelLayout> layouts;
  double tick_width = 0;
  for (const Panel& panel : panels) {
    layouts.push_back(lay_out(panel, plot.x, tallest, x_range));
    tick_width = std::max(tick_width, Canvas::side_width(layouts.back().ticks));
  }

  PlotPainter painter(plot.x, x_range, kAxisLabelWidth + tick_width + 2);
  for (const PanelLayout& layout : layouts) painter.add_panel(layout, &layout == &layouts.back());
  painter.note_left_out(plot.panels.size(), kMaxPanels, "panels");
  return painter.finish(plot.title);
}

}  // namespace daqloop::report
