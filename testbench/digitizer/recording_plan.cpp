#include "daqloop/testbench/digitizer/recording_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "daqloop/reference/digitizer/channel.hpp"
#include "daqloop/testbench/digitizer/recording_scale.hpp"

namespace daqloop::testbench::digitizer {
namespace {

// The origin of a value written back. It holds for one file only, so the next finds its own.
const char* const kChosen = "chosen from the data";

struct Sigmas {
  double single;
  double smoothed;
};
constexpr Sigmas kQuiet{4, 6};  // Noise gives a record, or a peak, about once in 10^9 samples.
constexpr Sigmas kGuard{3, 4};  // Where the user has named a height, this only prevents a flood.
constexpr double kWeakSigmas = 12;
constexpr double kCrowdedRatio = 1.5;
constexpr std::uint64_t kLongestBlock = 1024;
// The first is over twice the longest pulse that blocks allow. The others see through hum.
constexpr std::array<std::size_t, 3> kStretches{1 << 14, 1 << 10, 1 << 7};

double with_three_digits(double value) { return std::stod(fmt::format("{:.3g}", value)); }

double quantile_of(std::span<const RoughPulse> pulses, double RoughPulse::*member, double share) {
  std::vector<double> values;
  for (const RoughPulse& pulse : pulses) values.push_back(pulse.*member);
  return quantile(values, share);
}

// One calibration, which is all that a trial run needs.
Parameters without_calibration(Parameters parameters) {
  parameters.set("energy.calibration", 1.0, kChosen);
  return parameters;
}

// Of pulses with an end, then of those without: these may be steps, so they decide only alone.
using Weight = std::pair<double, double>;

// Sums of squared heights. The highest few count as the next, so that no glitch outweighs the
// pulses.
std::array<Weight, 2> weigh_sides(const std::array<std::vector<RoughPulse>, 2>& sides) {
  std::vector<double> heights;
  for (const std::vector<RoughPulse>& side : sides) {
    for (const RoughPulse& pulse : side) heights.push_back(pulse.height);
  }
  std::sort(heights.rbegin(), heights.rend());
  const std::size_t capped =
      std::min(heights.size() / 4, std::max<std::size_t>(8, heights.size() / 50));
  std::array<Weight, 2> weights;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const RoughPulse& pulse : sides[side]) {
      const double height = std::min(pulse.height, heights[capped]);
      (pulse.has_end ? weights[side].first : weights[side].second) += height * height;
    }
  }
  return weights;
}

class Planner {
 public:
  Planner(Recording& recording, const ChannelSurvey& channel, const Parameters& parameters)
      : channel_(channel),
        grid_(find_grid(recording, channel)),
        preview_(recording, channel, grid_),
        noise_(preview_.noise(1)),
        plan_{parameters} {
    if (parameters.text("threshold.baseline") == "fixed") {
      baseline_ = parameters.number("threshold.fixed_baseline");
    }
  }

  ChannelPlan plan(std::uint32_t bits) && {
    const bool negative = settle_polarity();
    settle_scaling(bits, negative);
    settle_lengths(pulses(negative));
    settle_minimum();
    std::vector<Level> levels = track();
    settle_sigmas(levels);
    levels = track();
    settle_hysteresis(levels);
    if (!choices_.empty()) note("Chosen from the data: {}.", fmt::join(choices_, ", "));
    review(levels);
    return std::move(plan_);
  }

 private:
  template <class... Args>
  void note(fmt::format_string<Args...> text, Args&&... args) {
    plan_.notes.push_back(fmt::format(text, std::forward<Args>(args)...));
  }

  [[nodiscard]] bool has(std::string_view name) const { return is_given(plan_.parameters, name); }
  [[nodiscard]] double number(std::string_view name) const { return plan_.parameters.number(name); }
  [[nodiscard]] double step() const { return plan_.units.coding.step; }
  [[nodiscard]] double least_height() const {
    if (has("threshold.minimum")) return number("threshold.minimum");
    return preview_.flickers() ? 2 * grid_ : 0;
  }

  void settle(const std::string& name, const Value& value) {
    if (has(name)) return;
    choose(plan_.parameters, name, value);
    choices_.push_back(fmt::format("{} = {}", name, to_text(value)));
  }

  [[nodiscard]] std::vector<RoughPulse> pulses(bool negative) const {
    return preview_.pulses(negative, least_height(), baseline_, stretch_samples_);
  }

