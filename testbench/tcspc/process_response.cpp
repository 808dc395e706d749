#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "daqloop/kernels/tcspc/processor.hpp"
#include "daqloop/testbench/tcspc/figures.hpp"
#include "daqloop/testbench/tcspc/process_analysis.hpp"
#include "daqloop/testbench/tcspc/window.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using kernels::tcspc::Fit;
using kernels::tcspc::FitSettings;
using kernels::tcspc::FitStatus;

// On the CPU whatever the back end: one histogram cannot fill a GPU.
Fit refit_sum(const RecordingAnalysis& analysis, const FitSettings& settings) {
  const std::vector<std::uint32_t> decay(analysis.summed_decay.begin(),
                                         analysis.summed_decay.end());
  return fit_histograms(kernels::Backend::cpu, settings, decay, decay.size())[0];
}

double width_bins(const FitSettings& settings) {
  return kernels::tcspc::core_of(settings.response.shares, settings.period_bins).width_bins;
}

void refuse_without_response(const Parameters& parameters) {
  for (const char* name : {"fit.response_curve", "fit.response_channel", "fit.response_background",
                           "fit.response_shift_ns"}) {
    if (parameters.is_set(name)) {
      throw parameters.error(name, "needs fit.response");
    }
  }
  if (parameters.text("fit.estimator") == "reconvolution") {
    throw parameters.error("fit.estimator", "needs fit.response, a recording of the response");
  }
}

// How far the lifetimes move when the response is drawn again with its own Poisson noise.
void add_response_noise(const RecordingAnalysis& analysis, Findings& findings) {
  constexpr int kDraws = 32;
  const Fit& fit = analysis.summed_fit;
  FitSettings settings = analysis.settings;
  if (std::isfinite(fit.shift_bins)) settings.response.shift_bins = fit.shift_bins;
  std::array<double, 2> squares{};
  int fitted = 0;
  for (int draw = 0; draw < kDraws && fit.status == FitStatus::ok; ++draw) {
    Random random(1, "response noise", draw);
    settings.response.shares =
        kernels::tcspc::steps_for_smooth_response(analysis.response->redrawn(random));
    const std::vector<double>& shares = settings.response.shares;
    if (std::accumulate(shares.begin(), shares.end(), 0.0) == 0) continue;
    const Fit again = refit_sum(analysis, settings);
    if (again.status != FitStatus::ok) continue;
    ++fitted;
    for (int k = 0; k < settings.exponentials; ++k) {
      squares.at(k) += std::pow(1 / again.alpha[k] - 1 / fit.alpha[k], 2);
    }
  }
  std::vector<std::string> errors;
  for (int k = 0; k < settings.exponentials; ++k) {
    const char* which = settings.exponentials == 1 ? "" : k == 0 ? "fast_" : "slow_";
    const double sigma_ns = std::sqrt(squares.at(k) / fitted) * analysis.recording.bin_width_ns;
    findings.metrics[fmt::format("{}lifetime_response_sigma_ns", which)] = sigma_ns;
    errors.push_back(fmt::format("± {:.2g} ns", sigma_ns));
  }
  if (fit.status != FitStatus::ok) return;
  if (fitted > 0) {
    findings.notes.push_back(
        fmt::format("The errors take the response as exact. Its own noise adds {}, in quadrature.",
                    fmt::join(errors, " and ")));
  }
  if (fitted < kDraws) {
    findings.notes.push_back(fmt::format(
        "Warning: the response is too noisy for this decay: drawn again with its noise, it gave "
        "no fit {} times in {}.",
        kDraws - fitted, kDraws));
  }
}

}  // namespace

