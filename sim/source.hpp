#pragma once
#include <cstddef>
#include <cstdint>

#include "daqloop/core/bytes.hpp"

namespace daqloop::sim {

/// What a board's stimulus bus carries, cycle by cycle. The cycles do not depend on how they are
/// split over calls.
class Source {
 public:
  virtual ~Source() = default;
  [[nodiscard]] virtual std::size_t cycle_bytes() const = 0;
  /// Writes whole cycles and returns their number: fewer than fit only at the end.
  virtual std::size_t fill(MutableBytes stimulus) = 0;
  /// Readings, samples or pixels put on the bus so far.
  [[nodiscard]] virtual std::uint64_t items_produced() const = 0;
};

}  // namespace daqloop::sim
