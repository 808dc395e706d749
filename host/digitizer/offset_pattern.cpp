#include "daqloop/host/digitizer/offset_pattern.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

// The samples are cut into windows of two periods. The difference between a window's halves holds
// no pattern, and shows whether it is quiet; their mean holds the pattern. For Gaussian noise the
// two are independent, so choosing by one does not bias the other.
namespace daqloop::host::digitizer {
namespace {

// So that the foot of a pulse, too low to be seen, is judged by the flank beside it.
constexpr std::size_t kGuardSamples = 4;
// Unrest up to this, in codes squared, is all one class: a finer choice would select on rounding.
constexpr double kLeastUnrest = 2;
constexpr std::size_t kClassesPerOctave = 8;
constexpr std::size_t kClasses = 33 * kClassesPerOctave;  // Enough for any 16-bit samples.
// Windows are quiet up to 1.8 times the unrest that a twentieth of them stay below.
constexpr double kQuietestShare = 0.05;
constexpr std::size_t kFurtherClasses = 7;
constexpr double kLeastWindows = 32;

struct Change {
  double mean = 0;
  double variance = 0;
};

// From one period to the next. Steady drift is in the mean alone.
Change change_of(const std::uint16_t* samples, std::size_t period) {
  std::int64_t sum = 0;
  std::int64_t squares = 0;
  for (std::size_t i = 0; i < period; ++i) {
    const std::int64_t step = samples[i + period] - samples[i];
    sum += step;
    squares += step * step;
  }
  const auto count = static_cast<double>(period);
  const double mean = static_cast<double>(sum) / count;
  return {mean, (static_cast<double>(squares) - count * mean * mean) / (count - 1)};
}

}  // namespace

PatternEstimator::PatternEstimator(std::size_t period_samples)
    : period_samples_(period_samples), tallies_(kClasses) {
  if (period_samples < 2 || period_samples > kMaxPeriod) {
    throw std::invalid_argument("an offset pattern has 2 to 16 samples");
  }
}

void PatternEstimator::add(std::uint64_t position, std::span<const std::uint16_t> samples) {
  const std::size_t window = 2 * period_samples_;
  // The odd stride keeps the windows from locking to pulses that are locked to the pattern.
  for (std::size_t first = kGuardSamples; first + window + kGuardSamples <= samples.size();
       first += window + 1) {
    add_window(position + first, &samples[first]);
  }
}

void PatternEstimator::add_window(std::uint64_t position, const std::uint16_t* samples) {
  const std::size_t period = period_samples_;
  const std::uint16_t* end = samples + 2 * period;
  // A clipped stretch is the quietest of all, and has no pattern.
  if (std::adjacent_find(samples, end, std::not_equal_to{}) == end) return;
  const Change change = change_of(samples, period);
  const double unrest =
      std::max({kLeastUnrest, change.variance, change_of(samples - kGuardSamples, period).variance,
                change_of(samples + kGuardSamples, period).variance});
  Tally& tally = tallies_.at(
      static_cast<std::size_t>(std::ceil(kClassesPerOctave * std::log2(unrest / kLeastUnrest))));

  const auto count = static_cast<double>(period);
  std::array<double, kMaxPeriod> folded{};
  double mean = 0;
  for (std::size_t i = 0; i < period; ++i) {
    const double drift = change.mean * static_cast<double>(i) / count;
    folded[i] = (samples[i] + samples[i + period]) / 2.0 - drift;
    mean += folded[i] / count;
  }
  for (std::size_t i = 0; i < period; ++i) {
    const double offset = folded[i] - mean;
    tally.offsets[(position + i) % period] += offset;
    tally.squares += offset * offset;
  }
  tally.unrest += change.variance;
  ++tally.windows;
}

std::optional<PatternEstimator::Tally> PatternEstimator::quiet_windows() const {
  double windows = 0;
  for (const Tally& tally : tallies_) windows += tally.windows;
  Tally quiet;
  std::size_t further_classes = 0;
  for (const Tally& tally : tallies_) {
    if (quiet.windows > kQuietestShare * windows && ++further_classes > kFurtherClasses) break;
    quiet.windows += tally.windows;
    quiet.unrest += tally.unrest;
    quiet.squares += tally.squares;
    for (std::size_t i = 0; i < period_samples_; ++i) quiet.offsets[i] += tally.offsets[i];
  }
  if (quiet.windows < kLeastWindows) return std::nullopt;
  // Noise makes the unrest at most four times the scatter. More is a signal that repeats with the
  // pattern and leaves no window free, which would pass for offsets.
  if (quiet.unrest / quiet.windows > 6 * scatter(quiet) + kLeastUnrest) return std::nullopt;
  return quiet;
}

// The variance of one window's estimate of one offset.
double PatternEstimator::scatter(const Tally& tally) const {
  double squares = tally.squares;
  for (const double sum : tally.offsets) squares -= sum * sum / tally.windows;
  return std::max(0.0, squares) / (static_cast<double>(period_samples_) * (tally.windows - 1));
}

OffsetPattern PatternEstimator::pattern() const {
  OffsetPattern pattern;
  if (const std::optional<Tally> quiet = quiet_windows()) {
    for (std::size_t i = 0; i < period_samples_; ++i) {
      pattern.offsets_codes.push_back(quiet->offsets[i] / quiet->windows);
    }
  }
  return pattern;
}

double PatternEstimator::error_codes() const {
  const std::optional<Tally> quiet = quiet_windows();
  return quiet ? std::sqrt(scatter(*quiet) / quiet->windows) : NAN;
}

}  // namespace daqloop::host::digitizer
