#include "daqloop/testbench/digitizer/settings.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace daqloop::testbench::digitizer {
namespace {

constexpr std::int64_t kLongestWindow = 4096;
constexpr double kShortestPeriod = 32;
constexpr double kLongestPeriod = 65535;

std::uint32_t whole(const Parameters& parameters, const std::string& name) {
  return parameters.integer_as<std::uint32_t>(name);
}

std::uint32_t rounded(double value) { return static_cast<std::uint32_t>(std::llround(value)); }

std::uint32_t height_codes(const Parameters& parameters, const char* name, const Coding& coding) {
  const double codes = std::round(parameters.number(name) / coding.step);
  if (codes >= std::ldexp(1, static_cast<int>(coding.bits))) {
    throw parameters.error(name, fmt::format("is more than the range of {} bits", coding.bits));
  }
  return static_cast<std::uint32_t>(codes);
}

void set_threshold(const Parameters& parameters, const Coding& coding, Settings& settings) {
  const std::uint32_t block_samples = whole(parameters, "threshold.block_samples");
  if (!std::has_single_bit(block_samples)) {
    throw parameters.error("threshold.block_samples", "must be a power of two");
  }
  settings.block_bits = std::countr_zero(block_samples);
  settings.gain = rounded(parameters.number("threshold.sigmas") * 32 / std::numbers::inv_sqrtpi);
  settings.minimum = height_codes(parameters, "threshold.minimum", coding);
  settings.baseline_is_fixed = parameters.text("threshold.baseline") == "fixed";
  if (!settings.baseline_is_fixed) {
    return parameters.refuse({"threshold.fixed_baseline"}, "needs threshold.baseline = \"fixed\"");
  }
  const double code = (parameters.number("threshold.fixed_baseline") - coding.zero) / coding.step;
  if (code < 0 || code > settings.full_scale) {
    throw parameters.error("threshold.fixed_baseline",
                           fmt::format("must be from {:g} to {:g}", coding.zero,
                                       coding.zero + settings.full_scale * coding.step));
  }
  settings.fixed_baseline =
      rounded((coding.negative ? settings.full_scale - code : code) * kBaselineSteps);
}

double period_samples(const Parameters& parameters) {
  if (parameters.is_default("energy.upper_limit_samples")) {
    return parameters.number("energy.period_samples");
  }
  parameters.refuse({"energy.period_samples"}, "energy.upper_limit_samples sets the period too");
  const double period =
      parameters.number("energy.upper_limit_samples") - whole(parameters, "energy.delay_samples");
  if (period < kShortestPeriod || period > kLongestPeriod) {
    throw parameters.error("energy.upper_limit_samples",
                           fmt::format("must be {} to {} more than energy.delay_samples",
                                       kShortestPeriod, kLongestPeriod));
  }
  return period;
}

// Blames the one that the user set, since its place in the file is known.
InputError clash(const Parameters& parameters, const std::string& first, const std::string& second,
                 std::string_view cause) {
  const bool blames_first = parameters.is_set(first) || !parameters.is_set(second);
  const std::string& other = blames_first ? second : first;
  return parameters.error(
      blames_first ? first : second,
      fmt::format("{}, with {} = {}", cause, other, to_text(parameters.value(other))));
}

Window window(const Parameters& parameters, const char* kind, std::uint32_t whole_period) {
  const std::string start = fmt::format("energy.{}_start_samples", kind);
  const std::string stop = fmt::format("energy.{}_stop_samples", kind);
  const Window found{whole(parameters, start), whole(parameters, stop)};
  if (found.stop <= found.start) {
    throw clash(parameters, stop, start, fmt::format("the {} window is empty", kind));
  }
  if (found.stop > whole_period) {
    throw clash(parameters, stop,
                parameters.is_default("energy.upper_limit_samples") ? "energy.period_samples"
                                                                    : "energy.upper_limit_samples",
                fmt::format("the {} window exceeds the period's {} samples", kind, whole_period));
  }
  if (found.length() > kLongestWindow) {
    throw clash(parameters, stop, start,
                fmt::format("the {} window has over {} samples", kind, kLongestWindow));
  }
  return found;
}

void set_energy(const Parameters& parameters, double calibration, Settings& settings) {
  settings.delay = whole(parameters, "energy.delay_samples");
  settings.period = rounded(period_samples(parameters) * kPeriodSteps);
  settings.pulses = whole(parameters, "energy.pulses");
  settings.noise = window(parameters, "noise", settings.period >> 16);
  settings.pulse = window(parameters, "pulse", settings.period >> 16);
  if (settings.noise.start < settings.pulse.stop && settings.pulse.start < settings.noise.stop) {
    const bool noise_first = settings.noise.start <= settings.pulse.start;
    throw clash(parameters,
                noise_first ? "energy.noise_stop_samples" : "energy.noise_start_samples",
                noise_first ? "energy.pulse_start_samples" : "energy.pulse_stop_samples",
                "the noise and pulse windows overlap");
  }
  constexpr int kFactorBits = 20;
  int exponent = 0;
  const double mantissa =
      std::frexp(kEnergySteps * calibration / settings.noise.length(), &exponent);
  settings.factor = std::min(rounded(std::ldexp(mantissa, kFactorBits)), (1U << kFactorBits) - 1);
  settings.shift = kFactorBits - exponent;
}

}  // namespace