std::optional<MeasuredResponse> load_response(const formats::tcspc::Recording& sample,
                                              Parameters& parameters,
                                              std::vector<std::string>& notes) {
  const std::filesystem::path file = parameters.text("fit.response");
  if (file.empty()) {
    refuse_without_response(parameters);
    return std::nullopt;
  }
  if (!parameters.is_set("fit.estimator")) {
    parameters.set("fit.estimator", std::string("reconvolution"), "fit.response");
  }
  if (parameters.text("fit.estimator") != "reconvolution") {
    throw parameters.error("fit.estimator", "only reconvolution uses fit.response");
  }
  const double background = parameters.number("fit.response_background");
  if (background < 0 && background != -1) {
    throw parameters.error("fit.response_background", "must be 0 or more, or -1 to find it");
  }
  const formats::tcspc::Selection like_sample = selection_from(parameters);
  const std::optional<int> channel = given_index(parameters, "fit.response_channel");
  const std::optional<double> rate_mhz = given_number(parameters, "input.laser_mhz");
  const std::string prefix =
      "In the response (where fit.response_curve and fit.response_channel stand for input.curve "
      "and input.channel): ";
  MeasuredResponse response;
  try {
    response = read_response(file,
                             {.channel = channel ? channel : like_sample.channel,
                              .curve = given_index(parameters, "fit.response_curve"),
                              .bin_width_ns = like_sample.bin_width_ns,
                              .delay_binning = like_sample.delay_binning},
                             background < 0 ? std::nullopt : std::optional(background),
                             rate_mhz ? std::optional(1e3 / *rate_mhz) : sample.period_ns);
  } catch (const InputError& error) {
    const bool names_input = std::string_view(error.what()).find("input.c") != std::string::npos;
    throw InputError("{}{}", names_input ? prefix : "", error.what());
  }
  require_same_axis(file, "response", response.bin_width_ns, response.stated_period_ns, sample);
  response.start_ns -= sample.first_time_ns;
  notes.push_back(
      fmt::format("The response is {}, less a background of {:.3g} per bin, {}.", file.string(),
                  response.background_per_bin,
                  response.background_is_given ? "as set"
                  : response.background_per_bin == 0
                      ? "since none shows before its rise; fit.response_background sets it"
                      : "found before its rise; fit.response_background sets it"));
  for (const std::string& warning : response.warnings)
    notes.push_back(as_warning(prefix + warning));
  return response;
}

void settle_response(const RecordingAnalysis& analysis, const Parameters& parameters,
                     FitSettings& settings, std::vector<std::string>& notes) {
  const MeasuredResponse& response = analysis.response.value();
  const double width_ns = analysis.recording.bin_width_ns;
  settings.period_bins = response.period_ns.value_or(0) / width_ns;
  settings.response = {
      .shares = kernels::tcspc::steps_for_smooth_response(response.counts),
      .shift_bins = (parameters.number("fit.response_shift_ns") + response.start_ns) / width_ns,
      .fit_shift = !parameters.is_set("fit.response_shift_ns")};
  notes.push_back(
      response.period_ns
          ? fmt::format("Earlier pulses are included, at {:.6g} MHz.", 1e3 / *response.period_ns)
          : "Neither file states the laser's rate, so earlier pulses are left out. If the period "
            "is under ten lifetimes, set input.laser_mhz.");

  // The search for the shift starts with the two rises laid over each other, in the first period.
  std::vector<double> decay(analysis.summed_decay.begin(), analysis.summed_decay.end());
  const double period = settings.period_bins > 0 ? settings.period_bins : 1e12;
  const double period_end = live_range<double>(decay).first + std::ceil(period);
  if (period_end < static_cast<double>(decay.size())) decay.resize(std::llround(period_end));
  const auto of_decay = find_pulse(decay);
  const auto of_response = find_pulse(response.recorded);
  if (!of_decay || !of_response) return;
  if (of_response->width_bins > 1.5 * of_decay->width_bins + 1) {
    notes.emplace_back(
        "Warning: the response is wider than the decay: the two files may be swapped.");
  }
  if (!settings.response.fit_shift) return;
  settings.response.shift_bins = std::remainder(
      static_cast<double>(of_decay->begin) - static_cast<double>(of_response->begin), period);
}

