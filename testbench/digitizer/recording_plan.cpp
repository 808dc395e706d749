#include "daqloop/testbench/digitizer/recording_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "daqloop/core/quantile.hpp"
#include "daqloop/testbench/digitizer/recording_review.hpp"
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
constexpr std::uint64_t kLongestBlock = 1024;
constexpr std::int64_t kLongestTail = 255;
constexpr std::array<std::size_t, 3> kStretches{kLongStretch, 1 << 10,
                                                1 << 7};  // To see through hum.
constexpr std::array kChoices{"input.polarity",          "threshold.block_samples",
                              "threshold.baseline",      "threshold.fixed_baseline",
                              "peaks.smoothing_samples", "threshold.minimum",
                              "threshold.sigmas",        "peaks.hysteresis",
                              "records.post_samples",    "records.merge_gap_samples"};

double with_three_digits(double value) { return std::stod(fmt::format("{:.3g}", value)); }

template <class Property>
double quantile_of(std::span<const RoughPulse> pulses, Property property, double share) {
  std::vector<double> values;
  for (const RoughPulse& pulse : pulses) values.push_back(std::invoke(property, pulse));
  return quantile(values, share);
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
    // An earlier file's choices.
    for (const Parameter& row : parameters.table()) {
      if (parameters.origin(row.name) == kChosen) choose(plan_.parameters, row.name, row.fallback);
    }
    if (is_fixed()) baseline_ = number("threshold.fixed_baseline");
  }

  ChannelPlan plan(std::uint32_t bits) && {
    const bool negative = settle_polarity();
    settle_scaling(bits, negative);
    pulses_ = pulses(negative);
    // A baseline that was set too high hides them.
    if (pulses_.empty() && baseline_)
      pulses_ = preview_.pulses(negative, least_height(), {}, kLongStretch);
    std::erase_if(pulses_, [](const RoughPulse& pulse) { return !pulse.has_end; });
    const Trial trial(preview_, plan_.units.coding, pulses_, noise_, grid_);
    const std::vector<Level> levels = settle_baseline(trial);
    settle_noise(trial, levels);
    settle_smoothing(trial);
    settle_tails();
    note_choices();
    review(trial, channel_, pulses_, noise_, plan_);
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
  [[nodiscard]] bool is_fixed() const {
    return plan_.parameters.text("threshold.baseline") == "fixed";
  }
  [[nodiscard]] double least_height() const {
    if (has("threshold.minimum")) return number("threshold.minimum");
    return preview_.flickers() ? 2 * grid_ : 0;
  }

  void settle(const std::string& name, const Value& value) {
    if (!has(name)) choose(plan_.parameters, name, value);
  }

  void note_choices() {
    std::vector<std::string> choices;
    for (const char* name : kChoices) {
      if (!plan_.parameters.is_set(name) || has(name)) continue;
      choices.push_back(fmt::format("{} = {}", name, to_text(plan_.parameters.value(name))));
    }
    if (!choices.empty()) note("Chosen from the data: {}.", fmt::join(choices, ", "));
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
    set_flat_level(baseline_.value_or(preview_.median()));
  }

  void set_flat_level(double level) {
    std::vector<std::uint16_t> code;
    encode(std::vector{level}, plan_.units.coding, code);
    plan_.median_code = code[0];
  }

  // The shortest block that suits the pulses, unless a longer one or a fixed baseline leaves far
  // fewer of them disturbed. Gives the levels that follow.
  std::vector<Level> settle_baseline(const Trial& trial) {
    const double longest = quantile_of(pulses_, &RoughPulse::length_samples, 1);
    const std::uint64_t wanted = std::bit_ceil(static_cast<std::uint64_t>(std::ceil(longest / 4)));
    const std::uint64_t fitting = std::clamp<std::uint64_t>(
        std::bit_floor(channel_.samples / channel_.traces / 8), kShortestBlock, kLongestBlock);
    std::uint64_t block = std::clamp<std::uint64_t>(wanted, kShortestBlock, fitting);
    settle("threshold.block_samples", static_cast<std::int64_t>(block));
    Settings settings = trial_settings(plan_);
    std::vector<Level> levels = trial.run(settings).levels;
    if (has("threshold.block_samples")) return levels;

    const std::optional<QuietLevel> quiet = trial.steady_level(settings, levels);
    FootFit best = trial.fit_to_pulses(settings, levels);
    const auto is_sound = [&] { return 100 * best.disturbed <= best.pulses; };
    const auto is_better = [&](const Settings& other) {
      std::vector<Level> other_levels = trial.run(other).levels;
      const FootFit fit = trial.fit_to_pulses(other, other_levels);
      if (2 * fit.disturbed >= best.disturbed) return false;
      best = fit;
      levels = std::move(other_levels);
      return true;
    };
    while (!is_sound() && (block *= 2) <= fitting) {
      settings.block_bits = std::countr_zero(block);
      if (is_better(settings)) settle("threshold.block_samples", static_cast<std::int64_t>(block));
    }
    if (is_sound() || !quiet || has("threshold.baseline")) return levels;
    settings = trial_settings(plan_);
    settings.baseline_is_fixed = true;
    settings.fixed_baseline =
        static_cast<std::uint32_t>(std::lround(quiet->codes * kBaselineSteps));
    settings.gain = 0;
    if (is_better(settings)) fix_baseline(settings.fixed_baseline / kBaselineSteps, *quiet);
    return levels;
  }

  void fix_baseline(double upright_codes, const QuietLevel& quiet) {
    baseline_ = plan_.units.level_of(upright_codes);
    scatter_ = quiet.scatter_codes * step();
    quiet_noise_ = quiet.noise_codes * step();
    set_flat_level(*baseline_);
    settle("threshold.baseline", std::string("fixed"));
    choose(plan_.parameters, "threshold.fixed_baseline", *baseline_);
    note(
        "The pulses would raise a tracked baseline. The level before them is steady, so it is "
        "the baseline throughout.");
  }

  void settle_noise(const Trial& trial, std::span<const Level> levels) {
    std::vector<double> spreads;
    for (const Level& level : levels) spreads.push_back(level.spread);
    tracked_noise_ = quantile(spreads, 0.5) * kSpreadToSigma * step();
    is_crowded_ = tracked_noise_ > kCrowdedRatio * noise_ + step();
    const FootFit fit = trial.fit_to_pulses(trial_settings(plan_), levels);
    is_noise_fixed_ = is_fixed() && !has("threshold.sigmas") &&
                      (is_crowded_ || !has("threshold.baseline") || 100 * fit.crowded > fit.pulses);
    if (is_noise_fixed_) plan_.noise = std::fmin(noise_, quiet_noise_);
    if (is_crowded_ && !is_fixed()) {
      note("Warning: pulses touch most blocks, and raise the tracked noise from {:.3g} to {:.3g}.",
           noise_, tracked_noise_);
    }
  }

  // With the heights that go with it.
  void set_smoothing(std::int64_t samples) {
    settle("peaks.smoothing_samples", samples);
    // The records see the noise of single samples, and the peaks that of their mean.
    const auto [single, smoothed] = has("threshold.minimum") ? kGuard : kQuiet;
    const double smoothed_noise =
        preview_.noise(plan_.parameters.integer_as<std::size_t>("peaks.smoothing_samples"));
    const double ratio = noise_ > 0 ? std::min(smoothed_noise / noise_, 2.0) : 0;
    double sigmas = std::max(single, smoothed * ratio);

    double minimum = std::max(2 * step(), least_height());
    if (channel_.shortest_trace <
        plan_.parameters.integer_as<std::uint64_t>("threshold.block_samples"))
      minimum = std::max(minimum, kQuiet.smoothed * noise_);
    // The threshold is rounded down to a code.
    const double quiet_height = std::fmin(sigmas * noise_, smoothed * quiet_noise_);
    if (is_noise_fixed_) minimum = std::max(minimum, quiet_height + scatter_ + step());
    settle("threshold.minimum", with_three_digits(minimum));

    const bool is_guarded = !has("threshold.minimum") || least_height() >= quiet_height;
    if (is_crowded_) sigmas *= noise_ / tracked_noise_;
    settle("threshold.sigmas", is_noise_fixed_ && is_guarded ? 0 : with_three_digits(sigmas));
    const double height =
        std::max(number("threshold.minimum"), number("threshold.sigmas") * tracked_noise_);
    settle("peaks.hysteresis", with_three_digits(std::min(height, 1e17)));
    plan_.threshold_height_codes = height / step();
  }

  // The widest that costs less height than the noise that it leaves, and spares tall narrow pulses.
  [[nodiscard]] std::int64_t harmless_smoothing(const Trial& trial, std::int64_t widest) const {
    for (const RoughPulse& pulse : pulses_) {
      const auto width = static_cast<std::int64_t>(pulse.width_samples());
      if (width > 1 && pulse.height > kWeakSigmas * noise_) widest = std::min(widest, width | 1);
    }
    const double height = quantile_of(pulses_, &RoughPulse::height, 0.25);
    const std::vector<double> losses = trial.smoothing_losses(widest);
    std::int64_t samples = 1;
    while (samples < widest && losses[samples / 2 + 1] * height <= noise_ / std::sqrt(samples + 2))
      samples += 2;
    return samples;
  }

  void settle_smoothing(const Trial& trial) {
    const double width = quantile_of(pulses_, &RoughPulse::width_samples, 0.25);
    const bool is_weak = quantile_of(pulses_, &RoughPulse::height, 0.25) < kWeakSigmas * noise_;
    const std::int64_t least = is_weak ? 3 : 1;
    const auto widest =
        std::clamp<std::int64_t>(static_cast<std::int64_t>(width / 8) * 2 + 1, least, 63);
    std::int64_t samples = std::max(least, harmless_smoothing(trial, widest));
    if (samples < widest && !has("peaks.smoothing_samples")) {
      // Ragged pulses, such as those of a few photons, need more than the baseline's noise does.
      const auto split_with = [&](std::int64_t smoothing) {
        set_smoothing(smoothing);
        return trial.split_pulses(trial.run(trial_settings(plan_)).peaks);
      };
      const std::size_t allowed = split_with(widest) + pulses_.size() / 100;
      while (samples < widest && split_with(samples) > allowed)
        samples = std::min(widest, 2 * samples + 1);
    }
    set_smoothing(samples);
  }

  // A tail hovers about the threshold for about as long as it takes from half height to a tenth.
  void settle_tails() {
    plan_.front_samples = quantile_of(pulses_, &RoughPulse::front_samples, 0.1);
    plan_.back_samples = quantile_of(pulses_, &RoughPulse::back_samples, 0.1);
    std::vector<double> gaps;
    auto piece = preview_.pieces().begin();
    std::size_t piece_end = 0;
    for (std::size_t i = 0; i < pulses_.size(); ++i) {
      while (piece_end <= pulses_[i].top) piece_end += (piece++)->size();
      const bool is_last = i + 1 == pulses_.size() || pulses_[i + 1].top >= piece_end;
      // A pulse of a tenth of the height may well be a part of the tail.
      if (!is_last && 10 * pulses_[i + 1].height < pulses_[i].height) continue;
      gaps.push_back(is_last ? HUGE_VAL
                             : static_cast<double>(pulses_[i + 1].begin - pulses_[i].end));
    }
    const double tail = std::min({quantile_of(pulses_, &RoughPulse::fall_samples, 0.5),
                                  quantile(gaps, 0.25) / 4, 1.0 * kLongestTail});
    for (const char* name : {"records.post_samples", "records.merge_gap_samples"}) {
      if (std::floor(tail) > plan_.parameters.integer_as<double>(name))
        settle(name, static_cast<std::int64_t>(tail));
    }
  }

  const ChannelSurvey& channel_;
  double grid_;
  Preview preview_;
  double noise_;
  std::optional<double> baseline_;
  std::size_t stretch_samples_ = 0;
  std::vector<RoughPulse> pulses_;  // Those with an end.
  double scatter_ = 0;              // Of the quiet level about a chosen baseline.
  double quiet_noise_ = NAN;        // Which no tail's slope has raised.
  double tracked_noise_ = 0;
  bool is_crowded_ = false;
  bool is_noise_fixed_ = false;  // threshold.minimum alone makes the threshold.
  ChannelPlan plan_;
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

Settings trial_settings(const ChannelPlan& plan) {
  ChannelPlan trial{plan.parameters, plan.units, plan.median_code};
  choose(trial.parameters, "energy.calibration", 1.0);  // One is all that a trial needs.
  return trial.settings(8, 0, 1);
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
  const Parameters& first = plans.front().parameters;
  const auto is_shared = [&](const std::string& name) {
    return std::all_of(plans.begin(), plans.end(), [&](const ChannelPlan& plan) {
      return plan.parameters.value(name) == first.value(name);
    });
  };
  for (const Parameter& row : parameters.table()) {
    if (first.origin(row.name) != kChosen) continue;
    // A fixed baseline means nothing without its level.
    const bool is_whole = row.name != "threshold.baseline" || is_shared("threshold.fixed_baseline");
    if (is_shared(row.name) && is_whole) choose(parameters, row.name, first.value(row.name));
  }
}

}  // namespace daqloop::testbench::digitizer
