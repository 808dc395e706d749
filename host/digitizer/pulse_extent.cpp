#include "daqloop/host/digitizer/pulse_extent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace daqloop::host::digitizer {
namespace {

constexpr double kLostShare = 1e-4;  // Of the area, on each side.
constexpr std::int64_t kLongestBaseline = 4096;

// The averaged pulse. Outside what is known, it reads as its nearest end.
struct Profile {
  std::int64_t first = 0;  // From the gate, for place 0.
  std::vector<double> levels;
  double noise = 0;
  double rounding = 0;  // How much later than their places the pulses were cut out, on average.

  [[nodiscard]] std::int64_t end() const { return first + std::ssize(levels); }
  [[nodiscard]] double at(std::int64_t n) const {
    return levels[std::clamp(n, first, end() - 1) - first];
  }
  [[nodiscard]] double mean(std::int64_t begin, std::int64_t stop) const {
    double sum = 0;
    for (std::int64_t n = begin; n < stop; ++n) sum += at(n);
    return sum / static_cast<double>(stop - begin);
  }
  [[nodiscard]] Profile smoothed(double width) const {
    return {first, moving_mean(levels, static_cast<std::size_t>(width / 2)), noise, rounding};
  }
  // Where it first falls below `level`, going from `from` in steps of 1 or -1.
  [[nodiscard]] double crossing(std::int64_t from, std::int64_t step, double level) const {
    std::int64_t n = from;
    while (n >= first && n < end() && at(n + step) >= level) n += step;
    const double fall = at(n) - at(n + step);
    return static_cast<double>(n) +
           (fall > 0 ? static_cast<double>(step) * std::max(0.0, at(n) - level) / fall : 0);
  }
};

// [capture][sample]: whether a pulse that is no part of the train may reach it.
std::vector<std::vector<bool>> stray_samples(const PulseSearch& search, const Train& train) {
  std::vector<std::vector<bool>> is_stray;
  is_stray.reserve(search.lengths.size());
  for (const std::size_t length : search.lengths) is_stray.emplace_back(length);
  for (const FoundPulse& pulse : train.others) {
    std::vector<bool>& marks = is_stray[pulse.capture];
    const auto place = [&](double widths) {
      const std::int64_t n = std::llround(pulse.edge_samples + widths * pulse.width_samples);
      return marks.begin() + std::clamp<std::int64_t>(n, 0, std::ssize(marks));
    };
    std::fill(place(-1.5), place(5), true);
  }
  return is_stray;
}

struct Sum {
  double total = 0;
  double count = 0;

  void add(double value) {
    total += value;
    ++count;
  }
  [[nodiscard]] double mean() const { return total / std::max(1.0, count); }
};

// Cut out as the board would, at whole samples, so that the mean includes rounding and jitter. It
// spans a period on either side of the pulse, or the whole trace of a single one.
Profile average(std::span<const std::vector<std::uint16_t>> captures, const PulseSearch& search,
                const Train& train) {
  const auto edge = static_cast<std::int64_t>(train.first_edge_samples);
  const auto period = static_cast<std::int64_t>(train.period_samples);
  const auto count = static_cast<double>(train.members.size());
  Profile profile{.first = train.places > 1 ? edge - period : 0,
                  .noise = search.noise_codes / std::sqrt(count)};
  std::size_t size = train.places > 1 ? 2 * period : SIZE_MAX;
  if (train.places == 1) {
    for (const auto& member : train.members) {
      size = std::min(size, captures[member.pulse.capture].size());
    }
  }
  const std::vector<std::vector<bool>> is_stray = stray_samples(search, train);
  std::vector<Sum> all(size);
  std::vector<Sum> clean(size);
  for (const auto& [pulse, place] : train.members) {
    const std::vector<std::uint16_t>& codes = captures[pulse.capture];
    const double exact = static_cast<double>(place) * train.period_samples;
    profile.rounding += (std::round(exact) - exact) / count;
    for (std::size_t i = 0; i < size; ++i) {
      const std::int64_t n = profile.first + std::llround(exact) + static_cast<std::int64_t>(i);
      if (n < 0 || n >= std::ssize(codes)) continue;
      const double level = codes[n] - search.baselines_codes[pulse.capture];
      all[i].add(level);
      if (!is_stray[pulse.capture][n]) clean[i].add(level);
    }
  }
  // A stray that comes with most pulses is an echo, which the windows must allow for.
  for (std::size_t i = 0; i < size; ++i) {
    profile.levels.push_back((2 * clean[i].count > all[i].count ? clean : all)[i].mean());
  }
  return profile;
}

// Tails are at their lowest just before a pulse, so that is where the baseline is taken.
void remove_baseline(Profile& profile, std::int64_t stop, std::int64_t length) {
  if (stop - profile.first < 4) return;
  const std::int64_t begin = std::max(profile.first, stop - length);
  const double baseline = profile.mean(begin, stop);
  for (double& level : profile.levels) level -= baseline;
  double squares = 0;
  for (std::int64_t n = begin; n < stop; ++n) squares += profile.at(n) * profile.at(n);
  profile.noise = std::max(profile.noise, std::sqrt(squares / static_cast<double>(stop - begin)));
}

struct Flank {
  std::int64_t visible_end = 0;  // The first sample under the noise.
  double hidden_area = 0;
  double decay_samples = 0;
};

// Follows a flank from half height down into the noise, and takes its last stretch for exponential.
// That is right for a tail, and errs on the safe side for a Gaussian.
Flank follow_flank(const Profile& profile, double half_height_at, std::int64_t step, double height,
                   std::int64_t longest) {
  const std::int64_t start = std::llround(half_height_at);
  std::vector<double> levels;
  double limit = 0;
  double sum = 0;
  for (std::int64_t distance = 0, summed_from = 0, summed_to = 0;; ++distance) {
    // The further out, the more samples are averaged.
    const std::int64_t reach = distance / 6;
    while (summed_to <= distance + reach) sum += profile.at(start + step * summed_to++);
    while (summed_from < distance - reach) sum -= profile.at(start + step * summed_from++);
    const auto count = static_cast<double>(summed_to - summed_from);
    levels.push_back(sum / count);
    limit = std::clamp(4 * profile.noise / std::sqrt(count), 1e-5 * height, height / 6);
    if (levels.back() < limit || distance >= longest) break;
  }
  limit = std::clamp(levels.back(), limit, height / 4);
  const double upper = std::min(5 * limit, height / 2);
  const auto last_stretch = std::find_if(levels.rbegin(), levels.rend() - 1,
                                         [&](double level) { return level >= upper; });
  const double decay =
      std::max(1.0, static_cast<double>(last_stretch - levels.rbegin())) / std::log(upper / limit);
  return {start + step * (std::ssize(levels) - 1), limit * decay, decay};
}

// The first sample from `from` on that is off the baseline, or else the one past the profile.
std::int64_t first_unrest(const Profile& profile, std::int64_t from, std::int64_t step,
                          double limit) {
  std::int64_t n = from;
  while (n >= profile.first && n < profile.end() && std::abs(profile.at(n)) < limit) n += step;
  return n;
}

}  // namespace

