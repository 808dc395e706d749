// Groups upstrokes into waves by continuity between neighbours, from the earliest on.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <queue>
#include <tuple>
#include <utility>

#include "daqloop/core/quantile.hpp"
#include "daqloop/host/optical/maps_field.hpp"

namespace daqloop::host::optical {
namespace {

constexpr double kLinkSeconds = 0.025;   // Between neighbours: 4 cm/s with pixels of 1 mm.
constexpr double kIslandSeconds = 0.15;  // Between parts that nothing links.
constexpr double kWholeShare = 0.75;
constexpr double kTinyShare = 0.1;      // Of the field's usual amplitude.
constexpr std::size_t kLookAhead = 64;  // Upstrokes of a pixel, and so waves in the field at once.

template <class Value>
double median_of(const Wave& wave, Value Upstroke::*field) {
  std::vector<double> values(wave.members.size());
  std::ranges::transform(wave.members, values.begin(),
                         [&](const Member& member) { return member.upstroke.*field; });
  return quantile(values, 0.5);
}

class Grouper {
 public:
  Grouper(const UpstrokeStore& store, const Field& field, double frame_rate_hz)
      : store_(store),
        field_(field),
        frame_rate_hz_(frame_rate_hz),
        pixels_(field.rows * field.columns) {
    std::vector<double> amplitudes;
    for (std::size_t pixel = 0; pixel < pixels_.size(); ++pixel) {
      if (store.count(pixel) == 0) continue;
      ++active_pixels_;
      seeds_.emplace(store.get(pixel, 0).time, pixel, 0);
      const Upstroke middle = store.get(pixel, store.count(pixel) / 2);
      if (!middle.weak && middle.amplitude > 0) amplitudes.push_back(middle.amplitude);
    }
    if (!amplitudes.empty()) tiny_amplitude_ = kTinyShare * quantile(amplitudes, 0.5);
    least_members_ =
        std::max(active_pixels_ / 20, std::min<std::size_t>(16, (field.kept_pixels + 3) / 4));
  }

  void run(const std::function<void(const Wave&)>& on_wave) {
    while (!seeds_.empty()) {
      const auto [time, pixel, index] = seeds_.top();
      seeds_.pop();
      if (pixels_[pixel].next != index) {
        queue_seed(pixel);
        continue;
      }
      hand_over_before(time - kIslandSeconds * frame_rate_hz_, on_wave);
      Wave wave = grow(pixel);
      queue_seed(pixel);
      join_islands(wave, false);
      hold(std::move(wave));
    }
    hand_over_before(HUGE_VAL, on_wave);
  }

 private:
  struct Pixel {
    std::size_t next = 0;     ///< Its earliest upstroke that no wave has.
    std::uint64_t taken = 0;  ///< A bit for each upstroke from that one.
    std::size_t wave = 0;     ///< The last that took one.
    double offered_cost = 0;  ///< The least, in the wave `offered_in`.
    std::size_t offered_in = 0;
  };
  using Entry = std::tuple<double, std::size_t, std::size_t>;  ///< A cost or time, pixel, upstroke.
  using Queue = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;

  void queue_seed(std::size_t pixel) {
    const std::size_t next = pixels_[pixel].next;
    if (next < store_.count(pixel)) seeds_.emplace(store_.get(pixel, next).time, pixel, next);
  }

  [[nodiscard]] double link_limit(const Upstroke& a, const Upstroke& b) const {
    return std::min(0.35 * std::min(a.cycle, b.cycle),
                    std::max(kLinkSeconds * frame_rate_hz_, 2.0 * std::max(a.reach, b.reach)));
  }

  /// Links that pass over a free upstroke come last, or a spiral would run into its own next turn.
  void offer(const Upstroke& from, std::size_t pixel, Queue& links) {
    Pixel& state = pixels_[pixel];
    if (state.wave == wave_) return;
    for (std::size_t ahead = 0; ahead < kLookAhead && state.next + ahead < store_.count(pixel);
         ++ahead) {
      if ((state.taken >> ahead & 1) != 0) continue;
      const Upstroke to = store_.get(pixel, state.next + ahead);
      const double delay = std::abs(to.time - from.time);
      if (delay <= link_limit(from, to)) {
        const double cost = delay + static_cast<double>(ahead * field_.frames);
        if (state.offered_in == wave_ && state.offered_cost <= cost) return;
        state.offered_in = wave_;
        state.offered_cost = cost;
        links.emplace(cost, pixel, state.next + ahead);
        return;
      }
      if (to.time > from.time) return;
    }
  }

