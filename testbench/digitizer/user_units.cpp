#include "daqloop/testbench/digitizer/user_units.hpp"

#include <algorithm>
#include <cmath>

#include "daqloop/testbench/digitizer/parameters.hpp"
#include "daqloop/testbench/loop/acquisition_time.hpp"

namespace daqloop::testbench::digitizer {
namespace {

enum class Rounding { nearest, odd, power_of_two, none };

struct Alternative {
  const char* name;
  const char* target;
  Rounding rounding = Rounding::nearest;
};

constexpr double kUnused = -1;
constexpr const char* kWidth = "energy.pulse_width_ns";
constexpr const char* kCentre = "energy.pulse_centre_ns";
constexpr const char* kStart = "energy.pulse_start_samples";
constexpr const char* kStop = "energy.pulse_stop_samples";

constexpr Alternative kAlternatives[] = {
    {"threshold.block_ns", "threshold.block_samples", Rounding::power_of_two},
    {"records.consecutive_ns", "records.consecutive_samples"},
    {"records.pre_ns", "records.pre_samples"},
    {"records.post_ns", "records.post_samples"},
    {"records.merge_gap_ns", "records.merge_gap_samples"},
    {"peaks.smoothing_ns", "peaks.smoothing_samples", Rounding::odd},
    {"energy.delay_ns", "energy.delay_samples"},
    {"energy.period_ns", "energy.period_samples", Rounding::none},
    {"energy.noise_start_ns", "energy.noise_start_samples"},
    {"energy.noise_stop_ns", "energy.noise_stop_samples"},
    {"energy.pulse_start_ns", kStart},
    {"energy.pulse_stop_ns", kStop},
    {"raw.capture_ns", "raw.samples"}};

double rounded(double samples, Rounding rounding) {
  constexpr double kSlack = 1e-9;  // For the division that gave it.
  switch (rounding) {
    case Rounding::nearest: return std::round(samples + kSlack);
    case Rounding::odd: return 2 * std::floor(samples / 2 + kSlack) + 1;
    case Rounding::power_of_two: return std::exp2(std::ceil(std::log2(samples) - kSlack));
    default: return samples;
  }
}

const char* wording(Rounding rounding) {
  switch (rounding) {
    case Rounding::nearest: return ", to the nearest sample";
    case Rounding::odd: return ", to the nearest odd number";
    case Rounding::power_of_two: return ", up to a power of two";
    default: return "";
  }
}

// The origin names the user's key, so that a later error about the target does too.
void stand_in(Parameters& parameters, const char* name, const char* target, double value) {
  const std::string origin =
      fmt::format("{}: {} = {}", parameters.origin(name), name, parameters.number(name));
  if (parameters.is_set(target) && parameters.origin(target) != origin) {
    throw parameters.error(name, fmt::format("stands for {}, which is set too ({})", target,
                                             parameters.origin(target)));
  }
  parameters.set(target, value, origin);
}

double samples_of(const Parameters& parameters, const char* name) {
  if (source_kind(parameters) == SourceKind::recording) {
    throw parameters.error(name, "a recording has its own sample period: give this in samples");
  }
  const double time = parameters.number(name);
  if (time < 0) throw parameters.error(name, "must be 0 or more, or -1 for not used");
  return (std::string_view(name).ends_with("_ms") ? 1e6 : 1) * time /
         digitizer_of(parameters).sample_period_ns;
}

void centre_pulse_window(Parameters& parameters) {
  if (parameters.is_default(kWidth)) {
    return parameters.refuse({kCentre}, fmt::format("needs {}", kWidth));
  }
  const auto fallback = [&](const char* name) {
    return static_cast<double>(std::get<std::int64_t>(parameters.find(name)->fallback));
  };
  const double width = rounded(samples_of(parameters, kWidth), Rounding::nearest);
  const double centre = parameters.is_default(kCentre) ? (fallback(kStart) + fallback(kStop)) / 2
                                                       : samples_of(parameters, kCentre);
  const double start = std::floor(centre - width / 2 + 0.5);
  stand_in(parameters, kWidth, kStart, start);
  stand_in(parameters, kWidth, kStop, start + width);
}

}  // namespace

ParameterTable user_unit_parameters() {
  const auto time = [](const char* name, Owner owner, const std::string& meaning) {
    return Parameter::number(name, owner, kUnused, kUnused, 1e12, meaning + "; -1 for not used.");
  };
  ParameterTable table{
      acquisition_time_parameter("In the place of run.samples: the nearest number.")};
  for (const auto& [name, target, rounding] : kAlternatives) {
    table.push_back(time(name, Owner::board_register,
                         fmt::format("In place of {}{}", target, wording(rounding))));
  }
  table.push_back(
      time(kWidth, Owner::board_register, "In place of the pulse window's start and stop"));
  table.push_back(time(kCentre, Owner::board_register,
                       "That window's middle, from the period's start, if not at sample 128"));
  table.push_back(
      Parameter::number("source.pulse_rate_hz", Owner::source, kUnused, kUnused, 1e12,
                        "Within a train, in place of source.period_ns; -1 for not used."));
  return table;
}

void apply_user_units(Parameters& parameters) {
  if (!parameters.is_default(kAcquisitionTime)) {
    stand_in(parameters, kAcquisitionTime, "run.samples",
             rounded(samples_of(parameters, kAcquisitionTime), Rounding::nearest));
  }
  for (const auto& [name, target, rounding] : kAlternatives) {
    if (parameters.is_default(name)) continue;
    stand_in(parameters, name, target, rounded(samples_of(parameters, name), rounding));
  }
  centre_pulse_window(parameters);
  if (const char* rate = "source.pulse_rate_hz"; !parameters.is_default(rate)) {
    stand_in(parameters, rate, "source.period_ns", 1e9 / parameters.number(rate));
  }
}

}  // namespace daqloop::testbench::digitizer
