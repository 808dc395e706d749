#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "daqloop/core/quantile.hpp"
#include "daqloop/testbench/tcspc/figures.hpp"
#include "daqloop/testbench/tcspc/process_analysis.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using kernels::tcspc::Estimator;
using kernels::tcspc::Fit;
using kernels::tcspc::FitStatus;

// A number drawn from a fit: a metric for the summed decay, and a dataset for the pixels.
struct Quantity {
  std::string name;
  std::string description;
  std::function<double(const Fit&)> of;
};

std::vector<Quantity> quantities(const RecordingAnalysis& analysis) {
  const double width_ns = analysis.recording.bin_width_ns;
  const auto lifetime = [=](int k) {
    return [=](const Fit& fit) { return -width_ns / fit.alpha[k]; };
  };
  const auto sigma = [=](int k) {
    return [=](const Fit& fit) {
      return width_ns * fit.alpha_sigma[k] / (fit.alpha[k] * fit.alpha[k]);
    };
  };
  const auto fast_share = [](const Fit& fit) { return fit.beta[0] / (fit.beta[0] + fit.beta[1]); };
  const auto mean = [=](const Fit& fit) {
    return std::lerp(lifetime(1)(fit), lifetime(0)(fit), fast_share(fit));
  };

  std::vector<Quantity> list;
  if (analysis.settings.exponentials == 1) {
    list = {{"lifetime_ns", "Lifetime", lifetime(0)},
            {"lifetime_sigma_ns", "One standard deviation of the lifetime", sigma(0)}};
  } else {
    const std::string when = analysis.response ? "at the flash" : "at the window's start";
    list = {{"lifetime_ns", "Mean lifetime, weighted by the amplitudes " + when, mean},
            {"fast_lifetime_ns", "The shorter lifetime", lifetime(0)},
            {"fast_lifetime_sigma_ns", "One standard deviation of the shorter lifetime", sigma(0)},
            {"slow_lifetime_ns", "The longer lifetime", lifetime(1)},
            {"slow_lifetime_sigma_ns", "One standard deviation of the longer lifetime", sigma(1)},
            {"fast_amplitude_fraction", "The shorter lifetime's share " + when, fast_share}};
  }
  if (analysis.settings.exponentials == 2 && analysis.response) {
    list.push_back({"photon_weighted_lifetime_ns", "Mean lifetime, weighted by the photons",
                    [=](const Fit& fit) {
                      return std::lerp(lifetime(1)(fit), lifetime(0)(fit),
                                       fast_share(fit) * lifetime(0)(fit) / mean(fit));
                    }});
  }
  if (analysis.settings.estimator == Estimator::phasor) {
    list.push_back({"phasor_g", "The phasor's real part", &Fit::phasor_g});
    list.push_back({"phasor_s", "The phasor's imaginary part", &Fit::phasor_s});
  } else {
    list.push_back({"background_per_bin", "The fit's constant term, in counts", &Fit::mu});
  }
  list.push_back({"goodness", "Near 1 or below if the model describes the counts", &Fit::goodness});
  return list;
}

template <class Number, class Getter>
std::vector<Number> for_each_pixel(const RecordingAnalysis& analysis, const Getter& get) {
  std::vector<Number> values;
  values.reserve(analysis.pixel_fits.size());
  for (const Fit& fit : analysis.pixel_fits)
    values.push_back(static_cast<Number>(std::invoke(get, fit)));
  return values;
}

std::vector<std::uint64_t> pixel_counts(const formats::tcspc::Recording& recording) {
  std::vector<std::uint64_t> counts;
  for (auto start = recording.counts.begin(); start != recording.counts.end();
       start += recording.bins) {
    counts.push_back(std::accumulate(start, start + recording.bins, std::uint64_t{0}));
  }
  return counts;
}

void add_sizes(const RecordingAnalysis& analysis, std::map<std::string, double>& metrics) {
  const formats::tcspc::Recording& recording = analysis.recording;
  const std::vector<std::uint64_t>& decay = analysis.summed_decay;
  metrics.insert(recording.tallies.begin(), recording.tallies.end());
  const std::map<std::string, std::size_t> whole_numbers{
      {"photons", std::accumulate(decay.begin(), decay.end(), std::uint64_t{0})},
      {"rows", recording.rows},
      {"columns", recording.columns},
      {"bins", recording.bins},
      {"peak_bin", std::max_element(decay.begin(), decay.end()) - decay.begin()},
      {"first_bin", analysis.settings.first_bin},
      {"last_bin", analysis.settings.last_bin},
      {"window_photons", analysis.summed_fit.photons},
      {"status", static_cast<std::size_t>(analysis.summed_fit.status)}};
  metrics.insert(whole_numbers.begin(), whole_numbers.end());
  metrics["bin_width_ns"] = recording.bin_width_ns;
  metrics["laser_mhz"] = 1e3 / (analysis.settings.period_bins > 0
                                    ? analysis.settings.period_bins * recording.bin_width_ns
                                    : recording.period_ns.value_or(NAN));
}

