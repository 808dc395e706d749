#include "daqloop/host/digitizer/train_fit.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "daqloop/core/quantile.hpp"

namespace daqloop::host::digitizer {
namespace {

constexpr double kShortestPeriod = 8;
constexpr double kLeastTolerance = 1.5;  // The gate alone is uncertain by a sample.
constexpr std::size_t kTriedPeriods = 6;
constexpr std::size_t kTriedAnchors = 16;
// A log likelihood ratio. The best of all grids through random pulses reaches about half of it.
constexpr double kConvincing = 30;

using Member = Train::Member;

struct Cluster {
  double mean = 0;
  std::size_t size = 0;
};

// Takes the most values that lie within `span` of each other out of a sorted list.
Cluster take_densest(std::vector<double>& sorted, double span) {
  auto best = sorted.begin();
  std::ptrdiff_t size = 0;
  for (auto first = sorted.begin(); first != sorted.end(); ++first) {
    const std::ptrdiff_t count = std::upper_bound(first, sorted.end(), *first + span) - first;
    if (count > size) std::tie(best, size) = std::pair(first, count);
  }
  const double mean = std::accumulate(best, best + size, 0.0) / static_cast<double>(size);
  sorted.erase(best, best + size);
  return {mean, static_cast<std::size_t>(size)};
}

// The commonest distances between neighbours, also with one pulse in between.
std::vector<double> likely_periods(std::span<const FoundPulse> pulses, double tolerance) {
  std::vector<double> distances;
  for (std::size_t i = 0; i < pulses.size(); ++i) {
    for (std::size_t j = i + 1; j < std::min(i + 3, pulses.size()); ++j) {
      const double distance = pulses[j].edge_samples - pulses[i].edge_samples;
      if (pulses[j].capture == pulses[i].capture && distance >= kShortestPeriod) {
        distances.push_back(distance);
      }
    }
  }
  std::sort(distances.begin(), distances.end());
  std::vector<double> periods;
  while (!distances.empty() && periods.size() < kTriedPeriods) {
    periods.push_back(take_densest(distances, 2 * tolerance).mean);
  }
  return periods;
}

double residual(const Train& train, const Member& member) {
  return member.pulse.edge_samples - train.edge_of(member.place);
}

// Makes members of the pulses within `tolerance` of a place from `first` to `last`.
void gather(Train& train, std::span<const FoundPulse> pulses, double tolerance, double first,
            double last) {
  train.members.clear();
  train.others.clear();
  for (const FoundPulse& pulse : pulses) {
    const double place =
        train.period_samples > 0
            ? std::round((pulse.edge_samples - train.first_edge_samples) / train.period_samples)
            : 0;
    const Member member{pulse, static_cast<std::int64_t>(place)};
    const bool is_taken = !train.members.empty() && train.members.back().place == member.place &&
                          train.members.back().pulse.capture == pulse.capture;
    if (place >= first && place <= last && !is_taken &&
        std::abs(residual(train, member)) <= tolerance) {
      train.members.push_back(member);
    } else {
      train.others.push_back(pulse);
    }
  }
}

// Least squares. Each capture has an intercept of its own, since its gate was rounded to a sample.
void fit_line(Train& train) {
  if (train.members.empty()) return;
  double xx = 0;
  double xy = 0;
  double yy = 0;
  double freedom = -1;
  for (auto first = train.members.begin(); first != train.members.end();) {
    double count = 0;
    double sum_x = 0;
    double sum_y = 0;
    for (const std::size_t capture = first->pulse.capture;
         first != train.members.end() && first->pulse.capture == capture; ++first) {
      const auto x = static_cast<double>(first->place);
      const double y = residual(train, *first);
      ++count;
      sum_x += x;
      sum_y += y;
      xx += x * x;
      xy += x * y;
      yy += y * y;
    }
    xx -= sum_x * sum_x / count;
    xy -= sum_x * sum_y / count;
    yy -= sum_y * sum_y / count;
    freedom += count - 1;
  }
  if (xx > 0.25) {
    train.period_samples += xy / xx;
    train.period_error_samples =
        freedom > 0 ? std::sqrt(std::max(0.0, yy - xy * xy / xx) / freedom / xx) : NAN;
  }
  double sum = 0;
  double squares = 0;
  for (const Member& member : train.members) {
    sum += residual(train, member);
    squares += std::pow(residual(train, member), 2);
  }
  const auto count = static_cast<double>(train.members.size());
  train.first_edge_samples += sum / count;
  train.jitter_samples = std::sqrt(std::max(0.0, squares - sum * sum / count) / count);
}

// Five sigmas, from the median so that a neighbouring train does not widen it.
double tolerance_of(const Train& train) {
  std::vector<double> distances{0};
  for (const Member& member : train.members) distances.push_back(std::abs(residual(train, member)));
  const double sigma = quantile(distances, 0.55) / 0.755;
  return std::min(std::max(kLeastTolerance, 5 * sigma), train.period_samples / 4);
}

class GridSearch {
 public:
  explicit GridSearch(const PulseSearch& search)
      : lengths_(search.lengths), first_tolerance_(3 + search.width_samples / 10) {
    std::sort(lengths_.begin(), lengths_.end());
    samples_ = std::accumulate(lengths_.begin(), lengths_.end(), 0.0);
  }

