#include "daqloop/sim/board/vhdl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"
#include "daqloop/sim/board/cache.hpp"
#include "daqloop/sim/board/definitions.hpp"
#include "daqloop/sim/board/ghdl.hpp"

namespace daqloop::sim {
namespace {
namespace fs = std::filesystem;
using Entity = VhdlDesign::Entity;
using Member = VhdlDesign::Member;
using Netlist = VhdlDesign::Netlist;
using Tokens = std::vector<std::string_view>;

constexpr const char* kUnset = "-2147483641";  // A parameter that leaves its generic's default.
constexpr std::string_view kReport = "no netlist for the VHDL entity ";

std::string without_comments(std::string text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\'' && text.compare(at + 1, 2, "\"'") == 0) {
      text[++at] = ' ';
    } else if (text[at] == '"') {
      at = std::min(text.find_first_of("\"\n", at + 1), text.size());
    } else if (text.compare(at, 2, "--") == 0) {
      text.replace(at, 2, "//");
      at = std::min(text.find('\n', at), text.size());
    }
  }
  return text;
}

/// Reads "KEYWORD (a, b : MODE ...; ...);" if it stands at `at`, and moves past it.
std::vector<Member> read_members(const Tokens& tokens, std::size_t& at, std::string_view keyword) {
  std::vector<Member> members;
  if (at >= tokens.size() || lower_case(tokens[at]) != keyword) return members;
  bool in_names = true;
  int depth = 1;
  for (at += 2; at + 1 < tokens.size() && depth > 0; ++at) {
    const std::string token = lower_case(tokens[at]);
    depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (token == ";") {
      in_names = true;
    } else if (in_names && token == ":") {
      in_names = false;
      for (Member& member : members) {
        if (member.mode.empty()) member.mode = lower_case(tokens[at + 1]);
      }
    } else if (in_names && std::isalpha(static_cast<unsigned char>(token[0])) != 0 &&
               token != "signal" && token != "constant") {
      members.push_back({std::string(tokens[at]), ""});
    }
  }
  ++at;
  return members;
}

std::vector<Entity> entities_in(const SourceFile& file) {
  const std::string text = without_comments(file.text);
  const Tokens tokens = tokens_in(text);
  std::vector<Entity> entities;
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (lower_case(tokens[i]) != "entity" || lower_case(tokens[i + 2]) != "is") continue;
    Entity entity{.name = std::string(tokens[i + 1]), .file = file.origin};
    std::size_t at = i + 3;
    entity.generics = read_members(tokens, at, "generic");
    entity.ports = read_members(tokens, at, "port");
    for (Member& port : entity.ports) {
      const bool is_output = port.mode == "out" || port.mode == "buffer";
      if (port.mode != "inout") port.mode = is_output ? "output" : "input";
    }
    entities.push_back(std::move(entity));
  }
  return entities;
}

// VHDL ignores case, and Verilog does not.
void respell(std::string& name, const Tokens& tokens) {
  const std::string lower = lower_case(name);
  const auto found = std::find_if(tokens.begin(), tokens.end(), [&](std::string_view token) {
    return token.size() == lower.size() && lower_case(token) == lower;
  });
  if (found != tokens.end()) name = *found;
}

/// As our module of that name does, or else the first instance.
void respell(Entity& entity, const std::vector<SourceFile>& ours, const Tokens& theirs) {
  Tokens model;
  for (const SourceFile& file : ours) {
    if (model.empty()) model = tokens_in(definition_of(file.text, lower_case(entity.name)));
  }
  if (model.empty()) {
    respell(entity.name, theirs);
    const auto begin = std::find(theirs.begin(), theirs.end(), entity.name);
    for (auto token = begin; token != theirs.end() && *token != ";"; ++token) {
      if (token != begin && token[-1] == ".") model.push_back(*token);
    }
  } else {
    entity.name = lower_case(entity.name);
  }
  for (Member& generic : entity.generics) respell(generic.name, model);
  for (Member& port : entity.ports) respell(port.name, model);
}

