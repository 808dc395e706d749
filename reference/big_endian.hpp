#pragma once
#include <cstddef>
#include <cstdint>

#include "daqloop/core/bytes.hpp"

namespace daqloop::reference {

inline std::uint64_t read_big_endian(ByteView bytes, std::size_t offset, std::size_t width_bytes) {
  std::uint64_t value = 0;
  for (const std::uint8_t byte : bytes.subspan(offset, width_bytes)) value = value << 8 | byte;
  return value;
}

inline void append_big_endian(Bytes& bytes, std::uint64_t value, std::size_t width_bytes) {
  while (width_bytes-- > 0) bytes.push_back(static_cast<std::uint8_t>(value >> (8 * width_bytes)));
}

}  // namespace daqloop::reference
