#pragma once
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "daqloop/formats/tcspc/t3_stream.hpp"

namespace daqloop::formats::tcspc {

/// A raster scan as a .ptu header describes it.
struct Scan {
  std::size_t rows;
  std::size_t columns;
  std::uint32_t start_mask;
  std::uint32_t stop_mask;
  std::uint32_t frame_mask;  ///< 0 if frames are told by counting lines.
  bool bidirectional;
};

/// `markers_seen` is the union of the file's marker masks. Throws InputError for a scan whose
/// pixels cannot be placed.
Scan describe_scan(const PicoQuantHeader& header, std::uint32_t markers_seen);

/// The syncs from `start` up to, but not including, `stop`. Empty if it lost a marker.
struct ScanLine {
  std::uint64_t start;
  std::uint64_t stop;
};

struct ScanFrame {
  std::vector<ScanLine> lines;    ///< By row; fewer than the scan's if the frame is incomplete.
  std::uint64_t extra_lines = 0;  ///< After the last row and before the frame marker.
};

/// Turns markers into frames, in a pass of its own. Photons are then placed by their time alone,
/// so none has to be kept until its line ends, and their order among the markers is of no account.
class FrameFinder {
 public:
  FrameFinder(BinaryFile& file, const T3Records& records, const Scan& scan)
      : stream_(file, records), scan_(scan) {}

  /// Nothing at the end. A frame has at least one line.
  std::optional<ScanFrame> next();

 private:
  enum class Edge { stop, frame, start };  // Their order when they fall on one sync.
  using Marker = std::pair<std::uint64_t, Edge>;

  std::optional<Marker> next_marker();
  void follow(const Marker& marker);
  void end_line(const ScanLine& line);
  void end_frame();

  T3Stream stream_;
  Scan scan_;
  std::multiset<Marker> upcoming_;
  std::optional<std::uint64_t> line_start_;
  std::optional<std::uint64_t> frame_marker_in_line_;
  ScanFrame frame_;
  std::vector<ScanFrame> finished_;
};

}  // namespace daqloop::formats::tcspc
