#include "daqloop/testbench/tcspc/parameters.hpp"

#include <algorithm>
#include <bit>

#include "daqloop/kernels/tcspc/processor.hpp"
#include "daqloop/sim/tcspc/router.hpp"
#include "daqloop/testbench/foreign/parameters.hpp"
#include "daqloop/testbench/loop/acquisition_time.hpp"
#include "daqloop/testbench/loop/board_plan.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/tcspc/camera_response.hpp"
#include "daqloop/testbench/tcspc/estimators.hpp"
#include "daqloop/testbench/tcspc/foreign.hpp"
#include "daqloop/testbench/tcspc/settings.hpp"
#include "daqloop/testbench/tcspc/simulated_source.hpp"
#include "daqloop/testbench/tcspc/simulated_truth.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using P = Parameter;
using kernels::tcspc::Estimator;
using sim::tcspc::kBins;
using sim::tcspc::kPixels;

ParameterTable source_parameters() {
  using enum Owner;
  ParameterTable table{
      P::number("run.frames", run, 2, 0.001, 1e9,
                "How long a scene is simulated. A fraction leaves the last frame short."),
      acquisition_time_parameter(
          "The camera runs for this long and gives one frame, in place of frames of a set size."),
      P::number("source.laser_mhz", source, 80, 1, 150,
                "The laser's rate, and the board's clock. The 16384 bins span one period."),
      P::number("source.photons_per_cycle", source, 3, 0.001, 100,
                "The mean over the whole camera, before any loss."),
      P::number("source.count_rate_hz", source, 0, 0, 1e10,
                "In place of that: the photons per second in a lit pixel, on average."),
      P::integer("source.pixels", source, kPixels, 1, kPixels,
                 "How many are switched on, row by row. The others give no reading at all."),
      P::number(
          "source.readings_per_pixel", source, 0, 0, 1e9,
          "In place of board.readings_per_frame: a lit pixel's share of a frame, on average."),
      P::number("source.photons_per_pixel", source, 0, 0, 1e9,
                "The same, not counting dark counts."),
      P::map("source.brightness", source, 1, 0, 1e9, "Each pixel's relative share of the light."),
      P::map("source.lifetime_ns", source, 2.5, 0.001, 1000, "Longer decays wrap around."),
      P::number("source.rate_per_bin", source, 0, 0, 10,
                "In place of that: the bin's width over the lifetime."),
      P::map("source.second_lifetime_ns", source, 0.5, 0.001, 1000, "Of a second component."),
      P::number("source.second_rate_per_bin", source, 0, 0, 10, "In place of that."),
      P::map("source.second_percent", source, 0, 0, 100, "That component's share of the photons."),
      P::number("source.photon_ratio", source, 0, 0, 1e6,
                "In place of that: the first component's photons over the second's."),
      P::number("source.pulse_ns", source, 0.5, 0, 1000, "When in the cycle the response peaks."),
      P::number("source.response_fwhm_ps", source, 100, 0, 1e5,
                "The width of the Gaussian instrument response."),
      P::number("source.dark_hz", source, 100, 0, 1e6, "Dark counts in each pixel."),
      P::number("source.noise_percent", source, -1, -1, 99,
                "In place of that: their share of a lit pixel's readings, on average."),
      P::number("source.afterpulse_percent", source, 0, 0, 50, "Avalanches that cause another."),
      P::number("source.afterpulse_ns", source, 100, 1, 1e5,
                "Their mean delay, after the dead time."),
      P::number("source.dead_time_ns", source, 0, 0, 1e5, "A pixel is blind for this long."),
      P::flag("source.pile_up", source, false,
              "A pixel reports the first photon of a cycle; if false, any of them."),
      P::number("source.differential_nonlinearity_percent", source, 0, 0, 30,
                "The rms spread of the converter's bin widths."),
      P::number("source.integral_nonlinearity_ps", source, 0, 0, 500,
                "The amplitude of a sine, one period long, by which its bins lie late."),
      P::flag("source.fill_router", source, false,
              "Adds photons to each cycle until five pixels have one."),
      P::path(
          "source.recording", source,
          "Plays every photon of this file in place of a scene; any format that `process` reads."),
      P::integer("source.recording_channel", source, -1, -1, 63, "Its detector; -1 sums them."),
      P::integer("source.recording_curve", source, 0, 0, 1'000'000, "Its curve or block."),
      P::integer(
          "source.thin_to_photons", source, 0, 0, 1'000'000'000,
          "Each pixel gets this many in each frame, drawn from the recording's summed decay."),
  };
  for (Parameter& row : response_parameters("source.response", source,
                                            "A measured instrument response in place of the "
                                            "Gaussian; any format that `process` reads."))
    table.push_back(std::move(row));
  return table;
}