PulseExtent measure_extent(std::span<const std::vector<std::uint16_t>> captures,
                           const PulseSearch& search, const Train& train) {
  Profile profile = average(captures, search, train);
  const double width = search.width_samples;
  const Profile shape = profile.smoothed(width / 12);
  std::int64_t top = std::llround(train.first_edge_samples);
  for (std::int64_t n = top, stop = top + std::llround(width); n <= stop; ++n) {
    if (shape.at(n) > shape.at(top)) top = n;
  }
  const double height = std::max(shape.at(top), profile.noise);
  const double rise = shape.crossing(top, -1, height / 2);
  const double fall = shape.crossing(top, 1, height / 2);
  const double foot = shape.crossing(top, -1, height / 6);
  const auto period = static_cast<std::int64_t>(train.period_samples);
  remove_baseline(profile, std::llround(rise - 4 * (rise - foot) - 2),
                  train.places > 1 ? std::max<std::int64_t>(4, period / 6) : kLongestBaseline);

  const Flank front = follow_flank(profile, rise, -1, height, top - profile.first);
  const Flank back = follow_flank(profile, fall, 1, height, profile.end() - top);
  const std::int64_t visible = back.visible_end - front.visible_end + 1;
  const double area = std::max(
      height, profile.mean(front.visible_end, back.visible_end + 1) * static_cast<double>(visible));
  const auto beyond = [&](const Flank& flank) {
    const double decays = std::max(0.0, std::log(flank.hidden_area / (kLostShare * area)));
    return std::llround(std::ceil(decays * flank.decay_samples + 1 + 2 * train.jitter_samples));
  };

  // The middle of the crown also suits a top that is flat or noisy.
  const double crown = height - std::clamp(10 * profile.noise, height / 25, height / 6);
  PulseExtent extent{.peak = (shape.crossing(top, -1, crown) + shape.crossing(top, 1, crown)) / 2 +
                             profile.rounding,
                     .begin = front.visible_end - beyond(front),
                     .end = back.visible_end + beyond(back) + 1,
                     .half_height_end = std::llround(fall) + 1,
                     .hidden_share = (front.hidden_area + back.hidden_area) / area};
  const Profile coarse = profile.smoothed(std::min(width, rise - foot + 2));
  const double limit = std::max(6 * profile.noise, 1e-3 * height);
  extent.quiet_begin = first_unrest(coarse, extent.begin - 1, -1, limit) + 1;
  extent.quiet_end = first_unrest(coarse, extent.end, 1, limit);
  return extent;
}

}  // namespace daqloop::host::digitizer
