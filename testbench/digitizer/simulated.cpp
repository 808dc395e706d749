#include "daqloop/testbench/digitizer/simulated.hpp"

#include <algorithm>

#include "daqloop/sim/digitizer/beamline.hpp"
#include "daqloop/testbench/digitizer/examiners.hpp"
#include "daqloop/testbench/digitizer/measured_file.hpp"
#include "daqloop/testbench/digitizer/simulated_examiners.hpp"
#include "daqloop/testbench/loop/estimators.hpp"
#include "daqloop/testbench/narrator.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using host::digitizer::ChannelSetup;
using sim::digitizer::Beamline;

ParameterTable physics_parameters() {
  using P = Parameter;
  using enum Owner;
  return {
      P::flag("check.physics", check, true, "Hold the host's results against the source's truth."),
      P::flag("check.detection", check, true, "Of those checks: that pulses alone are found."),
      P::flag("check.timing", check, true, "Of those checks: the times and amplitudes."),
      P::number("check.detectable_sigmas", check, 8, 0, 1e6,
                "Pulses this far above the noise must be found and timed."),
      P::number("check.efficiency_percent", check, 99.9, 0, 100, "At least this many found."),
      P::number("check.false_per_million_samples", check, 1, 0, 1e6,
                "Records or peaks that stand for no pulse, or for one already found."),
      P::integer("check.record_margin_samples", check, 64, 0, 1'000'000,
                 "A record that is longer than its pulses by more than this for each is false."),
      P::number("check.time_rms_samples", check, 0.1, 1e-6, 1e6, "Of interpolated times."),
      P::number("check.time_bias_samples", check, 0.05, 1e-6, 1e6, "Their mean error."),
      P::number("check.amplitude_bias_percent", check, 1, 1e-6, 100, "Of interpolated amplitudes."),
      P::integer("check.ceres_fits", check, 1000, 0, 100'000,
                 "Ceres fits up to this many pulses, as the yardstick; 0 for none."),
      P::number("check.energy_bias_percent", check, 0.1, 1e-6, 100,
                "Against the true area times the calibration."),
      P::number("check.energy_noise_percent", check, 5, 1e-6, 1e6,
                "How far the energy's noise may be from that derived for its windows."),
      P::flag("check.gate_during_train", check, false,
              "A gate must arrive while the windows of the train before it still run."),
  };
}

PhysicsLimits physics_limits(const Parameters& parameters) {
  return {parameters.number("check.detectable_sigmas"),
          parameters.number("check.efficiency_percent"),
          parameters.number("check.false_per_million_samples"),
          parameters.integer_as<double>("check.record_margin_samples"),
          parameters.number("check.time_rms_samples"),
          parameters.number("check.time_bias_samples"),
          parameters.number("check.amplitude_bias_percent"),
          parameters.integer_as<std::uint64_t>("check.ceres_fits"),
          parameters.number("check.energy_bias_percent"),
          parameters.number("check.energy_noise_percent"),
          parameters.flag("check.gate_during_train")};
}

Experiment experiment_of(const Parameters& parameters, const Digitizer& digitizer) {
  const Coding coding = beamline_coding(parameters, digitizer);
  Experiment experiment{.plan = beamline_plan(parameters, digitizer),
                        .digitizer = digitizer,
                        .limits = physics_limits(parameters),
                        .noise = beamline_noise(parameters, digitizer),
                        .code_step = coding.step,
                        .wants_pictures = parameters.flag("run.pictures")};
  experiment.settings =
      algorithm_settings(parameters, coding, digitizer.clock_samples, 0, digitizer.channels);
  for (std::size_t channel = 0; channel < digitizer.channels; ++channel) {
    experiment.calibrations.push_back(
        for_channel(parameters, "energy.calibration", channel, digitizer.channels));
  }
  return experiment;
}

Texts estimators_of(const Parameters& parameters, Mode mode) {
  const Texts known = mode == Mode::raw ? Texts{} : Texts{kFirmware, kCeres};
  return wanted_estimators(parameters, known, known);
}

// Which examiners a run has.
struct Roster {
  bool detection = false;
  bool timing = false;
  bool energy = false;
  bool pattern = false;
};

bool host_removes_pattern(const Parameters& parameters, const Experiment& experiment) {
  return experiment.plan.pattern_codes > 0 && parameters.flag("host.remove_pattern") &&
         experiment.digitizer.mode != Mode::raw;
}

Roster roster_of(const Parameters& parameters, const Experiment& experiment) {
  if (!parameters.flag("check.physics")) return {};
  const Mode mode = experiment.digitizer.mode;
  const bool finds_pulses = mode == Mode::suppressed || mode == Mode::peaks;
  return {.detection = finds_pulses && parameters.flag("check.detection"),
          .timing = finds_pulses && parameters.flag("check.timing") && experiment.has_pulses(),
          .energy = mode == Mode::energy,
          .pattern = host_removes_pattern(parameters, experiment)};
}

