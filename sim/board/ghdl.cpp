#include "daqloop/sim/board/ghdl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <sstream>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"
#include "daqloop/sim/board/cache.hpp"
#include "daqloop/sim/board/definitions.hpp"

namespace daqloop::sim {
namespace {
namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words words_of(const std::string& line) {
  std::istringstream stream(line);
  Words words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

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

/// The word at "FILE:LINE:COLUMN", in lower case. GHDL counts a tab up to the next of 8 columns.
std::string word_at(const std::string& place, const std::vector<SourceFile>& files) {
  for (const SourceFile& file : files) {
    if (!place.starts_with(file.name + ":")) continue;
    std::size_t row = 0;
    std::size_t column = 0;
    char colon = 0;
    std::istringstream(place.substr(file.name.size() + 1)) >> row >> colon >> column;
    std::istringstream lines(file.text);
    std::string line;
    for (; row > 0; --row) std::getline(lines, line);
    std::size_t at = 0;
    for (std::size_t passed = 0; at < line.size() && passed + 1 < column; ++at)
      passed = line[at] == '\t' ? passed / 8 * 8 + 8 : passed + 1;
    const std::vector<std::string_view> tokens = tokens_in(std::string_view(line).substr(at));
    return tokens.empty() ? "" : lower_case(tokens[0]);
  }
  return {};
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
        word_at(place, files) == "resize") {
      const std::size_t bracket = words[3].rfind('[');
      const std::string source = words[3].substr(0, bracket);
      const int high = std::stoi(words[3].substr(bracket + 1));
      line = fmt::format("  assign {0} = {{{1}[$bits({1}) - 1]{2}}};", words[1], source,
                         high > 0 ? fmt::format(", {}[{}:0]", source, high - 1) : "");
    }
    text += line + "\n";
  }
  return text;
}

std::string run_ghdl(const fs::path& folder, const std::vector<SourceFile>& files,
                     const Command& arguments, const std::string& language) {
  std::string errors;
  for (const char* standard : {"--std=08", "--std=93c"}) {
    Command command = {"ghdl",
                       "--synth",
                       standard,
                       "-fsynopsys",
                       "-frelaxed",
                       "--out=" + language,
                       "-fno-caret-diagnostics"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const CommandResult result = run_command(command, folder);
    // Its notes and warnings come first.
    const std::size_t begin =
        ("\n" + result.output).find(language == "verilog" ? "\nmodule " : "\n");
    if (result.status == 0 && begin != std::string::npos) return result.output.substr(begin);
    if (errors.empty()) errors = "\n" + result.output;
  }
  for (const SourceFile& file : files) {
    for (std::size_t at = 0; (at = errors.find("\n" + file.name, at)) != std::string::npos; ++at)
      errors.replace(at + 1, file.name.size(), absolute(file.origin).string());
  }
  throw InputError("{}: GHDL cannot synthesize it:{:.3000}", arguments.back(), errors);
}

}  // namespace

std::string synthesize(const std::vector<SourceFile>& files, const std::string& entity,
                       const std::vector<std::string>& generics) {
  if (!find_program("ghdl")) {
    throw MachineError("{} is in VHDL, which needs GHDL: install the package ghdl", entity);
  }
  Command arguments = generics;
  std::vector<std::string> key = {run_command({"ghdl", "--version"}).output};
  for (const SourceFile& file : files) {
    arguments.push_back(file.name);
    key.push_back(file.text);
  }
  arguments.insert(arguments.end(), {"-e", entity});
  key.insert(key.end(), arguments.begin(), arguments.end());
  const auto netlist = [&](const std::string& language) {
    const std::string name = fmt::format("netlist-{:.32}.{}", hash_of(key), language);
    return read_file(cached_file(name, [&](const fs::path& folder) {
      write_copies(folder, files);
      write_file(folder / "output", run_ghdl(folder, files, arguments, language));
      return folder / "output";
    }));
  };
  std::string verilog = netlist("verilog");
  refuse_edges_as_logic(verilog, files);
  if (verilog.find("// trunc") != std::string::npos)
    verilog = with_signs_kept(verilog, netlist("raw"), files);
  return mended(verilog, verilog.find("endcase") == std::string::npos ? "" : netlist("vhdl"));
}

std::string with_suffix(std::string netlist, const std::string& suffix,
                        const std::set<std::string>& entities) {
  std::set<std::string> own;
  std::set<std::string> foreign;
  for (const Definition& each : definitions_in(netlist)) {
    const std::string_view text = definition_of(netlist, each.name);
    const bool is_empty = std::count(text.begin(), text.end(), ';') == 1;
    (is_empty && !entities.contains(lower_case(each.name)) ? foreign : own).insert(each.name);
  }
  remove_definitions(netlist, foreign);
  std::istringstream lines(netlist);
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    const Words words = words_of(line);  // "module NAME", or an instance's "NAME label (".
    const bool is_header = words.size() == 2 && words[0] == "module";
    if (is_header || (words.size() == 3 && words[2].starts_with('(') && own.contains(words[0]))) {
      const std::string& name = words[is_header ? 1 : 0];
      line.replace(is_header ? line.rfind(name) : line.find(name), name.size(),
                   lower_case(name) + suffix);
    }
    text += line + "\n";
  }
  return text;
}

std::vector<NetlistPort> netlist_ports(const std::string& netlist, const std::string& module) {
  const std::string_view text = definition_of(netlist, module);
  const std::vector<std::string_view> tokens = tokens_in(text.substr(0, text.find(';')));
  std::vector<NetlistPort> ports;
  int high = 0;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i - 1] == "[") high = std::atoi(std::string(tokens[i]).c_str());
    if (tokens[i] != "," && tokens[i] != ")") continue;
    ports.push_back({std::string(tokens[i - 1]), high});
    high = 0;
  }
  return ports;
}

}  // namespace daqloop::sim
