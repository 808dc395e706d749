#pragma once
#include <cstdint>
#include <span>
#include <vector>

namespace daqloop {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

}  // namespace daqloop
