#include "daqloop/sim/board/ghdl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"
#include "daqloop/sim/board/cache.hpp"
#include "daqloop/sim/board/definitions.hpp"
#include "daqloop/sim/board/netlist_repair.hpp"

namespace daqloop::sim {
namespace {
namespace fs = std::filesystem;
using Words = std::vector<std::string>;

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
  return repaired_netlist(netlist, files);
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