ParameterTable board_parameters() {
  using enum Owner;
  return {
      P::integer("board.max_payload_bytes", rtl, 9624, 27, 9654,
                 "MaxPayloadBytes: the largest UDP payload, with its 24-byte header."),
      P::integer("board.fifo_depth", rtl, 512, 2, 32768, "FifoDepth: a power of two."),
      P::integer("board.pending_ends", rtl, 16, 1, 64,
                 "PendingEnds: how many can await their acknowledgement."),
      P::integer("board.readings_per_datagram", board_register, 3200, 1, 3210,
                 "482 is the most for a 1500-byte MTU."),
      P::integer("board.readings_per_frame", board_register, 1'024'000, 1, 1 << 30,
                 "Over all pixels."),
  };
}

ParameterTable reconvolution_parameters() {
  ParameterTable table = response_parameters(
      "fit.response", Owner::kernel,
      "For reconvolution, which it makes the default, in place of the source's own response.");
  table.push_back(P::number("fit.response_shift_ns", Owner::kernel, 0, -1000, 1000,
                            "The fit takes its response to come this much later."));
  return table;
}

ParameterTable fit_parameters() {
  using enum Owner;
  return {
      P::choice("fit.estimator", kernel,
                {"mle", "integral", "integral-anchored", "phasor", "reconvolution"},
                "See tcspc-estimators.md."),
      P::integer("fit.exponentials", kernel, 1, 1, 2, "Two need mle, integral or reconvolution."),
      P::integer("fit.first_bin", kernel, -1, -1, kBins - 1,
                 "Of the window; -1 takes the first after the instrument response."),
      P::integer("fit.last_bin", kernel, -1, -1, kBins - 1,
                 "Inclusive; -1 takes the last that follows the decay."),
      P::number("fit.start_ns", kernel, -1, -1, 1e9,
                "In place of fit.first_bin: from the start of bin 0."),
      P::number("fit.end_ns", kernel, -1, -1, 1e9, "In place of fit.last_bin."),
      P::integer("fit.minimum_photons", kernel, 20, 1, 1'000'000'000,
                 "A pixel with fewer in the window is flagged."),
      P::number("fit.reference_lifetime_ns", kernel, 0, 0, 1000,
                "Calibrates the phasor on a simulated sample of this lifetime; 0 for none."),
      P::flag("fit.keep_histograms", kernel, true,
              "The kernels return full histograms, so that every bin is checked."),

      P::integer("check.reference_fits", check, 32, 1, 1'000'000'000,
                 "How many fits are repeated by the reference."),
      P::number("check.allowed_flagged_percent", check, 0, 0, 100,
                "Fits of lit pixels that may be flagged."),
      P::flag("check.physics", check, true, "Compares lifetimes with the truth."),
      P::number("check.allowed_bias_percent", check, 0, 0, 100,
                "Systematic error of the rates, beyond statistics and the ideal estimator's own."),
      P::number("check.allowed_spread_ratio", check, 1.1, 0.1, 1000,
                "The rates' spread over the Cramér-Rao bound, before the margin for sampling."),
      P::number("check.allowed_sigma_error_percent", check, 10, 0, 1000,
                "How far the stated uncertainties may be from the real spread."),
  };
}