std::string summed_result(const RecordingAnalysis& analysis,
                          const std::map<std::string, double>& metrics) {
  const Fit& fit = analysis.summed_fit;
  if (fit.status != FitStatus::ok) {
    const bool one_may_do =
        fit.status == FitStatus::degenerate && analysis.settings.exponentials == 2;
    return fmt::format(
        "The summed decay has no lifetime: it is flagged as {}, with {} photons in the window.{}",
        to_text(fit.status), fit.photons, one_may_do ? " It may hold only one exponential." : "");
  }
  const auto with_error = [&](const std::string& stem) {
    const double sigma = metrics.at(stem + "_sigma_ns");
    const int decimals =
        sigma > 1e-9 ? std::max(0, 1 - static_cast<int>(std::floor(std::log10(sigma)))) : 9;
    return fmt::format("{:.{}f} ± {:.{}f} ns", metrics.at(stem + "_ns"), decimals, sigma, decimals);
  };
  return analysis.settings.exponentials == 1
             ? fmt::format("The summed decay's lifetime is {}.", with_error("lifetime"))
             : fmt::format("The summed decay's lifetimes are {} and {}.",
                           with_error("fast_lifetime"), with_error("slow_lifetime"));
}

// The fit's own goodness is blind on sparse bins, so this is a chi-square over fuller groups.
bool fits_badly(const RecordingAnalysis& analysis, const std::vector<double>& model) {
  const kernels::tcspc::FitSettings& settings = analysis.settings;
  const Fit& fit = analysis.summed_fit;
  if (settings.estimator == Estimator::phasor) return fit.goodness > 25;  // Five sigma, squared.
  const double full_group = std::max(50.0, static_cast<double>(fit.photons) / 200);
  double chi_square = 0;
  double groups = 0;
  double counts = 0;
  double expected = 0;
  for (std::size_t bin = settings.first_bin; bin <= settings.last_bin; ++bin) {
    counts += static_cast<double>(analysis.summed_decay[bin]);
    expected += model[bin];
    if (expected < full_group) continue;
    chi_square += (counts - expected) * (counts - expected) / expected;
    ++groups;
    counts = expected = 0;
  }
  return chi_square > groups + 5 * std::sqrt(2 * groups) + 16;  // Five sigma, with its skew.
}

// Signs that the number, though correctly worked out, may not be the sample's lifetime.
void add_doubts(const RecordingAnalysis& analysis, Findings& findings) {
  const Fit& fit = analysis.summed_fit;
  const kernels::tcspc::FitSettings& settings = analysis.settings;
  if (fit.status != FitStatus::ok) return;
  const double bins = settings.last_bin - settings.first_bin + 1;
  const std::vector<double> model = expected_counts(settings, fit, analysis.recording.bins);
  if (fits_badly(analysis, model)) {
    const bool two_may_do =
        settings.exponentials == 1 && (settings.estimator == Estimator::mle || analysis.response);
    findings.notes.push_back(
        fmt::format("Warning: the summed decay departs from the model by more than its noise, so "
                    "the result depends on the window and is less certain than its error says.{}",
                    two_may_do ? " Try fit.exponentials = 2." : ""));
  }
  // Bins in which the fit expects 20 photons are all empty by chance twice in 10^9 times.
  double missing = 0;
  std::size_t live_end = settings.last_bin + 1;
  while (live_end > settings.first_bin && analysis.summed_decay[live_end - 1] == 0) {
    missing += model[--live_end];
  }
  if (missing > 20) {
    findings.notes.push_back(
        fmt::format("Warning: the window takes in dead bins from bin {} on, which biases the fit: "
                    "lower fit.last_bin.",
                    live_end));
  }
  if (fit.mu * bins < -5 * std::sqrt(static_cast<double>(fit.photons))) {
    findings.notes.emplace_back(
        "Warning: the fitted background is negative: the window may take in dead bins, the rise or "
        "a "
        "shoulder.");
  }
  const double share = static_cast<double>(fit.photons) / findings.metrics.at("photons");
  if (share < 0.2 && !analysis.response) {
    findings.notes.push_back(
        fmt::format("Warning: only {:.2g}% of the photons lie in the window. A curve that falls as "
                    "fast as it rises is "
                    "the instrument's response, and its tail is no lifetime.",
                    100 * share));
  }
}