  [[nodiscard]] std::optional<Train> best_train(std::span<const FoundPulse> pulses) const {
    std::optional<Train> best;
    double best_score = 0;
    const std::size_t anchors = std::min(pulses.size(), kTriedAnchors);
    for (const double period : likely_periods(pulses, first_tolerance_)) {
      for (std::size_t i = 0; i < anchors; ++i) {
        // Steps of the golden ratio fall in with no pattern of pulses.
        const double share = std::fmod(0.618034 * static_cast<double>(i), 1.0);
        const auto anchor = static_cast<std::size_t>(share * static_cast<double>(pulses.size()));
        Train train = grow(pulses, pulses[anchors == pulses.size() ? i : anchor], period);
        if (const double score = score_of(train); score > best_score) {
          best_score = score;
          best = std::move(train);
        }
      }
    }
    return best;
  }

 private:
  // The reach doubles, so that the period is always known well enough for the next places.
  [[nodiscard]] Train grow(std::span<const FoundPulse> pulses, const FoundPulse& anchor,
                           double period) const {
    Train train{.first_edge_samples = anchor.edge_samples, .period_samples = period};
    double tolerance = std::min(first_tolerance_, period / 4);
    for (std::size_t reach = 4; reach < 8 * lengths_.back() / std::lround(period) + 8; reach *= 2) {
      gather(train, pulses, tolerance, -static_cast<double>(reach), static_cast<double>(reach));
      fit_line(train);
      if (train.members.size() < 12) train.period_samples = period;
    }
    // The tolerance follows the jitter, and the train's ends follow the tolerance. A fit that does
    // not settle has caught no train.
    for (int pass = 0; pass < 8; ++pass) {
      tolerance = tolerance_of(train);
      gather(train, pulses, tolerance, -HUGE_VAL, HUGE_VAL);
      if (train.members.empty()) break;
      const auto [first, last] = extent_of(train, tolerance);
      train.first_edge_samples = train.edge_of(first);
      train.places = last - first + 1;
      gather(train, pulses, tolerance, 0, static_cast<double>(last - first));
      fit_line(train);
      if (pass > 0 && std::abs(tolerance_of(train) / tolerance - 1) < 0.2) return train;
    }
    return {};
  }

  [[nodiscard]] double captures_reaching(double edge) const {
    const auto is_short = [&](std::size_t length) { return static_cast<double>(length) <= edge; };
    return static_cast<double>(lengths_.end() -
                               std::partition_point(lengths_.begin(), lengths_.end(), is_short));
  }

  // That one of so many pulses, spread evenly, falls on a given place.
  [[nodiscard]] double chance_of(std::size_t pulses, double tolerance) const {
    return std::clamp(2 * tolerance * static_cast<double>(pulses) / samples_, 1e-4, 0.9);
  }

  // The run of places that most favours a train over stray pulses.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> extent_of(const Train& train,
                                                                double tolerance) const {
    const auto [lowest, highest] =
        std::minmax_element(train.members.begin(), train.members.end(),
                            [](const Member& a, const Member& b) { return a.place < b.place; });
    std::vector<double> hits(highest->place - lowest->place + 1);
    for (const Member& member : train.members) ++hits[member.place - lowest->place];
    const double chance = std::min(0.1, chance_of(train.others.size(), tolerance));
    std::int64_t first = 0;
    std::int64_t last = 0;
    double best = 0;
    double sum = 0;
    for (std::int64_t start = 0, i = 0; i < std::ssize(hits); ++i) {
      const double captures = std::max(1.0, captures_reaching(train.edge_of(lowest->place + i)));
      // Many captures can show a place that only the longer trains fill.
      const double filled = std::max(0.6 / std::pow(captures, 0.25), 2 * chance);
      if (sum <= 0) std::tie(start, sum) = std::pair(i, 0.0);
      sum += hits[i] * std::log(filled / chance) - captures * (filled - chance);
      if (sum > best) std::tie(first, last, best) = std::tuple(start, i, sum);
    }
    // An end that is far emptier than the place next to it is a stray pulse's.
    while (first < last && 3 * hits[first] < hits[first + 1] + (hits[first] == 0)) ++first;
    while (first < last && 3 * hits[last] < hits[last - 1] + (hits[last] == 0)) --last;
    return {lowest->place + first, lowest->place + last};
  }

