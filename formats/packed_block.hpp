#pragma once
#include <cstdint>
#include <functional>

#include "daqloop/formats/binary_file.hpp"

namespace daqloop::formats {

enum class Packing { plain, zip, lz4_frame };

/// A stretch of a file that unpacks to a known length.
struct PackedBlock {
  Packing packing = Packing::plain;
  std::uint64_t offset = 0;
  std::uint64_t stored_bytes = 0;  ///< At most; what follows a compressed stream is ignored.
  std::uint64_t unpacked_bytes = 0;
};

/// Throws InputError if the file lacks the block, or if no data could be compressed that far.
void check_size(const BinaryFile& file, const PackedBlock& block);

/// Hands over the content in order, in pieces that are multiples of 8 bytes but for the last.
/// Throws InputError, perhaps after some pieces, if its length or checksum is wrong.
void unpack(BinaryFile& file, const PackedBlock& block, const std::function<void(ByteView)>& take);

}  // namespace daqloop::formats