  bool settle_polarity() {
    const bool is_free = !has("input.polarity");
    const bool given_negative = plan_.parameters.text("input.polarity") == "negative";
    bool negative = false;
    for (const std::size_t stretch_samples : kStretches) {
      stretch_samples_ = stretch_samples;
      auto [up, down] = weigh_sides({pulses(false), pulses(true)});
      if (!is_free) (given_negative ? up : down) = {-1, 0};
      const bool is_clear = std::max(up, down).first > 0;
      if (is_clear || stretch_samples == kStretches[0]) negative = down > up;
      if (is_clear) break;
    }
    settle("input.polarity", std::string(negative ? "negative" : "positive"));
    return negative;
  }

  void settle_scaling(std::uint32_t bits, bool negative) {
    const bool clipped = is_clipped(channel_, preview_, grid_, negative);
    const auto [coding, rounds] =
        choose_scaling(channel_, grid_, {bits, negative, clipped, baseline_});
    const char* unit = channel_.scale ? "V" : channel_.has_codes ? "codes" : "file's units";
    plan_.units = {coding, unit, channel_.period_ns};
    if (coding.step != 1 || coding.zero != 0) {
      note("Scaled to {} bits as code = (level {} {:.9g}) / {:.9g}, which {}.", bits,
           coding.zero < 0 ? '+' : '-', std::abs(coding.zero), coding.step,
           rounds ? fmt::format("rounds each level by up to {:.3g}", coding.step / 2)
                  : "loses nothing");
    }
    const bool has_noise = noise_ > 1e-10 * coding.step;  // Else it is that of doubles.
    if (rounds && has_noise && coding.step > noise_) {
      note("Warning: the levels span so much that a code is coarser than their noise of {:.3g}.",
           noise_);
    }
    if (clipped) {
      note(
          "The level {:.6g} is taken for the end of the ADC's range: what reaches it is flagged as "
          "clipped.",
          negative ? channel_.lowest : channel_.highest);
    }
    encode(std::vector{baseline_.value_or(preview_.median())}, coding, codes_);
    plan_.median_code = codes_[0];
    codes_.clear();
    for (const std::vector<double>& piece : preview_.pieces()) {
      encode(piece, coding, codes_);
      ends_.push_back(codes_.size());
    }
  }

  void settle_lengths(std::vector<RoughPulse> pulses) {
    std::erase_if(pulses, [](const RoughPulse& pulse) { return !pulse.has_end; });
    const double longest = quantile_of(pulses, &RoughPulse::length_samples, 1);
    const std::uint64_t wanted = std::bit_ceil(static_cast<std::uint64_t>(std::ceil(longest / 4)));
    const std::uint64_t fitting = std::bit_floor(channel_.samples / channel_.traces / 8);
    settle("threshold.block_samples",
           static_cast<std::int64_t>(std::clamp<std::uint64_t>(std::min(wanted, fitting),
                                                               kShortestBlock, kLongestBlock)));

    const double width = quantile_of(pulses, &RoughPulse::width_samples, 0.25);
    const bool is_weak = quantile_of(pulses, &RoughPulse::height, 0.25) < kWeakSigmas * noise_;
    const std::int64_t least = is_weak ? 3 : 1;
    settle("peaks.smoothing_samples",
           std::clamp<std::int64_t>(static_cast<std::int64_t>(width / 8) * 2 + 1, least, 63));
  }

  [[nodiscard]] double smoothed_noise() const {
    return preview_.noise(plan_.parameters.integer_as<std::size_t>("peaks.smoothing_samples"));
  }

  void settle_minimum() {
    double minimum = std::max(2 * step(), least_height());
    const auto block = plan_.parameters.integer_as<std::uint64_t>("threshold.block_samples");
    if (channel_.shortest_trace < block) {
      minimum = std::max(minimum, kQuiet.smoothed * noise_);
      note(
          "Warning: a trace of under {} samples shows neither baseline nor noise, and the shortest "
          "has {}. "
          "Such traces get a baseline of {:.6g}, and the threshold of threshold.minimum.",
          block, channel_.shortest_trace, baseline_.value_or(preview_.median()));
    }
    settle("threshold.minimum", with_three_digits(minimum));
    if (has("threshold.minimum") && least_height() >= channel_.highest - channel_.lowest) {
      note("Warning: threshold.minimum is more than the levels span, from {:.6g} to {:.6g} {}.",
           channel_.lowest, channel_.highest, plan_.units.level);
    }
  }

  [[nodiscard]] Settings trial_settings() const {
    return ChannelPlan{without_calibration(plan_.parameters), plan_.units, plan_.median_code}
        .settings(8, 0, 1);
  }

  [[nodiscard]] std::vector<Level> track() const {
    return reference::digitizer::run_channel(trial_settings(), codes_, ends_).levels;
  }

  [[nodiscard]] double tracked_noise(std::span<const Level> levels) const {
    std::vector<double> spreads;
    for (const Level& level : levels) spreads.push_back(level.spread);
    return quantile(spreads, 0.5) * kSpreadToSigma * step();
  }

