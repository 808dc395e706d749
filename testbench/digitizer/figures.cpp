#include "daqloop/testbench/digitizer/figures.hpp"

#include <algorithm>

#include "daqloop/report/figure.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using report::Series;

constexpr std::size_t kPlottedSamples = 1 << 16;

// From a trace's samples to the horizontal axis.
struct TimeAxis {
  TimeAxis(const Units& units, double start_ns)
      : is_timed(!std::isnan(units.sample_period_ns)),
        start(is_timed ? start_ns : 0),
        step(is_timed ? units.sample_period_ns : 1) {}
  [[nodiscard]] double at(double sample) const { return start + step * sample; }
  [[nodiscard]] std::string unit() const { return is_timed ? "ns" : "samples"; }

  bool is_timed;
  double start;
  double step;
};

// Draws on upright samples: the polarity is undone on the way out.
class TracePainter {
 public:
  TracePainter(std::vector<double> samples, const Units& units, const TimeAxis& time)
      : samples_(std::move(samples)), units_(units), time_(time) {}

  [[nodiscard]] double size() const { return static_cast<double>(samples_.size()); }

  void add_point(Series& series, double sample, double upright_codes) const {
    series.x.push_back(time_.at(sample));
    series.y.push_back(units_.level_of(upright_codes));
  }

  /// The part of the trace that lies in this range, and a gap after it.
  void add_stretch(Series& series, double begin, double end) const {
    const auto first = static_cast<std::size_t>(std::clamp(begin, 0.0, size()));
    const auto last = static_cast<std::size_t>(std::clamp(end, 0.0, size()));
    for (std::size_t n = first; n < last; ++n)
      add_point(series, static_cast<double>(n), samples_[n]);
    if (first < last) add_point(series, NAN, NAN);
  }

  /// Each window is painted over the samples that it sums.
  void add_windows(std::vector<Series>& all, std::span<const double> period_starts, Window noise,
                   Window pulse) const {
    for (const auto& [name, window] : {std::pair{"Pulse window", pulse}, {"Noise window", noise}}) {
      Series& series = all.emplace_back(Series{name});
      for (const double t : period_starts) add_stretch(series, t + window.start, t + window.stop);
    }
  }

  [[nodiscard]] Series whole() const {
    Series series{"Trace"};
    add_stretch(series, 0, size());
    return series;
  }

  [[nodiscard]] report::Panel panel(std::vector<Series> series) const {
    return {{fmt::format("Level ({})", units_.level)}, std::move(series)};
  }

 private:
  std::vector<double> samples_;
  const Units& units_;
  TimeAxis time_;
};

std::vector<Series> trigger_series(const TracePainter& painter, const Excerpt& excerpt,
                                   const Settings& settings) {
  const auto origin = static_cast<double>(excerpt.position);
  Series records{"Records"};
  for (const Record& record : excerpt.records) {
    const double begin = static_cast<double>(record.position) - origin;
    painter.add_stretch(records, begin,
                        begin + record.samples + ((record.flags & kContinues) != 0));
  }
  Series threshold{"Threshold"};
  Series baseline{"Baseline"};
  const std::size_t block = std::size_t{1} << settings.block_bits;
  for (std::size_t b = 0; b < excerpt.levels.size() && b * block < excerpt.codes.size(); ++b) {
    for (const std::size_t n : {b * block, std::min((b + 1) * block, excerpt.codes.size()) - 1}) {
      painter.add_point(threshold, static_cast<double>(n), excerpt.levels[b].threshold);
      painter.add_point(baseline, static_cast<double>(n),
                        excerpt.levels[b].baseline / kBaselineSteps);
    }
  }
  Series peaks{.name = "Peaks", .mark = report::Mark::points};
  for (const Peak& peak : excerpt.peaks) {
    const double sample = static_cast<double>(peak.position) - origin;
    if (sample < 0 || sample >= painter.size()) continue;
    painter.add_point(peaks, sample, static_cast<double>(peak.sums[2]) / settings.smoothing);
  }
  // A series' colour follows from its place, so empty ones keep theirs.
  std::vector<Series> all{painter.whole(), records, threshold, baseline, {}, {}, peaks};
  for (Series& series : all) {
    if (series.x.empty()) series.name.clear();
  }
  return all;
}

}  // namespace

