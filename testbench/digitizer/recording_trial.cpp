#include "daqloop/testbench/digitizer/recording_trial.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "daqloop/core/quantile.hpp"
#include "daqloop/testbench/digitizer/recording_scale.hpp"

namespace daqloop::testbench::digitizer {
namespace {

constexpr std::size_t kFootSamples = 64;
constexpr std::size_t kFewestFootSamples = 4;
constexpr double kFewestNoiseSamples = 256;
constexpr std::size_t kTrackedBlocks = 15;
constexpr double kRaisedShare = 0.002;  // Of the height. A tail's area loses several times as much.
constexpr double kSpoiledShare = 0.1;

// A flank has died away at twice its distance from half height to a tenth, beyond the tenth.
std::size_t front_reach(const RoughPulse& pulse) {
  return 2 * (pulse.half_begin - pulse.begin + 1);
}
std::size_t clear_end(const RoughPulse& pulse) {
  return pulse.end + 2 * (pulse.end - pulse.half_end);
}

}  // namespace

Trial::Trial(const Preview& preview, const Coding& coding, std::span<const RoughPulse> pulses,
             double noise, double grid)
    : noise_codes_(noise / coding.step), grid_codes_(std::max(1.0, grid / coding.step)) {
  for (const std::vector<double>& piece : preview.pieces()) {
    encode(piece, coding, codes_);
    ends_.push_back(codes_.size());
  }
  upright_ = codes_;
  turn_upright(upright_, coding);
  std::size_t earliest = 0;
  for (const RoughPulse& rough : pulses) {
    if (!rough.has_end) continue;
    Pulse pulse{rough};
    pulse.piece = std::upper_bound(ends_.begin(), ends_.end(), rough.top) - ends_.begin();
    find_foot(pulse, std::max(earliest, begin_of(pulse.piece)));
    earliest = std::min<std::size_t>(clear_end(rough), ends_[pulse.piece]);
    if (height_of(pulse) > kClearSigmas * noise_codes_) pulses_.push_back(pulse);
  }
}

void Trial::find_foot(Pulse& pulse, std::size_t earliest) const {
  const std::size_t onset = pulse.begin - std::min(pulse.begin, front_reach(pulse));
  double sum = 0;
  double nearest = 0;
  for (std::size_t n = onset; n > earliest && pulse.foot_samples < kFootSamples; --n) {
    const double code = upright_[n - 1];
    if (n < onset && std::abs(code - pulse.foot) > 4 * noise_codes_ + grid_codes_) break;
    sum += code;
    const double before = pulse.foot;
    pulse.foot = sum / static_cast<double>(++pulse.foot_samples);
    pulse.foot_squares += (code - before) * (code - pulse.foot);
    if (pulse.foot_samples <= kFootSamples / 4) nearest = pulse.foot;
  }
  pulse.drift = std::max(0.0, 2 * (nearest - pulse.foot));
  if (pulse.foot_samples >= kFewestFootSamples) return;
  // With no quiet stretch before the pulse, the baseline is at most the valley there.
  const std::size_t reach =
      std::min(pulse.begin - begin_of(pulse.piece), pulse.end - pulse.begin + kFootSamples);
  pulse.foot = *std::min_element(&upright_[pulse.begin - reach], &upright_[pulse.begin] + 1);
  pulse.foot_samples = 1;
}

reference::digitizer::Output Trial::run(const Settings& settings) const {
  return reference::digitizer::run_channel(settings, codes_, ends_);
}

std::vector<std::size_t> Trial::first_blocks(const Settings& settings) const {
  std::vector<std::size_t> firsts{0};
  for (std::size_t piece = 0; piece < ends_.size(); ++piece) {
    firsts.push_back(firsts.back() + ((ends_[piece] - begin_of(piece) - 1) >> settings.block_bits) +
                     1);
  }
  return firsts;
}

LevelFit Trial::fit_to_samples(const Settings& settings, std::span<const Level> levels) const {
  LevelFit fit;
  std::size_t n = 0;
  auto level = levels.begin();
  for (const std::uint64_t end : ends_) {
    for (double previous = NAN; n < end; ++level) {
      const double baseline = level->baseline / kBaselineSteps;
      const double height = level->threshold + 1 - baseline;
      const double jump = std::abs(baseline - std::exchange(previous, baseline));
      if (jump > 2 * height) fit.largest_jump_codes = std::max(fit.largest_jump_codes, jump);
      const std::size_t stop = std::min<std::size_t>(end, n + (1U << settings.block_bits));
      for (; n < stop; ++n) {
        fit.above += upright_[n] > level->threshold;
        fit.opposite += upright_[n] < baseline - height;
      }
    }
  }
  return fit;
}

FootFit Trial::fit_to_pulses(const Settings& settings, std::span<const Level> levels) const {
  const std::vector<std::size_t> firsts = first_blocks(settings);
  const double quiet_height =
      std::max<double>(settings.minimum, noise_codes_ / kSpreadToSigma * settings.gain / 1024);
  FootFit fit{.pulses = pulses_.size()};
  std::vector<double> raises;
  for (const Pulse& pulse : pulses_) {
    const Level& level = levels[firsts[pulse.piece] + block_of(pulse, pulse.top, settings)];
    const double height = height_of(pulse);
    // The tracked baseline is about as certain as a mean of 200 samples.
    const double error =
        noise_codes_ * std::sqrt(1 / static_cast<double>(pulse.foot_samples) + 1.0 / 200);
    const double raise = level.baseline / kBaselineSteps - pulse.foot;
    const double sure_raise = raise - pulse.drift - 5 * error - grid_codes_ / 2;
    const double tracked_noise = level.spread * kSpreadToSigma;

    const bool is_raised = sure_raise > kRaisedShare * height;
    const bool is_crowded = settings.gain > 0 &&
                            tracked_noise > kCrowdedRatio * noise_codes_ + grid_codes_ &&
                            2 * kClearSigmas * tracked_noise > height;
    const bool is_lost = height > 2 * quiet_height && upright_[pulse.top] <= level.threshold;
    if (is_raised) raises.push_back(raise);
    fit.crowded += is_crowded;
    fit.disturbed += is_raised || is_crowded;
    fit.spoiled += is_lost || sure_raise > kSpoiledShare * height;
  }
  fit.raised = raises.size();
  fit.raise_codes = quantile(raises, 0.5);
  return fit;
}

std::optional<QuietLevel> Trial::steady_level(const Settings& settings,
                                              std::span<const Level> levels) const {
  const std::vector<std::size_t> firsts = first_blocks(settings);
  std::vector<bool> is_near_pulse(levels.size());
  std::vector<double> feet;
  std::vector<double> heights;
  double squares = 0;
  double freedom = 0;
  for (const Pulse& pulse : pulses_) {
    heights.push_back(height_of(pulse));
    if (pulse.foot_samples >= kFewestFootSamples) {
      feet.push_back(pulse.foot);
      squares += pulse.foot_squares;
      freedom += static_cast<double>(pulse.foot_samples - 1);
    }
    const std::size_t first = block_of(pulse, pulse.begin, settings);
    const std::size_t end = block_of(pulse, clear_end(pulse), settings) + kTrackedBlocks;
    for (std::size_t block = firsts[pulse.piece] + first - std::min(first, kTrackedBlocks);
         block < std::min(firsts[pulse.piece] + end, firsts[pulse.piece + 1]); ++block) {
      is_near_pulse[block] = true;
    }
  }
  if (feet.empty()) return std::nullopt;
  std::vector<double> far;
  for (std::size_t block = 0; block < levels.size(); ++block) {
    if (!is_near_pulse[block]) far.push_back(levels[block].baseline / kBaselineSteps);
  }
  const double level = quantile(far.size() > feet.size() ? far : feet, 0.5);
  double scatter = 0;
  for (std::vector<double>* quiet : {&feet, &far}) {
    if (quiet->empty()) continue;
    scatter = std::max({scatter, quantile(*quiet, 0.95) - level, level - quantile(*quiet, 0.05)});
  }
  const double noise = freedom >= kFewestNoiseSamples ? std::sqrt(squares / freedom) : NAN;
  if (scatter <= std::fmin(noise, noise_codes_) + grid_codes_ / 2)
    return QuietLevel{level, 0, noise};
  if (scatter <= 0.01 * quantile(heights, 0.25)) return QuietLevel{level, scatter, noise};
  return std::nullopt;
}

std::vector<double> Trial::smoothing_losses(std::size_t widest) const {
  std::vector<double> widths;
  widths.reserve(pulses_.size());
  for (const Pulse& pulse : pulses_) widths.push_back(pulse.width_samples());
  const auto width = static_cast<std::size_t>(1.5 * quantile(widths, 0.25));
  // From `widest` / 2 before the half height. The fronts line up better than noisy tops.
  std::vector<double> sums(width + widest + 1);
  double count = 0;
  for (const Pulse& pulse : pulses_) {
    if (pulse.half_end - pulse.half_begin > width) continue;
    ++count;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const std::size_t n = std::max(pulse.half_begin + i, begin_of(pulse.piece) + widest / 2);
      sums[i] +=
          upright_[std::min<std::size_t>(n - widest / 2, ends_[pulse.piece] - 1)] - pulse.foot;
    }
  }
  std::vector<double> losses;
  double true_height = 0;
  for (std::size_t smoothing = 1; smoothing <= widest; smoothing += 2) {
    const auto samples = static_cast<double>(smoothing);
    double height = 0;
    for (std::size_t centre = 0; centre <= width; ++centre) {
      const double* first = &sums[centre + widest / 2 - smoothing / 2];
      height = std::max(height, std::accumulate(first, first + smoothing, 0.0) / samples);
    }
    losses.push_back(true_height > height ? 1 - height / true_height : 0);
    // Noise lifts a maximum, and that part is no loss.
    true_height = std::max(true_height, height - 2 * noise_codes_ * std::sqrt(count / samples));
  }
  return losses;
}

std::size_t Trial::split_pulses(std::span<const Peak> peaks) const {
  const auto first_from = [&](std::size_t position) {
    return std::partition_point(peaks.begin(), peaks.end(),
                                [&](const Peak& peak) { return peak.position < position; });
  };
  return std::count_if(pulses_.begin(), pulses_.end(), [&](const Pulse& pulse) {
    const std::size_t end = std::min<std::size_t>(clear_end(pulse), ends_[pulse.piece]);
    return first_from(end) - first_from(pulse.begin) > 1;
  });
}

}  // namespace daqloop::testbench::digitizer
