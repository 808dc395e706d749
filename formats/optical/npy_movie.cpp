#include <algorithm>
#include <array>

#include "daqloop/formats/optical/readers.hpp"

namespace daqloop::formats::optical {
namespace {

constexpr std::size_t kBlockBytes = 64 << 20;

struct Axis {
  std::size_t size = 1;
  std::size_t step = 1;  // In elements.
};

std::vector<Axis> axes_of(const NpyHeader& header) {
  std::vector<Axis> axes(header.shape.size());
  std::size_t step = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = header.fortran_order ? i : axes.size() - 1 - i;
    axes[axis] = {header.shape[axis], step};
    step *= header.shape[axis];
  }
  return axes;
}

double elongation(std::size_t one, std::size_t other) {
  return static_cast<double>(std::max(one, other)) / static_cast<double>(std::min(one, other));
}

// Frames are about square, and recordings are long.
bool time_seems_last(const std::vector<Axis>& axes, std::vector<std::string>& notes) {
  const std::size_t first = axes[0].size, middle = axes[1].size, last = axes[2].size;
  if (elongation(first, middle) >= elongation(middle, last)) return false;
  const bool plain = last >= 3 * std::max(first, middle);
  notes.push_back(fmt::format(
      "The array of {} x {} x {} is read as {}; if that is wrong, set input.axes to {}.", first,
      middle, last, plain ? "(row, column, time)" : "(time, row, column)",
      plain ? "time_first" : "time_last"));
  return plain;
}

class NpyMovie : public MovieReader {
 public:
  NpyMovie(BinaryFile file, const MovieOptions& options) : file_(std::move(file)) {
    const NpyHeader header = read_npy_header(file_, true);
    std::vector<Axis> axes = axes_of(header);
    if (axes.size() < 2 || axes.size() > 4 || (axes.size() == 4 && axes[3].size > kMostChannels)) {
      throw file_.error(10,
                        "an array of {} dimensions is no video: save (time, row, column), "
                        "with at most {} channels on a last axis",
                        axes.size(), kMostChannels);
    }
    if (header.data_bytes == 0) throw file_.error(10, "the array is empty");
    const Axis channel = axes.size() == 4 ? axes[3] : Axis{};
    type_ = header.type;
    offset_ = header.data_offset + choose_channel(file_.name(), options.channel, channel.size) *
                                       channel.step * type_.bytes;
    if (axes.size() == 2) {
      axes.insert(axes.begin(), Axis{});
    } else if (options.axes == MovieOptions::Axes::time_last ||
               (options.axes == MovieOptions::Axes::automatic &&
                time_seems_last(axes, info_.notes))) {
      std::rotate(axes.begin(), axes.begin() + 2, axes.begin() + 3);
    }
    time_ = axes[0];
    row_ = axes[1];
    column_ = axes[2];
    info_.format = "NumPy array";
    info_.frames = time_.size;
    info_.rows = row_.size;
    info_.columns = column_.size;
    info_.samples = samples_of(type_);
    info_.files = {file_.name()};
    if (const std::uint64_t rest = file_.size_bytes() - header.data_offset - header.data_bytes) {
      info_.notes.push_back(fmt::format("The {} bytes after the array are left out.", rest));
    }
  }

 private:
  void fetch(std::size_t frame, std::span<double> samples) override {
    const std::size_t extent = (row_.size - 1) * row_.step + (column_.size - 1) * column_.step + 1;
    if (time_.size > 1 && time_.step < extent) {
      // A difference below zero wraps, and so lies outside too.
      if (frame - block_first_ >= block_frames_) load_traces(frame);
      decode(ByteView(bytes_).subspan((frame - block_first_) * time_.step * type_.bytes), type_,
             trace_step_, samples);
      return;
    }
    bytes_.resize(extent * type_.bytes);
    file_.read_into(offset_ + frame * time_.step * type_.bytes, bytes_, "a frame");
    for (std::size_t row = 0; row < row_.size; ++row) {
      decode(ByteView(bytes_).subspan(row * row_.step * type_.bytes), type_, column_.step,
             samples.subspan(row * column_.size, column_.size));
    }
  }

  // Where time runs fastest, a frame is spread over the file: one pass fetches many frames.
  void load_traces(std::size_t frame) {
    const std::size_t pixels = row_.size * column_.size;
    const std::size_t most =
        std::max<std::size_t>(1, kBlockBytes / (pixels * time_.step * type_.bytes));
    block_frames_ = 0;
    block_first_ = frame - frame % most;
    const std::size_t frames = std::min(most, time_.size - block_first_);
    const std::size_t length = (frames - 1) * time_.step + 1;
    trace_step_ = length | 1;  // A power of two would put a frame into few of the cache's sets.
    bytes_.resize(pixels * trace_step_ * type_.bytes);
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
      const std::size_t first = pixel / column_.size * row_.step +
                                pixel % column_.size * column_.step + block_first_ * time_.step;
      file_.read_into(
          offset_ + first * type_.bytes,
          MutableBytes(bytes_).subspan(pixel * trace_step_ * type_.bytes, length * type_.bytes),
          "a trace");
    }
    block_frames_ = frames;
  }

  BinaryFile file_;
  NumberType type_;
  std::uint64_t offset_ = 0;
  Axis time_, row_, column_;
  Bytes bytes_;  // A frame, or a block of frames as [pixel][time].
  std::size_t block_first_ = 0;
  std::size_t block_frames_ = 0;
  std::size_t trace_step_ = 0;
};

}  // namespace

std::unique_ptr<Movie> open_npy(BinaryFile file, const MovieOptions& options) {
  return std::make_unique<NpyMovie>(std::move(file), options);
}

}  // namespace daqloop::formats::optical
