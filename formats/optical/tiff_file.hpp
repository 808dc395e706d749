#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "daqloop/formats/npy.hpp"

struct tiff;

namespace daqloop::formats::optical {

/// What all pages of a movie have in common.
struct TiffLayout {
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  std::uint16_t bits = 0;
  std::uint16_t stored_samples = 0;  ///< Of a pixel.
  std::uint16_t colours = 0;         ///< The same without alpha.
  std::uint16_t sample_format = 0;
  std::uint16_t photometric = 0;
  bool operator==(const TiffLayout&) const = default;

  /// The smallest that holds a sample, in the machine's byte order.
  [[nodiscard]] NumberType type() const;
};

/// The pages of a TIFF file, through libtiff, which prints nothing. All but pages() and select()
/// are about the selected page. Damage throws InputError.
class TiffFile {
 public:
  explicit TiffFile(BinaryFile file);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] BinaryFile& file() { return file_; }
  [[nodiscard]] std::size_t pages() const { return directories_.size(); }
  /// How many frames follow the only directory of a MetaMorph stack; else 0.
  [[nodiscard]] std::size_t metamorph_planes() const { return metamorph_planes_; }
  void select(std::size_t page);

  /// "FILE: page N", counted from 1.
  [[nodiscard]] std::string place() const;
  [[nodiscard]] bool is_thumbnail() const;
  /// Throws unless we can decode the page and the file holds its data.
  [[nodiscard]] TiffLayout layout() const;
  [[nodiscard]] std::string description() const;
  /// Pixels per unit, along a row and along a column; 0 if not given.
  [[nodiscard]] std::pair<double, double> resolution() const;
  /// Sentences on what makes the stored values differ from what a viewer shows.
  [[nodiscard]] std::vector<std::string> notes() const;
  /// [index][red, green, blue] from 0 to 255; empty without a palette.
  [[nodiscard]] std::vector<double> palette() const;
  /// Where the samples start, if they lie there as a plain array; else 0.
  [[nodiscard]] std::uint64_t plain_offset() const;
  [[nodiscard]] bool big_endian() const { return big_endian_; }
  /// [row][column][colour].
  void read(const TiffLayout& layout, std::span<double> values);

 private:
  void find_directories();
  std::uint64_t check_directory(std::uint64_t offset, std::size_t word);
  void check_blocks(const TiffLayout& layout) const;
  [[nodiscard]] std::uint64_t number(ByteView bytes, std::size_t at, std::size_t size) const;

  BinaryFile file_;
  bool big_endian_ = false;
  std::vector<std::uint64_t> directories_;
  std::size_t metamorph_planes_ = 0;
  std::size_t page_ = 0;
  std::string complaint_;  // libtiff's first since it was cleared.
  std::unique_ptr<tiff, void (*)(tiff*)> handle_;
  Bytes block_;
};

}  // namespace daqloop::formats::optical
