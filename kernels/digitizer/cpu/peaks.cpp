#include "daqloop/kernels/digitizer/cpu/peaks.hpp"

#include <bit>
#include <cstring>
#include <numeric>

namespace daqloop::kernels::digitizer::cpu {

PeakFinder::PeakFinder(const Settings& settings, const Trace& trace)
    : settings_(settings),
      trace_(trace),
      reach_(static_cast<int>(settings.smoothing / 2)),
      hysteresis_(static_cast<std::int32_t>(settings.smoothing * settings.hysteresis)),
      state_{ClockLimit(settings)} {}

std::int32_t PeakFinder::sum_at(std::int64_t n) const {
  return std::accumulate(trace_.samples(n - reach_), trace_.samples(n + reach_ + 1), 0);
}

// y[n] - y[n-1].
inline std::int32_t PeakFinder::rise_into(std::int64_t n) const {
  return *trace_.samples(n + reach_) - *trace_.samples(n - reach_ - 1);
}

// Corrects the candidates of the chunk at n, if it is the trace's first or last.
std::uint32_t PeakFinder::with_trace_ends(std::uint32_t candidates, std::int64_t n,
                                          const ChunkSums& sums) const {
  const std::int64_t last = trace_.size() - 1;
  for (const std::int64_t m : {std::int64_t{0}, last}) {
    const std::int64_t i = m - n;
    if (i < 0 || i >= kChunkSamples) continue;
    const bool found = is_place(&sums[i], m == 0, m == last) &&
                       sums[i + 2] > sum_threshold(settings_, trace_.level(m).threshold);
    candidates = (candidates & ~(1U << i)) | (found ? 1U << i : 0);
    if (m == last) candidates &= ~0U >> (kChunkSamples - 1 - i);
  }
  return candidates;
}

inline void PeakFinder::describe(std::int64_t m, const std::int32_t* y, Peak& peak) const {
  peak.position = trace_.origin() + m;
  peak.age = trace_.age(m);
  peak.baseline = trace_.level(m).baseline;
  std::memcpy(peak.sums.data(), y, sizeof peak.sums);
  peak.flags = flag_if(m < state_.above_until, kCutAtStart) |
               flag_if(m + 1 + reach_ >= trace_.size(), kCutAtEnd);
}

// Room for a peak that is confirmed at n, or null if its clock has no more.
inline Peak* PeakFinder::confirm(std::int64_t n) {
  if (state_.clock.admits(n)) return &peaks_.emplace_back();
  ++peaks_.back().left_out;
  return nullptr;
}

inline void PeakFinder::confirm_held(std::int64_t n) {
  if (Peak* peak = confirm(n)) *peak = state_.held;
  state_.holds = false;
}

// Steps 1 and 2 of the hysteresis. A held peak is followed forwards to its fall. After that, only
// the samples since the last return to the baseline set the low, so those are read backwards.
inline void PeakFinder::follow_to(std::int64_t last, std::int32_t last_y) {
  std::int64_t n = state_.followed;
  if (state_.holds) {
    const std::int32_t fallen = static_cast<std::int32_t>(state_.held.sums[2]) - hysteresis_;
    for (std::int32_t y = state_.followed_y; n < last;) {
      y += rise_into(++n);
      if (y > std::max(fallen, sum_floor(settings_, trace_.level(n).baseline))) continue;
      confirm_held(n);
      state_.low = y;
      break;
    }
  }
  std::int32_t low = kAboveAnySum;
  std::int64_t back = last;
  for (std::int32_t y = last_y; back > n; y -= rise_into(back--)) {
    low = std::min(low, y);
    if (y <= sum_floor(settings_, trace_.level(back).baseline)) break;
  }
  state_.low = back > n ? low : std::min(low, state_.low);
  state_.followed = last;
  state_.followed_y = last_y;
}

inline void PeakFinder::take_candidate(std::int64_t m, const std::int32_t* y) {
  if (hysteresis_ == 0) {
    if (Peak* peak = confirm(m)) describe(m, y, *peak);
    return;
  }
  follow_to(m, y[2]);
  if (state_.holds ? y[2] <= static_cast<std::int32_t>(state_.held.sums[2])
                   : y[2] < state_.low + hysteresis_) {
    return;
  }
  describe(m, y, state_.held);
  state_.holds = true;
}

void PeakFinder::extend_start() {
  std::int64_t& n = state_.above_until;
  for (std::int32_t y = sum_at(n);
       n < trace_.fresh_end() && y > sum_threshold(settings_, trace_.level(n).threshold);) {
    y += rise_into(++n);
  }
}

void PeakFinder::advance(std::span<const Mark> near_above) {
  if (state_.above_until == trace_.fresh_begin()) extend_start();
  if (sums_.size() < near_above.size()) {
    sums_.resize(near_above.size());
    candidates_.resize(near_above.size());
  }
  find_candidates(settings_, trace_.fresh_chunks(), near_above, sums_.data(), candidates_.data());
  for (std::size_t i = 0; i < near_above.size(); ++i) {
    const std::int64_t n = trace_.fresh_begin() + near_above[i].chunk * kChunkSamples;
    std::uint32_t left = candidates_[i];
    if (n == 0 || n + kChunkSamples >= trace_.size()) left = with_trace_ends(left, n, sums_[i]);
    for (; left != 0; left &= left - 1) {
      const int lane = std::countr_zero(left);
      take_candidate(n + lane, &sums_[i][lane]);
    }
  }
  const std::int64_t last = trace_.fresh_end() - 1;
  if (hysteresis_ > 0) follow_to(last, sum_at(last));
  if (!trace_.ended()) return;
  state_.held.flags |= kCutAtEnd;
  if (state_.holds) confirm_held(last);
  state_ = {ClockLimit(settings_)};
}

}  // namespace daqloop::kernels::digitizer::cpu
