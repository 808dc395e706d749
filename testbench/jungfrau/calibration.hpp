#pragma once
#include <algorithm>

#include "daqloop/core/quantile.hpp"
#include "daqloop/testbench/jungfrau/recording.hpp"
#include "daqloop/testbench/jungfrau/settings.hpp"

namespace daqloop::testbench::jungfrau {

/// What a calibration must fit, of a recording or of a live stream.
struct DataTraits {
  std::string name;
  double exposure_s = NAN;
  std::uint32_t daq_info = 0;  ///< 0 if no header says.
  std::vector<std::size_t> modules;
};

inline DataTraits traits_of(const Recording& recording) {
  return {recording.name(), recording.exposure_s(), recording.headers().first.daq_info,
          recording.run().detector.taken};
}

/// What the parts of a calibration share while it is read.
struct CalibrationJob {
  Parameters& parameters;
  DataTraits data;
  Detector detector;
  std::vector<std::size_t> chosen;  ///< The modules that all the ranks take together.
  kernels::Backend backend;
  std::vector<std::string>& notes;
  bool high_gain = false;
  std::vector<Calibration> maps = {};  ///< For each taken module.

  /// Adds a note, unless it is there already.
  void note(const std::string& text);
  /// For what no real detector has: throws InputError, or only warns with
  /// calibration.allow_unusual.
  void doubt(const std::string& text);
  /// Leakage current adds to stage 0's pedestal with the exposure. The others hardly feel it.
  void compare_exposure(const std::string& file, double exposure_s, bool has_stage_0);
};

/// From calibration.* and processing_parameters(). Throws InputError.
Setup calibrated_setup(CalibrationJob job);
/// Gives tracking calibration.noise_adu where the calibration has no noise map.
void assume_noise(const Parameters& parameters, Setup& setup, std::vector<std::string>& notes);

// The parts of calibrated_setup().
void load_gains(CalibrationJob& job);
/// False if the files are dark runs instead.
bool load_pedestal_maps(CalibrationJob& job);
void measure_darks(CalibrationJob& job);

/// A quantile of the values that are finite and not 0, in a sample; NaN if there is none.
template <class Number>
double typical(const std::vector<Number>& map, double share = 0.5) {
  std::vector<double> sample;
  for (std::size_t pixel = 0; pixel < map.size(); pixel += 61) {
    if (std::isfinite(map[pixel]) && map[pixel] != 0) sample.push_back(map[pixel]);
  }
  return sample.empty() ? NAN : quantile(sample, share);
}

}  // namespace daqloop::testbench::jungfrau
