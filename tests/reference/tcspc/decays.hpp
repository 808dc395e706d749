#pragma once
#include <cmath>
#include <cstdint>
#include <vector>

#include "daqloop/core/random.hpp"
#include "daqloop/reference/tcspc/fits.hpp"

namespace daqloop::reference::tcspc {

using Counts = std::vector<std::uint32_t>;

/// The components share equally the photons that are not background.
inline Decay decay_with(double photons, double background_share, const std::vector<double>& alphas,
                        std::size_t bins) {
  const auto length = static_cast<double>(bins);
  Decay decay{static_cast<int>(alphas.size()), photons * background_share / length};
  for (int k = 0; k < decay.exponentials; ++k) {
    decay.alpha.at(k) = alphas[k];
    decay.beta.at(k) = photons * (1 - background_share) / decay.exponentials *
                       std::expm1(alphas[k]) / std::expm1(alphas[k] * length);
  }
  return decay;
}

inline Counts draw(const Decay& truth, std::size_t bins, std::uint64_t index) {
  Random random(1, "decay", index);
  Counts counts(bins);
  for (std::size_t x = 0; x < bins; ++x) {
    counts[x] = static_cast<std::uint32_t>(random.poisson(truth.expected(static_cast<double>(x))));
  }
  return counts;
}

/// With no noise but the rounding to whole counts.
inline Counts rounded(const Decay& truth, std::size_t bins) {
  Counts counts(bins);
  for (std::size_t x = 0; x < bins; ++x) {
    counts[x] = static_cast<std::uint32_t>(std::llround(truth.expected(static_cast<double>(x))));
  }
  return counts;
}

}  // namespace daqloop::reference::tcspc
