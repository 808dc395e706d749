#pragma once
#include <cmath>
#include <ctime>
#include <filesystem>
#include <memory>
#include <string>

#include "daqloop/core/jungfrau/detector.hpp"

namespace daqloop::formats::jungfrau {

using namespace daqloop::jungfrau;

/// The fields of a header's DAQ info that decide which calibration a frame needs.
struct Mode {
  bool high_gain = false;
  bool fixed_gain = false;
  bool forced_stage = false;
  std::uint32_t chip_version = 0;
  std::uint32_t storage_cell = 0;

  explicit Mode(std::uint32_t daq_info)
      : high_gain((daq_info & 1) != 0),
        fixed_gain((daq_info & 6) != 0),
        forced_stage((daq_info & 0x3000) != 0),
        chip_version(daq_info >> 5 & 7),
        storage_cell(daq_info >> 8 & 15) {}
};

/// As 2024-02-20T08:29:19Z.
std::string utc_text(std::time_t time_s);

/// What a recording says of itself.
struct Run {
  std::string format;
  Detector detector;          ///< Its `taken` means nothing.
  bool has_all_rows = false;  ///< It is known not to be a partial readout.
  std::uint64_t planned_frames = 0;
  std::uint64_t written_frames = 0;  ///< By the master file, on the first port; 0 if not known.
  double exposure_s = NAN;
  double period_s = NAN;
  /// When the master file was written, after the last frame. ISO 8601 with a Z, though that clock
  /// has no zone.
  std::string end_time;
  std::vector<std::string> notes;
};

/// Steps through a recording's frames in order. Throws InputError for a damaged file.
class FrameReader {
 public:
  virtual ~FrameReader() = default;
  [[nodiscard]] const Run& run() const { return run_; }

  /// Reads the next frame's headers; false at the end. `caught` has every module of the detector.
  virtual bool advance(FrameInfo& frame) = 0;
  /// One module of that frame, with kLostWord for what the recording lacks.
  virtual void read(std::size_t module, MutableWords words) = 0;
  virtual void rewind() = 0;

 protected:
  Run run_;
};

/// Opens a master file or one of its .raw files, a .dat file, or else bare frames of `bare_grid`.
std::unique_ptr<FrameReader> open_frames(const std::filesystem::path& file,
                                         const Detector& bare_grid);

/// The same for all files of one run.
std::filesystem::path run_identity(const std::filesystem::path& file);

enum class FileKind { receiver, dat, capture, hdf5, xz, headerless };
/// Throws InputError for a kind that is known and not supported.
FileKind kind_of(const std::filesystem::path& file);

}  // namespace daqloop::formats::jungfrau
