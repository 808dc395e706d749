#include "daqloop/sim/ziggurat.hpp"

#include <numbers>

namespace daqloop::sim {
namespace {

// With this, 256 layers end just at the top.
constexpr double kTailStart = 3.6541528853610088;

double density(double x) { return std::exp(-x * x / 2); }

double from_tail(Random& random) {
  while (true) {
    const double beyond = random.exponential() / kTailStart;
    if (2 * random.exponential() > beyond * beyond) return kTailStart + beyond;
  }
}

}  // namespace

Ziggurat::Ziggurat() {
  const double tail = std::sqrt(std::numbers::pi / 2) * std::erfc(kTailStart / std::numbers::sqrt2);
  const double area = kTailStart * density(kTailStart) + tail;
  edges_[0] = area / density(kTailStart);  // The lowest layer holds the tail too.
  edges_[1] = kTailStart;
  for (std::size_t layer = 1; layer + 1 < kLayers; ++layer) {
    edges_[layer + 1] = std::sqrt(-2 * std::log(density(edges_[layer]) + area / edges_[layer]));
  }
  for (std::size_t layer = 0; layer <= kLayers; ++layer) heights_[layer] = density(edges_[layer]);
}

double Ziggurat::beyond_core(double x, std::size_t layer, Random& random) const {
  while (std::abs(x) >= edges_[layer + 1]) {
    if (layer == 0) return std::copysign(from_tail(random), x);
    if (std::lerp(heights_[layer], heights_[layer + 1], random.uniform()) < density(x)) break;
    const std::uint64_t bits = random.bits();
    layer = bits % kLayers;
    x = across(bits, layer);
  }
  return x;
}

}  // namespace daqloop::sim
