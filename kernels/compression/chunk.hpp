#pragma once
#include <cstddef>

#include "daqloop/core/bytes.hpp"

// Bitshuffle with LZ4 on the CPU, as chunks of HDF5 filter 32008 with blocks of 8192 bytes.
// Elements have 1, 2, 4 or 8 bytes. These may be called from several threads at once.
namespace daqloop::kernels::compression {

/// The most that a chunk can take, from either back end.
std::size_t chunk_bound_bytes(std::size_t plain_bytes);
/// `chunk` must hold the bound. Returns how much of it was used.
std::size_t compress(ByteView plain, std::size_t element_bytes, MutableBytes chunk);
/// Throws InputError if the chunk is damaged, or does not hold exactly `plain.size()` bytes.
void decompress(ByteView chunk, std::size_t element_bytes, MutableBytes plain);

}  // namespace daqloop::kernels::compression
