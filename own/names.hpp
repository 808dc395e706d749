#pragma once
#include <algorithm>
#include <string_view>

namespace daqloop::own {

inline bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  return !name.empty() && is_letter(name[0]) && std::all_of(name.begin(), name.end(), [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9');
  });
}

/// An identifier with no capital: safe in TOML, in JSON and as a file's name.
inline bool is_plain_name(std::string_view name) {
  return is_identifier(name) &&
         std::none_of(name.begin(), name.end(), [](char c) { return c >= 'A' && c <= 'Z'; });
}

}  // namespace daqloop::own
