#pragma once
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace daqloop::testbench {

/// Excuses a point or a mutant. docs/coverage.md gives the file's format.
struct Waiver {
  std::string kind;    ///< "line", "toggle", "functional" or "mutant".
  std::string file;    ///< The end of a path.
  std::string source;  ///< A whole line; empty for any.
  std::string after;   ///< An earlier line, which picks one of several that read the same.
  std::string name;    ///< Of the branch, signal or cover point; empty for any.
  std::string id;      ///< Of a mutant, which has none of the four above.
  std::string reason;
  std::string place;  ///< "FILE: line N", of the waiver itself.

  [[nodiscard]] bool is_for_file(std::string_view path) const;
  /// The numbers of the lines that it names. Spacing and comments do not count.
  [[nodiscard]] std::set<int> lines_in(std::string_view text) const;
};

/// Throws InputError for anything unknown, and for a waiver that lacks its reason.
std::vector<Waiver> read_waivers(const std::filesystem::path& file);

/// That of the shipped RTL.
std::filesystem::path shipped_waivers_folder();

}  // namespace daqloop::testbench
