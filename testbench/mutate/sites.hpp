#pragma once
#include <map>
#include <string>
#include <vector>

#include "daqloop/testbench/mutate/tokens.hpp"

namespace daqloop::testbench::mutation {

enum class SiteKind {
  statement,   ///< An assignment in a block, with its semicolon.
  continuous,  ///< An assignment to a net.
  condition,   ///< Of an `if`.
  value,       ///< An instance's input, a `case` selector, or what a function returns.
  constant,    ///< A local parameter, an initial value, or a loop's start or condition.
  range,       ///< The packed range of a module's own signals, inside its brackets.
};

/// A piece of code that can hold a fault.
struct Site {
  SiteKind kind = SiteKind::value;
  std::string definition;  ///< Its module or package.
  Tokens target;           ///< Of an assignment; of a range, the first signal's name.
  Tokens value;
  std::string_view code;  ///< A whole statement; otherwise the value.
};

/// By module, and then by port: "input", "output" or "inout".
using PortDirections = std::map<std::string, std::map<std::string, std::string>>;

/// In the order of the text. Passes over assertions, and over whatever it does not understand.
std::vector<Site> sites_in(const Tokens& tokens, const PortDirections& ports);

}  // namespace daqloop::testbench::mutation