ParameterTable algorithm_parameters(Owner owner) {
  using P = Parameter;
  return {
      P::integer("threshold.block_samples", owner, 32, 32, 1024,
                 "A power of two, and at least a sixth of the longest pulse."),
      P::number("threshold.sigmas", owner, 4, 0, 72, "Above the baseline, in the tracked noise."),
      P::number("threshold.minimum", owner, 2, 0, 1e18,
                "The least that the threshold lies above the baseline."),
      P::choice("threshold.baseline", owner, {"tracked", "fixed"},
                "Where the baseline comes from."),
      P::number("threshold.fixed_baseline", owner, 0, -1e18, 1e18,
                "As the ADC reads it; one for all channels."),

      P::integer("records.consecutive_samples", owner, 2, 1, 16,
                 "This many above the threshold open a record."),
      P::integer("records.pre_samples", owner, 4, 0, 255, "Kept before those above the threshold."),
      P::integer("records.post_samples", owner, 6, 0, 255, "Kept after them."),
      P::integer("records.merge_gap_samples", owner, 16, 0, 255,
                 "Records with fewer between them merge. A board needs a clock's samples or more."),

      P::integer("peaks.smoothing_samples", owner, 3, 1, 63,
                 "The odd width of a moving mean, which also lowers peaks; 1 for the plain rule."),
      P::number("peaks.hysteresis", owner, 0, 0, 1e18,
                "A peak must rise and fall by this much; 0 reports every turn."),

      P::integer("energy.delay_samples", owner, 200, 0, (1 << 24) - 1,
                 "From the gate to the first period."),
      P::number("energy.period_samples", owner, 256.18, kShortestPeriod, kLongestPeriod,
                "From pulse to pulse; may have a fraction."),
      P::number("energy.upper_limit_samples", owner, 0, 0, 1 << 25,
                "The delay plus the period, as another way to give it; 0 for not used."),
      P::integer("energy.pulses", owner, 40, 1, 65535, "In a train whose gate announces none."),
      P::integer("energy.noise_start_samples", owner, 16, 0, 65535, "From the period's start."),
      P::integer("energy.noise_stop_samples", owner, 80, 0, 65535, "The first after the window."),
      P::integer("energy.pulse_start_samples", owner, 112, 0, 65535, "From the period's start."),
      P::integer("energy.pulse_stop_samples", owner, 144, 0, 65535, "The first after the window."),
      P::map("energy.calibration", owner, 1, 0.001, 1000,
             "Turns an area into an energy. One number, or one for each channel."),
  };
}

void validate_without_levels(const Parameters& parameters, std::size_t channels) {
  Parameters rest = parameters;
  for (const char* level : {"threshold.minimum", "threshold.fixed_baseline", "peaks.hysteresis"}) {
    rest.set(level, 0.0, "");
  }
  (void)algorithm_settings(rest, {}, 8, 0, channels);
}

double for_channel(const Parameters& parameters, const char* name, std::size_t channel,
                   std::size_t channels) {
  const Map& map = parameters.map(name);
  if (map.values.size() == 1) return map.values[0];
  if (map.rows != 1 || map.columns != channels) {
    throw parameters.error(
        name, fmt::format("must be one number, or a list of {}: one for each channel", channels));
  }
  return map.values.at(channel);
}

Settings algorithm_settings(const Parameters& parameters, const Coding& coding,
                            std::uint32_t clock_samples, std::size_t channel,
                            std::size_t channels) {
  Settings settings{.full_scale = static_cast<std::uint16_t>((1U << coding.bits) - 1),
                    .negative = coding.negative,
                    .consecutive = whole(parameters, "records.consecutive_samples"),
                    .pre = whole(parameters, "records.pre_samples"),
                    .post = whole(parameters, "records.post_samples"),
                    .merge_gap = whole(parameters, "records.merge_gap_samples"),
                    .smoothing = whole(parameters, "peaks.smoothing_samples"),
                    .hysteresis = height_codes(parameters, "peaks.hysteresis", coding),
                    .clock_samples = clock_samples};
  if (settings.smoothing % 2 == 0) {
    throw parameters.error("peaks.smoothing_samples", "must be odd, so that it shifts no peak");
  }
  // Rounding a small one to 0 would turn it off.
  if (settings.hysteresis == 0 && parameters.number("peaks.hysteresis") > 0)
    settings.hysteresis = 1;
  set_threshold(parameters, coding, settings);
  set_energy(parameters, for_channel(parameters, "energy.calibration", channel, channels),
             settings);
  return settings;
}

}  // namespace daqloop::testbench::digitizer
