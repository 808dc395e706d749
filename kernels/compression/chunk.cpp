#include "daqloop/kernels/compression/chunk.hpp"

#include <lz4.h>

#include <algorithm>
#include <array>

#include "daqloop/core/error.hpp"
#include "daqloop/kernels/compression/cpu/planes.hpp"
#include "daqloop/kernels/compression/layout.hpp"

namespace daqloop::kernels::compression {
namespace {

void put_big_endian(std::uint64_t value, MutableBytes field) {
  for (std::size_t i = field.size(); i-- > 0; value >>= 8) {
    field[i] = static_cast<std::uint8_t>(value);
  }
}

// Hands out a chunk's parts in turn.
class Parts {
 public:
  explicit Parts(ByteView chunk) : chunk_(chunk) {}

  ByteView take(std::size_t size) {
    if (size > left()) refuse(fmt::format("{} bytes must follow, but only {} do", size, left()));
    at_ += size;
    return chunk_.subspan(at_ - size, size);
  }
  std::size_t take_big_endian(std::size_t size) {
    std::size_t value = 0;
    for (const std::uint8_t byte : take(size)) value = value << 8 | byte;
    return value;
  }
  [[nodiscard]] std::size_t left() const { return chunk_.size() - at_; }
  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError("compressed chunk: before byte {}: {}", at_, cause);
  }

 private:
  ByteView chunk_;
  std::size_t at_ = 0;
};

void decode_block(Parts& parts, MutableBytes planes) {
  const ByteView block = parts.take(parts.take_big_endian(kBlockHeaderBytes));
  const auto size = static_cast<int>(planes.size());
  if (block.size() > lz4_bound_bytes(planes.size()) ||
      LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()),
                          reinterpret_cast<char*>(planes.data()), static_cast<int>(block.size()),
                          size) != size) {
    parts.refuse(fmt::format("the block is not LZ4 for {} bytes", size));
  }
}

}  // namespace

std::size_t chunk_bound_bytes(std::size_t plain_bytes) {
  const std::size_t whole_blocks = plain_bytes / kBlockBytes;
  return kChunkHeaderBytes + whole_blocks * (kBlockHeaderBytes + lz4_bound_bytes(kBlockBytes)) +
         kBlockHeaderBytes + lz4_bound_bytes(plain_bytes % kBlockBytes);
}

std::size_t compress(ByteView plain, std::size_t element_bytes, MutableBytes chunk) {
  const std::size_t shuffled = shuffled_bytes(plain.size(), element_bytes);
  if (chunk.size() < chunk_bound_bytes(plain.size())) {
    throw std::invalid_argument("the room for a chunk is less than its bound");
  }
  put_big_endian(plain.size(), chunk.first(8));
  put_big_endian(kBlockBytes, chunk.subspan(8, 4));
  std::size_t used = kChunkHeaderBytes;
  alignas(64) std::array<std::uint8_t, kBlockBytes> planes;
  alignas(64) std::array<std::uint8_t, 2 * kBlockBytes> scratch;
  for (std::size_t at = 0; at < shuffled; at += kBlockBytes) {
    const std::size_t size = std::min(kBlockBytes, shuffled - at);
    cpu::to_planes(plain.subspan(at, size), element_bytes, planes.data(), scratch.data());
    const auto encoded = static_cast<std::size_t>(  // With this much room it cannot fail.
        LZ4_compress_default(reinterpret_cast<const char*>(planes.data()),
                             reinterpret_cast<char*>(&chunk[used + kBlockHeaderBytes]),
                             static_cast<int>(size), static_cast<int>(lz4_bound_bytes(size))));
    put_big_endian(encoded, chunk.subspan(used, kBlockHeaderBytes));
    used += kBlockHeaderBytes + encoded;
  }
  std::ranges::copy(plain.subspan(shuffled), chunk.data() + used);
  return used + plain.size() - shuffled;
}

void decompress(ByteView chunk, std::size_t element_bytes, MutableBytes plain) {
  const std::size_t shuffled = shuffled_bytes(plain.size(), element_bytes);
  Parts parts(chunk);
  if (const std::size_t size = parts.take_big_endian(8); size != plain.size()) {
    parts.refuse(fmt::format("it holds {} bytes, but {} were expected", size, plain.size()));
  }
  const std::size_t block_bytes = parts.take_big_endian(4);
  if (block_bytes == 0 || block_bytes % (8 * element_bytes) != 0 ||
      block_bytes > LZ4_MAX_INPUT_SIZE) {
    parts.refuse(fmt::format("{} bytes is not a block size for {}-byte elements", block_bytes,
                             element_bytes));
  }
  Bytes scratch(3 * std::min(block_bytes, shuffled));
  for (std::size_t at = 0; at < shuffled; at += block_bytes) {
    const MutableBytes planes(scratch.data(), std::min(block_bytes, shuffled - at));
    decode_block(parts, planes);
    cpu::from_planes(planes, element_bytes, &plain[at], &scratch[planes.size()]);
  }
  std::ranges::copy(parts.take(plain.size() - shuffled), plain.data() + shuffled);
  if (parts.left() != 0) parts.refuse(fmt::format("it ends, but {} bytes follow", parts.left()));
}

}  // namespace daqloop::kernels::compression
