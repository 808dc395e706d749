#include "daqloop/sim/board/netlist_repair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <sstream>

#include "daqloop/core/error.hpp"
#include "daqloop/sim/board/definitions.hpp"

namespace daqloop::sim {
namespace {
namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// "0101" and '1' as Verilog numbers.
std::string with_numbers(std::string text) {
  if (text.size() == 3 && text[0] == '\'') return fmt::format("1'b{}", text[1]);
  for (std::size_t at = 0; (at = text.find('"', at)) != std::string::npos; ++at) {
    const std::size_t end = text.find_first_not_of("01XZ", at + 1);
    if (end == std::string::npos || end == at + 1 || text[end] != '"') continue;
    const std::size_t bits = end - at - 1;
    text.replace(at, bits + 2, fmt::format("{}'b{}", bits, text.substr(at + 1, bits)));
  }
  return text;
}

/// For each net that a "with ... select" drives, its value "when others".
std::map<std::string, std::string> defaults_in(const std::string& vhdl_netlist) {
  std::map<std::string, std::string> defaults;
  std::istringstream lines(vhdl_netlist);
  std::string net;
  for (std::string line; std::getline(lines, line);) {
    Words words = words_of(line);
    if (words.size() == 5 && words[0] == "with") net = words[3];
    if (words.size() == 3 && words[2] == "others;") {
      defaults[net] = with_numbers(words[0]);
    } else if (words.size() == 7 && words[3] == "=>" && words[6] == "others;") {
      defaults[net] = fmt::format("'{}", words[4][1]);  // (63 downto 0 => 'X')
    }
  }
  return defaults;
}

// GHDL 2.0 writes these operations unsigned, or in VHDL.
std::string with_operator_mended(const std::string& line) {
  Words w = words_of(line);
  if (w.size() == 8 && w[0] == "assign" && (w[7] == "sdiv" || w[7] == "srem" || w[7] == "smod")) {
    w[5].pop_back();
    const std::string result = fmt::format("$signed({}) {} $signed({})", w[3], w[4], w[5]);
    if (w[7] != "smod") return fmt::format("  assign {} = {};", w[1], result);
    return fmt::format(
        "  assign {0} = {1} != 0 && ($signed({2}) < 0) != ($signed({3}) < 0) ? {1} + $signed({3}) "
        ": {1};",
        w[1], result, w[3], w[5]);
  }
  if (w.size() == 6 && w[0] == "assign" && w[3].starts_with("$signed(") && w[4] == ">>")
    return fmt::format("  assign {} = {} >>> {}", w[1], w[3], w[5]);
  if (w.size() == 4 && w[2] == "std_logic_vector(abs") {
    return fmt::format("  assign {0} = {1} < 0 ? -{1} : {1};", w[0],
                       w[3].substr(0, w[3].size() - 2));
  }
  if (w.size() == 9 && w[3] == "when" && w[7] == "else")
    return fmt::format("  assign {} = {} {} {} ? {} : {}", w[0], w[4], w[5], w[6], w[2], w[8]);
  return line;
}

// It also writes wide constants as strings, and leaves out a case's default, which would make a
// latch. Its VHDL netlist has the default, under the same names but for the top's ports.
std::string mended(const std::string& verilog, const std::string& vhdl) {
  const std::map<std::string, std::string> defaults = defaults_in(vhdl);
  const std::set<std::string> names = words_in(verilog);
  std::istringstream lines(verilog);
  std::string text;
  Words arm;
  for (std::string line; std::getline(lines, line);) {
    const Words words = words_of(line);
    if (words == Words{"endcase"} && arm.size() > 1 && arm[0] != "default:") {
      const auto found = defaults.find(arm[1]);
      if (found == defaults.end())
        throw InputError("GHDL's netlist lacks the default of a case, for its net {}", arm[1]);
      const std::string& value = found->second;
      const bool is_port = value.starts_with("wrap_") && !names.contains(value);
      text += fmt::format("      default: {} <= {};\n", arm[1], value.substr(is_port ? 5 : 0));
    }
    arm = words;
    text += with_operator_mended(with_numbers(line)) + "\n";
  }
  return text;
}

// Where GHDL 2.0 fails to infer a register, it gates the logic with the clock's edge, written as 0.
void refuse_edges_as_logic(const std::string& verilog, const std::vector<SourceFile>& files) {
  const std::vector<std::string_view> tokens = tokens_in(verilog);
  std::istringstream lines(verilog);
  std::string place;
  for (std::string line; std::getline(lines, line);) {
    const Words words = words_of(line);
    if (words.size() == 3 && words[0] == "/*") place = words[1];
    if (!line.ends_with("// posedge") && !line.ends_with("// negedge")) continue;
    if (std::count(tokens.begin(), tokens.end(), words[1]) <= 2) continue;  // Declared and set.
    for (const SourceFile& file : files) {
      const std::string name = fs::path(file.name).filename().string() + ":";
      if (const std::size_t at = place.find(name); at == 0 || place.starts_with(file.name + ":"))
        place = file.origin.string() + place.substr(at + name.size() - 1);
    }
    throw InputError(
        "{}: GHDL makes no register of an assignment under this clock edge; if it is to a slice "
        "with variable bounds, write it as a loop over fixed slices",
        place);
  }
}

struct Spot {
  std::string place;                     ///< The file's own name, and the line.
  std::vector<std::string_view> tokens;  ///< From there to the end of the statement.
};

/// At "FILE:LINE:COLUMN". GHDL counts a tab up to the next of 8 columns.
Spot spot_at(const std::string& place, const std::vector<SourceFile>& files) {
  constexpr std::size_t kLongestStatementBytes = 4000;
  for (const SourceFile& file : files) {
    if (!place.starts_with(file.name + ":")) continue;
    std::size_t row = 0;
    std::size_t column = 0;
    char colon = 0;
    std::istringstream(place.substr(file.name.size() + 1)) >> row >> colon >> column;
    const std::string_view text = file.text;
    std::size_t at = 0;
    for (std::size_t line = 1; line < row && at < text.size(); ++line)
      at = std::min(text.find('\n', at), text.size() - 1) + 1;
    for (std::size_t passed = 0; at < text.size() && passed + 1 < column; ++at)
      passed = text[at] == '\t' ? passed / 8 * 8 + 8 : passed + 1;
    Spot spot{fmt::format("{}:{}", file.origin.filename().string(), row),
              tokens_in(text.substr(at, kLongestStatementBytes))};
    spot.tokens.erase(std::find(spot.tokens.begin(), spot.tokens.end(), ";"), spot.tokens.end());
    return spot;
  }
  return {};
}

bool is_resize(const Spot& spot) {
  return !spot.tokens.empty() && lower_case(spot.tokens[0]) == "resize";
}

// It makes every assertion fatal, whatever its severity, and drops the report.
std::string with_assertions_mended(const std::string& verilog,
                                   const std::vector<SourceFile>& files) {
  std::istringstream lines(verilog);
  std::string text;
  std::string place;
  for (std::string line; std::getline(lines, line);) {
    const Words words = words_of(line);
    if (words.size() == 3 && words[0] == "/*") place = words[1];
    if (line.find("$fatal(1, \"assertion failure") != std::string::npos) {
      const Spot spot = spot_at(place, files);
      std::string message = spot.place + ": VHDL assertion";
      bool stops = true;
      for (std::size_t i = 1; i < spot.tokens.size(); ++i) {
        const std::string keyword = lower_case(spot.tokens[i - 1]);
        const std::string_view token = spot.tokens[i];
        if (keyword == "report" && token.starts_with('"'))
          message += fmt::format(": {}", token.substr(1, token.size() - 2));
        if (keyword == "severity")
          stops = lower_case(token) != "note" && lower_case(token) != "warning";
      }
      std::erase_if(message, [](char sign) { return sign == '"' || sign == '\\' || sign == '\n'; });
      line = stops ? fmt::format(R"(      $fatal(1, "%s", "{}");)", message) : "      ;";
    }
    text += line + "\n";
  }
  return text;
}

// It cuts the sign off where resize() narrows a signed value. Only its raw netlist tells signed
// from unsigned, and only the source tells resize() from to_signed(), which does wrap.
std::string with_signs_kept(const std::string& verilog, const std::string& raw,
                            const std::vector<SourceFile>& files) {
  std::set<std::string> signed_nets;
  for (std::size_t at = 0; (at = raw.find(":= $strunc", at)) != std::string::npos; ++at) {
    const std::size_t number = raw.rfind('%', at) + 1;  // %5:$o{n7w8} := $strunc{i8} (
    signed_nets.insert(fmt::format("n{}_o", raw.substr(number, raw.find(':', number) - number)));
  }
  std::istringstream lines(verilog);
  std::string text;
  std::string place;
  for (std::string line; std::getline(lines, line);) {
    const Words words = words_of(line);  // assign n5_o = x[7:0];  // trunc
    if (words.size() == 3 && words[0] == "/*") place = words[1];
    if (words.size() == 6 && words[5] == "trunc" && signed_nets.contains(words[1]) &&
        is_resize(spot_at(place, files))) {
      const std::size_t bracket = words[3].rfind('[');
      if (bracket == std::string::npos)
        throw InputError("{}: GHDL's netlist cuts {} in an unknown way", place, words[3]);
      const std::string source = words[3].substr(0, bracket);
      const int high = std::atoi(words[3].c_str() + bracket + 1);
      line = fmt::format("  assign {0} = {{{1}[$bits({1}) - 1]{2}}};", words[1], source,
                         high > 0 ? fmt::format(", {}[{}:0]", source, high - 1) : "");
    }
    text += line + "\n";
  }
  return text;
}

}  // namespace

Words words_of(const std::string& line) {
  std::istringstream stream(line);
  Words words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

std::string repaired_netlist(const std::function<std::string(const std::string& format)>& netlist,
                             const std::vector<SourceFile>& files) {
  std::string verilog = netlist("verilog");
  const auto holds = [&](const char* text) { return verilog.find(text) != std::string::npos; };
  refuse_edges_as_logic(verilog, files);
  if (holds("// trunc")) verilog = with_signs_kept(verilog, netlist("raw"), files);
  return with_assertions_mended(mended(verilog, holds("endcase") ? netlist("vhdl") : ""), files);
}

}  // namespace daqloop::sim