void refuse_unused_limits(const Parameters& parameters, const Roster& roster, Mode mode) {
  const auto refuse_unless = [&](bool is_used, std::initializer_list<std::string_view> names,
                                 std::string_view needs) {
    if (!is_used) parameters.refuse(names, fmt::format("needs check.physics, {}", needs));
  };
  const bool matches = roster.detection || roster.timing;
  refuse_unless(roster.detection, {"check.efficiency_percent", "check.false_per_million_samples"},
                "check.detection, and a mode that gives records or peaks");
  refuse_unless(roster.timing,
                {"check.time_rms_samples", "check.time_bias_samples",
                 "check.amplitude_bias_percent", "check.ceres_fits"},
                "check.timing, pulses, and a mode that gives records or peaks");
  refuse_unless(matches, {"check.detectable_sigmas"}, "and a mode that gives records or peaks");
  refuse_unless(matches && mode == Mode::suppressed, {"check.record_margin_samples"},
                "and zero suppression");
  refuse_unless(
      roster.energy,
      {"check.energy_bias_percent", "check.energy_noise_percent", "check.gate_during_train"},
      "and the energy mode");
  if (mode == Mode::raw) parameters.refuse({"host.remove_pattern"}, "raw captures stay raw");
}

// As at the instrument: from samples taken with the shutter closed.
void find_patterns(const BeamlinePlan& plan, std::span<ChannelSetup> channels) {
  std::vector estimators(channels.size(), host::digitizer::PatternEstimator(plan.pattern_samples));
  Beamline dark = Beamline::dark(plan, kDarkSamples);
  for (sim::digitizer::Stretch stretch; dark.next(stretch);) {
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
      if (plan.negative) {
        for (std::uint16_t& code : stretch.codes[channel]) code ^= plan.full_scale;
      }
      estimators[channel].add(stretch.position, stretch.codes[channel]);
    }
  }
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    channels[channel].pattern = estimators[channel].pattern();
  }
}

}  // namespace

std::vector<std::size_t> Experiment::enabled_channels() const {
  std::vector<std::size_t> enabled;
  for (std::size_t channel = 0; channel < digitizer.channels; ++channel) {
    if (digitizer.is_enabled(channel)) enabled.push_back(channel);
  }
  return enabled;
}

bool Experiment::has_pulses() const {
  return std::ranges::any_of(enabled_channels(), [&](std::size_t channel) {
    return plan.channels[channel].filled > 0 || plan.channels[channel].strays_per_sample > 0;
  });
}

ParameterTable simulated_parameters() {
  ParameterTable table = source_parameters();
  std::ranges::move(physics_parameters(), std::back_inserter(table));
  return table;
}

void validate_simulated(const Parameters& parameters, const Digitizer& digitizer) {
  const bool is_tallied = !estimators_of(parameters, digitizer.mode).empty();
  if (lacks_measured_file(parameters)) return;
  const Experiment experiment = experiment_of(parameters, digitizer);
  const Roster roster = roster_of(parameters, experiment);
  refuse_unused_limits(parameters, roster, digitizer.mode);
  if (!experiment.has_pulses()) {
    parameters.refuse({"check.efficiency_percent", "check.detectable_sigmas"}, "there is no pulse");
  }
  if (!experiment.rounding_is_noise()) {
    parameters.refuse({"check.energy_noise_percent", "check.ceres_fits"},
                      "needs source.noise_codes of 0.5 or more");
  }
  if (const std::uint64_t fits = experiment.limits.ceres_fits; fits > 0 && fits < 200) {
    throw parameters.error("check.ceres_fits", "must be 200 or more to show anything, or 0");
  }
  const sim::digitizer::Timetable timetable(experiment.plan);
  if (timetable.trains() == 0 &&
      (roster.detection || roster.timing || roster.energy || is_tallied)) {
    throw parameters.error("run.samples", fmt::format("holds no whole train: that takes {:.0f}",
                                                      timetable.least_samples()));
  }
}

Subject simulated_subject(const Parameters& parameters, const Digitizer& digitizer) {
  const Experiment experiment = experiment_of(parameters, digitizer);
  Subject subject{.signal = std::make_unique<Beamline>(experiment.plan),
                  .units = Units{.coding = beamline_coding(parameters, digitizer),
                                 .sample_period_ns = digitizer.sample_period_ns}};
  for (std::size_t channel = 0; channel < digitizer.channels; ++channel) {
    subject.channels.push_back({algorithm_settings(
        parameters, subject.units.coding, digitizer.clock_samples, channel, digitizer.channels)});
  }
  if (host_removes_pattern(parameters, experiment)) {
    find_patterns(experiment.plan, subject.channels);
  }

  const Roster roster = roster_of(parameters, experiment);
  if (roster.detection) subject.examiners.push_back(detection_examiner(experiment));
  if (roster.timing) subject.examiners.push_back(timing_examiner(experiment));
  if (roster.energy) subject.examiners.push_back(energy_examiner(experiment));
  if (roster.pattern) subject.examiners.push_back(pattern_examiner(experiment, subject.channels));
  const Texts estimators = estimators_of(parameters, digitizer.mode);
  const auto wants = [&](const char* name) { return std::ranges::count(estimators, name) > 0; };
  if (roster.detection || !estimators.empty()) {
    if (auto examiner = firmware_examiner(experiment, wants(kFirmware)))
      subject.examiners.push_back(std::move(examiner));
  }
  if (wants(kCeres)) subject.examiners.push_back(fit_examiner(experiment));
  if (auto notes = beamline_notes(parameters, digitizer); !notes.empty())
    subject.examiners.push_back(narrator<Examiner>(std::move(notes)));
  return subject;
}

}  // namespace daqloop::testbench::digitizer
