#include "daqloop/sim/board/instrument.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "daqloop/core/files.hpp"
#include "daqloop/sim/board/definitions.hpp"
#include "daqloop/sim/board/implications.hpp"

namespace daqloop::sim {
namespace {

namespace fs = std::filesystem;
using Tokens = std::vector<std::string_view>;

bool stops(std::string_view token) {
  return token == "$error" || token == "$fatal" || token == "$stop";
}

/// The place after the process that starts at `at`; 0 if none does.
std::size_t after_process(const Statements& tokens, std::size_t at) {
  const std::string_view word = tokens[at];
  const bool starts =
      word == "always" || word == "always_ff" || word == "always_comb" || word == "always_latch";
  return starts ? tokens.after_statement(at) : 0;
}

/// The `else` of an immediate assertion at `at`, if it stops the simulation; otherwise empty.
std::string_view stopping_else(const Statements& tokens, std::size_t at) {
  const auto is = [&](std::string_view text) { return tokens[at] == text; };
  if (!is("assert") && !is("assume")) return {};
  ++at;
  if (!is("(")) return {};
  at = tokens.after_group(at);
  if (!is("else")) return {};
  const std::string_view found = tokens[at++];
  const std::size_t end =
      is("begin") ? tokens.after_group(at, "begin", "end") : tokens.after_group(at, {}, ";");
  for (; at < end; ++at) {
    if (stops(tokens[at])) return found;
  }
  return {};
}

/// Verilator drops a package that has only functions, and their points with it.
std::string keeper_of(std::string_view package) {
  return fmt::format("localparam int daqloop_keeps_{} = 0; ", package);
}

void instrument(std::string& text) {
  std::map<std::size_t, std::string> insertions;
  // Verilator makes no point for a branch that stops the simulation. After `assert ... else $error`
  // it would drop those of the whole block around it; a loop confines that to the failure.
  const Statements tokens(text);
  std::size_t process_end = 0;
  std::size_t assertion_end = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (const std::string_view word = stopping_else(tokens, at); !word.empty())
      insertions[word.data() + word.size() - text.data()] = " repeat (1)";
    // Likewise where other statements come first, which would vanish with their branch.
    process_end = std::max(process_end, after_process(tokens, at));
    if (tokens[at] == "assert" || tokens[at] == "assume")
      assertion_end = std::max(assertion_end, tokens.after_statement(at));
    const std::string_view before = tokens[at - 1];
    if (stops(tokens[at]) && at < process_end && at >= assertion_end &&
        (before == ";" || before == "end" || before == "endcase")) {
      insertions[tokens[at].data() - text.data()] = "repeat (1) ";
    }
  }
  for (const Definition& module : definitions_in(text)) {
    const std::size_t end =
        text.rfind(module.is_package ? "endpackage" : "endmodule", module.end - 1);
    if (end == std::string::npos || end < module.begin) continue;
    if (module.is_package) {
      insertions[end] = keeper_of(module.name);
      continue;
    }
    // The file may be in plain Verilog.
    insertions[end] = fmt::format(
        "`begin_keywords \"1800-2017\" initial begin /*verilator coverage_block_off*/ "
        "{}{}: cover (1); end `end_keywords ",
        kInstanceMark, module.name);
  }
  for (auto next = insertions.rbegin(); next != insertions.rend(); ++next)
    text.insert(next->first, next->second);
}

/// Verilator 5.006 resets and lists a public genvar like a signal, but does not declare it.
void declare_missing_members(const fs::path& model_folder, const std::string& listing) {
  const std::string symbols = read_file(model_folder / "Vboard__Syms.h");
  const Tokens declared = tokens_in(symbols);
  const Tokens listed = tokens_in(listing);
  std::map<std::string_view, std::string_view> types;  // Of the instances.
  for (std::size_t at = declared.size() - 1; at > 0; --at) {
    if (declared[at].starts_with("TOP")) types[declared[at]] = declared[at - 1];
  }
  std::map<std::string_view, std::set<std::string>> members;  // By type, from "&(instance.member)".
  for (std::size_t at = 2; at + 3 < listed.size(); ++at) {
    if (listed[at - 2] == "&" && types.contains(listed[at]) && listed[at + 1] == ".")
      members[types[listed[at]]].emplace(listed[at + 2]);
  }
  for (const auto& [type, names] : members) {
    const fs::path header = model_folder / fmt::format("{}.h", type);
    std::string text = read_file(header);
    const std::set<std::string> known = words_in(text);
    for (const std::string& name : names) {
      if (!known.contains(name)) text.insert(text.find("public:"), "public: IData " + name + "; ");
    }
    write_file(header, text);
  }
}

/// Older Verilators count with atomic additions, which cost more than the logic. One thread runs.
void make_counters_plain(std::string& text) {
  using Change = std::pair<std::string_view, std::string_view>;
  for (const auto& [before, after] : {Change{".fetch_add(1, std::memory_order_relaxed)", "++"},
                                      Change{"std::atomic<uint32_t>", "uint32_t"}}) {
    const std::string padded = fmt::format("{:<{}}", after, before.size());
    for (std::size_t at = 0; (at = text.find(before, at)) != std::string::npos;)
      text.replace(at, before.size(), padded);
  }
}

}  // namespace

void instrument_for_coverage(std::vector<SourceFile>& files) {
  std::vector<std::string_view> texts;
  texts.reserve(files.size());
  for (const SourceFile& file : files) texts.emplace_back(file.text);
  const Implications implications(texts);
  for (SourceFile& file : files) {
    file.text = implications.rewritten(file.text);
    instrument(file.text);
  }
  // Functions outside any module or package lie in one of Verilator's own.
  files.push_back({.name = "unit.sv", .text = keeper_of("unit")});
  // The driver watches the signals for toggles.
  files.insert(files.begin(),
               {.name = "signals.vlt",
                .text = "`verilator_config\npublic_flat_rd -module \"*\" -var \"*\"\n"});
}

void adapt_covered_model(const fs::path& model_folder) {
  for (const fs::path& path : files_below(model_folder)) {
    if (path.extension() != ".cpp" && path.extension() != ".h") continue;
    std::string text = read_file(path);
    if (text.find(".varInsert(") != std::string::npos) declare_missing_members(model_folder, text);
    make_counters_plain(text);
    write_file(path, text);
  }
}

}  // namespace daqloop::sim
