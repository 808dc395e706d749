#include "daqloop/reference/optical/filter.hpp"

#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "daqloop/reference/optical/trace.hpp"

namespace daqloop::reference::optical {
namespace {

using daqloop::optical::kReachPixels;
using daqloop::optical::kStepsPerFrame;

struct Place {
  std::ptrdiff_t row = 0;
  std::ptrdiff_t column = 0;
};

class Neighbourhoods {
 public:
  Neighbourhoods(const Clip& clip, const FilterSettings& settings, const Delays& delays)
      : clip_(clip), settings_(settings), delays_(delays) {}

  /// For every frame of the clip. Centres must come row by row.
  Trace average(Place centre) {
    traces_.erase(
        traces_.begin(),
        traces_.lower_bound(index({std::max<std::ptrdiff_t>(centre.row - kReachPixels, 0), 0})));
    if (!is_kept(centre)) return trace_of(clip_, index(centre), {0, clip_.frames()});
    Trace sums(clip_.frames());
    double weights = 0;
    for (int down = -kReachPixels; down <= kReachPixels; ++down) {
      for (int right = -kReachPixels; right <= kReachPixels; ++right) {
        const Place place{centre.row + down, centre.column + right};
        const std::optional<int> delay = delay_between(centre, place);
        if (!delay) continue;
        const double weight =
            std::exp(-(down * down + right * right) / (2 * std::pow(settings_.sigma_pixels, 2)));
        const Trace& steps = steps_of(place);
        for (std::ptrdiff_t frame = 0; frame < std::ssize(sums); ++frame)
          sums[frame] += weight * held(steps, frame * kStepsPerFrame + *delay);
        weights += weight;
      }
    }
    for (double& sum : sums) sum /= weights;
    return sums;
  }

 private:
  [[nodiscard]] std::size_t index(Place place) const {
    return place.row * clip_.columns + place.column;
  }

  [[nodiscard]] bool is_kept(Place place) const {
    return place.row >= 0 && std::cmp_less(place.row, clip_.rows) && place.column >= 0 &&
           std::cmp_less(place.column, clip_.columns) && clip_.mask[index(place)] != 0;
  }

  [[nodiscard]] std::optional<int> walk(Place at, Place goal, bool along_row_first) const {
    int delay = 0;
    while (at.row != goal.row || at.column != goal.column) {
      const bool along_row = along_row_first ? at.column != goal.column : at.row == goal.row;
      const bool forwards = along_row ? goal.column > at.column : goal.row > at.row;
      Place next = at;
      (along_row ? next.column : next.row) += forwards ? 1 : -1;
      if (!is_kept(next)) return std::nullopt;
      const auto& links = along_row ? delays_.right : delays_.down;
      delay += forwards ? links[index(at)] : -links[index(next)];
      at = next;
    }
    return delay;
  }

  [[nodiscard]] std::optional<int> delay_between(Place centre, Place place) const {
    const std::optional<int> one = walk(centre, place, true);
    const std::optional<int> other = walk(centre, place, false);
    if (one && other) return (*one + *other) / 2;
    return one ? one : other;
  }

  const Trace& steps_of(Place place) {
    Trace& steps = traces_[index(place)];
    if (steps.empty()) steps = interpolated(trace_of(clip_, index(place), {0, clip_.frames()}));
    return steps;
  }

  const Clip& clip_;
  const FilterSettings& settings_;
  const Delays& delays_;
  std::map<std::size_t, Trace> traces_;  // Of the five rows in reach.
};

}  // namespace

std::vector<Window> windows(std::size_t video_frames, const FilterSettings& settings) {
  const std::size_t length = std::min(settings.window_frames, video_frames);
  std::vector<Window> all;
  for (std::size_t first = 0; first < video_frames; first += length) {
    const std::size_t end = std::min(first + length, video_frames);
    all.push_back({.output = {first, end - first}, .correlated = {end - length, length}});
  }
  return all;
}

std::vector<double> filter(const Clip& clip, Span output, const FilterSettings& settings,
                           const Delays& delays) {
  const std::size_t pixels = clip.rows * clip.columns;
  const int middle = settings.median_frames / 2;
  Neighbourhoods neighbourhoods(clip, settings, delays);
  std::vector<double> video(output.count * pixels);
  Trace around(settings.median_frames);
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    const Trace averages =
        neighbourhoods.average({static_cast<std::ptrdiff_t>(pixel / clip.columns),
                                static_cast<std::ptrdiff_t>(pixel % clip.columns)});
    for (std::size_t frame = 0; frame < output.count; ++frame) {
      for (int tap = 0; tap < settings.median_frames; ++tap)
        around[tap] =
            held(averages, static_cast<std::ptrdiff_t>(output.first + frame) + tap - middle);
      std::sort(around.begin(), around.end());
      video[frame * pixels + pixel] = around[middle];
    }
  }
  return video;
}

}  // namespace daqloop::reference::optical
