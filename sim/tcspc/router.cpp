#include "daqloop/sim/tcspc/router.hpp"

#include <algorithm>
#include <array>

namespace daqloop::sim::tcspc {

std::size_t Router::route(std::span<Hit> hits, std::uint64_t limit, MutableBytes cycle) {
  const std::size_t count = std::min<std::uint64_t>({hits.size(), kLanes, limit});
  std::size_t placed = 0;
  std::uint8_t valid_lanes = 0;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    auto word = static_cast<std::uint32_t>(random_.bits());
    if (random_.below(kLanes - lane) < count - placed) {
      std::swap(hits[placed], hits[placed + random_.below(hits.size() - placed)]);
      word = std::uint32_t{hits[placed].pixel} << 14 | hits[placed].bin;
      valid_lanes |= static_cast<std::uint8_t>(1 << lane);
      ++placed;
    }
    for (std::size_t byte = 0; byte < 3; ++byte) {
      cycle[3 * lane + byte] = static_cast<std::uint8_t>(word >> (8 * byte));
    }
  }
  cycle[3 * kLanes] = valid_lanes;
  return count;
}

}  // namespace daqloop::sim::tcspc