bool can_be_set(const Member& generic) {
  const std::string& type = generic.mode;
  return type != "string" && type != "real" && type != "time" && !type.ends_with("vector") &&
         !type.ends_with("signed");
}

/// What the module reports for a generic, and compares.
std::string value_of(const Member& generic) {
  return can_be_set(generic) ? generic.name
                             : fmt::format("({0} == {1} ? {1} : 0)", generic.name, kUnset);
}

std::string condition_of(const Entity& entity, const Netlist& netlist) {
  std::string condition = "1";
  for (std::size_t i = 0; i < netlist.values.size(); ++i)
    condition += fmt::format(" && {} == {}", value_of(entity.generics[i]), netlist.values[i]);
  return condition;
}

std::string module_for(const Entity& entity) {
  std::vector<std::string> parameters;
  std::string format;
  std::string arguments;
  for (const Member& generic : entity.generics) {
    parameters.push_back(fmt::format("parameter {} = {}", generic.name, kUnset));
    format += " %0d";
    arguments += ", " + value_of(generic);
  }
  std::vector<std::string> ranges(entity.ports.size());
  std::string body;
  std::string netlists;
  for (const Netlist& netlist : entity.netlists) {
    const std::string condition = condition_of(entity, netlist);
    const std::string module = lower_case(entity.name) + netlist.suffix;
    const std::vector<NetlistPort> ports = netlist_ports(netlist.text, module);
    std::vector<std::string> pins;
    for (std::size_t i = 0; i < entity.ports.size(); ++i) {
      const std::string& name = entity.ports[i].name;
      const auto port = std::find_if(ports.begin(), ports.end(), [&](const NetlistPort& each) {
        return lower_case(each.name) == lower_case(name);
      });
      if (port == ports.end()) {
        throw InputError("{}: {}: port {} must be a bit or a vector, to meet Verilog",
                         entity.file.string(), entity.name, name);
      }
      ranges[i] += fmt::format("{} ? {} : ", condition, port->high);
      pins.push_back(fmt::format(".{}({})", port->name, name));
    }
    body += fmt::format("  if ({}) begin : ghdl {} netlist ({}); end else\n", condition, module,
                        fmt::join(pins, ", "));
    netlists += netlist.text;
  }
  std::vector<std::string> ports;
  ports.reserve(ranges.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    ports.push_back(
        fmt::format("{} wire [({}0):0] {}", entity.ports[i].mode, ranges[i], entity.ports[i].name));
  }
  return fmt::format("module {0} #({1}) (\n  {2});\n{3}  $error(\"{4}{0}{5}\"{6});\nendmodule\n{7}",
                     entity.name, fmt::join(parameters, ", "), fmt::join(ports, ",\n  "), body,
                     kReport, format, arguments, netlists);
}

/// What Verilator says while it elaborates the board. The build itself reports any fault.
std::string elaborate(const BoardRecipe& recipe, const RtlSources& rtl) {
  Command command = {"verilator", "--lint-only", "--no-timing",  "-Wno-fatal",
                     "-Wno-lint", "-Wno-style",  "--top-module", recipe.top};
  for (const auto& [name, value] : recipe.parameters)
    command.push_back(fmt::format("-G{}={}", name, value));
  command.insert(command.end(), rtl.flags.begin(), rtl.flags.end());
  std::vector<std::string> key = {verilator_version()};
  if (key[0].empty()) return {};
  for (const SourceFile& file : rtl.files) {
    command.push_back(file.compiled ? file.name
                                    : "-I" + fs::path(file.name).parent_path().string());
    key.insert(key.end(), {file.name, file.text});
  }
  key.insert(key.end(), command.begin(), command.end());
  const std::string name = fmt::format("generics-{:.32}.txt", hash_of(key));
  return read_file(cached_file(name, [&](const fs::path& folder) {
    write_copies(folder, rtl.files);
    const CommandResult result = run_command(command, folder);
    if (result.status > 127) throw MachineError("verilator was stopped:\n{:.2000}", result.output);
    write_file(folder / "output", result.output);
    return folder / "output";
  }));
}

}  // namespace

