#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "daqloop/core/random.hpp"

namespace daqloop::sim {

/// Draws indices in proportion to fixed weights, in constant time (Walker's alias method).
class WeightedChoice {
 public:
  /// Weights are not negative, and not all zero.
  explicit WeightedChoice(std::span<const double> weights);

  std::uint32_t draw(Random& random) const {
    const double place = random.uniform() * static_cast<double>(columns_.size());
    const auto index = static_cast<std::uint32_t>(place);
    const std::array choices = {columns_[index].alias, index};  // A branch would be mispredicted.
    return choices[place - index < columns_[index].own_share ? 1 : 0];
  }

 private:
  struct Column {
    double own_share = 0;
    std::uint32_t alias = 0;
  };
  std::vector<Column> columns_;
};

/// Draws from counted items without putting them back, in memory that does not grow with the
/// counts.
class Urn {
 public:
  explicit Urn(std::span<const std::uint32_t> counts);

  [[nodiscard]] std::uint64_t remaining() const { return remaining_; }
  /// The index of the item taken. The urn must not be empty.
  std::size_t draw(Random& random);

 private:
  std::vector<std::uint64_t> sums_;  // A Fenwick tree, from index 1.
  std::uint64_t remaining_ = 0;
};

}  // namespace daqloop::sim
