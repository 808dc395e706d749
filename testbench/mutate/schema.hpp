#pragma once
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daqloop/sim/board/builder.hpp"
#include "daqloop/testbench/mutate/mutant.hpp"

namespace daqloop::testbench::mutation {

using Mutants = std::vector<const Mutant*>;

/// One build of a board that holds many mutants, each behind a switch.
struct Schema {
  sim::BoardRecipe recipe;
  Mutants mutants;  ///< In the order of their slots.
  std::map<std::string, std::string> edited_files = {};
};

/// The compiler's message for a board with these mutants; nothing if it compiles.
using BuildError = std::function<std::optional<std::string>(const Mutants&)>;

/// Takes out those on the lines that an error names, or else bisects, until the rest compile.
void keep_compiling(Mutants& mutants, const BuildError& error_of);

/// Fills in the edited files, and builds it. Mutants with whose switches it does not
/// compile are taken out, which may leave none.
void build(Schema& schema);

}  // namespace daqloop::testbench::mutation