void validate_board(const Parameters& parameters) {
  constexpr std::int64_t kHeaderBytes = 24;
  const std::int64_t fitting = (parameters.integer("board.max_payload_bytes") - kHeaderBytes) / 3;
  if (parameters.integer("board.readings_per_datagram") > fitting) {
    throw parameters.error("board.readings_per_datagram",
                           fmt::format("board.max_payload_bytes has room for {}", fitting));
  }
  if (!std::has_single_bit(parameters.integer_as<std::uint64_t>("board.fifo_depth"))) {
    throw parameters.error("board.fifo_depth", "must be a power of two");
  }
  validate_framing(parameters);
}

void validate_alternatives(const Parameters& parameters) {
  struct Alternative {
    std::string_view name;
    std::vector<std::string_view> replaces;
  };
  const Alternative alternatives[] = {
      {"run.acquisition_ms",
       {"run.frames", "board.readings_per_frame", "source.readings_per_pixel",
        "source.photons_per_pixel"}},
      {"source.readings_per_pixel", {"board.readings_per_frame", "source.photons_per_pixel"}},
      {"source.photons_per_pixel", {"board.readings_per_frame"}},
      {"source.thin_to_photons", {"board.readings_per_frame"}},
      {"source.count_rate_hz", {"source.photons_per_cycle"}},
      {"source.rate_per_bin", {"source.lifetime_ns"}},
      {"source.second_rate_per_bin", {"source.second_lifetime_ns"}},
      {"source.photon_ratio", {"source.second_percent"}},
      {"source.noise_percent", {"source.dark_hz"}},
      {"source.response", {"source.response_fwhm_ps"}},
      {"fit.start_ns", {"fit.first_bin"}},
      {"fit.end_ns", {"fit.last_bin"}}};
  for (const auto& [name, replaces] : alternatives) {
    if (!parameters.is_set(name) || parameters.value(name) == Value(std::string())) continue;
    // On an axis, the value that stands for none would pass for a measurement.
    const auto* number = std::get_if<double>(&parameters.value(name));
    if (parameters.is_default(name) || (number != nullptr && *number < 0)) {
      throw parameters.error(name, parameters.find(name)->minimum < 0
                                       ? "must be 0 or more; leave it out for none"
                                       : "must be above 0; leave it out for none");
    }
    for (const std::string_view other : replaces) {
      if (parameters.is_set(other))
        throw parameters.error(name, fmt::format("takes the place of {}, which is set too ({})",
                                                 other, parameters.origin(other)));
    }
  }
  for (const char* name : {"source.rate_per_bin", "source.second_rate_per_bin"}) {
    constexpr double kSlowestRate = 1e-7;
    if (parameters.number(name) < kSlowestRate)
      parameters.refuse({name}, fmt::format("must be at least {}", kSlowestRate));
  }
}

bool uses(const Parameters& parameters, const std::vector<Contender>& contenders,
          Estimator estimator) {
  return usual_estimator(parameters) == estimator ||
         std::ranges::any_of(
             contenders, [&](const Contender& each) { return each.fit.estimator == estimator; });
}

// A study validates every point before it starts, so files are left to the case.
Parameters without_response_files(Parameters parameters) {
  if (!parameters.is_set("fit.estimator"))
    parameters.set("fit.estimator", usual_estimator_name(parameters),
                   parameters.origin("fit.response"));
  for (const char* key : {"source.response", "fit.response"})
    parameters.set(key, std::string(), "");
  return parameters;
}

