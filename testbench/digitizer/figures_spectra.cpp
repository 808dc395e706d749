#include <algorithm>
#include <numeric>

#include "daqloop/report/figure.hpp"
#include "daqloop/testbench/digitizer/figures.hpp"
#include "daqloop/testbench/output/number_table.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using host::digitizer::Spectra;
using host::digitizer::Spectrum;
using report::Series;

// A width for the plot's bins, at which each may hold a few counts.
double plotted_width(const Spectrum& spectrum) {
  const std::vector<std::uint64_t> counts = spectrum.counts();
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  const double most_bins = std::clamp(4 * std::sqrt(total), 16.0, 2048.0);
  return std::ceil(static_cast<double>(counts.size()) / most_bins) * spectrum.bin_width();
}

// Its bins joined to about `width`, which is scaled.
Series outline(const Spectrum& spectrum, double scale, double width, std::string name) {
  const std::vector<std::uint64_t> counts = spectrum.counts();
  const auto joined = static_cast<std::size_t>(
      std::clamp(std::round(width / scale / spectrum.bin_width()), 1.0, 1e9));
  Series series{std::move(name)};
  const auto add = [&](std::size_t edge, double count) {
    series.x.push_back(scale *
                       (spectrum.first_edge() + spectrum.bin_width() * static_cast<double>(edge)));
    series.y.push_back(count);
  };
  add(0, 0);
  std::size_t bin = 0;
  for (; bin < counts.size(); bin += joined) {
    const auto part = std::span(counts).subspan(bin, std::min(joined, counts.size() - bin));
    for (const std::size_t edge : {bin, bin + joined}) {
      add(edge, std::accumulate(part.begin(), part.end(), 0.0));
    }
  }
  add(bin, 0);
  return series;
}

struct SpectrumKind {
  const char* name;
  const char* title;
  Spectrum Spectra::*member;

  [[nodiscard]] std::pair<double, std::string> scale_and_unit(const Units& units) const {
    if (member == &Spectra::flight) {
      if (std::isnan(units.sample_period_ns)) return {1, "samples"};
      return {units.sample_period_ns, "ns"};
    }
    if (member == &Spectra::amplitude) return {units.coding.step, units.level};
    return {units.coding.step, units.level + " × samples × calibration"};
  }
};

struct ScaledSpectrum {
  int channel;
  const Spectrum* spectrum;
  double scale;
};

void plot_spectra(const char* name, const std::string& unit,
                  std::span<const ScaledSpectrum> spectra, Findings& findings) {
  report::Plot plot{fmt::format("{} spectrum", name),
                    report::Axis{fmt::format("{} ({})", name, unit)},
                    {{{"Count"}}}};
  if (spectra.size() > kPlottedChannels) {
    plot.title += fmt::format(" of the first {} channels", kPlottedChannels);
    spectra = spectra.first(kPlottedChannels);
  }
  double width = 0;  // One for all, so that their heights compare.
  for (const ScaledSpectrum& one : spectra)
    width = std::max(width, one.scale * plotted_width(*one.spectrum));
  for (const auto& [channel, spectrum, scale] : spectra) {
    plot.panels[0].series.push_back(
        outline(*spectrum, scale, width, fmt::format("Channel {}", channel)));
  }
  findings.svg_figures.push_back(report::to_svg(plot));
}

void add_rows(const ScaledSpectrum& scaled, NumberTable& table) {
  const auto& [channel, spectrum, scale] = scaled;
  double edge = spectrum->first_edge();
  for (const std::uint64_t count : spectrum->counts()) {
    const double from = std::exchange(edge, edge + spectrum->bin_width());
    if (count > 0)
      table.add_row({1.0 * channel, scale * from, scale * edge, static_cast<double>(count)});
  }
}

void add_spectrum(const SpectrumKind& kind, std::span<const NamedSpectra> channels,
                  const Units& shared_units, Findings& findings) {
  std::map<std::string, std::vector<ScaledSpectrum>> by_unit;
  std::string units;
  for (const NamedSpectra& channel : channels) {
    const Spectrum& spectrum = channel.spectra->*kind.member;
    if (spectrum.counts().empty()) continue;
    const auto [scale, unit] = kind.scale_and_unit(channel.units.value_or(shared_units));
    if (!by_unit.contains(unit)) units += (units.empty() ? "" : " or ") + unit;
    by_unit[unit].push_back({channel.channel, &spectrum, scale});
  }
  if (units.empty()) units = kind.scale_and_unit(shared_units).second;
  NumberTable table(fmt::format("{}_spectrum", kind.name),
                    {{"channel", "The channel's number", true},
                     {"from", "The bin's lower edge, in " + units},
                     {"to", "The bin's upper edge, in " + units},
                     {"count", "Bins without a count have no row", true}});
  for (const auto& [unit, spectra] : by_unit) {
    plot_spectra(kind.title, unit, spectra, findings);
    for (const ScaledSpectrum& spectrum : spectra) add_rows(spectrum, table);
  }
  table.add_to(findings);
}

}  // namespace

void add_spectra(std::span<const NamedSpectra> channels, const Units& units, Findings& findings) {
  for (const SpectrumKind& kind : {SpectrumKind{"flight", "Time of flight", &Spectra::flight},
                                   SpectrumKind{"amplitude", "Amplitude", &Spectra::amplitude},
                                   SpectrumKind{"energy", "Energy", &Spectra::energy}}) {
    add_spectrum(kind, channels, units, findings);
  }
}

}  // namespace daqloop::testbench::digitizer
