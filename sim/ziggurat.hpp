#pragma once
#include <array>
#include <cmath>
#include <cstdint>

#include "daqloop/core/random.hpp"

namespace daqloop::sim {

/// Normal draws with exact tails, for noise on every sample: several times as fast as
/// Random::normal(). It is Marsaglia and Tsang's ziggurat, of layers with equal areas.
class Ziggurat {
 public:
  Ziggurat();

  double normal(Random& random) const {
    const std::uint64_t bits = random.bits();
    const std::size_t layer = bits % kLayers;
    const double x = across(bits, layer);
    return std::abs(x) < edges_[layer + 1] ? x : beyond_core(x, layer, random);
  }

 private:
  static constexpr std::size_t kLayers = 256;

  /// From other bits than those that chose the layer.
  [[nodiscard]] double across(std::uint64_t bits, std::size_t layer) const {
    return static_cast<double>(static_cast<std::int64_t>(bits) >> 11) * 0x1p-52 * edges_[layer];
  }
  double beyond_core(double x, std::size_t layer, Random& random) const;

  std::array<double, kLayers + 1> edges_{};  ///< Half-widths, from the lowest layer up.
  std::array<double, kLayers + 1> heights_{};
};

}  // namespace daqloop::sim
