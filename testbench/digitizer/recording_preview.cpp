#include "daqloop/testbench/digitizer/recording_preview.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <utility>

namespace daqloop::testbench::digitizer {
namespace {

constexpr double kPreviewSamples = 1 << 19;
constexpr std::size_t kNoiseLag = 7;  // As the threshold's own estimate.
constexpr double kClearSigmas = 6;

// The pulse whose samples stand above the noise from `begin` to `end`.
RoughPulse measure(std::span<const double> heights, std::size_t begin, std::size_t end) {
  const auto run = heights.subspan(begin, end - begin);
  const auto top = std::max_element(run.begin(), run.end());
  const auto extent = [&](double share) {
    const auto is_below = [&](double height) { return height < share * *top; };
    const auto first = std::find_if(std::make_reverse_iterator(top), run.rend(), is_below).base();
    return static_cast<double>(std::find_if(top, run.end(), is_below) - first);
  };
  return {*top, extent(0.5), extent(0.1), end < heights.size()};
}

// One that was there before the first sample may be a step, or the baseline before a long pulse.
void find_pulses(std::span<const double> heights, double floor, double least_height,
                 std::vector<RoughPulse>& pulses) {
  for (std::size_t begin = 0; begin < heights.size(); ++begin) {
    std::size_t end = begin;
    while (end < heights.size() && heights[end] > floor) ++end;
    if (begin > 0 && end > begin) {
      const RoughPulse pulse = measure(heights, begin, end);
      if (pulse.height > least_height) pulses.push_back(pulse);
    }
    begin = end;
  }
}

}  // namespace

double quantile(std::vector<double>& values, double share) {
  if (values.empty()) return 0;
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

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
    }
  }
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
  std::vector<double> heights;
  std::vector<std::size_t> lengths;
  for (const std::vector<double>& piece : pieces_) {
    for (auto first = piece.begin(); first != piece.end(); first += lengths.back()) {
      lengths.push_back(std::min<std::size_t>(stretch_samples, piece.end() - first));
      std::vector<double> stretch(first, first + lengths.back());
      const double zero = baseline ? *baseline : quantile(stretch, 0.5);
      std::transform(first, first + lengths.back(), std::back_inserter(heights),
                     [&](double level) { return negative ? zero - level : level - zero; });
    }
  }
  // Hum and wander go both ways, so the other side shows how far they reach.
  std::vector<double> sorted = heights;
  const double sigma = noise(1);
  const double wander = std::max(sigma, -quantile(sorted, 0.16));
  std::vector<RoughPulse> pulses;
  std::span<const double> rest = heights;
  for (const std::size_t length : lengths) {
    find_pulses(rest.first(length), sigma, std::max(least_height, kClearSigmas * wander), pulses);
    rest = rest.subspan(length);
  }
  return pulses;
}

LevelFit examine_fit(const Settings& settings, std::span<const std::uint16_t> codes,
                     std::span<const std::uint64_t> trace_ends, std::span<const Level> levels) {
  LevelFit fit;
  std::size_t n = 0;
  auto level = levels.begin();
  for (const std::uint64_t end : trace_ends) {
    for (double previous = NAN; n < end; ++level) {
      const double baseline = level->baseline / kBaselineSteps;
      const double height = level->threshold + 1 - baseline;
      const double jump = std::abs(baseline - std::exchange(previous, baseline));
      if (jump > 2 * height) fit.largest_jump_codes = std::max(fit.largest_jump_codes, jump);
      const std::size_t stop = std::min<std::size_t>(end, n + (1U << settings.block_bits));
      for (; n < stop; ++n) {
        const std::uint32_t upright = settings.negative ? settings.full_scale - codes[n] : codes[n];
        fit.above += upright > level->threshold;
        fit.opposite += upright < baseline - height;
      }
    }
  }
  return fit;
}

}  // namespace daqloop::testbench::digitizer
