#pragma once
#include <cstddef>

#include "daqloop/core/bytes.hpp"

// The bit transposition of one block, which holds a multiple of 8 elements. Each function writes
// as many bytes as it reads, and needs twice that as scratch memory.
namespace daqloop::kernels::compression::cpu {

void to_planes(ByteView elements, std::size_t element_bytes, std::uint8_t* planes,
               std::uint8_t* scratch);
void from_planes(ByteView planes, std::size_t element_bytes, std::uint8_t* elements,
                 std::uint8_t* scratch);

}  // namespace daqloop::kernels::compression::cpu
