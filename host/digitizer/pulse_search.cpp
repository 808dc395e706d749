#include "daqloop/host/digitizer/pulse_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "daqloop/core/quantile.hpp"

namespace daqloop::host::digitizer {
namespace {

constexpr double kRoundingNoiseCodes = 0.29;
constexpr double kPulseSigmas = 6;
// Of the median pulse. Noise that passes the threshold passes it narrowly.
constexpr double kClearSigmas = 7;
constexpr std::size_t kShortestCapture = 32;

struct Floor {
  double level = 0;
  double noise = 0;
  double samples = 0;
};

// Pulses point up, so the lower side of the distribution is noise alone. The samples taken for
// noise grow from the lowest quarter, which works even where pulses fill most of a capture.
Floor floor_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  std::size_t kept = values.size() / 4;
  Floor floor;
  for (int pass = 0; pass < 12; ++pass) {
    floor = {values[kept / 2], values[kept / 2] - values[kept * 16 / 100],
             static_cast<double>(kept)};
    const double limit = floor.level + 3 * std::max(floor.noise, kRoundingNoiseCodes);
    kept = std::upper_bound(values.begin(), values.end(), limit) - values.begin();
  }
  return floor;
}

// Two means in a row, together about as wide as the pulse.
std::size_t reach_for(double width_samples) { return std::lround(width_samples / 4); }

std::vector<double> smooth(const std::vector<std::uint16_t>& codes, std::size_t reach) {
  // Mirrored at the ends, so that as many samples go into each mean.
  const std::size_t pad = std::min(2 * reach, codes.size());
  std::vector<double> padded(codes.rend() - static_cast<std::ptrdiff_t>(pad), codes.rend());
  padded.insert(padded.end(), codes.begin(), codes.end());
  padded.insert(padded.end(), codes.rbegin(), codes.rbegin() + static_cast<std::ptrdiff_t>(pad));
  const std::vector<double> all = moving_mean(moving_mean(padded, reach), reach);
  const auto inner = std::span(all).subspan(pad, codes.size());
  return {inner.begin(), inner.end()};
}

double width_of_highest(const std::vector<double>& levels, double baseline) {
  const auto top = std::max_element(levels.begin(), levels.end());
  const auto is_low = [half = (*top + baseline) / 2](double level) { return level < half; };
  const auto rise = std::find_if(std::make_reverse_iterator(top), levels.rend(), is_low);
  return static_cast<double>(std::find_if(top, levels.end(), is_low) - rise.base());
}

// A slow pulse's tail is rough, as the light of a scintillator is.
bool is_ripple_on(const FoundPulse& earlier, const FoundPulse& pulse) {
  return earlier.capture == pulse.capture && 3 * pulse.height_codes < earlier.height_codes &&
         2 * pulse.width_samples < earlier.width_samples &&
         pulse.edge_samples < earlier.edge_samples + 8 * earlier.width_samples;
}

// A pulse rises by `threshold` from the last low, and ends when it has fallen halfway back.
void find_pulses(const std::vector<double>& levels, double baseline, double threshold,
                 std::size_t capture, std::vector<FoundPulse>& pulses) {
  std::size_t low = 0;
  std::size_t top = 0;
  for (std::size_t n = 0; n < levels.size(); ++n) {
    if (levels[n] > levels[top]) top = n;
    const double foot = std::max(levels[low], baseline);
    const double height = levels[top] - foot;
    const double half = foot + height / 2;
    if (height >= threshold && (levels[n] < half || n + 1 == levels.size())) {
      std::size_t below = top;
      while (levels[below] >= half) --below;
      const double edge =
          static_cast<double>(below) + (half - levels[below]) / (levels[below + 1] - levels[below]);
      // What is already rising at the capture's start has no known foot, and so no known time.
      const bool has_foot = low > 0 || foot - baseline < height / 4;
      const FoundPulse pulse{capture, edge, static_cast<double>(n) - 0.5 - edge, height};
      if (has_foot && (pulses.empty() || !is_ripple_on(pulses.back(), pulse)))
        pulses.push_back(pulse);
      low = top = n;
    } else if (levels[n] <= levels[low]) {
      low = top = n;
    }
  }
}

double median_of(const std::vector<FoundPulse>& pulses, double FoundPulse::*field) {
  std::vector<double> values;
  values.reserve(pulses.size());
  for (const FoundPulse& pulse : pulses) values.push_back(pulse.*field);
  return quantile(values, 0.5);
}

std::vector<FoundPulse> find_at_scale(std::span<const std::vector<std::uint16_t>> captures,
                                      std::size_t reach, double sample_noise) {
  const auto taps = static_cast<double>(2 * reach + 1);
  const double white_noise = sample_noise * std::sqrt((2 * taps * taps + 1) / (3 * taps)) / taps;
  std::vector<double> baselines(captures.size());
  std::vector<double> noises;
  double independent_samples = 0;
  for (std::size_t i = 0; i < captures.size(); ++i) {
    if (captures[i].size() < kShortestCapture) continue;
    const Floor floor = floor_of(smooth(captures[i], reach));
    baselines[i] = floor.level;
    noises.push_back(floor.noise);
    independent_samples += floor.samples / taps;
  }
  // The noise is itself uncertain if the captures are short.
  const double noise = std::max({quantile(noises, 0.5), white_noise, kRoundingNoiseCodes}) *
                       (1 + 3 / std::sqrt(independent_samples));
  std::vector<FoundPulse> pulses;
  for (std::size_t i = 0; i < captures.size(); ++i) {
    if (captures[i].size() < kShortestCapture) continue;
    find_pulses(smooth(captures[i], reach), baselines[i], kPulseSigmas * noise, i, pulses);
  }
  if (pulses.empty() || median_of(pulses, &FoundPulse::height_codes) < kClearSigmas * noise) {
    return {};
  }
  return pulses;
}

}  // namespace