  Wave grow(std::size_t seed) {
    ++wave_;
    Wave wave;
    Queue links;
    links.emplace(0, seed, pixels_[seed].next);
    while (!links.empty()) {
      const auto [cost, pixel, index] = links.top();
      links.pop();
      Pixel& state = pixels_[pixel];
      if (state.wave == wave_) continue;
      state.wave = wave_;
      state.taken |= std::uint64_t{1} << (index - state.next);
      for (; (state.taken & 1) != 0; state.taken >>= 1) ++state.next;
      const Upstroke upstroke = store_.get(pixel, index);
      wave.members.push_back({pixel, upstroke});
      const std::size_t column = pixel % field_.columns;
      if (column > 0) offer(upstroke, pixel - 1, links);
      if (column + 1 < field_.columns) offer(upstroke, pixel + 1, links);
      if (pixel >= field_.columns) offer(upstroke, pixel - field_.columns, links);
      if (pixel + field_.columns < pixels_.size()) offer(upstroke, pixel + field_.columns, links);
    }
    return wave;
  }

  [[nodiscard]] double distance(const Member& a, const Member& b) const {
    const auto [a_row, a_column] =
        std::ldiv(static_cast<long>(a.pixel), static_cast<long>(field_.columns));
    const auto [b_row, b_column] =
        std::ldiv(static_cast<long>(b.pixel), static_cast<long>(field_.columns));
    return static_cast<double>(std::abs(a_row - b_row) + std::abs(a_column - b_column));
  }

  [[nodiscard]] bool tissue_between(const Member& a, const Member& b) const {
    const auto columns = static_cast<Frame>(field_.columns);
    const auto from = static_cast<Frame>(a.pixel);
    const auto to = static_cast<Frame>(b.pixel);
    const auto steps = static_cast<Frame>(distance(a, b));
    int active = 0;
    for (Frame step = 1; step < steps; ++step) {
      const Frame row = from / columns + (to / columns - from / columns) * step / steps;
      const Frame column = from % columns + (to % columns - from % columns) * step / steps;
      active += store_.count(row * columns + column) > 0 ? 1 : 0;
    }
    return active > 2;
  }

  /// The delay where the growing wave and another come closest, or infinity if they are two beats.
  [[nodiscard]] double island_delay(const Wave& wave, const Wave& other, bool across_tissue) const {
    const std::size_t smaller = std::min(wave.members.size(), other.members.size());
    std::size_t shared = 0;
    for (const Member& member : other.members) {
      if (pixels_[member.pixel].wave == wave_ && ++shared > smaller / 20) return HUGE_VAL;
    }
    const auto nearest = [&](const Wave& among, const Member& to) -> const Member& {
      return *std::ranges::min_element(among.members, {},
                                       [&](const Member& member) { return distance(member, to); });
    };
    const Member& here = nearest(wave, nearest(other, wave.members.front()));
    const Member& there = nearest(other, here);
    if (!across_tissue && tissue_between(here, there)) return HUGE_VAL;
    double limit = std::min(kIslandSeconds * frame_rate_hz_,
                            0.5 * std::min(here.upstroke.cycle, there.upstroke.cycle));
    if (smaller < least_members_)
      limit = std::min(limit, link_limit(here.upstroke, there.upstroke) * distance(here, there));
    const double delay = std::abs(here.upstroke.time - there.upstroke.time);
    return delay < limit ? delay : HUGE_VAL;
  }

  /// Parts with other tissue between them may be a wavelength apart, so they wait until that has
  /// had its turn.
  void join_islands(Wave& wave, bool across_tissue) {
    while (!pending_.empty()) {
      std::vector<double> delays(pending_.size());
      std::ranges::transform(pending_, delays.begin(), [&](const Wave& other) {
        return island_delay(wave, other, across_tissue);
      });
      const auto best = std::ranges::min_element(delays) - delays.begin();
      if (std::isinf(delays[best])) break;
      for (const Member& member : pending_[best].members) {
        if (std::exchange(pixels_[member.pixel].wave, wave_) != wave_)
          wave.members.push_back(member);
      }
      pending_.erase(pending_.begin() + best);
    }
  }

