#include "daqloop/testbench/digitizer/recording_review.hpp"

#include <algorithm>

#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench::digitizer {
namespace {

constexpr double kMostAbovePercent = 90;
constexpr double kMostSpoiledPercent = 25;
constexpr double kNotableLoss = 0.05;

template <class... Args>
void warn(ChannelPlan& plan, fmt::format_string<Args...> text, Args&&... args) {
  plan.notes.push_back("Warning: " + fmt::format(text, std::forward<Args>(args)...));
}

void review_settings(const ChannelSurvey& channel, const Settings& settings, ChannelPlan& plan) {
  if (channel.shortest_trace >> settings.block_bits == 0) {
    warn(plan,
         "a trace of under {} samples shows neither baseline nor noise, and the shortest has {}. "
         "Such traces get a baseline of {:.6g}, and the threshold of threshold.minimum.",
         1U << settings.block_bits, channel.shortest_trace,
         plan.units.level_of(settings.fixed_baseline / kBaselineSteps));
  }
  if (is_given(plan.parameters, "threshold.minimum") &&
      plan.parameters.number("threshold.minimum") >= channel.highest - channel.lowest) {
    warn(plan, "threshold.minimum is more than the levels span, from {:.6g} to {:.6g} {}.",
         channel.lowest, channel.highest, plan.units.level);
  }
}

void review_samples(const LevelFit& fit, std::size_t samples, int channel, ChannelPlan& plan) {
  // A baseline is fixed by choice only at the quiet level, so that what lies above it is pulses.
  if (plan.parameters.text("threshold.baseline") == "fixed" &&
      !is_given(plan.parameters, "threshold.baseline"))
    return;
  plan.checks.push_back(
      share_check("above_threshold", CheckKind::physics, fit.above, samples, kMostAbovePercent,
                  fmt::format("samples of channel {} lie above the threshold", channel)));
  const auto percent = [&](std::uint64_t count) {
    return 100 * static_cast<double>(count) / static_cast<double>(samples);
  };
  if (percent(fit.above) > 50)
    warn(plan, "{:.0f}% of the samples lie above the threshold.", percent(fit.above));
  if (fit.opposite > 3 * fit.above && percent(fit.opposite) > 0.1) {
    warn(plan,
         "{:.2g}% of the samples lie far on the other side of the baseline, and only {:.2g}% above "
         "the threshold. Check input.polarity, and the baseline in the plot.",
         percent(fit.opposite), percent(fit.above));
  }
  if (fit.largest_jump_codes > 0) {
    warn(plan,
         "the baseline jumps by up to {:.3g}. If that is a pulse, it is too long for the blocks, "
         "and its height is wrong: raise threshold.block_samples, or fix the baseline.",
         fit.largest_jump_codes * plan.units.coding.step);
  }
}

const char* baseline_remedy(const Parameters& parameters) {
  if (parameters.text("threshold.baseline") == "fixed")
    return "Check threshold.fixed_baseline, and use threshold.minimum with threshold.sigmas = 0";
  if (is_given(parameters, "threshold.block_samples") || is_given(parameters, "threshold.baseline"))
    return "Leave threshold.block_samples and threshold.baseline unset";
  return "No block suits them, and the quiet level is not steady. Subtract each trace's own "
         "baseline first, or set a fixed one";
}

void review_pulses(const FootFit& fit, int channel, ChannelPlan& plan) {
  if (fit.pulses == 0) return;
  const char* remedy = baseline_remedy(plan.parameters);
  Check check = share_check(
      "pulses_on_baseline", CheckKind::physics, fit.spoiled, fit.pulses, kMostSpoiledPercent,
      fmt::format("pulses of channel {} are lost, or low by over a tenth, on a raised baseline",
                  channel));
  if (!check.passed()) check.detail += fmt::format(". {}", remedy);
  plan.checks.push_back(check);
  if (4 * fit.raised > fit.pulses || 100 * fit.spoiled > fit.pulses) {
    warn(plan,
         "{} of the {} pulses looked at sit on a baseline that is too high by about {:.3g}, which "
         "lowers their heights and areas, and {} are lost or low by over a tenth. {}.",
         fit.raised, fit.pulses, fit.raise_codes * plan.units.coding.step, fit.spoiled, remedy);
  }
}

void review_smoothing(const Trial& trial, std::span<const RoughPulse> pulses, double noise,
                      std::uint32_t smoothing, ChannelPlan& plan) {
  if (smoothing == 1 || pulses.empty()) return;
  plan.smoothing_loss = trial.smoothing_losses(smoothing).back();
  const bool is_notable = plan.smoothing_loss > kNotableLoss;
  plan.notes.push_back(
      fmt::format("{} lowers the narrower pulses' peaks by {:.1f}%. The records' amplitudes are "
                  "not smoothed.",
                  is_notable ? "Warning: smoothing" : "Smoothing", 100 * plan.smoothing_loss));
  // A Gaussian of twice the mean's width loses 5%.
  const auto narrow = std::count_if(pulses.begin(), pulses.end(), [&](const RoughPulse& pulse) {
    return pulse.height > kWeakSigmas * noise && pulse.width_samples() < 2 * smoothing;
  });
  if (narrow > 0 && !is_notable) {
    warn(plan, "{} of the {} pulses looked at are under {} samples wide, and lose more than that.",
         narrow, pulses.size(), 2 * smoothing);
  }
}

}  // namespace

void review(const Trial& trial, const ChannelSurvey& channel, std::span<const RoughPulse> pulses,
            double noise, ChannelPlan& plan) {
  const Settings settings = trial_settings(plan);
  const std::vector<Level> levels = trial.run(settings).levels;
  review_settings(channel, settings, plan);
  review_samples(trial.fit_to_samples(settings, levels), trial.samples(), channel.number, plan);
  review_pulses(trial.fit_to_pulses(settings, levels), channel.number, plan);
  review_smoothing(trial, pulses, noise, settings.smoothing, plan);
}

}  // namespace daqloop::testbench::digitizer