void add_trace_figure(const Excerpt& excerpt, const Settings& settings, const Units& units,
                      Findings& findings) {
  std::vector<double> samples(excerpt.codes.begin(), excerpt.codes.end());
  if (settings.negative) {
    for (double& sample : samples) sample = settings.full_scale - sample;
  }
  TimeAxis time(units, excerpt.start_ns);
  time.start = time.at(static_cast<double>(excerpt.first_sample));
  const TracePainter painter(std::move(samples), units, time);
  report::Plot plot{excerpt.title,
                    report::Axis{fmt::format("Time ({})", time.unit())},
                    {painter.panel(trigger_series(painter, excerpt, settings))}};

  std::vector<double> starts;
  for (const Energy& energy : excerpt.energies) {
    const double start =
        static_cast<double>(energy.position) - static_cast<double>(excerpt.position);
    const std::uint32_t reach = std::max(settings.noise.stop, settings.pulse.stop);
    if (start + reach > 0 && start < painter.size()) starts.push_back(start);
  }
  if (!starts.empty()) {
    std::vector<Series> series{painter.whole()};
    painter.add_windows(series, starts, settings.noise, settings.pulse);
    plot.panels.push_back(painter.panel(std::move(series)));
  }
  findings.svg_figures.push_back(report::to_svg(plot));
}

std::vector<std::pair<std::string, double>> window_parameters(
    const host::digitizer::WindowSetup& setup) {
  return {{"delay_samples", setup.delay_samples},
          {"period_samples", setup.period_samples},
          {"pulses", setup.pulses},
          {"noise_start_samples", setup.noise.start},
          {"noise_stop_samples", setup.noise.stop},
          {"pulse_start_samples", setup.pulse.start},
          {"pulse_stop_samples", setup.pulse.stop}};
}

void add_window_setup(const host::digitizer::WindowSetup& setup,
                      std::span<const std::uint16_t> capture, const Units& units,
                      Findings& findings) {
  std::string& toml = findings.text_files["windows.toml"] =
      "# Energy windows, found from a capture. Add these lines to a scenario.\n";
  for (const std::string& remark : setup.remarks) toml += fmt::format("# {}\n", remark);
  toml += "[energy]\n";
  for (const auto& [key, value] : window_parameters(setup)) {
    toml += fmt::format("{} = {}\n", key, value);
    findings.metrics["window_" + key] = value;
  }
  findings.metrics["window_period_error_samples"] = setup.period_error_samples;
  findings.metrics["window_first_peak_samples"] = setup.first_peak_samples;
  findings.notes.insert(findings.notes.end(), setup.remarks.begin(), setup.remarks.end());

  std::vector<double> starts;
  starts.reserve(setup.pulses);
  for (std::uint32_t j = 0; j < setup.pulses; ++j) {
    starts.push_back(setup.delay_samples + std::floor(j * setup.period_samples + 0.5));
  }
  const auto plot = [&](const char* title, double begin, double end) {
    const auto size = static_cast<double>(capture.size());
    begin = std::clamp(begin, 0.0, size);
    end = std::min({end, size, begin + kPlottedSamples});
    const auto part =
        capture.subspan(static_cast<std::size_t>(begin), static_cast<std::size_t>(end - begin));
    TimeAxis time(units, 0);
    time.start = time.at(begin);
    const TracePainter painter({part.begin(), part.end()}, units, time);
    std::vector<double> shifted = starts;
    for (double& start : shifted) start -= begin;
    std::vector<Series> series{painter.whole()};
    painter.add_windows(series, shifted, setup.noise, setup.pulse);
    findings.svg_figures.push_back(report::to_svg(
        report::Plot{title,
                     report::Axis{fmt::format("Time from the gate ({})", time.unit())},
                     {painter.panel(std::move(series))}}));
  };
  if (starts.empty()) return;
  // A wrong period shows at the train's end.
  const double period = std::ceil(setup.period_samples);
  plot("Windows at the train's start", starts.front() - period, starts.front() + 3 * period);
  if (setup.pulses > 3) {
    plot("Windows at the train's end", starts.back() - 2 * period, starts.back() + 2 * period);
  }
}

}  // namespace daqloop::testbench::digitizer
