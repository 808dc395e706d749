#include "daqloop/formats/tcspc/scan.hpp"

namespace daqloop::formats::tcspc {
namespace {

constexpr std::uint64_t kMaxPixelsPerSide = 1 << 16;
constexpr std::size_t kMarkersSorted = 8;  // Markers this far out of order are put back.
constexpr std::string_view kRemedy = "; input.ignore_scan = true gives the decay of all photons";

std::uint32_t line_mask(const PicoQuantHeader& header, const char* tag, std::uint32_t seen) {
  const double number = header.number(tag);
  for (int bit = 0; bit < 4; ++bit) {
    if (number == bit + 1 && (seen >> bit & 1) != 0) return 1U << bit;
  }
  throw header.error(tag, fmt::format("the file has no such marker{}", kRemedy));
}

}  // namespace

Scan describe_scan(const PicoQuantHeader& header, std::uint32_t markers_seen) {
  if (header.number_or("ImgHdr_SinCorrection", 0) != 0) {
    throw header.error("ImgHdr_SinCorrection",
                       fmt::format("sinusoidal scans are not supported{}", kRemedy));
  }
  Scan scan{.rows = header.whole("ImgHdr_PixY", 1, kMaxPixelsPerSide),
            .columns = header.whole("ImgHdr_PixX", 1, kMaxPixelsPerSide),
            .start_mask = line_mask(header, "ImgHdr_LineStart", markers_seen),
            .stop_mask = line_mask(header, "ImgHdr_LineStop", markers_seen),
            .frame_mask = 0,
            .bidirectional = header.number_or("ImgHdr_BiDirect", 0) != 0};
  if (scan.start_mask == scan.stop_mask) {
    throw header.error(
        "ImgHdr_LineStop",
        fmt::format("one marker for both ends of a line is not supported{}", kRemedy));
  }
  if (const double frame = header.number_or("ImgHdr_Frame", 0); frame >= 1 && frame <= 4) {
    scan.frame_mask =
        (1U << (static_cast<int>(frame) - 1)) & markers_seen & ~(scan.start_mask | scan.stop_mask);
  }
  return scan;
}

std::optional<ScanFrame> FrameFinder::next() {
  while (finished_.empty()) {
    const std::optional<Marker> marker = next_marker();
    if (!marker) {
      end_frame();
      break;
    }
    follow(*marker);
  }
  if (finished_.empty()) return std::nullopt;
  ScanFrame frame = std::move(finished_.front());
  finished_.erase(finished_.begin());
  return frame;
}

std::optional<FrameFinder::Marker> FrameFinder::next_marker() {
  for (T3Event event; upcoming_.size() < kMarkersSorted && stream_.next(event);) {
    if (event.kind != T3Event::Kind::marker) continue;
    if ((event.channel & scan_.stop_mask) != 0) upcoming_.emplace(event.sync, Edge::stop);
    if ((event.channel & scan_.frame_mask) != 0) upcoming_.emplace(event.sync, Edge::frame);
    if ((event.channel & scan_.start_mask) != 0) upcoming_.emplace(event.sync, Edge::start);
  }
  if (upcoming_.empty()) return std::nullopt;
  return upcoming_.extract(upcoming_.begin()).value();
}

void FrameFinder::follow(const Marker& marker) {
  const auto [sync, edge] = marker;
  if (edge == Edge::frame) {
    if (line_start_) {
      frame_marker_in_line_ = sync;
    } else {
      end_frame();
    }
    return;
  }
  // A line that lost one of its markers stays empty but keeps its row, so the rest do not shift.
  if (edge == Edge::start) {
    if (line_start_) end_line({*line_start_, *line_start_});
    line_start_ = sync;
  } else if (line_start_) {
    end_line({*line_start_, sync});
    line_start_.reset();
  } else if (!frame_.lines.empty()) {
    end_line({sync, sync});
  }
}

void FrameFinder::end_line(const ScanLine& line) {
  // A frame marker inside a line is a little early or late, and belongs at the nearer end.
  const std::optional<std::uint64_t> marker = std::exchange(frame_marker_in_line_, std::nullopt);
  const bool opens_frame = marker && *marker < line.start + (line.stop - line.start) / 2;
  if (opens_frame) end_frame();
  if (frame_.lines.size() < scan_.rows) {
    frame_.lines.push_back(line);
  } else {
    ++frame_.extra_lines;
  }
  const bool counted_out = scan_.frame_mask == 0 && frame_.lines.size() == scan_.rows;
  if (counted_out || (marker && !opens_frame)) end_frame();
}

void FrameFinder::end_frame() {
  if (!frame_.lines.empty()) finished_.push_back(std::exchange(frame_, {}));
}

}  // namespace daqloop::formats::tcspc
