#pragma once
#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string_view>

// For what a caller of the kernels must see to. Both throw std::invalid_argument.
namespace daqloop::kernels {

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

inline void require_within(std::string_view name, std::uint64_t value, std::uint64_t least,
                           std::uint64_t most) {
  if (value >= least && value <= most) return;
  throw std::invalid_argument(fmt::format("{} is {}, not {} to {}", name, value, least, most));
}

}  // namespace daqloop::kernels
