#include "daqloop/testbench/digitizer/recording_preview.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <tuple>
#include <utility>

#include "daqloop/core/quantile.hpp"

namespace daqloop::testbench::digitizer {
namespace {

constexpr double kPreviewSamples = 1 << 19;
constexpr std::size_t kNoiseLag = 7;  // As the threshold's own estimate.
constexpr std::size_t kLeadSamples = 16;

// The pulse whose samples stand above the noise from `begin` to `end`.
RoughPulse measure(std::span<const double> heights, std::size_t begin, std::size_t end) {
  const auto run = heights.subspan(begin, end - begin);
  const auto top = std::max_element(run.begin(), run.end());
  const auto extent = [&](double share) {
    const auto is_below = [&](double height) { return height < share * *top; };
    const auto first = std::find_if(std::make_reverse_iterator(top), run.rend(), is_below).base();
    return std::pair{begin + (first - run.begin()),
                     begin + (std::find_if(top, run.end(), is_below) - run.begin())};
  };
  RoughPulse pulse{.height = *top, .top = begin + (top - run.begin())};
  std::tie(pulse.begin, pulse.end) = extent(0.1);
  std::tie(pulse.half_begin, pulse.half_end) = extent(0.5);
  pulse.has_end = end < heights.size();
  return pulse;
}

// From `first` on. One that was there before it may be a step, or the baseline before a long pulse.
void find_pulses(std::span<const double> heights, std::size_t first, double floor,
                 double least_height, std::vector<RoughPulse>& pulses) {
  for (std::size_t begin = first; begin < heights.size(); ++begin) {
    std::size_t end = begin;
    while (end < heights.size() && heights[end] > floor) ++end;
    if (begin > first && end > begin) {
      const RoughPulse pulse = measure(heights, begin, end);
      if (pulse.height > least_height) pulses.push_back(pulse);
    }
    begin = end;
  }
}

double median_of_first(std::span<const double> levels, std::size_t count) {
  std::vector<double> first(levels.begin(), levels.begin() + std::min(count, levels.size()));
  return quantile(first, 0.5);
}

// 1 or -1 if a flat start is followed by a sudden pulse that nears or passes the median; else 0.
int side_filled(std::span<const double> trace, double sigma, double grid) {
  if (trace.size() < 2 * kLeadSamples) return 0;
  const double lead = median_of_first(trace, kLeadSamples);
  std::vector<double> heights(trace.begin(), trace.end());
  const double up = quantile(heights, 0.6) - lead;
  const double down = quantile(heights, 0.4) - lead;
  const double shift = up > -down ? up : down;
  const auto is_off = [&](double level) { return std::abs(level - lead) > 4 * sigma + grid; };
  if (std::abs(shift) <= 3 * sigma + grid ||
      std::any_of(trace.begin(), trace.begin() + kLeadSamples, is_off)) {
    return 0;
  }
  const int side = shift > 0 ? 1 : -1;
  for (std::size_t n = 0; n < trace.size(); ++n) heights[n] = side * (trace[n] - lead);
  const RoughPulse pulse = measure(heights, 0, heights.size());
  return 8 * (pulse.half_begin - pulse.begin) < pulse.end - pulse.begin ? side : 0;
}

}  // namespace

Preview::Preview(Recording& recording, const ChannelSurvey& channel, double grid)
    : grid_(grid),
      span_(channel.highest - channel.lowest),
      // In a very short trace, a pulse would spoil most differences over the usual lag.
      noise_lag_(channel.longest_trace < kShortestBlock ? 1 : kNoiseLag) {
  const double share = kPreviewSamples / static_cast<double>(channel.samples);
  double taken = 0;
  recording.rewind(channel);
  while (const Piece* piece = recording.next()) {
    const bool is_due = taken <= share * static_cast<double>(piece->position);
    if (is_due) taken += static_cast<double>(piece->samples);
    if (is_due || piece->position == channel.lowest_piece ||
        piece->position == channel.highest_piece) {
      const std::span<const double> levels = recording.levels();
      pieces_.emplace_back(levels.begin(), levels.end());
      places_.push_back({piece->position, piece->first_sample});
    }
  }
  sigma_ = noise(1);
  is_filled_ = channel.longest_trace <= kPieceSamples && is_filled_by_triggered_pulses();
}

bool Preview::is_filled_by_triggered_pulses() const {
  std::ptrdiff_t sides = 0;
  for (const std::vector<double>& piece : pieces_) sides += side_filled(piece, sigma_, grid_);
  // A single trace cannot tell a pulse from a step of its baseline.
  return std::abs(sides) > 1 && 2 * std::abs(sides) > std::ssize(pieces_);
}

double Preview::median() const {
  std::vector<double> all;
  for (const std::vector<double>& piece : pieces_)
    all.insert(all.end(), piece.begin(), piece.end());
  return quantile(all, 0.5);
}

std::vector<double> Preview::differences(std::size_t smoothing, std::size_t lag) const {
  std::vector<double> sizes;
  for (const std::vector<double>& piece : pieces_) {
    const auto step = [&](std::size_t n) { return piece[n + lag] - piece[n]; };
    double sum = 0;
    for (std::size_t n = 0; n + lag < piece.size(); ++n) {
      sum += step(n) - (n >= smoothing ? step(n - smoothing) : 0);
      if (n + 1 >= smoothing) sizes.push_back(std::abs(sum) / static_cast<double>(smoothing));
    }
  }
  return sizes;
}

double Preview::noise(std::size_t smoothing) const {
  constexpr double kMediansInThreeSigma = 4.45;
  std::vector<double> sizes = differences(smoothing, noise_lag_ + smoothing - 1);
  // The median alone would jump from one step of the grid to the next.
  const double limit =
      kMediansInThreeSigma * quantile(sizes, 0.5) + 1.5 * grid_ / static_cast<double>(smoothing);
  std::erase_if(sizes, [&](double size) { return size > limit; });
  if (sizes.empty()) return 0;
  const double mean =
      std::accumulate(sizes.begin(), sizes.end(), 0.0) / static_cast<double>(sizes.size());
  return mean / (2 * std::numbers::inv_sqrtpi);
}

bool Preview::flickers() const {
  bool rises = false;
  bool dips = false;
  for (const std::vector<double>& piece : pieces_) {
    for (std::size_t n = 2; n < piece.size(); ++n) {
      const double step = piece[n - 1] - piece[n];
      if (piece[n - 2] != piece[n] || std::abs(step) > 1.5 * grid_) continue;
      rises = rises || step > 0;
      dips = dips || step < 0;
    }
  }
  // On a few levels, those that go only one way are more likely pulses.
  return span_ < 16 * grid_ ? rises && dips : rises || dips;
}

bool Preview::piles_up_at(double extreme) const {
  constexpr std::size_t kFewest = 8;
  constexpr std::size_t kExcess = 4;
  // A lag of 8 cancels an offset pattern, which would not spread a flat top.
  std::vector<double> sizes = differences(1, 8);
  const double spread = quantile(sizes, 0.5);
  std::size_t at = 0;
  std::size_t near = 0;
  for (const std::vector<double>& piece : pieces_) {
    for (const double level : piece) {
      if (std::abs(level - extreme) <= 2.5 * spread) ++(level == extreme ? at : near);
    }
  }
  return spread > 0 && at >= kFewest && at > kExcess * near;
}

std::vector<RoughPulse> Preview::pulses(bool negative, double least_height,
                                        std::optional<double> baseline,
                                        std::size_t stretch_samples) const {
  const bool is_from_lead = is_filled_ && !baseline && stretch_samples == kLongStretch;
  std::vector<double> heights;
  std::vector<std::size_t> ends;
  for (const std::vector<double>& piece : pieces_) {
    for (std::span<const double> rest = piece; !rest.empty();) {
      const auto stretch = is_from_lead ? rest : rest.first(std::min(stretch_samples, rest.size()));
      const double zero =
          baseline ? *baseline
                   : median_of_first(stretch, is_from_lead ? kLeadSamples : stretch.size());
      for (const double level : stretch) heights.push_back(negative ? zero - level : level - zero);
      ends.push_back(heights.size());
      rest = rest.subspan(stretch.size());
    }
  }
  // Hum and wander go both ways, so the other side shows how far they reach.
  std::vector<double> sorted = heights;
  const double wander = is_from_lead ? sigma_ : std::max(sigma_, -quantile(sorted, 0.16));
  std::vector<RoughPulse> pulses;
  std::size_t first = 0;
  for (const std::size_t end : ends) {
    find_pulses(std::span(heights).first(end), std::exchange(first, end), sigma_,
                std::max(least_height, kClearSigmas * wander), pulses);
  }
  for (RoughPulse& pulse : pulses) pulse.has_end = pulse.has_end || is_from_lead;
  return pulses;
}

}  // namespace daqloop::testbench::digitizer
