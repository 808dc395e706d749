#pragma once
#include <cstdint>
#include <string_view>
#include <vector>

#include "daqloop/formats/binary_file.hpp"

namespace daqloop::formats {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// How a number is stored: an integer of 1, 2, 4 or 8 bytes, or a float of 4 or 8.
struct NumberType {
  enum Kind { kSigned, kUnsigned, kFloat };
  Kind kind = kSigned;
  std::size_t bytes = 2;
  bool big_endian = false;
};

struct NpyHeader {
  NumberType type;
  bool fortran_order = false;        ///< The first index runs fastest.
  std::vector<std::uint64_t> shape;  ///< Empty for a single number.
  std::uint64_t data_offset = 0;
  std::uint64_t data_bytes = 0;  ///< The file holds at least these from `data_offset` on.
};

/// Reads the header of a NumPy array, versions 1 to 3. Throws InputError for damage, for a shape
/// that the file cannot hold, and for elements that are not a NumberType. `image_types` also admits
/// bool, as an unsigned byte, and float16, as a float of 2 bytes.
NpyHeader read_npy_header(BinaryFile& file, bool image_types = false);

}  // namespace daqloop::formats
