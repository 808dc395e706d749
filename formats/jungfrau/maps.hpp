#pragma once
#include <cmath>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daqloop/core/jungfrau/pixels.hpp"

namespace daqloop::formats::jungfrau {

using namespace daqloop::jungfrau;

inline constexpr std::string_view kGainSizes =
    "12582912 (3 planes of float64), 16777216 (4) or 25165824 (6) for each module";

/// A file of gains or pedestals: planes of kPixels values. Throws InputError if it is damaged.
class MapFile {
 public:
  virtual ~MapFile() = default;
  virtual std::vector<double> plane(std::size_t index) = 0;
  /// The noise that goes with a plane of pedestals; empty if the file has none.
  virtual std::vector<double> noise(std::size_t /*index*/) { return {}; }
  /// MaskBits; empty if the file has none.
  virtual std::vector<std::uint8_t> mask(std::size_t /*module*/) { return {}; }

  std::string name;
  std::size_t planes = 0;
  /// 0 if the file does not say. Otherwise each module's planes follow each other.
  std::size_t modules = 0;
  // Of the frames that these pedestals served before, if the file says.
  std::optional<bool> high_gain;
  double exposure_s = NAN;
};

/// Headerless float64, plain or packed with xz, or HDF5 with /gains.
std::unique_ptr<MapFile> open_gains(const std::filesystem::path& file);
/// Headerless float32 or float64, or HDF5. Null if the file holds frames instead.
std::unique_ptr<MapFile> open_pedestals(const std::filesystem::path& file);
/// jungfrau_utils' files, and daqloop's own.
std::unique_ptr<MapFile> open_hdf5_maps(const std::filesystem::path& file);

}  // namespace daqloop::formats::jungfrau