  void hold(Wave wave) {
    const auto [first, last] = std::ranges::minmax(
        wave.members, {}, [](const Member& member) { return member.upstroke.time; });
    wave.first = first.upstroke.time;
    wave.last = last.upstroke.time;
    wave.median = median_of(wave, &Upstroke::time);
    pending_.insert(std::ranges::upper_bound(pending_, wave.median, {}, &Wave::median),
                    std::move(wave));
  }

  /// A wave that is under way at an end of the video might have reached all active pixels.
  [[nodiscard]] bool is_whole(const Wave& wave) const {
    const double edge = 3 * median_of(wave, &Upstroke::reach);
    const bool cut = wave.first < edge || wave.last + edge > static_cast<double>(field_.frames);
    const auto whole = static_cast<double>(std::ranges::count_if(
        wave.members, [](const Member& member) { return member.upstroke.whole; }));
    return whole >= kWholeShare * static_cast<double>(cut ? active_pixels_ : wave.members.size());
  }

  [[nodiscard]] bool is_stray(const Wave& wave) const {
    const double tiny = 2 * wave.members.size() < active_pixels_ ? tiny_amplitude_ : 0;
    const auto strong = [&](const Member& member) {
      return !member.upstroke.weak && !(member.upstroke.amplitude < tiny);
    };
    return std::cmp_less(std::ranges::count_if(wave.members, strong), least_members_);
  }

  void hand_over_before(double time, const std::function<void(const Wave&)>& on_wave) {
    while (!pending_.empty() && pending_.front().last < time) {
      Wave wave = std::move(pending_.front());
      pending_.erase(pending_.begin());
      ++wave_;
      for (const Member& member : wave.members) pixels_[member.pixel].wave = wave_;
      const std::size_t members = wave.members.size();
      join_islands(wave, true);
      if (wave.members.size() > members) {
        hold(std::move(wave));
      } else if (!is_stray(wave)) {
        wave.whole = is_whole(wave);
        on_wave(wave);
      }
    }
  }

  const UpstrokeStore& store_;
  Field field_;
  double frame_rate_hz_;
  std::vector<Pixel> pixels_;
  std::size_t active_pixels_ = 0;
  std::size_t least_members_ = 0;
  double tiny_amplitude_ = 0;  ///< Makes no beat in a small part of the field.
  std::size_t wave_ = 0;
  Queue seeds_;                ///< One for each pixel with upstrokes left; it may be out of date.
  std::vector<Wave> pending_;  ///< By median. An island may still join them.
};

}  // namespace

UpstrokeStore::UpstrokeStore(std::size_t pixels, const Room& room)
    : store_(pixels, sizeof(Upstroke), 1, room), counts_(pixels) {}

void UpstrokeStore::put(std::size_t pixel, std::span<const Upstroke> upstrokes) {
  if (upstrokes.empty()) return;
  const std::scoped_lock lock(writing_);
  store_.write({{0, upstrokes.size()}, {pixel, 1}, {0, sizeof(Upstroke)}},
               {reinterpret_cast<const std::uint8_t*>(upstrokes.data()), upstrokes.size_bytes()});
  counts_[pixel] = static_cast<std::uint32_t>(upstrokes.size());
}

Upstroke UpstrokeStore::get(std::size_t pixel, std::size_t index) const {
  Upstroke upstroke;
  store_.read({{index, 1}, {pixel, 1}, {0, sizeof(Upstroke)}},
              {reinterpret_cast<std::uint8_t*>(&upstroke), sizeof upstroke});
  return upstroke;
}

void group_waves(const UpstrokeStore& upstrokes, const Field& field, double frame_rate_hz,
                 const std::function<void(const Wave&)>& on_wave) {
  Grouper(upstrokes, field, frame_rate_hz).run(on_wave);
}

}  // namespace daqloop::host::optical
