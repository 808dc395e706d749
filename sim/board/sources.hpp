#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "daqloop/sim/board/builder.hpp"

namespace daqloop::sim {

/// A file as it was read. Builds work on copies, so a hash always matches what was compiled.
struct SourceFile {
  std::filesystem::path origin;
  std::string name;  ///< Its place in a build folder: the same on every machine.
  std::string text;
  bool compiled = true;  ///< Otherwise it is only included.
};

struct RtlSources {
  std::vector<SourceFile> files;  ///< In the order for Verilator.
  std::vector<std::string> replaced_modules;
  std::vector<std::string> flags = {};  ///< For Verilator, from the user: defines and parameters.
  std::vector<RtlFile> origins = {};    ///< The stored files that went in.
};

/// The recipe's RTL, with its replacements made. Throws InputError as build_board() says.
RtlSources read_rtl(const BoardRecipe& recipe);
/// Whether the replacements define a module that this board uses, or have a file named after one.
bool is_meant_for_board(const BoardRecipe& recipe);
/// The shipped driver, and the headers that it needs.
std::vector<SourceFile> read_driver();

}  // namespace daqloop::sim