void validate_replay(const Parameters& parameters) {
  const bool thins = thins_recording(parameters);
  for (const Parameter& parameter : source_parameters()) {
    const std::string& name = parameter.name;
    const bool applies = name.starts_with("source.recording") || name == "source.laser_mhz" ||
                         name == "source.photons_per_cycle" ||
                         (thins && (name == "source.thin_to_photons" || name == "source.pixels" ||
                                    name == "run.frames"));
    if (applies) continue;
    parameters.refuse({name},
                      thins ? "does not apply to a recording"
                            : "does not apply to a recording, which is played whole as it is");
  }
  if (calibrates_phasor(parameters)) {
    throw parameters.error("fit.reference_lifetime_ns", "needs a simulated scene");
  }
  if (parameters.flag("check.physics") && !parameters.flag("fit.keep_histograms")) {
    throw parameters.error("fit.keep_histograms", "a recording's summed decay needs them");
  }
  if (uses(parameters, contenders_of(parameters, thins), Estimator::reconvolution)) {
    throw parameters.error(
        "source.recording",
        "reconvolution needs a simulated scene; `daqloop process tcspc` fits a recording that way");
  }
  parameters.refuse({"fit.response", "fit.response_shift_ns"}, "needs a simulated scene");
  if (thins) (void)exposure_of(parameters);
  // A window in nanoseconds has to wait for the file.
  if (parameters.is_default("fit.start_ns") && parameters.is_default("fit.end_ns"))
    (void)fit_settings(parameters, usual_estimator(parameters), {{0, kBins - 1}, 1, kBins});
}

void validate_scene(const Parameters& parameters) {
  parameters.refuse(
      {"source.recording_channel", "source.recording_curve", "source.thin_to_photons"},
      "needs source.recording");
  validate_light(parameters);
  (void)exposure_of(parameters);
  const Parameters unread = without_response_files(parameters);
  const sim::tcspc::Scene scene = scene_of(unread);
  const kernels::tcspc::FitSettings fit = scene_fit(unread, usual_estimator(parameters), scene);
  const std::optional<int> other = other_component_count(scene, fit.exponentials);
  if (other && parameters.flag("check.physics")) {
    throw parameters.error("fit.exponentials",
                           fmt::format("some pixels have {}, so the fit has no truth; change "
                                       "one of them, or set check.physics = false",
                                       *other));
  }
  const std::vector<Contender> contenders = contenders_of(parameters, !other);
  for (const Contender& contender : contenders)
    (void)scene_fit(unread, contender.fit.estimator, scene);
  if (!uses(parameters, contenders, Estimator::phasor))
    parameters.refuse({"fit.reference_lifetime_ns"}, "needs fit.estimator = \"phasor\"");
  if (!uses(parameters, contenders, Estimator::reconvolution))
    parameters.refuse({"fit.response", "fit.response_shift_ns"},
                      "needs fit.estimator = \"reconvolution\"");
}

}  // namespace

ParameterTable parameters() {
  ParameterTable table;
  for (const ParameterTable& part :
       {source_parameters(), board_parameters(), framing_parameters(), fit_parameters(),
        reconvolution_parameters(), foreign_parameters()}) {
    table.insert(table.end(), part.begin(), part.end());
  }
  return table;
}

void validate(const Parameters& parameters) {
  foreign::is_foreign(parameters) ? validate_foreign(parameters)
                                  : foreign::refuse_declarations(parameters);
  validate_board(parameters);
  if (replays_recording(parameters) || !parameters.flag("check.physics")) {
    parameters.refuse({"check.allowed_bias_percent", "check.allowed_spread_ratio",
                       "check.allowed_sigma_error_percent"},
                      "needs a simulated scene, and check.physics");
  }
  validate_alternatives(parameters);
  for (const char* key : {"source.response", "fit.response"}) validate_response(parameters, key);
  replays_recording(parameters) ? validate_replay(parameters) : validate_scene(parameters);
}

bool thins_recording(const Parameters& parameters) {
  return !parameters.is_default("source.thin_to_photons");
}

}  // namespace daqloop::testbench::tcspc
