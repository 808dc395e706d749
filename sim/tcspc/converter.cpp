#include "daqloop/sim/tcspc/converter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "daqloop/sim/tcspc/router.hpp"

namespace daqloop::sim::tcspc {

Converter::Converter(std::uint64_t seed, double differential_rms, double integral_bins) {
  if (differential_rms == 0 && integral_bins == 0) return;
  Random random(seed, "tcspc converter");
  edges_.push_back(0);
  for (std::size_t bin = 1; bin < kBins; ++bin) {
    const auto ideal = static_cast<double>(bin);
    // A width is the difference of two edges, so each edge has half of its variance.
    const double jitter = differential_rms / std::numbers::sqrt2 * random.normal();
    const double bow = integral_bins * std::sin(2 * std::numbers::pi * ideal / kBins);
    edges_.push_back(std::clamp<double>(ideal + bow + jitter, edges_.back(), kBins));
  }
  edges_.push_back(kBins);
  for (std::size_t time = 0; time < kBins; ++time) {
    const auto after = std::upper_bound(edges_.begin(), edges_.end(), static_cast<double>(time));
    first_guess_.push_back(static_cast<std::uint16_t>(after - edges_.begin() - 1));
  }
}

}  // namespace daqloop::sim::tcspc
