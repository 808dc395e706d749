// NumPy arrays and bare samples.
#include <algorithm>

#include "daqloop/formats/digitizer/readers.hpp"

namespace daqloop::formats::digitizer {
namespace {

constexpr std::uint64_t kTileBytes = 8 << 20;
constexpr std::uint64_t kShortColumnBytes = 512;

class ArrayReader : public TraceReader {
 public:
  ArrayReader(BinaryFile file, const NpyHeader& header, std::string format)
      : TraceReader(file.name(), std::move(format)),
        file_(std::move(file)),
        type_(header.type),
        offset_(header.data_offset),
        rows_(header.shape.size() == 2 ? header.shape[0] : 1),
        columns_(header.shape.back()),
        by_column_(header.fortran_order && rows_ > 1) {
    if (const auto doubt = doubt_about_shape(rows_, columns_)) warn(*doubt);
    if (const std::uint64_t rest = file_.size_bytes() - offset_ - header.data_bytes) {
      warn(fmt::format("the {} bytes after the array are left out", rest));
    }
  }

 private:
  // A part of an array that is stored by column, kept since neighbouring traces share its reads.
  struct Tile {
    std::uint64_t row = 0;
    std::uint64_t rows = 0;
    std::uint64_t column = 0;
    std::uint64_t columns = 0;
    Bytes bytes;
  };

  void restart() override { next_row_ = 0; }

  std::optional<Trace> advance() override {
    if (next_row_ == rows_ || columns_ == 0) return std::nullopt;
    ++next_row_;
    return Trace{.sample_count = columns_};
  }

  Samples fetch(std::uint64_t first, std::size_t count) override {
    const std::uint64_t row = next_row_ - 1;
    const std::size_t size = type_.bytes;
    if (!by_column_) {
      return read_samples(file_, offset_ + (row * columns_ + first) * size, count, type_);
    }
    Bytes bytes(count * size);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t column = first + i;
      // Differences below zero wrap, and so lie outside too.
      if (row - tile_.row >= tile_.rows || column - tile_.column >= tile_.columns) {
        load_tile(row, column);
      }
      const std::uint64_t index = (column - tile_.column) * tile_.rows + row - tile_.row;
      std::memcpy(&bytes[i * size], &tile_.bytes[index * size], size);
    }
    return decode_samples(file_, bytes, type_, offset_ + (first * rows_ + row) * size,
                          rows_ * size);
  }

  void load_tile(std::uint64_t row, std::uint64_t column) {
    const std::size_t size = type_.bytes;
    const bool whole_columns = rows_ * size <= kShortColumnBytes;
    tile_.row = whole_columns ? 0 : row;
    tile_.rows = whole_columns
                     ? rows_
                     : std::clamp<std::uint64_t>(kTileBytes / size / columns_, 1, rows_ - row);
    tile_.column = column;
    tile_.columns = std::min(kTileBytes / size / tile_.rows, columns_ - column);
    tile_.bytes.resize(tile_.rows * tile_.columns * size);
    const std::size_t run = whole_columns ? tile_.bytes.size() : tile_.rows * size;
    for (std::size_t i = 0; i * run < tile_.bytes.size(); ++i) {
      file_.read_into(offset_ + ((column + i) * rows_ + tile_.row) * size,
                      MutableBytes(tile_.bytes).subspan(i * run, run), "the samples");
    }
  }

  BinaryFile file_;
  NumberType type_;
  std::uint64_t offset_;
  std::uint64_t rows_;
  std::uint64_t columns_;
  bool by_column_;
  std::uint64_t next_row_ = 0;
  Tile tile_;
};

}  // namespace

Reader open_npy(BinaryFile file) {
  const NpyHeader header = read_npy_header(file);
  if (header.shape.empty() || header.shape.size() > 2) {
    throw file.error(10, "the array has {} dimensions; waveforms have 1, or 2 as record x sample",
                     header.shape.size());
  }
  return std::make_unique<ArrayReader>(std::move(file), header, "NumPy array");
}

Reader open_raw(BinaryFile file, NumberType type) {
  const std::uint64_t size = file.size_bytes();
  if (size % type.bytes != 0) throw file.error(size - 1, "the file ends within a sample");
  const NpyHeader header{.type = type, .shape = {size / type.bytes}, .data_bytes = size};
  return std::make_unique<ArrayReader>(
      std::move(file), header, type.kind == NumberType::kSigned ? "raw int16" : "raw uint16");
}

}  // namespace daqloop::formats::digitizer
