#include "daqloop/testbench/sweep/usual_figures.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "daqloop/testbench/sweep/drawing.hpp"

namespace daqloop::testbench::sweep {
namespace {

constexpr std::size_t kMostCandidates = 200;
constexpr std::size_t kMostCurvesOfAMetric = 6;

std::string stem_of(const Measure& measure) {
  return measure.is_metric() ? measure.name() : measure.quantity() + "-" + measure.name();
}

bool varies(const FigureData& data) {
  const std::vector<double> values = values_of(data.curves());
  return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
}

}  // namespace

void UsualFigures::add(const PointSummary& point, const Ranks& ranks) {
  for (const auto& [key, precision] : point.estimates) {
    if (!estimates_.insert(key).second) continue;
    const bool is_relative = std::isfinite(precision.truth) && precision.truth != 0;
    const auto statistic = [&quantity = key.quantity](const char* name) {
      return Measure(name, quantity, "");
    };
    const Measure error = statistic(is_relative ? "relative_error_percent" : "rmse");
    if (quantities_.insert(key.quantity).second) {
      add_plots(Kind::error, error);
      add_plots(Kind::second_error, statistic(is_relative ? "rmse" : "bias"));
      // A scatter plot has no line for the bound.
      if (!axes_.is_grid && std::isfinite(precision.bound))
        add_plots(Kind::second_error, statistic("rmse_over_bound"));
    }
    add_map(Kind::error_map, error, key.estimator);
  }
  for (const auto& [name, mean] : point.metrics) {
    const bool is_listed = std::ranges::count(listed_, name) > 0;
    if (!is_listed && (!listed_.empty() || !estimates_.empty() || name.ends_with("_per_cpu_s")))
      continue;
    const auto [entry, is_new] = has_interval_.try_emplace(name, false);
    entry->second |= mean.low < mean.high;
    if (!is_new) continue;
    add_plots(is_listed ? Kind::listed_metric : Kind::other_metric, Measure(name));
    add_map(is_listed ? Kind::listed_metric : Kind::other_metric, Measure(name), "");
  }
  for (Candidate& candidate : candidates_) candidate.data.add(point, ranks);
}

std::vector<std::size_t> UsualFigures::varied_axes() const {
  std::vector<std::size_t> varied;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (axes_[axis].size() != 1) varied.push_back(axis);
  }
  if (varied.empty() && axes_.size() > 0) return {0};
  return varied;
}

void UsualFigures::add_plots(Kind kind, const Measure& measure) {
  const std::vector<std::size_t> varied = varied_axes();
  for (const std::size_t axis : varied) {
    FigureSpec spec{.name = stem_of(measure) + "-by-" + axes_[axis].name(),
                    .x = FigureAxis{.axis = axis},
                    .y = FigureAxis{.measures = {measure}},
                    .by_estimator = !measure.is_metric()};
    if (axes_.is_grid) spec.along = axis;
    if (measure.is_metric() && varied.size() == 2) {
      const std::size_t other = varied[axis == varied[0] ? 1 : 0];
      if (axes_[other].size() > 0 && axes_[other].size() <= kMostCurvesOfAMetric)
        spec.series = {other};
    }
    add_candidate(kind, std::move(spec));
  }
}

void UsualFigures::add_map(Kind kind, const Measure& measure, const std::string& estimator) {
  const std::vector<std::size_t> varied = varied_axes();
  if (!axes_.is_grid || varied.size() < 2) return;
  add_candidate(kind,
                {.name = stem_of(measure) + "-map" + (estimator.empty() ? "" : "-" + estimator),
                 .x = FigureAxis{.axis = varied[0]},
                 .y = FigureAxis{.axis = varied[1]},
                 .colour = FigureAxis{.measures = {measure}},
                 .along = varied[0],
                 .estimators = estimator.empty() ? Texts{} : Texts{estimator}});
}

void UsualFigures::add_candidate(Kind kind, FigureSpec spec) {
  if (candidates_.size() == kMostCandidates) return;
  std::ranges::replace_if(spec.name, std::not_fn(is_safe_in_file_name), '_');
  spec.name = names_.unique(spec.name.substr(0, 150));
  candidates_.push_back({kind, FigureData(std::move(spec), axes_, requirements_)});
}

std::vector<const FigureData*> UsualFigures::worth_drawing() const {
  // With one seed few metrics have an interval, and then those that vary must do.
  const bool any_interval =
      std::ranges::any_of(has_interval_, [](const auto& entry) { return entry.second; });
  std::vector<const Candidate*> kept;
  for (const Candidate& each : candidates_) {
    if (each.kind != Kind::other_metric ||
        (estimates_.empty() && (any_interval ? has_interval_.at(each.data.spec().values()[0].name())
                                             : varies(each.data)))) {
      kept.push_back(&each);
    }
  }
  std::ranges::stable_sort(kept, {}, &Candidate::kind);
  std::vector<const FigureData*> figures(kept.size());
  std::ranges::transform(kept, figures.begin(), [](const Candidate* each) { return &each->data; });
  return figures;
}

}  // namespace daqloop::testbench::sweep
