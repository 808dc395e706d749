#pragma once
#include <set>
#include <string>
#include <string_view>
#include <vector>

// As much of SystemVerilog's text as it takes to swap modules. Macros are not expanded.
namespace daqloop::sim {

/// A module or a package, and the characters that it takes up.
struct Definition {
  std::string name;
  bool is_package = false;
  std::size_t begin = 0;
  std::size_t end = 0;
};

std::vector<Definition> definitions_in(std::string_view text);

/// Blanks the definitions with these names, and keeps the line numbers.
void remove_definitions(std::string& text, const std::set<std::string>& names);

/// Those outside comments and strings.
std::set<std::string> words_in(std::string_view text);

}  // namespace daqloop::sim
