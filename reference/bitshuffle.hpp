#pragma once
#include <optional>

#include "daqloop/core/bytes.hpp"

namespace daqloop::reference {

/// What a chunk of HDF5 filter 32008 (bitshuffle with LZ4) holds. Nothing if it breaks a rule of
/// that format or of LZ4's blocks, if it has bytes left over, or if it claims over 256 MiB.
std::optional<Bytes> unpack_bitshuffle_lz4(ByteView chunk, std::size_t element_bytes);

}  // namespace daqloop::reference
