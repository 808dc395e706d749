#include "daqloop/testbench/tcspc/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "daqloop/kernels/tcspc/processor.hpp"
#include "daqloop/sim/tcspc/router.hpp"
#include "daqloop/testbench/foreign/parameters.hpp"
#include "daqloop/testbench/loop/board_plan.hpp"
#include "daqloop/testbench/tcspc/foreign.hpp"
#include "daqloop/testbench/tcspc/truth.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using P = Parameter;
using sim::tcspc::kBins;
using sim::tcspc::kPixels;
using sim::tcspc::kSide;

ParameterTable source_parameters() {
  using enum Owner;
  return {
      P::number("run.frames", run, 2, 0.001, 1e9,
                "How long a scene is simulated. A fraction leaves the last frame short."),
      P::number("source.laser_mhz", source, 80, 1, 150,
                "The laser's rate, and the board's clock. The 16384 bins span one period."),
      P::number("source.photons_per_cycle", source, 3, 0.001, 100,
                "The mean over the whole camera, before any loss."),
      P::map("source.brightness", source, 1, 0, 1e9, "Each pixel's relative share of the light."),
      P::map("source.lifetime_ns", source, 2.5, 0.001, 1000, "Longer decays wrap around."),
      P::map("source.second_lifetime_ns", source, 0.5, 0.001, 1000, "Of a second component."),
      P::map("source.second_percent", source, 0, 0, 100, "That component's share of the photons."),
      P::number("source.pulse_ns", source, 0.5, 0, 1000, "When in the cycle the response peaks."),
      P::number("source.response_fwhm_ps", source, 100, 0, 1e5,
                "The width of the Gaussian instrument response."),
      P::number("source.dark_hz", source, 100, 0, 1e6, "Dark counts in each pixel."),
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
  };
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

ParameterTable fit_parameters() {
  using enum Owner;
  return {
      P::choice("fit.estimator", kernel, {"mle", "integral", "integral-anchored", "phasor"},
                "See tcspc-estimators.md."),
      P::integer("fit.exponentials", kernel, 1, 1, 2, "Two need mle or integral."),
      P::integer("fit.first_bin", kernel, -1, -1, kBins - 1,
                 "Of the window; -1 takes the first after the instrument response."),
      P::integer("fit.last_bin", kernel, -1, -1, kBins - 1,
                 "Inclusive; -1 takes the last that follows the decay."),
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
      P::number(
          "check.allowed_spread_ratio", check, 1.1, 0.1, 1000,
          "The rates' spread over the tail's Cramér-Rao bound, before the margin for sampling."),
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

void validate_replay(const Parameters& parameters) {
  for (const Parameter& parameter : source_parameters()) {
    const std::string& name = parameter.name;
    const bool applies = name.starts_with("source.recording") || name == "source.laser_mhz" ||
                         name == "source.photons_per_cycle";
    if (!applies)
      parameters.refuse({name}, "does not apply to a recording, which is played whole as it is");
  }
  if (calibrates_phasor(parameters)) {
    throw parameters.error("fit.reference_lifetime_ns", "needs a simulated scene");
  }
  if (parameters.flag("check.physics") && !parameters.flag("fit.keep_histograms")) {
    throw parameters.error("fit.keep_histograms", "a recording's summed decay needs them");
  }
  (void)fit_settings(parameters, {0, kBins - 1}, kBins);
}

void validate_scene(const Parameters& parameters) {
  parameters.refuse({"source.recording_channel", "source.recording_curve"},
                    "needs source.recording");
  if (parameters.is_default("source.second_percent")) {
    parameters.refuse({"source.second_lifetime_ns"}, "needs source.second_percent");
  }
  if (parameters.is_default("source.afterpulse_percent")) {
    parameters.refuse({"source.afterpulse_ns"}, "needs source.afterpulse_percent");
  }
  for (const char* name : {"source.brightness", "source.lifetime_ns", "source.second_lifetime_ns",
                           "source.second_percent"}) {
    if (parameters.map(name).rows > kSide || parameters.map(name).columns > kSide) {
      throw parameters.error(name, "a map has at most 32 rows and 32 columns");
    }
  }
  const std::vector<double>& brightness = parameters.map("source.brightness").values;
  if (std::accumulate(brightness.begin(), brightness.end(), 0.0) == 0) {
    throw parameters.error("source.brightness", "no pixel has any light");
  }
  const sim::tcspc::Scene scene = scene_of(parameters);
  if (!tail_of(scene)) {
    throw parameters.error(
        parameters.is_set("source.response_fwhm_ps") ? "source.response_fwhm_ps"
                                                     : "source.pulse_ns",
        fmt::format("the pulse leaves no decay in the period of {:.4g} ns", scene.period_ns));
  }
  const kernels::tcspc::FitSettings fit =
      fit_settings(parameters, usual_window(parameters, scene), kBins);
  if (!parameters.flag("check.physics")) return;
  for (const sim::tcspc::PixelTruth& pixel : scene.pixels) {
    if (const int count = component_count(pixel); count != 0 && count != fit.exponentials) {
      throw parameters.error("fit.exponentials",
                             fmt::format("some pixels have {}, so the fit has no truth; change "
                                         "one of them, or set check.physics = false",
                                         count));
    }
  }
}

}  // namespace

ParameterTable parameters() {
  ParameterTable table;
  for (const ParameterTable& part : {source_parameters(), board_parameters(), framing_parameters(),
                                     fit_parameters(), foreign_parameters()}) {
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
  if (calibrates_phasor(parameters) && parameters.text("fit.estimator") != "phasor") {
    throw parameters.error("fit.reference_lifetime_ns", "needs fit.estimator = \"phasor\"");
  }
  replays_recording(parameters) ? validate_replay(parameters) : validate_scene(parameters);
}

bool replays_recording(const Parameters& parameters) {
  return !parameters.text("source.recording").empty();
}

bool calibrates_phasor(const Parameters& parameters) {
  return parameters.number("fit.reference_lifetime_ns") > 0;
}

sim::tcspc::Scene scene_of(const Parameters& parameters) {
  constexpr double kFwhmPerSigma = 2.354820045030949;
  const double period_ns = 1000 / parameters.number("source.laser_mhz");
  sim::tcspc::Scene scene{
      .period_ns = period_ns,
      .pulse_ns = parameters.number("source.pulse_ns"),
      .response_sigma_ns = parameters.number("source.response_fwhm_ps") / 1000 / kFwhmPerSigma,
      .dark_per_cycle = parameters.number("source.dark_hz") * period_ns * 1e-9,
      .afterpulse_probability = parameters.number("source.afterpulse_percent") / 100,
      .afterpulse_ns = parameters.number("source.afterpulse_ns"),
      .dead_time_ns = parameters.number("source.dead_time_ns"),
      .pile_up = parameters.flag("source.pile_up"),
      .differential_nonlinearity =
          parameters.number("source.differential_nonlinearity_percent") / 100,
      .integral_nonlinearity_ns = parameters.number("source.integral_nonlinearity_ps") / 1000,
      .fill_router = parameters.flag("source.fill_router")};

  const auto at = [&](const char* name, std::size_t pixel) {
    return parameters.map(name).at(pixel / kSide, pixel % kSide, kSide, kSide);
  };
  double total_brightness = 0;
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel)
    total_brightness += at("source.brightness", pixel);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const double photons = parameters.number("source.photons_per_cycle") *
                           at("source.brightness", pixel) / total_brightness;
    const double second = at("source.second_percent", pixel) / 100;
    scene.pixels.push_back(
        {{at("source.lifetime_ns", pixel), at("source.second_lifetime_ns", pixel)},
         {photons * (1 - second), photons * second}});
  }
  return scene;
}

std::uint64_t readings_to_simulate(const Parameters& parameters) {
  return std::llround(std::max(1.0, parameters.number("run.frames") *
                                        parameters.integer_as<double>("board.readings_per_frame")));
}

BinRange usual_window(const Parameters& parameters, const sim::tcspc::Scene& scene) {
  return calibrates_phasor(parameters) ? BinRange{0, kBins - 1} : tail_of(scene).value();
}

kernels::tcspc::FitSettings fit_settings(const Parameters& parameters, BinRange found,
                                         double period_bins) {
  const auto bin = [&](const char* name, std::uint32_t fallback) {
    return parameters.integer(name) < 0 ? fallback : parameters.integer_as<std::uint32_t>(name);
  };
  const kernels::tcspc::FitSettings settings{
      .estimator = kernels::tcspc::estimator_named(parameters.text("fit.estimator")),
      .exponentials = parameters.integer_as<int>("fit.exponentials"),
      .first_bin = bin("fit.first_bin", found.first),
      .last_bin = bin("fit.last_bin", found.last),
      .minimum_photons = parameters.integer_as<std::uint32_t>("fit.minimum_photons"),
      .period_bins = period_bins};
  try {
    kernels::tcspc::validate(settings, kBins);
  } catch (const InputError& error) {
    // The kernels name the parameter; the place is where the user set it.
    for (const char* name :
         {"fit.first_bin", "fit.last_bin", "fit.exponentials", "fit.estimator"}) {
      if (parameters.is_set(name) &&
          std::string_view(error.what()).find(name) != std::string::npos) {
        throw InputError("{}: {}", parameters.origin(name), error.what());
      }
    }
    throw;
  }
  return settings;
}

}  // namespace daqloop::testbench::tcspc