  void settle_sigmas(std::span<const Level> levels) {
    // The records see the noise of single samples, and the peaks that of their mean.
    const auto [single, smoothed] = has("threshold.minimum") ? kGuard : kQuiet;
    const double ratio = noise_ > 0 ? std::min(smoothed_noise() / noise_, 2.0) : 0;
    double sigmas = std::max(single, smoothed * ratio);
    const double tracked = tracked_noise(levels);
    if (tracked > kCrowdedRatio * noise_ + step()) {
      sigmas *= noise_ / tracked;
      note(
          "Warning: pulses touch most blocks, and raise the tracked noise from {:.3g} to {:.3g}{}.",
          noise_, tracked,
          baseline_ ? ""
                    : ". They shift the baseline too: consider threshold.baseline = \"fixed\"");
    }
    settle("threshold.sigmas", with_three_digits(sigmas));
  }

  void settle_hysteresis(std::span<const Level> levels) {
    const double height =
        std::max(number("threshold.minimum"), number("threshold.sigmas") * tracked_noise(levels));
    settle("peaks.hysteresis", with_three_digits(std::min(height, 1e17)));
  }

  void review(std::span<const Level> levels) {
    const LevelFit fit = examine_fit(trial_settings(), codes_, ends_, levels);
    plan_.previewed_samples = codes_.size();
    plan_.samples_above = fit.above;
    const auto percent = [&](std::uint64_t count) {
      return 100 * static_cast<double>(count) / static_cast<double>(codes_.size());
    };
    if (percent(fit.above) > 50) {
      note("Warning: {:.0f}% of the samples lie above the threshold.", percent(fit.above));
    }
    if (fit.opposite > 3 * fit.above && percent(fit.opposite) > 0.1) {
      note(
          "Warning: {:.2g}% of the samples lie far on the other side of the baseline, and only "
          "{:.2g}% above the "
          "threshold. Check input.polarity, and the baseline in the plot.",
          percent(fit.opposite), percent(fit.above));
    }
    if (fit.largest_jump_codes > 0) {
      note(
          "Warning: the baseline jumps by up to {:.3g}. If that is a pulse, it is too long for the "
          "blocks, and its "
          "height is wrong: raise threshold.block_samples, or fix the baseline.",
          fit.largest_jump_codes * step());
    }
  }

  const ChannelSurvey& channel_;
  double grid_;
  Preview preview_;
  double noise_;
  std::optional<double> baseline_;
  std::size_t stretch_samples_ = 0;
  ChannelPlan plan_;
  std::vector<std::string> choices_;
  std::vector<std::uint16_t> codes_;  // Of the preview, whose pieces end at `ends_`.
  std::vector<std::uint64_t> ends_;
};

}  // namespace

Settings ChannelPlan::settings(std::uint32_t clock_samples, std::size_t channel,
                               std::size_t channels) const {
  // No sample reaches a height beyond the codes' range, so the range itself does as well.
  Parameters held = parameters;
  const double range = ((1U << units.coding.bits) - 1) * units.coding.step;
  for (const char* name : {"threshold.minimum", "peaks.hysteresis"}) {
    if (held.number(name) > range) choose(held, name, range);
  }
  Settings settings = algorithm_settings(held, units.coding, clock_samples, channel, channels);
  if (!settings.baseline_is_fixed) {  // For traces shorter than a block.
    const std::uint32_t upright =
        settings.negative ? settings.full_scale - median_code : median_code;
    settings.fixed_baseline = upright * static_cast<std::uint32_t>(kBaselineSteps);
  }
  return settings;
}

ChannelPlan plan_channel(Recording& recording, const ChannelSurvey& channel,
                         const Parameters& parameters, std::uint32_t bits) {
  return Planner(recording, channel, parameters).plan(bits);
}

bool is_given(const Parameters& parameters, std::string_view name) {
  if (name == "input.polarity" && parameters.text(name) == "auto") return false;
  return parameters.is_set(name) && parameters.origin(name) != kChosen;
}

void choose(Parameters& parameters, const std::string& name, const Value& value) {
  parameters.set(name, value, kChosen);
}

void write_back(std::span<const ChannelPlan> plans, Parameters& parameters) {
  for (const Parameter& row : parameters.table()) {
    const Parameters& first = plans.front().parameters;
    if (first.origin(row.name) != kChosen) continue;
    const bool is_shared = std::all_of(plans.begin(), plans.end(), [&](const ChannelPlan& plan) {
      return plan.parameters.value(row.name) == first.value(row.name);
    });
    if (is_shared) choose(parameters, row.name, first.value(row.name));
  }
}

}  // namespace daqloop::testbench::digitizer
