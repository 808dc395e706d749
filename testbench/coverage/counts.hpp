#pragma once
#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "daqloop/testbench/coverage/source_lines.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

enum class PointKind { line, toggle, functional };

/// A point in a source file. All instances of its module share it, whatever their parameters.
struct Point {
  int line = 0;
  int column = 0;  ///< Of a signal, its bits: one of another width is other hardware.
  PointKind kind = PointKind::line;
  /// The signal or the cover point; or "block", "if", "elsif", "else" or "case".
  std::string name;

  auto operator<=>(const Point&) const = default;
};

struct Hits {
  std::uint64_t count = 0;
  std::uint64_t at_power_up = 0;  ///< Apart: the flip-flops held random values then.
  std::set<int> lines;            ///< Those that run with it.
  std::string edges;              ///< For each bit of a signal: 1 if it rose, plus 2 if it fell.
};

/// A module or a package that a board refers to.
struct UsedDefinition {
  int first_line = 0;
  int last_line = 0;
  bool instantiated = false;  ///< A package always is.
};

struct FileCounts {
  std::filesystem::path origin;
  std::string text;
  bool is_users = false;
  bool is_translated = false;  ///< `text` is the Verilog that GHDL made of `origin`.
  bool is_generated = false;   ///< `text` is not the stored file's.
  std::map<std::string, UsedDefinition> definitions;
  std::map<Point, Hits> points;
};

/// The sum of what covered builds counted.
class CoverageCounts {
 public:
  /// With `counts` false, the points are noted, but none is hit. Throws InputError if the RTL is no
  /// longer what the case ran.
  void add(const Result& result, bool counts = true);

  /// By RtlFile::path. A translated file has its module's name after that.
  [[nodiscard]] const std::map<std::string, FileCounts>& files() const { return files_; }

 private:
  struct Home {
    FileCounts* file = nullptr;
    UsedDefinition* definition = nullptr;
    /// The line of each signal that has been looked up; 0 for one that has no toggles.
    std::map<std::string, int> declarations = {};
    TokenLines lines = {};  ///< Of the file, once one has been looked up.
  };
  struct Board {
    std::map<std::string, FileCounts*> by_build_name;
    std::map<std::string, Home> modules;
  };
  /// By the path of each instance.
  using Instances = std::map<std::string, Home*>;

  Board& board_of(const Result& result);
  static void add_point(std::string_view line, bool counts, Board& board, Instances& instances);
  static void add_signal(std::string_view line, bool counts, const Instances& instances);

  std::map<std::string, FileCounts> files_;
  std::map<std::string, Board> boards_;  ///< By the RTL's hash.
};

}  // namespace daqloop::testbench
