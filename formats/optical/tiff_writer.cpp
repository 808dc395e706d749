// ImageJ's layout: one directory, all frames in a row, then the other directories if 32-bit offsets
// reach them. libtiff cannot write it, and ImageJ reads no other beyond 4 GB without a plugin.
#include "daqloop/formats/optical/tiff_writer.hpp"

#include <tiff.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <vector>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"

namespace daqloop::formats::optical {
namespace {

constexpr std::uint64_t kLimitOffset = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint64_t kFirstDirectory = 8;
constexpr std::uint64_t kResolutionOffset = 200;
constexpr std::uint64_t kDescriptionOffset = 208;
constexpr std::uint64_t kPixelsOffset = 512;

void add(std::string& bytes, std::uint64_t value, int size) {
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> 8 * i);
}

std::string description_of(const StackShape& shape) {
  std::string text =
      fmt::format("ImageJ=1.11a\nimages={0}\nframes={0}\nloop=false\n", shape.frames);
  if (shape.frame_rate_hz > 0) text += fmt::format("finterval={}\n", 1 / shape.frame_rate_hz);
  if (shape.pixel_mm > 0) text += "unit=mm\n";
  return text + '\0';
}

// Only the first has a description.
std::string directory(const StackShape& shape, std::size_t frame, std::uint64_t next) {
  const std::uint64_t frame_bytes = shape.rows * shape.columns * sizeof(float);
  std::string entries;
  const auto entry = [&](int tag, TIFFDataType type, std::uint64_t value, std::uint64_t count = 1) {
    add(entries, tag, 2);
    add(entries, type, 2);
    add(entries, count, 4);
    add(entries, value, 4);
  };
  entry(TIFFTAG_IMAGEWIDTH, TIFF_LONG, shape.columns);
  entry(TIFFTAG_IMAGELENGTH, TIFF_LONG, shape.rows);
  entry(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 32);
  entry(TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_NONE);
  entry(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MINISBLACK);
  if (frame == 0)
    entry(TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, kDescriptionOffset, description_of(shape).size());
  entry(TIFFTAG_STRIPOFFSETS, TIFF_LONG, kPixelsOffset + frame * frame_bytes);
  entry(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1);
  entry(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, shape.rows);
  entry(TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG, frame_bytes);
  entry(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, kResolutionOffset);
  entry(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, kResolutionOffset);
  entry(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, RESUNIT_NONE);
  entry(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, SAMPLEFORMAT_IEEEFP);
  std::string bytes;
  add(bytes, entries.size() / 12, 2);
  bytes += entries;
  add(bytes, next, 4);
  return bytes;
}

std::string header(const StackShape& shape, std::uint64_t second_directory) {
  std::string bytes = "II";
  add(bytes, TIFF_VERSION_CLASSIC, 2);
  add(bytes, kFirstDirectory, 4);
  bytes += directory(shape, 0, second_directory);
  bytes.resize(kResolutionOffset);
  // Pixels per millimetre, as a fraction whose larger part is 10^9.
  const double pixel_mm = shape.pixel_mm > 0 ? shape.pixel_mm : 1;
  add(bytes, std::llround(1e9 / std::max(pixel_mm, 1.0)), 4);
  add(bytes, std::llround(1e9 * std::min(pixel_mm, 1.0)), 4);
  bytes += description_of(shape);
  bytes.resize(kPixelsOffset);
  return bytes;
}

}  // namespace

void write_tiff_stack(const std::filesystem::path& path, const StackShape& shape,
                      const std::function<void(std::size_t frame, std::span<float>)>& fill) {
  const std::uint64_t frame_bytes = shape.rows * shape.columns * sizeof(float);
  if (shape.frames == 0 || frame_bytes == 0) throw std::logic_error("an empty TIFF stack");
  if (frame_bytes > kLimitOffset)
    throw MachineError("{}: a TIFF cannot hold a frame of over 4 GB", path.string());
  const std::uint64_t end = kPixelsOffset + shape.frames * frame_bytes;
  const std::uint64_t directory_bytes = directory(shape, 1, 0).size();
  const std::size_t pages = end + shape.frames * directory_bytes <= kLimitOffset ? shape.frames : 1;

  PendingFile pending(path);
  std::ofstream stream(pending.temporary_path(), std::ios::binary);
  const auto check = [&] {
    if (!stream) throw MachineError("{}: cannot write: {}", path.string(), std::strerror(errno));
  };
  stream << header(shape, pages > 1 ? end : 0);
  std::vector<float> samples(shape.rows * shape.columns);
  for (std::size_t frame = 0; frame < shape.frames; ++frame) {
    check();
    fill(frame, samples);
    stream.write(reinterpret_cast<const char*>(samples.data()),
                 static_cast<std::streamsize>(frame_bytes));
  }
  for (std::size_t page = 1; page < pages; ++page) {
    stream << directory(shape, page, page + 1 < pages ? end + page * directory_bytes : 0);
  }
  stream.close();
  check();
  pending.commit();
}

}  // namespace daqloop::formats::optical
