#pragma once
#include <cstdint>
#include <span>

namespace daqloop::testbench::tcspc {

/// Both ends included.
struct BinRange {
  std::uint32_t first;
  std::uint32_t last;
};

/// The part of a recorded decay that a sum of exponentials can describe: after the peak, and before
/// zero padding, dead bins, the spike or rise beside them, and a partly filled last bin. All bins
/// if the decay is empty. `decay` has at least one bin; the range always lies inside it.
BinRange find_window(std::span<const std::uint64_t> decay);

}  // namespace daqloop::testbench::tcspc
