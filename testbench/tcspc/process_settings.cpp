#include <algorithm>
#include <cmath>
#include <optional>

#include "daqloop/kernels/tcspc/processor.hpp"
#include "daqloop/testbench/tcspc/process.hpp"
#include "daqloop/testbench/tcspc/process_analysis.hpp"
#include "daqloop/testbench/tcspc/window.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using formats::tcspc::Recording;
using kernels::tcspc::FitSettings;

constexpr std::int64_t kAutomatic = -1;
constexpr std::int64_t kLargestIndex = (1 << 30) - 1;
constexpr std::uint32_t kFewestBins = 8;

Parameter index(std::string name, Owner owner, std::string meaning) {
  return Parameter::integer(std::move(name), owner, kAutomatic, kAutomatic, kLargestIndex,
                            std::move(meaning));
}

// The kernels' messages name the parameter but know no file.
template <class Action>
auto naming(const std::filesystem::path& file, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError("{}: {}", file.string(), error.what());
  }
}

double period_ns(const std::filesystem::path& file, const Recording& recording,
                 const Parameters& parameters, std::vector<std::string>& notes) {
  const std::optional<double> rate_mhz = given_number(parameters, "input.laser_mhz");
  if (!rate_mhz && !recording.period_ns) {
    throw InputError(
        "{}: a phasor needs the laser's rate, which the file does not give; set "
        "input.laser_mhz",
        file.string());
  }
  const double period = rate_mhz ? 1e3 / *rate_mhz : *recording.period_ns;
  const std::string stated =
      recording.period_ns ? fmt::format("; the file states {:.6g} MHz", 1e3 / *recording.period_ns)
                          : "";
  notes.push_back(fmt::format("The phasor is taken at {:.6g} MHz, {}.", 1e3 / period,
                              rate_mhz ? "as set" + stated : "as the file states"));
  return period;
}

BinRange natural_window(const RecordingAnalysis& analysis, const FitSettings& settings,
                        bool calibrated) {
  const std::size_t bins = std::max<std::size_t>(analysis.recording.whole_bins, 1);
  const auto decay = std::span(analysis.summed_decay).first(bins);
  if (analysis.response) {
    return find_window_with_rise(
        decay, kernels::tcspc::core_of(settings.response.shares, settings.period_bins).width_bins,
        settings.period_bins);
  }
  if (!calibrated) return find_window(decay);
  // A calibration undoes the instrument's response exactly only over a whole period.
  const double period =
      std::clamp(std::round(settings.period_bins), 1.0, static_cast<double>(bins));
  return {0, static_cast<std::uint32_t>(period) - 1};
}

void settle_window(const std::filesystem::path& file, const RecordingAnalysis& analysis,
                   bool calibrated, Parameters& parameters, FitSettings& settings,
                   std::vector<std::string>& notes) {
  const Recording& recording = analysis.recording;
  const std::optional<int> first = given_index(parameters, "fit.first_bin");
  const std::optional<int> last = given_index(parameters, "fit.last_bin");
  const BinRange found = natural_window(analysis, settings, calibrated);
  settings.first_bin = first ? *first : found.first;
  settings.last_bin = last ? *last : found.last;
  if (settings.first_bin >= recording.bins) {
    throw InputError("{}: fit.first_bin = {}: the histogram has {} bins, counted from 0",
                     file.string(), settings.first_bin, recording.bins);
  }
  if (first.has_value() != last.has_value() &&
      settings.first_bin + kFewestBins > settings.last_bin + 1) {
    const char* given = first ? "fit.first_bin" : "fit.last_bin";
    throw InputError(
        "{}: {} = {}: leaves too little of the decay, which lies in bins {} to {}; set "
        "both ends to fit elsewhere",
        file.string(), given, parameters.integer(given), found.first, found.last);
  }
  naming(file, [&] { kernels::tcspc::validate(settings, recording.bins); });
  if (!first) parameters.set("fit.first_bin", std::int64_t{settings.first_bin}, kFound);
  if (!last) parameters.set("fit.last_bin", std::int64_t{settings.last_bin}, kFound);

  const char* how = first && last ? "as set"
                    : first       ? "with the start as set"
                    : last        ? "with the end as set"
                    : calibrated  ? "which is the recorded part of one laser period"
                                  : "found from the decay; fit.first_bin and fit.last_bin set it";
  notes.push_back(fmt::format("The window is bins {} to {} ({:.4g} to {:.4g} ns), {}.",
                              settings.first_bin, settings.last_bin,
                              settings.first_bin * recording.bin_width_ns,
                              (settings.last_bin + 1) * recording.bin_width_ns, how));
}

