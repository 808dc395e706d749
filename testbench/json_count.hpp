#pragma once
#include <cstdint>

namespace daqloop::testbench {

/// Throws the JSON library's error for any other value. That library would cast 4e110 unchecked.
template <class Json>
std::uint64_t count_in(const Json& value) {
  return (value.is_number_unsigned() ? value : Json()).template get<std::uint64_t>();
}

}  // namespace daqloop::testbench
