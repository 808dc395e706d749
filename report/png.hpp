#pragma once
#include <array>
#include <cstddef>
#include <cstdint>

#include "daqloop/core/bytes.hpp"

namespace daqloop::report {

using Colour = std::array<std::uint8_t, 3>;  ///< Red, green, blue.
using Palette = std::array<Colour, 256>;

/// A PNG file of `pixels`, which are indices into the palette, row by row from the top.
Bytes encode_png(ByteView pixels, std::size_t columns, const Palette& palette);

}  // namespace daqloop::report