  // 0 if the train may be chance. Empty places and a loose fit cost, which rules out half the
  // period and a wrong one. A low pulse counts less, which rules out a train of echoes.
  [[nodiscard]] double score_of(const Train& train) const {
    if (train.places < 2 || train.members.size() < 2) return 0;
    // A crowd of pulses at random times fills any grid this loosely.
    if (train.jitter_samples > train.period_samples / 12) return 0;
    const auto hits = static_cast<double>(train.members.size());
    const std::size_t pulses = train.members.size() + train.others.size();
    double chances = 0;
    for (std::int64_t place = 0; place < train.places; ++place) {
      chances += captures_reaching(train.edge_of(place));
    }
    const double filled = std::min(hits / chances, 0.99);
    const double chance = chance_of(pulses, tolerance_of(train));
    const double per_hit = std::log(filled / chance);
    // One full place is a train of one, and no evidence of a period.
    const double evidence = (hits - captures_reaching(train.edge_of(0))) * per_hit +
                            (chances - hits) * std::log((1 - filled) / (1 - chance));
    const bool is_plain = filled >= 0.9 && hits >= 0.75 * static_cast<double>(pulses);
    if (!is_plain && (filled < 2 * chance || evidence < kConvincing)) return 0;

    double heights = 0;
    for (const Member& member : train.members) heights += member.pulse.height_codes;
    return std::pow(heights / hits, 0.125) * hits * std::log1p(filled / chance);
  }

  std::vector<std::size_t> lengths_;  // In order.
  double samples_ = 0;
  double first_tolerance_;
};

Cluster commonest_edge(std::span<const FoundPulse> pulses, double span) {
  std::vector<double> edges(pulses.size());
  std::transform(pulses.begin(), pulses.end(), edges.begin(),
                 [](const FoundPulse& pulse) { return pulse.edge_samples; });
  std::sort(edges.begin(), edges.end());
  return take_densest(edges, span);
}

// A triggered trace: the captures' highest pulses lie at one place, or far more pulses than chance
// would put there.
std::optional<Train> single_pulse(const PulseSearch& search) {
  std::vector<FoundPulse> highest;
  for (const FoundPulse& pulse : search.pulses) {
    if (highest.empty() || highest.back().capture != pulse.capture) highest.push_back(pulse);
    if (pulse.height_codes > highest.back().height_codes) highest.back() = pulse;
  }
  const double span = 6 + search.width_samples;
  Cluster cluster = commonest_edge(highest, span);
  const auto is_rival = [&](const FoundPulse& pulse) {
    return 2 * pulse.height_codes > highest.front().height_codes;
  };
  const bool stands_out =
      highest.size() > 1 ? cluster.size > 1 && 3 * cluster.size >= highest.size()
                         : std::count_if(search.pulses.begin(), search.pulses.end(), is_rival) == 1;
  if (!stands_out) {
    cluster = commonest_edge(search.pulses, span);
    const auto found = static_cast<double>(cluster.size);
    const double expected = span * static_cast<double>(search.pulses.size()) /
                            static_cast<double>(search.lengths[highest.front().capture]);
    if (found * std::log(found / expected) - found + expected < kConvincing) return std::nullopt;
  }
  if (4 * cluster.size < search.lengths.size()) return std::nullopt;

  Train train{.first_edge_samples = cluster.mean};
  gather(train, search.pulses, span, 0, 0);
  fit_line(train);
  return train;
}

}  // namespace

std::optional<Train> fit_train(const PulseSearch& search) {
  if (search.pulses.empty()) return std::nullopt;
  const GridSearch grids(search);
  std::optional<Train> train = grids.best_train(search.pulses);
  if (!train) return single_pulse(search);
  // A long capture holds later gates' trains too. Anything much shorter is the previous one's end.
  for (;;) {
    std::vector<FoundPulse> earlier;
    std::copy_if(search.pulses.begin(), search.pulses.end(), std::back_inserter(earlier),
                 [&](const FoundPulse& pulse) {
                   return pulse.edge_samples < train->edge_of(0) - train->period_samples / 2;
                 });
    std::optional<Train> before = grids.best_train(earlier);
    if (!before || 2 * before->places < train->places ||
        std::abs(before->period_samples / train->period_samples - 1) > 0.01) {
      return train;
    }
    gather(*before, search.pulses, tolerance_of(*before), 0,
           static_cast<double>(before->places - 1));
    train = std::move(before);
  }
}

}  // namespace daqloop::host::digitizer
