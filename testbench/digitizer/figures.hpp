#pragma once
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "daqloop/host/digitizer/spectra.hpp"
#include "daqloop/host/digitizer/window_finder.hpp"
#include "daqloop/testbench/digitizer/settings.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench::digitizer {

inline constexpr std::size_t kPlottedChannels = 16;

/// How to show codes and samples to the user.
struct Units {
  Coding coding;
  std::string level = "codes";
  double sample_period_ns = NAN;  ///< NaN shows samples.

  /// The user's level for a value that has the polarity applied, in codes.
  [[nodiscard]] double level_of(double upright_codes) const {
    const double full_scale = (1U << coding.bits) - 1;
    return coding.zero +
           coding.step * (coding.negative ? full_scale - upright_codes : upright_codes);
  }
};

/// The start of one trace, and what the algorithms made of it. Results outside it are left out.
struct Excerpt {
  std::string title;
  std::uint64_t position = 0;
  std::span<const std::uint16_t> codes;  ///< As the ADC gave them.
  std::span<const Level> levels;         ///< From the trace's first block.
  std::span<const Record> records;
  std::span<const Peak> peaks;
  std::span<const Energy> energies;  ///< For their windows.
  /// For a later part of a trace: its first sample's number there. It starts a block, and `levels`
  /// start with that block.
  std::uint64_t first_sample = 0;
  double start_ns = 0;  ///< The time of the trace's sample 0.
};

/// Plots the trace with its threshold, records, peaks and windows.
void add_trace_figure(const Excerpt& excerpt, const Settings& settings, const Units& units,
                      Findings& findings);

struct NamedSpectra {
  int channel;
  const host::digitizer::Spectra* spectra;
  std::optional<Units> units = {};  ///< If this channel has its own.
};

/// Adds the tables and arrays, and a figure for each kind that has a count. Call it once.
void add_spectra(std::span<const NamedSpectra> channels, const Units& units, Findings& findings);

/// The keys of the section `energy` that a set-up fixes, with their values.
std::vector<std::pair<std::string, double>> window_parameters(
    const host::digitizer::WindowSetup& setup);

/// Adds windows.toml, the same values as metrics, and the windows plotted on `capture`, which
/// starts at a gate and has the polarity applied.
void add_window_setup(const host::digitizer::WindowSetup& setup,
                      std::span<const std::uint16_t> capture, const Units& units,
                      Findings& findings);

/// So that the windows of an earlier run do not pass for this one's.
inline void add_no_window_setup(Findings& findings) {
  findings.text_files["windows.toml"] = "# No energy windows were found.\n";
}

}  // namespace daqloop::testbench::digitizer
