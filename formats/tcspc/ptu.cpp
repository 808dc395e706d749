#include <fmt/format.h>

#include <array>
#include <cmath>

#include "daqloop/formats/tcspc/cube.hpp"
#include "daqloop/formats/tcspc/readers.hpp"
#include "daqloop/formats/tcspc/scan.hpp"

namespace daqloop::formats::tcspc {
namespace {

using Kind = T3Event::Kind;

struct Input {
  BinaryFile& file;
  const PicoQuantHeader& header;
  const T3Records& records;
  const Selection& selection;
};

void tally(Recording& recording, const std::string& name, std::uint64_t count) {
  recording.tallies[name] = static_cast<double>(count);
}

void warn_if_any(Recording& recording, const std::string& name, std::uint64_t count,
                 std::string_view sentence) {
  tally(recording, name, count);
  if (count > 0) recording.warnings.push_back(fmt::format("{}: {}.", sentence, count));
}

// Tallies the whole file, whatever is selected, and returns the union of its marker masks.
std::uint32_t survey_records(const Input& input, Recording& recording) {
  std::array<std::uint64_t, 4> kinds{};
  std::array<std::uint64_t, T3Event::kChannels> photons{};
  std::uint64_t last_photon_sync = 0;
  std::uint32_t markers_seen = 0;
  T3Stream stream(input.file, input.records);
  for (T3Event event; stream.next(event);) {
    ++kinds[static_cast<int>(event.kind)];
    if (event.kind == Kind::marker) markers_seen |= event.channel;
    if (event.kind != Kind::photon) continue;
    ++photons[event.channel];
    last_photon_sync = event.sync;
  }
  tally(recording, "records", input.records.count);
  tally(recording, "recorded_photons", kinds[static_cast<int>(Kind::photon)]);
  tally(recording, "marker_records", kinds[static_cast<int>(Kind::marker)]);
  tally(recording, "overflow_records", kinds[static_cast<int>(Kind::overflow)]);
  tally(recording, "last_photon_sync", last_photon_sync);
  warn_if_any(recording, "invalid_records", kinds[static_cast<int>(Kind::invalid)],
              "The file may be damaged. Records that this device never writes, left out");

  std::vector<int> channels;
  for (std::size_t channel = 0; channel < photons.size(); ++channel) {
    if (photons[channel] == 0) continue;
    channels.push_back(static_cast<int>(channel));
    tally(recording, fmt::format("channel_{}_photons", channel), photons[channel]);
  }
  const std::optional<int> chosen = input.selection.channel;
  if (chosen && std::count(channels.begin(), channels.end(), *chosen) == 0) {
    throw InputError("{}: input.channel = {}: the channels with photons are [{}]",
                     input.file.name(), *chosen, fmt::join(channels, ", "));
  }
  if (!chosen && channels.size() > 1) {
    recording.warnings.push_back(fmt::format("Channels {} are summed; input.channel chooses one.",
                                             fmt::join(channels, ", ")));
  }
  return markers_seen;
}

// The axis spans one period, however late the latest photon is.
CubeShape time_axis(const Input& input, double period_ns) {
  constexpr double kRoundingBins = 0.005;  // Single precision, over 32768 bins.
  const double width_ns = input.header.duration_ns("MeasDesc_Resolution");
  check_stated_width(input.file.name(), input.selection, width_ns);
  const double span = std::min(period_ns / width_ns, static_cast<double>(input.records.delays()));
  if (span < 1) throw input.header.error("MeasDesc_Resolution", "is longer than the sync period");
  const double bins = std::ceil(span - kRoundingBins);
  return {.bins = static_cast<std::size_t>(bins),
          .bin_width_ns = width_ns,
          .last_bin_partial = bins - span > kRoundingBins};
}

struct Pixel {
  std::size_t row = 0;
  std::size_t column = 0;
};

// `place` gives the pixel for a time, or counts the photon as having none.
template <class Place>
void count_photons(const Input& input, const CubeShape& shape, Recording& recording, Place place) {
  Cube cube(recording, input.file.name(), shape, input.selection);
  const std::optional<int> channel = input.selection.channel;
  std::uint64_t other_channels = 0;
  std::uint64_t late = 0;
  T3Stream stream(input.file, input.records);
  for (T3Event event; stream.next(event);) {
    if (event.kind != Kind::photon) continue;
    if (channel && static_cast<int>(event.channel) != *channel) {
      ++other_channels;
    } else if (event.delay >= shape.bins) {
      ++late;
    } else if (const std::optional<Pixel> pixel = place(event.sync)) {
      cube.add(pixel->row, pixel->column, event.delay, 1);
    }
  }
  tally(recording, "other_channel_photons", other_channels);
  warn_if_any(recording, "late_photons", late, "Photons later than one laser period, left out");
}

struct FrameRange {
  std::size_t first;  // In the order in which a FrameFinder gives them.
  std::size_t last;
};

FrameRange survey_frames(const Input& input, const Scan& scan, Recording& recording) {
  std::size_t frames = 0;
  std::array<std::size_t, 2> first_lines{};
  std::uint64_t incomplete = 0;
  std::uint64_t extra_lines = 0;
  std::uint64_t broken_lines = 0;
  FrameFinder finder(input.file, input.records, scan);
  while (const std::optional<ScanFrame> frame = finder.next()) {
    if (frames < first_lines.size()) first_lines[frames] = frame->lines.size();
    ++frames;
    incomplete += frame->lines.size() < scan.rows ? 1 : 0;
    extra_lines += frame->extra_lines;
    for (const ScanLine& line : frame->lines) broken_lines += line.start == line.stop ? 1 : 0;
  }
  if (frames == 0) throw input.header.error("ImgHdr_LineStop", "no line of the scan is complete");
  const std::size_t skipped = first_lines[0] < first_lines[1] ? 1 : 0;
  if (skipped != 0) {
    recording.warnings.push_back(fmt::format(
        "The recording starts inside a frame, whose {} lines are left out.", first_lines[0]));
  }
  frames -= skipped;
  tally(recording, "frames", frames);
  warn_if_any(recording, "incomplete_frames", incomplete - skipped,
              "Frames without their last rows");
  warn_if_any(recording, "extra_lines", extra_lines, "Lines after a frame's last row, left out");
  warn_if_any(recording, "broken_lines", broken_lines, "Lines that lost a marker, left empty");

  const auto [first, last] = choose_frames(input.file.name(), input.selection, frames);
  return {first + skipped, last + skipped};
}

// Follows the beam through the frames as photons arrive.
class Beam {
 public:
  Beam(const Input& input, const Scan& scan, FrameRange chosen)
      : finder_(input.file, input.records, scan), scan_(scan), chosen_(chosen) {
    load_frame();
  }

