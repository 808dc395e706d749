#pragma once
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace daqloop {

/// A named row-major array on its way to a file.
struct Array {
  using Values = std::variant<std::vector<std::uint8_t>, std::vector<std::uint32_t>,
                              std::vector<std::uint64_t>, std::vector<double>>;
  std::string path;  ///< Such as "/lifetime_ns" or "/summed/decay".
  std::vector<std::size_t> shape;
  Values values;
  std::string description;
};

}  // namespace daqloop
