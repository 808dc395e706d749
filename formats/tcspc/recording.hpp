#pragma once
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace daqloop::formats::tcspc {

/// Which part of a file to read. Asking for something that the file lacks is an InputError that
/// names the `input.` parameter and what the file has.
struct Selection {
  std::optional<int> channel;  ///< Counted from 0; all detectors are summed if absent.
  std::optional<int> curve;    ///< The curve or block, from 0; the first if absent.
  int first_frame = 0;
  std::size_t frames = 0;              ///< 0 for all from there on.
  std::size_t pixel_binning = 1;       ///< Sums squares of this many pixels a side.
  std::optional<double> bin_width_ns;  ///< For text that states none.
  std::size_t delay_binning = 1;       ///< Sums this many neighbouring bins.
  bool ignore_scan = false;            ///< One decay of all photons, those between lines too.
};

/// The most values that a Recording may hold (2 GiB), after binning.
inline constexpr std::size_t kMaxCubeValues = std::size_t{1} << 29;

/// Photon counts as [row][column][bin]. A single decay is an image of 1 x 1.
struct Recording {
  std::string format;  ///< In words, for reports.
  std::size_t rows = 1;
  std::size_t columns = 1;
  std::size_t bins = 0;
  double bin_width_ns = 0;
  std::optional<double> period_ns;  ///< Of the laser, where the file states it.
  std::vector<std::uint32_t> counts;
  /// What else was counted on the way, by metric name: records, late photons and so on.
  std::map<std::string, double> tallies;
  std::vector<std::string> warnings;  ///< Assumptions made, and saturation.
  /// `bins`, less a last bin that the period or the binning fills only in part.
  std::size_t whole_bins = 0;
  double first_time_ns = 0;  ///< Of bin 0, where a text file has a column of times or channels.
};

/// Reads .ptu, .phu, .sdt or a text decay. Throws InputError with the file, place and cause.
Recording read_recording(const std::filesystem::path& path, const Selection& selection = {});

}  // namespace daqloop::formats::tcspc
