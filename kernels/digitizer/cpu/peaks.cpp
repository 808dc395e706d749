#include "daqloop/kernels/digitizer/cpu/peaks.hpp"

#include <bit>
#include <cstring>
#include <numeric>

namespace daqloop::kernels::digitizer::cpu {
namespace {

// One pass over fresh samples. It has its own copy of the state, which can then stay in registers.
struct Walk {
  [[nodiscard]] std::int32_t sum_at(std::int64_t n) const {
    return std::accumulate(trace.samples(n - reach), trace.samples(n + reach + 1), 0);
  }

  // y[n] - y[n-1].
  [[nodiscard]] std::int32_t rise_into(std::int64_t n) const {
    return *trace.samples(n + reach) - *trace.samples(n - reach - 1);
  }

  void extend_start(std::int64_t end) {
    std::int64_t& n = state.above_until;
    for (std::int32_t y = sum_at(n); n < end && y > sum_threshold(settings, trace.threshold(n));) {
      y += rise_into(++n);
    }
  }

  void describe(std::int64_t m, const std::int32_t* y, Peak& peak) {
    peak.position = trace.origin + m;
    peak.age = trace.age(m);
    peak.baseline = trace.baseline(m);
    std::memcpy(peak.sums.data(), y, sizeof peak.sums);
    peak.left_out = 0;
    peak.flags = flag_if(m < state.above_until, kCutAtStart) |
                 flag_if(m + 1 + reach >= trace.size, kCutAtEnd);
    if (y[2] >= settings.full_scale &&
        std::count(trace.samples(m - reach), trace.samples(m + reach + 1), settings.full_scale) >
            0) {
      peak.flags |= kClipped;
    }
  }

  // Whether there is room for a peak that is confirmed at n.
  bool confirm(std::int64_t n) {
    if (state.clock.admits(n)) return true;
    ++next[-1].left_out;
    return false;
  }

  void confirm_held(std::int64_t n) {
    if (confirm(n)) *next++ = held;
    state.top = -1;
  }

  // Steps 1 and 2 of the hysteresis. A held peak is followed forwards to its fall. After that, only
  // the samples since the last return to the baseline set the low, so those are read backwards,
  // and only until one is low enough for the caller to hold a peak.
  void follow_to(std::int64_t last, std::int32_t last_y, std::int32_t low_enough) {
    std::int64_t n = state.followed;
    for (std::int32_t y = state.followed_y; state.top >= 0 && n < last;) {
      y += rise_into(++n);
      if (y + hysteresis > state.top && y > sum_floor(settings, trace.baseline(n))) continue;
      confirm_held(n);
      state.low = y;
    }
    std::int32_t low = kAboveAnySum;
    std::int64_t back = last;
    for (std::int32_t y = last_y; back > n; y -= rise_into(back--)) {
      low = std::min(low, y);
      if (y <= low_enough || y <= sum_floor(settings, trace.baseline(back))) break;
    }
    state.low = back > n ? low : std::min(low, state.low);
    state.followed = last;
    state.followed_y = last_y;
  }

  void take_candidate(std::int64_t m, const std::int32_t* y) {
    if (hysteresis == 0) {
      if (confirm(m)) describe(m, y, *next++);
      return;
    }
    follow_to(m, y[2], y[2] - hysteresis);
    if (state.top >= 0 ? y[2] <= state.top : y[2] < state.low + hysteresis) return;
    describe(m, y, held);
    state.top = y[2];
  }

  const Settings& settings;
  TraceView trace;
  PeakState state;
  Peak& held;
  Peak* next;
  std::int64_t reach = settings.smoothing / 2;
  std::int32_t hysteresis = sum_hysteresis(settings);
};

}  // namespace

// A trace's first and last sample have rules of their own.
void PeakFinder::correct_candidates(const TraceView& trace, const Marks& marks, std::size_t index) {
  const std::int64_t n = marks.begin + marks.chunks[index] * kChunkSamples;
  const std::int64_t last = trace.size - 1;
  std::uint32_t& candidates = candidates_[index];
  for (const std::int64_t m : {std::int64_t{0}, last}) {
    const std::int64_t i = m - n;
    if (i < 0 || i >= kChunkSamples) continue;
    const std::int32_t* y = &sums_[index][i];
    const bool found =
        is_place(y, m == 0, m == last) && y[2] > sum_threshold(settings_, trace.threshold(m));
    candidates = (candidates & ~(1U << i)) | (found ? 1U << i : 0);
    if (m == last) candidates &= ~0U >> (kChunkSamples - 1 - i);
  }
}

[[gnu::flatten]] void PeakFinder::advance(const Trace& trace, const Marks& near_above) {
  const Marks marks = near_above;
  const std::size_t count = marks.chunks.size();
  if (sums_.size() < count) {
    sums_.resize(count);
    candidates_.resize(count);
  }
  if (count > 0) {
    find_candidates(settings_, trace.fresh_chunks(), marks.chunks, sums_.data(),
                    candidates_.data());
    for (const std::size_t index : {std::size_t{0}, count - 1}) {
      correct_candidates(trace.view(), marks, index);
    }
  }
  Walk walk{settings_, trace.view(), state_, held_, peaks.room_for(count * kChunkSamples + 1)};
  if (state_.above_until == marks.begin) walk.extend_start(trace.fresh_end());
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t n = marks.begin + marks.chunks[i] * kChunkSamples;
    for (std::uint32_t left = candidates_[i]; left != 0; left &= left - 1) {
      const int lane = std::countr_zero(left);
      walk.take_candidate(n + lane, &sums_[i][lane]);
    }
  }
  const std::int64_t last = trace.fresh_end() - 1;
  if (walk.hysteresis > 0) walk.follow_to(last, walk.sum_at(last), -1);
  if (trace.ended() && walk.state.top >= 0) {
    held_.flags |= kCutAtEnd;
    walk.confirm_held(last);
  }
  peaks.end_at(walk.next);
  state_ = trace.ended() ? PeakState{ClockLimit(settings_)} : walk.state;
}

}  // namespace daqloop::kernels::digitizer::cpu
