#pragma once
#include <cstddef>
#include <cstdint>
#include <span>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/random.hpp"

namespace daqloop::sim::tcspc {

inline constexpr std::size_t kSide = 32;
inline constexpr std::size_t kPixels = kSide * kSide;  ///< Numbered row by row.
inline constexpr std::size_t kBins = 16384;
inline constexpr std::size_t kLanes = 5;
inline constexpr std::size_t kCycleBytes = 16;

struct Hit {
  std::uint16_t pixel = 0;
  std::uint16_t bin = 0;
};

/// Puts some of one laser cycle's hits on the board's bus.
class Router {
 public:
  explicit Router(std::uint64_t seed) : random_(seed, "tcspc router") {}

  /// Picks up to `limit` and kLanes of the hits, each as likely as any other, and returns how many.
  /// They go on random lanes, and the idle lanes carry noise, which the board must ignore.
  std::size_t route(std::span<Hit> hits, std::uint64_t limit, MutableBytes cycle);

 private:
  Random random_;
};

}  // namespace daqloop::sim::tcspc
