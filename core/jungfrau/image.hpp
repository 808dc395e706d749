#pragma once
#include <span>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/jungfrau/detector.hpp"

namespace daqloop::jungfrau {

/// One module's part of an image.
struct Tile {
  /// Its values, row by row; or, if compressed, those as a whole chunk of HDF5 filter 32008.
  ByteView bytes;
  // Of the module's kPixels, after summation and before double pixels and gaps. 0 for Unit::words.
  std::uint32_t saturated = 0;
  std::uint32_t invalid = 0;
};

/// A view of a result, valid during the call that is given it.
struct Image {
  std::span<const FrameInfo> frames;  ///< Those summed. Only a run's last image may have too few.
  std::span<const Tile> tiles;        ///< One for each taken module.
};

}  // namespace daqloop::jungfrau
