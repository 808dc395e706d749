#include "daqloop/formats/tcspc/cube.hpp"

#include <cmath>
#include <limits>

#include "daqloop/core/error.hpp"

namespace daqloop::formats::tcspc {
namespace {

std::size_t groups(std::size_t count, std::size_t size) { return (count + size - 1) / size; }

std::vector<std::uint32_t> offsets(std::size_t count, std::size_t binning, std::size_t stride) {
  std::vector<std::uint32_t> table(count);
  for (std::size_t i = 0; i < count; ++i)
    table[i] = static_cast<std::uint32_t>(i / binning * stride);
  return table;
}

}  // namespace

Cube::Cube(Recording& recording, std::string file, const CubeShape& shape,
           const Selection& selection)
    : recording_(recording), file_(std::move(file)) {
  const std::size_t row_binning = selection.ignore_scan ? shape.rows : selection.pixel_binning;
  const std::size_t column_binning =
      selection.ignore_scan ? shape.columns : selection.pixel_binning;
  recording.rows = groups(shape.rows, row_binning);
  recording.columns = groups(shape.columns, column_binning);
  recording.bins = groups(shape.bins, selection.delay_binning);
  recording.whole_bins = (shape.bins - (shape.last_bin_partial ? 1 : 0)) / selection.delay_binning;
  recording.bin_width_ns = shape.bin_width_ns * static_cast<double>(selection.delay_binning);
  if (recording.rows > kMaxCubeValues / recording.bins / recording.columns) {
    throw InputError(
        "{}: {} x {} pixels of {} bins are over the limit of {} values; raise "
        "input.pixel_binning or input.delay_binning",
        file_, recording.rows, recording.columns, recording.bins, kMaxCubeValues);
  }
  recording.counts.assign(recording.rows * recording.columns * recording.bins, 0);
  row_offsets_ = offsets(shape.rows, row_binning, recording.columns * recording.bins);
  column_offsets_ = offsets(shape.columns, column_binning, recording.bins);
  bin_offsets_ = offsets(shape.bins, selection.delay_binning, 1);
}

void Cube::refuse_overflow(std::size_t bin) const {
  throw InputError("{}: bin {}: the count passes 2^32 - 1; use less binning or fewer frames", file_,
                   bin);
}

std::optional<std::uint32_t> as_count(double value) {
  const double whole = std::round(value);
  const bool usable = whole >= 0 && whole <= std::numeric_limits<std::uint32_t>::max() &&
                      std::abs(value - whole) <= 1e-9 * whole;
  return usable ? std::optional(static_cast<std::uint32_t>(whole)) : std::nullopt;
}

std::size_t choose(const std::string& file, std::string_view parameter, std::optional<int> choice,
                   std::size_t count, std::string_view thing) {
  if (!choice) return 0;
  if (*choice >= 0 && static_cast<std::size_t>(*choice) < count) return *choice;
  throw InputError(
      "{}: {} = {}: the file has {}", file, parameter, *choice,
      count == 1 ? fmt::format("only {} 0", thing) : fmt::format("{}s 0 to {}", thing, count - 1));
}

std::pair<std::size_t, std::size_t> choose_frames(const std::string& file,
                                                  const Selection& selection, std::size_t frames) {
  const std::size_t first =
      choose(file, "input.first_frame", selection.first_frame, frames, "frame");
  if (selection.frames > frames - first) {
    throw InputError("{}: input.frames = {}: from frame {} on, the file has {}", file,
                     selection.frames, first, frames - first);
  }
  return {first, (selection.frames > 0 ? first + selection.frames : frames) - 1};
}

std::size_t choose_curve(Recording& recording, const std::string& file, const Selection& selection,
                         std::size_t curves) {
  if (selection.channel.value_or(0) != 0) {
    throw InputError(
        "{}: input.channel = {}: the file has no channels; input.curve chooses among "
        "its curves, of which it has {}",
        file, *selection.channel, curves);
  }
  choose_frames(file, selection, 1);
  recording.tallies["curves"] = static_cast<double>(curves);
  if (curves > 1 && !selection.curve) {
    recording.warnings.push_back(fmt::format(
        "The file has {} curves and this is the first; input.curve chooses another.", curves));
  }
  return choose(file, "input.curve", selection.curve, curves, "curve");
}

void check_stated_width(const std::string& file, const Selection& selection, double stated_ns) {
  if (selection.bin_width_ns && std::abs(*selection.bin_width_ns / stated_ns - 1) > 1e-3) {
    throw InputError("{}: input.bin_width_ns = {}: the file states {:.7g} ns; leave it unset", file,
                     *selection.bin_width_ns, stated_ns);
  }
}

}  // namespace daqloop::formats::tcspc