kernels::tcspc::PhasorCalibration calibrate(const Recording& sample, const Parameters& parameters,
                                            const FitSettings& settings,
                                            std::vector<std::string>& notes) {
  const std::filesystem::path file = parameters.text("calibration.reference");
  const std::optional<double> lifetime_ns = given_number(parameters, "calibration.lifetime_ns");
  if (!lifetime_ns)
    throw parameters.error("calibration.reference", "needs calibration.lifetime_ns too");
  const formats::tcspc::Selection like_sample = selection_from(parameters);
  const Recording reference =
      formats::tcspc::read_recording(file, {.channel = like_sample.channel,
                                            .curve = given_index(parameters, "calibration.curve"),
                                            .bin_width_ns = like_sample.bin_width_ns,
                                            .delay_binning = like_sample.delay_binning,
                                            .ignore_scan = true});
  require_same_axis(file, "reference", reference.bin_width_ns, reference.period_ns, sample);
  notes.push_back(
      fmt::format("The phasor is calibrated against {}, taken as {} ns. The errors leave "
                  "out that file's noise.",
                  file.string(), *lifetime_ns));
  for (const std::string& warning : reference.warnings) {
    notes.push_back(as_warning(
        "In the reference (where calibration.curve stands for input.curve): " + warning));
  }
  return naming(file, [&] {
    return kernels::tcspc::calibrate_phasor(settings, reference.counts,
                                            *lifetime_ns / sample.bin_width_ns);
  });
}

}  // namespace

std::optional<int> given_index(const Parameters& parameters, std::string_view name) {
  if (parameters.integer(name) == kAutomatic || parameters.origin(name) == kFound)
    return std::nullopt;
  return parameters.integer_as<int>(name);
}

std::optional<double> given_number(const Parameters& parameters, std::string_view name) {
  return parameters.number(name) > 0 ? std::optional(parameters.number(name)) : std::nullopt;
}

void require_same_axis(const std::filesystem::path& file, std::string_view role,
                       double bin_width_ns, std::optional<double> period_ns,
                       const Recording& sample) {
  const auto differ = [](double a, double b) { return std::abs(a / b - 1) > 1e-3; };
  if (differ(bin_width_ns, sample.bin_width_ns)) {
    throw InputError("{}: the {} has bins of {:.6g} ns, but the sample of {:.6g} ns", file.string(),
                     role, bin_width_ns, sample.bin_width_ns);
  }
  if (period_ns && sample.period_ns && differ(*period_ns, *sample.period_ns)) {
    throw InputError("{}: the {} has a laser period of {:.6g} ns, but the sample of {:.6g} ns",
                     file.string(), role, *period_ns, *sample.period_ns);
  }
}

