#include "daqloop/testbench/coverage/procedures.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace daqloop::testbench {
namespace {

using sim::Statements;

bool is_block(const Point& point) { return point.kind == PointKind::line && point.name == "block"; }

/// The leftmost block of a line, which is the process if one starts there.
const std::pair<const Point, Hits>* first_block(const FileCounts& file, int line) {
  for (auto next = file.points.lower_bound({line});
       next != file.points.end() && next->first.line == line; ++next) {
    if (is_block(next->first)) return &*next;
  }
  return nullptr;
}

/// Of the `always` at `at`.
bool is_combinational(const Statements& tokens, std::size_t at) {
  if (tokens[at + 1] != "@") return false;
  if (tokens[at + 2] != "(") return tokens[at + 2] == "*";
  for (const std::size_t end = tokens.after_group(at + 2); at < end; ++at) {
    if (tokens[at] == "posedge" || tokens[at] == "negedge" || tokens[at] == "edge" ||
        tokens[at] == "`") {
      return false;
    }
  }
  return true;
}

/// Of the function or task at `at`; empty if that is only a prototype.
std::string_view routine_name(const Statements& tokens, std::size_t at) {
  for (std::size_t back = at - 1; back < at && tokens[back] != ";" && at - back < 5; --back) {
    if (tokens[back] == "import" || tokens[back] == "export" || tokens[back] == "extern") return {};
  }
  while (at < tokens.size() && tokens[at] != "(" && tokens[at] != ";")
    at = tokens[at] == "[" ? tokens.after_group(at, "[", "]") : at + 1;
  return tokens[at - 1];
}

bool is_only_a_failure(const Statements& tokens, std::size_t at) {
  std::size_t end = tokens.after_statement(at);
  if (tokens[at] == "begin") {
    end = tokens.after_group(at, "begin", "end") - 1;
    at = tokens.after_label(at + 1);
  }
  bool fails = false;
  for (; at < end; at = tokens.after_statement(at)) {
    if (tokens[at] == "$error" || tokens[at] == "$fatal" || tokens[at] == "$stop") fails = true;
    if (tokens[at].starts_with('$')) continue;
    if (tokens[at + 1] == ":") at += 2;
    std::string start;
    for (const std::size_t close = tokens.after_group(at); at < close; ++at) start += tokens[at];
    if (start != "assert(0)" && start != "assert(1'b0)") return false;
    fails = true;
  }
  return fails;
}

}  // namespace

Procedures::File Procedures::parse(const FileCounts& source) {
  File file{Statements(source.text), {}, {}};
  const Statements& tokens = file.tokens;
  int line = 1;
  const char* counted = source.text.data();
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    line += static_cast<int>(std::count(counted, tokens[at].data(), '\n'));
    counted = tokens[at].data();
    file.lines.push_back(line);
  }
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view word = tokens[at];
    const auto add = [&](Kind kind, std::size_t end, bool runs_once, std::string_view name = {}) {
      file.procedures.push_back({kind, at, std::min(end, tokens.size()), name, runs_once});
    };
    if (word == "initial") {
      add(Kind::initial, tokens.after_statement(at), true);
    } else if (word == "always_comb" || word == "always_latch" ||
               (word == "always" && is_combinational(tokens, at))) {
      // One whose inputs are constants is never evaluated again.
      const auto* head = first_block(source, file.lines[at]);
      add(Kind::combinational, tokens.after_statement(at),
          head == nullptr || head->second.count == 0);
    } else if (word == "always" || word == "always_ff") {
      add(Kind::clocked, tokens.after_statement(at), false);
    } else if ((word == "function" || word == "task") && !routine_name(tokens, at).empty()) {
      add(Kind::routine, tokens.after_group(at, {}, word == "task" ? "endtask" : "endfunction"),
          true, routine_name(tokens, at));
    }
  }
  return file;
}

std::set<std::string_view> Procedures::words_that_run_later() const {
  std::set<std::string_view> words;
  for (const auto& [source, file] : files_) {
    for (const Procedure& procedure : file.procedures) {
      for (std::size_t at = procedure.begin; !procedure.runs_once && at < procedure.end; ++at)
        words.insert(file.tokens[at]);
    }
  }
  return words;
}

Procedures::Procedures(const CoverageCounts& counts) {
  for (const auto& [path, source] : counts.files()) files_.emplace(&source, parse(source));
  // A routine runs once only if all its callers do.
  for (bool changed = true; std::exchange(changed, false);) {
    const std::set<std::string_view> later = words_that_run_later();
    for (auto& [source, file] : files_) {
      for (Procedure& procedure : file.procedures) {
        if (later.contains(procedure.name) && std::exchange(procedure.runs_once, false))
          changed = true;
      }
    }
  }
}

bool Procedures::counts_at_power_up(const FileCounts& source, const Point& point) const {
  const File& file = files_.at(&source);
  const auto* head = first_block(source, point.line);
  bool is_inside = false;
  for (const Procedure& procedure : file.procedures) {
    const int first_line = file.lines[procedure.begin];
    if (point.line < first_line || point.line > file.lines[procedure.end - 1]) continue;
    is_inside = true;
    if (procedure.kind == Kind::initial) continue;
    // A combinational process as a whole runs whatever the values are.
    const bool is_whole = procedure.kind == Kind::combinational && point.line == first_line &&
                          head != nullptr && head->first == point;
    if (!is_block(point) || (!procedure.runs_once && !is_whole)) return false;
  }
  if (is_inside) return true;
  // That leaves the first value in a declaration, and what a macro hides.
  const auto first = std::lower_bound(file.lines.begin(), file.lines.end(), point.line);
  for (std::size_t at = first - file.lines.begin();
       at < file.lines.size() && file.lines[at] == point.line; ++at) {
    if (file.tokens[at] == "=") return is_block(point);
    if (file.tokens[at] == "`") break;
  }
  return false;
}

bool Procedures::only_fails(const FileCounts& source, const Point& point) const {
  if (point.kind != PointKind::line || is_block(point)) return false;
  const File& file = files_.at(&source);
  const Statements& tokens = file.tokens;
  // Verilator puts a branch at its `if`, the `else` one column further, and an arm at its colon.
  const int column = point.column - (point.name == "else" ? 1 : 0);
  const auto first = std::lower_bound(file.lines.begin(), file.lines.end(), point.line);
  for (std::size_t at = first - file.lines.begin();
       at < file.lines.size() && file.lines[at] == point.line; ++at) {
    const std::size_t offset = tokens[at].data() - source.text.data();
    if (std::cmp_not_equal(offset - source.text.rfind('\n', offset), column)) continue;
    if (point.name == "case") {
      if (tokens[at] == "default" && tokens[at + 1] == ":") ++at;
      return (tokens[at] == ":" || tokens[at] == "default") && is_only_a_failure(tokens, at + 1);
    }
    if (tokens[at] != "if") return false;
    const std::size_t branch = tokens.after_group(at + 1);
    if (point.name != "else") return is_only_a_failure(tokens, branch);
    const std::size_t other = tokens.after_statement(branch);
    return tokens[other] == "else" && is_only_a_failure(tokens, other + 1);
  }
  return false;
}

}  // namespace daqloop::testbench