FitSettings settings_for_pixels(const RecordingAnalysis& analysis, Findings& findings) {
  FitSettings settings = analysis.settings;
  if (!settings.response.fit_shift) return settings;
  // Pixels that differ add up to more than one exponential, and a shift would make up for that.
  FitSettings other = settings;
  other.exponentials = 3 - settings.exponentials;
  const bool has_room = settings.last_bin - settings.first_bin >= 6;
  const Fit second = has_room ? refit_sum(analysis, other) : analysis.summed_fit;
  const Fit& two = settings.exponentials == 2 ? analysis.summed_fit : second;
  const Fit& one = settings.exponentials == 2 ? second : analysis.summed_fit;
  const double shift_bins = two.status == FitStatus::ok ? two.shift_bins : one.shift_bins;
  const double shift_ns =
      shift_bins * analysis.recording.bin_width_ns - analysis.response.value().start_ns;
  findings.metrics["pixel_response_shift_ns"] = shift_ns;
  if (std::isnan(shift_bins)) {
    findings.notes.emplace_back("The summed decay gives no shift, so each pixel's is fitted.");
    return settings;
  }
  findings.notes.push_back(fmt::format(
      "The pixels hold the response's shift at {:.4g} ns, from a fit of {} to their sum.", shift_ns,
      two.status == FitStatus::ok ? "two exponentials" : "one exponential"));
  settings.response.shift_bins = shift_bins;
  settings.response.fit_shift = false;
  return settings;
}

report::Plot rise_figure(const RecordingAnalysis& analysis) {
  const FitSettings& settings = analysis.settings;
  const kernels::tcspc::Core core =
      kernels::tcspc::core_of(settings.response.shares, settings.period_bins);
  const double rise = static_cast<double>(core.begin) + settings.response.shift_bins;
  const auto bin = [&](double widths) {
    const auto last = static_cast<double>(analysis.recording.bins - 1);
    return static_cast<std::uint32_t>(std::clamp(rise + widths * core.width_bins, 0.0, last));
  };
  return decay_figure("Rise", analysis.summed_decay, analysis.recording.bin_width_ns, settings,
                      analysis.summed_fit, BinRange{bin(-5), bin(15)});
}

void describe_response(const RecordingAnalysis& analysis, Findings& findings) {
  const MeasuredResponse& response = analysis.response.value();
  const FitSettings& settings = analysis.settings;
  const Fit& fit = analysis.summed_fit;
  const double bin_ns = analysis.recording.bin_width_ns;
  const double shift_ns =
      (settings.response.fit_shift ? fit.shift_bins : settings.response.shift_bins) * bin_ns -
      response.start_ns;
  const double width_ns = width_bins(settings) * bin_ns;
  findings.metrics.insert(
      {{"response_photons", std::accumulate(response.counts.begin(), response.counts.end(), 0.0)},
       {"response_background_per_bin", response.background_per_bin},
       {"response_width_ns", width_ns},
       {"response_shift_ns", shift_ns},
       {"response_shift_sigma_ns", fit.shift_sigma_bins * bin_ns}});
  findings.arrays.push_back({"/response",
                             {response.counts.size()},
                             response.counts,
                             "The response less its background, by bin, before its shift"});
  add_response_noise(analysis, findings);
  if (!settings.response.fit_shift) return;
  if (fit.status == FitStatus::ok) {
    findings.notes.push_back(fmt::format(
        "The response's shift is fitted as {:.4g} ± {:.2g} ns; fit.response_shift_ns holds it.{}",
        shift_ns, fit.shift_sigma_bins * bin_ns,
        std::abs(shift_ns) > 2 * width_ns
            ? " That is over twice its width: check that it belongs to this decay."
            : ""));
  } else if (fit.status == FitStatus::degenerate || fit.status == FitStatus::not_converged) {
    findings.notes.emplace_back(
        "Warning: a very short lifetime, or a window without the rise, cannot be told from a shift "
        "of the "
        "response. Set fit.response_shift_ns if it is known.");
  }
}

}  // namespace daqloop::testbench::tcspc
