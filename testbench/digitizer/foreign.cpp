#include "daqloop/testbench/digitizer/foreign.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "daqloop/sim/digitizer/beamline.hpp"
#include "daqloop/testbench/digitizer/foreign_judge.hpp"
#include "daqloop/testbench/digitizer/measured_file.hpp"
#include "daqloop/testbench/digitizer/parameters.hpp"
#include "daqloop/testbench/digitizer/player.hpp"

namespace daqloop::testbench::digitizer {
namespace {

Experiment experiment_of(const Parameters& parameters) {
  Experiment experiment{.digitizer = digitizer_of(parameters)};
  experiment.plan = beamline_plan(parameters, experiment.digitizer);
  experiment.plan.gates_announce = true;
  experiment.noise = beamline_noise(parameters, experiment.digitizer);
  experiment.limits.detectable_sigmas = parameters.number("check.detectable_sigmas");
  return experiment;
}

PulseFields fields_of(const Parameters& parameters, const foreign::Layout& record) {
  return {
      std::has_single_bit(digitizer_of(parameters).enabled)
          ? read_field(parameters, "foreign.record.channel", record)
          : needed_field(parameters, "foreign.record.channel", record,
                         "more than one channel is enabled"),
      needed_field(parameters, "foreign.record.time", record, "it ties a record to its true pulse"),
      read_field(parameters, "foreign.record.amplitude", record),
      read_field(parameters, "foreign.record.energy", record)};
}

// Whether a check would be at least twice over its limit if a board swapped these channels.
bool can_tell_apart(const Parameters& parameters, const PulseFields& fields,
                    const BeamlinePlan& plan, std::size_t one, std::size_t other) {
  const auto &first = plan.channels[one], &second = plan.channels[other];
  const auto exceeds = [&](double error, const char* limit) {
    return error > 2 * parameters.number(limit);
  };
  const double apart = std::abs(first.amplitude_codes - second.amplitude_codes) /
                       std::max(first.amplitude_codes, second.amplitude_codes);
  const double size_percent = 100 * std::hypot(apart, std::numbers::sqrt2 * plan.amplitude_spread);
  const double unshared_percent = 100 * (1 - std::min(first.filled, second.filled));
  return (fields.amplitude.is_declared() && exceeds(size_percent, "check.amplitude_rms_percent")) ||
         (fields.energy.is_declared() && exceeds(size_percent, "check.energy_rms_percent")) ||
         exceeds(std::numbers::sqrt2 * plan.jitter, "check.time_rms_samples") ||
         unshared_percent > 2 * (100 - parameters.number("check.efficiency_percent"));
}

void validate_source(const Parameters& parameters, const PulseFields& fields) {
  const Experiment experiment = experiment_of(parameters);
  if (!experiment.has_pulses())
    throw parameters.error("source.filled_percent", "leaves no pulse to judge a foreign board by");
  if (const sim::digitizer::Timetable timetable(experiment.plan); timetable.trains() == 0) {
    throw parameters.error("run.samples", fmt::format("is under the {:.0f} of one whole train",
                                                      timetable.least_samples()));
  }
  for (const std::size_t one : experiment.enabled_channels()) {
    for (const std::size_t other : experiment.enabled_channels()) {
      if (one >= other || can_tell_apart(parameters, fields, experiment.plan, one, other)) continue;
      throw parameters.error(
          "foreign.record.channel",
          fmt::format("channels {} and {} get pulses so alike that a board could swap them and "
                      "pass: set source.amplitude_spread_percent or source.jitter_ps well above "
                      "the rms limit of a declared field",
                      one, other));
    }
  }
}

}  // namespace

ParameterTable foreign_parameters() {
  using P = Parameter;
  using foreign::field_parameter;
  return foreign::parameters({
      field_parameter("foreign.record.channel", "From 0."),
      field_parameter("foreign.record.time", "Of the pulse's maximum, in samples from the first."),
      field_parameter("foreign.record.amplitude", "In codes from the baseline, if it has one."),
      field_parameter("foreign.record.energy", "The area in codes x samples, if it has one."),
      P::number("foreign.resolving_samples", Owner::check, 0, 0, 1e9,
                "Pulses this near to another are not judged, nor are those that overlap."),
      P::number("foreign.outlier_ratio", Owner::check, 10, 1, 1e6,
                "No field may be off by over this many times its rms limit."),
      P::number("check.amplitude_rms_percent", Owner::check, 5, 1e-6, 1e6,
                "Of a foreign board's amplitudes about the truth."),
      P::number("check.energy_rms_percent", Owner::check, 5, 1e-6, 1e6, "Of its energies."),
  });
}

void validate_foreign(const Parameters& parameters) {
  parameters.refuse({"source.kind", "source.recording", "check.physics"},
                    "a foreign board can only be judged against the simulated beamline's truth");
  foreign::refuse_unused(
      parameters,
      {"run.samples", "run.acquisition_ms", "source.", "input.polarity", "board.adc_bits",
       "board.lanes", "board.converters", "board.interleaved", "board.sample_rate_mhz",
       "board.enabled", "check.detectable_sigmas", "check.efficiency_percent",
       "check.false_per_million_samples", "check.time_bias_samples", "check.time_rms_samples",
       "check.amplitude_bias_percent", "check.amplitude_rms_percent", "check.energy_bias_percent",
       "check.energy_rms_percent"});
  const PulseFields fields = fields_of(parameters, foreign::declaration_of(parameters).record);
  if (!fields.amplitude.is_declared()) {
    parameters.refuse({"check.amplitude_bias_percent", "check.amplitude_rms_percent"},
                      "needs foreign.record.amplitude");
  }
  if (!fields.energy.is_declared()) {
    parameters.refuse({"check.energy_bias_percent", "check.energy_rms_percent"},
                      "needs foreign.record.energy");
  }
  if (!lacks_measured_file(parameters)) validate_source(parameters, fields);
}

void refuse_foreign_limits(const Parameters& parameters) {
  foreign::refuse_declarations(parameters);
  constexpr std::string_view kCause = "is for a foreign board";
  parameters.refuse({"check.amplitude_rms_percent", "check.energy_rms_percent"}, kCause);
  // Ours is judged near the noise too, where no run can show that nothing is ever wrong.
  for (const auto& [name, none] :
       {std::pair{"check.efficiency_percent", 100.0}, {"check.false_per_million_samples", 0.0}}) {
    if (parameters.number(name) == none) throw parameters.error(name, kCause);
  }
}

void run_foreign(const Trial& trial, Result& result) {
  const Parameters& parameters = trial.parameters;
  const foreign::Declaration board = foreign::declaration_of(parameters);
  const Experiment experiment = experiment_of(parameters);
  const sim::digitizer::BusLayout bus{
      experiment.digitizer.bits, parameters.integer_as<std::uint32_t>("board.lanes"),
      parameters.integer_as<std::uint32_t>("board.converters"), experiment.digitizer.interleaved};
  Player player(std::make_unique<sim::digitizer::Beamline>(experiment.plan), bus, 0,
                experiment.plan.seed,
                {[](const sim::digitizer::Stretch&) {}, [] { return false; }});
  const auto judge = pulse_judge(parameters, experiment, fields_of(parameters, board.record));
  const double period_ps = 1e6 * bus.lanes / parameters.number("board.sample_rate_mhz");
  foreign::run_loop(board, player, static_cast<std::uint64_t>(period_ps), *judge, trial, result);
  std::ranges::move(beamline_notes(parameters, experiment.digitizer),
                    std::back_inserter(result.findings.notes));
}

}  // namespace daqloop::testbench::digitizer