ParameterTable process_parameters() {
  using P = Parameter;
  constexpr Owner kInput = Owner::input;
  constexpr Owner kKernel = Owner::kernel;
  return {
      index("input.curve", kInput,
            "The curve, block or column of counts, from 0; -1 takes the first"),
      index("input.channel", kInput, "The detector of a .ptu file, from 0; -1 sums all"),
      P::integer("input.first_frame", kInput, 0, 0, kLargestIndex, "How many frames to skip"),
      P::integer("input.frames", kInput, 0, 0, kLargestIndex, "How many to sum; 0 for all"),
      P::integer("input.pixel_binning", kInput, 1, 1, 65536,
                 "Sums squares of this many pixels a side"),
      P::integer("input.delay_binning", kInput, 1, 1, 65536, "Sums this many neighbouring bins"),
      P::flag("input.ignore_scan", kInput, false,
              "One decay of all photons, those between scan lines too"),
      P::number("input.bin_width_ns", kInput, 0, 0, 1e9,
                "For text that states none; 0 takes the file's"),
      P::number("input.laser_mhz", kInput, 0, 0, 1e4,
                "For the phasor and reconvolution; 0 takes the file's"),
      P::choice("fit.estimator", kKernel,
                {"mle", "integral", "integral-anchored", "phasor", "reconvolution"},
                "How a lifetime is drawn from a histogram"),
      P::integer("fit.exponentials", kKernel, 1, 1, 2,
                 "Components of the decay; 2 needs mle, integral or reconvolution"),
      index("fit.first_bin", kKernel, "The window's first bin, from 0; -1 finds it from the decay"),
      index("fit.last_bin", kKernel,
            "The window's last bin, inclusive; -1 finds it from the decay"),
      P::integer("fit.minimum_photons", kKernel, FitSettings{}.minimum_photons, 1, kLargestIndex,
                 "A pixel with fewer in the window is flagged and not fitted"),
      P::path("fit.response", kInput,
              "A recording of the instrument's response, for reconvolution"),
      index("fit.response_curve", kInput, "The response's curve, from 0; -1 takes the first"),
      index("fit.response_channel", kInput,
            "The response's detector, from 0; -1 takes input.channel"),
      P::number("fit.response_background", kInput, -1, -1, 1e12,
                "Counts per bin to take off the response; -1 finds them before its rise"),
      P::number("fit.response_shift_ns", kKernel, 0, -1e6, 1e6,
                "How much later the response comes in the decay; fitted unless it is set"),
      P::path("calibration.reference", kInput, "For the phasor: a recording of one known lifetime"),
      P::number("calibration.lifetime_ns", kInput, 0, 0, 1e9, "The reference's lifetime"),
      index("calibration.curve", kInput, "The reference's curve, from 0; -1 takes the first"),
      P::flag("output.histograms", Owner::run, false,
              "Also write every pixel's histogram to data.h5"),
  };
}

formats::tcspc::Selection selection_from(const Parameters& parameters) {
  return {.channel = given_index(parameters, "input.channel"),
          .curve = given_index(parameters, "input.curve"),
          .first_frame = parameters.integer_as<int>("input.first_frame"),
          .frames = parameters.integer_as<std::size_t>("input.frames"),
          .pixel_binning = parameters.integer_as<std::size_t>("input.pixel_binning"),
          .bin_width_ns = given_number(parameters, "input.bin_width_ns"),
          .delay_binning = parameters.integer_as<std::size_t>("input.delay_binning"),
          .ignore_scan = parameters.flag("input.ignore_scan")};
}

FitSettings settle_fit(const std::filesystem::path& file, const RecordingAnalysis& analysis,
                       Parameters& parameters, std::vector<std::string>& notes) {
  const Recording& recording = analysis.recording;
  FitSettings settings{
      .estimator = kernels::tcspc::estimator_named(parameters.text("fit.estimator")),
      .exponentials = parameters.integer_as<int>("fit.exponentials"),
      .minimum_photons = parameters.integer_as<std::uint32_t>("fit.minimum_photons")};
  const bool phasor = settings.estimator == kernels::tcspc::Estimator::phasor;
  const bool calibrated = !parameters.text("calibration.reference").empty();
  if (calibrated && !phasor) {
    throw parameters.error("calibration.reference", "applies only to fit.estimator = \"phasor\"");
  }
  if (!calibrated && given_number(parameters, "calibration.lifetime_ns")) {
    throw parameters.error("calibration.lifetime_ns", "needs calibration.reference too");
  }
  if (phasor)
    settings.period_bins = period_ns(file, recording, parameters, notes) / recording.bin_width_ns;
  if (analysis.response) settle_response(analysis, parameters, settings, notes);
  settle_window(file, analysis, calibrated, parameters, settings, notes);
  if (calibrated) {
    settings.calibration = calibrate(recording, parameters, settings, notes);
  } else if (phasor) {
    notes.emplace_back(
        "The phasor has no calibration.reference, so time counts from the window's start.");
  }
  if (phasor)
    notes.emplace_back("A phasor takes no account of background, which biases its lifetime.");
  return settings;
}

}  // namespace daqloop::testbench::tcspc
