#pragma once
#include <filesystem>
#include <set>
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
  bool is_users = false;
};

struct RtlSources {
  std::vector<SourceFile> files;  ///< In the order for Verilator.
  std::vector<std::string> replaced_modules;
  std::vector<std::string> flags = {};    ///< For Verilator, from the user: defines and parameters.
  std::vector<RtlFile> origins = {};      ///< The stored files that went in.
  std::vector<SourceFile> memories = {};  ///< For $readmemh, by the names that it may give.
};

/// What the top refers to, directly or not. Text outside any definition, such as a macro or a bind,
/// may refer to things too.
std::set<std::string> used_names(const std::vector<SourceFile>& files, const std::string& top);
/// Its RtlFile::path.
std::string listed_path(const SourceFile& file);
/// The recipe's RTL, with its replacements made. Throws InputError as build_board() says.
RtlSources read_rtl(const BoardRecipe& recipe);
/// Whether `replacements` define a module that this board uses, or have a file named after one.
/// For a foreign board, whose own sources `recipe` names: whether they define its module. If they
/// define only others that it uses, it would run without them, so that is an InputError.
bool is_meant_for_board(const BoardRecipe& recipe, const std::filesystem::path& replacements);
/// Writes the files under their names. Throws MachineError on failure.
void write_copies(const std::filesystem::path& folder, const std::vector<SourceFile>& files);
/// The files below a folder, in the order of their names, without hidden ones.
std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder);
/// A file's text without a byte order mark, under a form of `name` that Verilator can take.
SourceFile read_source(const std::filesystem::path& path, std::string name);
/// The shipped driver, and the headers that it needs.
std::vector<SourceFile> read_driver();

}  // namespace daqloop::sim
