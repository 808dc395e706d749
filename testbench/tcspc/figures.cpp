#include "daqloop/testbench/tcspc/figures.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "daqloop/reference/tcspc/phasor.hpp"
#include "daqloop/testbench/tcspc/reference_fit.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using kernels::tcspc::Fit;
using kernels::tcspc::FitSettings;

// Few enough groups to tell apart, and full enough that most residuals are near normal.
std::size_t bins_per_group(std::size_t bins, double photons) {
  constexpr double kPhotonsPerGroup = 25;
  const auto groups = static_cast<std::size_t>(std::clamp(photons / kPhotonsPerGroup, 32.0, 400.0));
  return std::max<std::size_t>((bins + groups - 1) / groups, 1);
}

// The signed root of the Poisson deviance, which stays near normal down to a few counts.
double residual_sigma(double counts, double expected) {
  const double surprise = counts > 0 ? counts * std::log(counts / expected) : 0;
  return std::copysign(std::sqrt(std::max(2 * (surprise - counts + expected), 0.0)),
                       counts - expected);
}

void add_point(report::Series& series, double x, double y) {
  series.x.push_back(x);
  series.y.push_back(y);
}

reference::tcspc::Instrument fitted_instrument(const FitSettings& settings, const Fit& fit) {
  reference::tcspc::Instrument instrument = instrument_of(settings);
  if (std::isfinite(fit.shift_bins)) instrument.shift_bins = fit.shift_bins;
  return instrument;
}

// The response where the fit has it, which is the curve of a decay that takes no time.
std::vector<double> placed_response(const FitSettings& settings, const Fit& fit, std::size_t bins) {
  if (settings.response.shares.empty()) return std::vector<double>(bins);
  reference::tcspc::Instrument instrument = fitted_instrument(settings, fit);
  instrument.first_bin = 0;
  return reconvolve({.beta = {1e3}, .alpha = {-1e3}}, instrument, bins);
}

// As high as the counts, and cut off below them, where it would only stretch the axis.
void scale_to(const report::Series& measured, report::Series& response) {
  double lowest = HUGE_VAL;
  for (const double count : measured.y) lowest = count > 0 ? std::min(lowest, count) : lowest;
  const double scale = *std::max_element(measured.y.begin(), measured.y.end()) /
                       *std::max_element(response.y.begin(), response.y.end());
  for (double& height : response.y) height = height * scale < lowest / 3 ? NAN : height * scale;
}

}  // namespace

std::vector<double> expected_counts(const FitSettings& settings, const Fit& fit, std::size_t bins) {
  std::vector<double> counts(std::max<std::size_t>(bins, settings.last_bin + 1), NAN);
  const std::size_t length = settings.last_bin - settings.first_bin + 1;
  const bool phasor = settings.estimator == kernels::tcspc::Estimator::phasor;
  const reference::tcspc::Decay decay{settings.exponentials,
                                      phasor ? 0 : fit.mu,
                                      {fit.beta[0], fit.beta[1]},
                                      {fit.alpha[0], fit.alpha[1]}};
  if (settings.response.shares.empty()) {
    for (std::size_t x = 0; x < length; ++x) {
      counts[settings.first_bin + x] = decay.expected(static_cast<double>(x));
    }
  } else if (decay.decays()) {
    const std::vector<double> window = reconvolve(decay, fitted_instrument(settings, fit), length);
    std::copy(window.begin(), window.end(), &counts[settings.first_bin]);
  }
  counts.resize(bins);
  return counts;
}

report::Plot decay_figure(std::string title, std::span<const std::uint64_t> counts,
                          double bin_width_ns, const FitSettings& settings, const Fit& fit,
                          std::optional<BinRange> shown) {
  const std::size_t begin = shown ? shown->first : 0;
  if (shown) counts = counts.first(shown->last + 1);
  const std::size_t window_begin = std::min<std::size_t>(settings.first_bin, counts.size());
  const std::size_t window_end =
      std::clamp<std::size_t>(settings.last_bin + 1, window_begin, counts.size());
  std::size_t end = counts.size();
  while (end > window_end && counts[end - 1] == 0) --end;
  const auto counts_in = [&](std::size_t from, std::size_t to) {
    return std::accumulate(counts.begin() + from, counts.begin() + to, 0.0);
  };
  const std::size_t group = bins_per_group(end - begin, counts_in(begin, end));
  const std::vector<double> fitted = expected_counts(settings, fit, end);
  const std::vector<double> placed = placed_response(settings, fit, end);

  report::Series measured{.name = "Counts", .mark = report::Mark::points};
  report::Series model{.name = "Fit"};
  report::Series response{.name = "Response"};
  report::Series residuals{.mark = report::Mark::points};
  for (std::size_t from = begin, to = 0; from < end; from = to) {
    // No group straddles an end of the window.
    to = std::min(from + group, from < window_begin ? window_begin
                                : from < window_end ? window_end
                                                    : end);
    const auto bins = static_cast<double>(to - from);
    const double delay_ns = static_cast<double>(from + to - 1) / 2 * bin_width_ns;
    add_point(measured, delay_ns, counts_in(from, to) / bins);
    add_point(response, delay_ns,
              std::accumulate(&placed[from], &placed[from] + (to - from), 0.0) / bins);
    const double expected = std::accumulate(&fitted[from], &fitted[from] + (to - from), 0.0);
    if (!(expected > 0)) continue;
    add_point(model, delay_ns, expected / bins);
    add_point(residuals, delay_ns, residual_sigma(counts_in(from, to), expected));
  }
  const bool has_response = !settings.response.shares.empty() && !response.x.empty();
  if (has_response) scale_to(measured, response);
  const std::string label = group == 1 ? "Counts per bin" : "Mean counts per bin";
  report::Plot plot{std::move(title), {"Delay (ns)"}, {{{label, true}, {std::move(measured)}, 3}}};
  if (!model.x.empty()) {
    plot.panels[0].series.push_back(std::move(model));
    plot.panels.push_back({{"Residual (σ)"}, {std::move(residuals)}});
  }
  if (has_response) plot.panels[0].series.push_back(std::move(response));
  return plot;
}

report::Plot phasor_figure(std::string title, const FitSettings& settings,
                           std::span<const Fit> pixels, const Fit& summed) {
  // Over a window other than one period this is not the usual semicircle, so it is worked out.
  constexpr int kSteps = 100;
  const std::size_t bins = settings.last_bin - settings.first_bin + 1;
  report::Series curve{.name = "One exponential"};
  for (int step = 0; step <= kSteps; ++step) {
    const double lifetime_bins = settings.period_bins * std::pow(10.0, 4.5 * step / kSteps - 3);
    const std::complex<double> point =
        reference::tcspc::ideal_phasor(-1 / lifetime_bins, bins, settings.period_bins);
    add_point(curve, point.real(), point.imag());
  }
  report::Panel panel{{"s (sine part)"}};
  if (pixels.size() > 1) {
    report::Series cloud{.name = "Pixels", .mark = report::Mark::points};
    for (const Fit& fit : pixels) add_point(cloud, fit.phasor_g, fit.phasor_s);
    panel.series.push_back(std::move(cloud));
  }
  panel.series.push_back(std::move(curve));
  panel.series.push_back(
      {"Summed decay", {summed.phasor_g}, {summed.phasor_s}, report::Mark::points});
  return {std::move(title), {"g (cosine part)"}, {std::move(panel)}};
}

}  // namespace daqloop::testbench::tcspc