std::string pixel_result(const RecordingAnalysis& analysis, double median_ns) {
  std::map<FitStatus, std::size_t> statuses;
  for (const Fit& fit : analysis.pixel_fits) ++statuses[fit.status];
  const std::size_t fitted = statuses[FitStatus::ok];
  const std::size_t lit = analysis.pixel_fits.size() - statuses[FitStatus::empty];
  std::string text = fmt::format("{} of {} pixels are fitted", fitted, analysis.pixel_fits.size());
  text += fitted > 0 ? fmt::format(", with a median of {:.3g} ns.", median_ns) : ".";
  std::vector<std::string> flags;
  for (const auto& [status, count] : statuses) {
    if (status != FitStatus::ok && count > 0)
      flags.push_back(fmt::format("{} {}", count, to_text(status)));
  }
  if (!flags.empty()) text += fmt::format(" Flagged: {}.", fmt::join(flags, ", "));
  constexpr double kAmplePhotons = 200;
  const double gain =
      kAmplePhotons * static_cast<double>(lit) / static_cast<double>(analysis.summed_fit.photons);
  if (2 * fitted < lit && gain > 1) {
    text += fmt::format(" For about {} photons a pixel, multiply input.pixel_binning by {}.",
                        kAmplePhotons, std::ceil(std::sqrt(gain)));
  }
  return text;
}

void add_summed_decay(const RecordingAnalysis& analysis, Findings& findings) {
  const std::vector<std::uint64_t>& decay = analysis.summed_decay;
  const double width_ns = analysis.recording.bin_width_ns;
  std::vector<double> delays_ns;
  std::vector<double> model = expected_counts(analysis.settings, analysis.summed_fit, decay.size());
  report::Table& table = findings.tables["summed_decay"];
  table = {"Summed decay", {"bin", "delay_ns", "counts", "fit"}};
  for (std::size_t bin = 0; bin < decay.size(); ++bin) {
    delays_ns.push_back(static_cast<double>(bin) * width_ns);

    table.rows.push_back(
        {static_cast<double>(bin), delays_ns[bin], static_cast<double>(decay[bin]), model[bin]});
  }
  findings.arrays.push_back(
      {"/summed/decay", {decay.size()}, decay, "Photons of all pixels, by bin"});
  findings.arrays.push_back(
      {"/summed/delay_ns", {decay.size()}, std::move(delays_ns), "Each bin's start"});
  findings.arrays.push_back(
      {"/summed/fit", {decay.size()}, std::move(model), "The fit; NaN outside the window"});
  findings.svg_figures.push_back(report::to_svg(
      decay_figure("Summed decay", decay, width_ns, analysis.settings, analysis.summed_fit)));
}

}  // namespace

void describe_analysis(const RecordingAnalysis& analysis, Findings& findings) {
  const std::size_t rows = analysis.recording.rows;
  const std::size_t columns = analysis.recording.columns;
  const auto add_map = [&](const std::string& name, Array::Values values, std::string description) {
    findings.arrays.push_back(
        {"/" + name, {rows, columns}, std::move(values), std::move(description)});
  };
  add_sizes(analysis, findings.metrics);
  const std::vector<std::uint64_t> counts = pixel_counts(analysis.recording);
  add_map("counts", counts, "Photons in all bins");
  add_map("window_counts", for_each_pixel<std::uint64_t>(analysis, &Fit::photons),
          "Photons in the window");
  add_map("status", for_each_pixel<std::uint8_t>(analysis, &Fit::status),
          "0 ok, 1 empty, 2 too few photons, 3 flat, 4 degenerate, 5 not converged");
  const std::vector<Quantity> list = quantities(analysis);
  for (const Quantity& quantity : list) {
    findings.metrics[quantity.name] = quantity.of(analysis.summed_fit);
    add_map(quantity.name, for_each_pixel<double>(analysis, quantity.of), quantity.description);
  }
  findings.notes.push_back(summed_result(analysis, findings.metrics));
  if (analysis.response) describe_response(analysis, findings);
  add_doubts(analysis, findings);

  std::vector<double> lifetimes_ns = for_each_pixel<double>(analysis, list[0].of);
  const double median_ns = findings.metrics["median_lifetime_ns"] = finite_median(lifetimes_ns);
  findings.metrics["fitted_pixels"] = static_cast<double>(
      std::count_if(analysis.pixel_fits.begin(), analysis.pixel_fits.end(),
                    [](const Fit& fit) { return fit.status == FitStatus::ok; }));
  if (rows * columns > 1) {
    findings.notes.push_back(pixel_result(analysis, median_ns));
    findings.svg_figures.push_back(report::to_svg(
        report::Image{"Intensity", "Photons", rows, columns, {counts.begin(), counts.end()}}));
    findings.svg_figures.push_back(report::to_svg(
        report::Image{"Lifetime", "Lifetime (ns)", rows, columns, std::move(lifetimes_ns)}));
  }
  add_summed_decay(analysis, findings);
  if (analysis.response) findings.svg_figures.push_back(report::to_svg(rise_figure(analysis)));
  if (analysis.settings.estimator == Estimator::phasor) {
    findings.svg_figures.push_back(report::to_svg(
        phasor_figure("Phasor", analysis.settings, analysis.pixel_fits, analysis.summed_fit)));
  }
}

}  // namespace daqloop::testbench::tcspc