VhdlDesign::VhdlDesign(const UserRtl& theirs, const std::vector<SourceFile>& ours)
    : files_(theirs.vhdl) {
  if (files_.empty()) return;
  refuse_encrypted(files_);
  Tokens tokens;
  for (const SourceFile& file : theirs.files) {
    const Tokens more = tokens_in(file.text);
    tokens.insert(tokens.end(), more.begin(), more.end());
  }
  for (const SourceFile& file : files_) {
    for (Entity& entity : entities_in(file)) {
      respell(entity, ours, tokens);
      entities_.push_back(std::move(entity));
    }
  }
}

std::vector<SourceFile> VhdlDesign::verilog() const {
  std::vector<SourceFile> files;
  files.reserve(entities_.size());
  for (const Entity& entity : entities_) {
    files.push_back({.origin = entity.file,
                     .name = fmt::format("replacements/.vhdl/{}.sv", entity.name),
                     .text = module_for(entity),
                     .is_users = true});
  }
  return files;
}

bool VhdlDesign::synthesize_for(const BoardRecipe& recipe, const RtlSources& rtl) {
  if (std::none_of(rtl.files.begin(), rtl.files.end(), [](const SourceFile& file) {
        return file.text.find(kReport) != std::string::npos;
      })) {
    return false;
  }
  bool added = false;
  std::istringstream lines(elaborate(recipe, rtl));
  for (std::string line; std::getline(lines, line);) {
    const std::size_t at = line.find(kReport);
    if (!line.starts_with('%') || at == std::string::npos) continue;
    std::istringstream words(line.substr(at + kReport.size()));
    std::string name;
    words >> name;
    for (Entity& entity : entities_) {
      if (entity.name != name) continue;
      std::vector<std::string> values(entity.generics.size());
      for (std::string& value : values) words >> value;
      if (std::none_of(entity.netlists.begin(), entity.netlists.end(),
                       [&](const Netlist& netlist) { return netlist.values == values; })) {
        add_netlist(entity, values);
        added = true;
      }
    }
  }
  return added;
}

void VhdlDesign::add_netlist(Entity& entity, const std::vector<std::string>& values) {
  std::vector<std::string> generics;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto& [name, type] = entity.generics[i];
    std::string value = values[i];
    if (value == kUnset) continue;
    if (!can_be_set(entity.generics[i])) {
      throw InputError(
          "{}: {}: generic {} is a {}, and Verilog can set only integers, booleans and bits: "
          "set it in a VHDL wrapper",
          entity.file.string(), entity.name, name, type);
    }
    if (type == "boolean" || type == "bit" || type.ends_with("logic")) {
      if (value != "0" && value != "1") {  // Such as the string "FALSE".
        throw InputError("{}: {}: generic {} is a {}: set it to 0 or 1", entity.file.string(),
                         entity.name, name, type);
      }
      value = type != "boolean" ? fmt::format("'{}'", value) : value == "0" ? "false" : "true";
    }
    generics.push_back(fmt::format("-g{}={}", name, value));
  }
  std::set<std::string> names;
  for (const Entity& each : entities_) names.insert(lower_case(each.name));
  const std::string suffix = fmt::format("_{}_{}", lower_case(entity.name), entity.netlists.size());
  entity.netlists.push_back(
      {values, suffix, with_suffix(synthesize(files_, entity.name, generics), suffix, names)});
}

bool VhdlDesign::is_used() const {
  return std::any_of(entities_.begin(), entities_.end(),
                     [](const Entity& entity) { return !entity.netlists.empty(); });
}

}  // namespace daqloop::sim
