#include "daqloop/sim/weighted_choice.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace daqloop::sim {

WeightedChoice::WeightedChoice(std::span<const double> weights) : columns_(weights.size()) {
  const double mean =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
  const auto heaviest = static_cast<std::uint32_t>(
      std::max_element(weights.begin(), weights.end()) - weights.begin());
  std::vector<std::uint32_t> light;
  std::vector<std::uint32_t> heavy;
  for (std::uint32_t i = 0; i < weights.size(); ++i) {
    columns_[i] = {weights[i] / mean, heaviest};  // That alias only ever takes rounding errors.
    (columns_[i].own_share < 1 ? light : heavy).push_back(i);
  }
  while (!light.empty() && !heavy.empty()) {
    Column& filled = columns_[light.back()];
    light.pop_back();
    filled.alias = heavy.back();
    columns_[filled.alias].own_share -= 1 - filled.own_share;
    if (columns_[filled.alias].own_share < 1) {
      light.push_back(filled.alias);
      heavy.pop_back();
    }
  }
}

Urn::Urn(std::span<const std::uint32_t> counts) : sums_(counts.size() + 1) {
  for (std::size_t node = 1; node < sums_.size(); ++node) {
    sums_[node] += counts[node - 1];
    remaining_ += counts[node - 1];
    const std::size_t parent = node + (node & -node);
    if (parent < sums_.size()) sums_[parent] += sums_[node];
  }
}

std::size_t Urn::draw(Random& random) {
  std::uint64_t rank = random.below(remaining_--);
  std::size_t passed = 0;
  for (std::size_t step = std::bit_floor(sums_.size()); step > 0; step /= 2) {
    if (passed + step >= sums_.size()) continue;
    if (std::uint64_t& sum = sums_[passed + step]; rank < sum) {
      --sum;
    } else {
      rank -= sum;
      passed += step;
    }
  }
  return passed;
}

}  // namespace daqloop::sim