  std::optional<Pixel> pixel_at(std::uint64_t sync) {
    while (!lines_.empty() && sync >= lines_[row_].stop) {
      if (++row_ < lines_.size()) continue;
      ++frame_;
      load_frame();
    }
    if (lines_.empty() || sync < lines_[row_].start) {
      ++between_lines;
      return std::nullopt;
    }
    if (frame_ < chosen_.first || frame_ > chosen_.last) {
      ++in_other_frames;
      return std::nullopt;
    }
    __extension__ using Wide = unsigned __int128;
    const ScanLine& line = lines_[row_];
    const auto step = static_cast<std::size_t>(Wide{sync - line.start} * scan_.columns /
                                               (line.stop - line.start));
    const bool backwards = scan_.bidirectional && row_ % 2 == 1;
    return Pixel{row_, backwards ? scan_.columns - 1 - step : step};
  }

  std::uint64_t between_lines = 0;
  std::uint64_t in_other_frames = 0;

 private:
  void load_frame() {
    lines_ = finder_.next().value_or(ScanFrame{}).lines;
    row_ = 0;
  }

  FrameFinder finder_;
  Scan scan_;
  FrameRange chosen_;
  std::vector<ScanLine> lines_;  // Empty after the last frame.
  std::size_t frame_ = 0;
  std::size_t row_ = 0;
};

void read_image(const Input& input, const Scan& scan, CubeShape shape, Recording& recording) {
  Beam beam(input, scan, survey_frames(input, scan, recording));
  shape.rows = scan.rows;
  shape.columns = scan.columns;
  count_photons(input, shape, recording, [&](std::uint64_t sync) { return beam.pixel_at(sync); });
  warn_if_any(recording, "between_line_photons", beam.between_lines,
              "Photons between the lines of the scan, left out");
  tally(recording, "other_frame_photons", beam.in_other_frames);
  if (scan.bidirectional) {
    recording.warnings.emplace_back(
        "The scan is bidirectional: odd rows are reversed, with no correction for scanner lag.");
  }
}

void read_point(const Input& input, const CubeShape& shape, Recording& recording) {
  const Selection& selection = input.selection;
  if (selection.ignore_scan && (selection.first_frame > 0 || selection.frames > 0)) {
    throw InputError("{}: input.ignore_scan = true: frames cannot be chosen without the scan",
                     input.file.name());
  }
  choose_frames(input.file.name(), selection, 1);
  count_photons(input, shape, recording, [](std::uint64_t) { return std::optional(Pixel{}); });
}

}  // namespace

Recording read_ptu(BinaryFile& file, const Selection& selection) {
  const PicoQuantHeader header(file);
  Recording recording;
  const T3Records records = locate_records(file, header, recording.warnings);
  const Input input{file, header, records, selection};
  if (selection.curve.value_or(0) != 0) {
    throw InputError(
        "{}: input.curve = {}: the file has no curves; input.channel chooses a detector",
        file.name(), *selection.curve);
  }
  const double period_ns = header.duration_ns("MeasDesc_GlobalResolution");
  const CubeShape shape = time_axis(input, period_ns);
  const std::uint32_t markers_seen = survey_records(input, recording);
  // Point recordings carry image tags too, so only the mode tells.
  const bool image = header.number_or("Measurement_SubMode", 0) == 3 &&
                     header.number_or("ImgHdr_Dimensions", 3) != 1;
  if (image && !selection.ignore_scan) {
    read_image(input, describe_scan(header, markers_seen), shape, recording);
  } else {
    read_point(input, shape, recording);
  }
  recording.period_ns = period_ns;
  recording.format =
      fmt::format("PicoQuant .ptu, {} T3 {}", records.device, image ? "image" : "point");
  return recording;
}

}  // namespace daqloop::formats::tcspc
