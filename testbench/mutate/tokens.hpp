#pragma once
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace daqloop::testbench::mutation {

using Tokens = std::vector<std::string_view>;

/// The operators, numbers, names and macro uses that both synthesis and the simulation see, with
/// these macros defined. They point into `text`. Macros are not expanded.
Tokens hardware_tokens(std::string_view text, std::set<std::string> macros);

/// Those that a text defines, whatever its conditions.
std::set<std::string> macros_defined_in(std::string_view text);

/// Without comments and line breaks.
std::string on_one_line(std::string_view code);

bool is_name(std::string_view token);
bool is_number(std::string_view token);
/// Whether it is among the words of `list`, which spaces divide.
bool is_any(std::string_view token, std::string_view list);
inline bool opens(std::string_view token) { return is_any(token, "( [ {"); }
inline bool closes(std::string_view token) { return is_any(token, ") ] }"); }

/// The place of the bracket that closes the one at `at`; the end of `tokens` if none does.
std::size_t closer_of(const Tokens& tokens, std::size_t at);

/// From the start of one token to the end of another.
inline std::string_view spanned(std::string_view first, std::string_view last) {
  return {first.data(), last.data() + last.size()};
}

}  // namespace daqloop::testbench::mutation