std::vector<double> moving_mean(std::span<const double> values, std::size_t reach) {
  std::vector<double> sums(values.size() + 1);
  std::partial_sum(values.begin(), values.end(), sums.begin() + 1);
  std::vector<double> means(values.size());
  for (std::size_t n = 0; n < values.size(); ++n) {
    const std::size_t begin = n - std::min(n, reach);
    const std::size_t end = std::min(values.size(), n + reach + 1);
    means[n] = (sums[end] - sums[begin]) / static_cast<double>(end - begin);
  }
  return means;
}

PulseSearch search_pulses(std::span<const std::vector<std::uint16_t>> captures) {
  PulseSearch search;
  std::vector<double> noises;
  std::vector<double> widths;
  for (const std::vector<std::uint16_t>& codes : captures) {
    const bool is_usable = codes.size() >= kShortestCapture;
    const Floor floor = is_usable ? floor_of({codes.begin(), codes.end()}) : Floor{};
    search.lengths.push_back(is_usable ? codes.size() : 0);
    search.baselines_codes.push_back(floor.level);
    if (!is_usable) continue;
    noises.push_back(floor.noise);
    widths.push_back(std::min(width_of_highest(smooth(codes, 1), floor.level),
                              static_cast<double>(codes.size()) / 8));
  }
  if (noises.empty()) return search;
  search.noise_codes = std::max(quantile(noises, 0.5), kRoundingNoiseCodes);

  // The highest pulse gives the first scale. It may be a stray one, so the median gives the second.
  const std::size_t reach = reach_for(quantile(widths, 0.5));
  search.pulses = find_at_scale(captures, reach, search.noise_codes);
  // A wide stray pulse smooths a train away. Wide pulses give no such crowd of narrow ones.
  if (reach > 2) {
    std::vector<FoundPulse> narrow = find_at_scale(captures, 1, search.noise_codes);
    if (narrow.size() > 8 * search.pulses.size()) search.pulses = std::move(narrow);
  }
  if (search.pulses.empty()) return search;
  const std::size_t better = reach_for(0.8 * median_of(search.pulses, &FoundPulse::width_samples));
  if (better != reach) {
    std::vector<FoundPulse> pulses = find_at_scale(captures, better, search.noise_codes);
    if (!pulses.empty()) search.pulses = std::move(pulses);
  }
  search.width_samples = median_of(search.pulses, &FoundPulse::width_samples);
  return search;
}

}  // namespace daqloop::host::digitizer
