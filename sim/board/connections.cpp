#include "daqloop/sim/board/connections.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "daqloop/core/error.hpp"
#include "daqloop/sim/board/definitions.hpp"

namespace daqloop::sim {
namespace {

struct Module {
  std::string file;
  std::map<std::string, std::string> ports;
};

Module module_named(const std::string& name, const std::vector<SourceFile>& files) {
  for (const SourceFile& file : files) {
    const std::string_view text = definition_of(file.text, name);
    if (!text.empty()) return {file.origin.string(), port_directions(text)};
  }
  return {};
}

/// What follows the first `mark`; empty if there is none.
std::string after(const std::string& text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == std::string::npos ? "" : text.substr(at + mark.size());
}

/// One of Verilator's, as in "%Warning-WIDTH: FILE:3:29: Input port connection 'in_i' expects...".
struct Message {
  const SourceFile* file = nullptr;
  int line = 0;
  int column = 0;
  std::string text;
  std::string quoted;  ///< The first name in it.

  [[nodiscard]] bool says(std::string_view part) const {
    return text.find(part) != std::string::npos;
  }
  [[nodiscard]] std::string place() const {
    return fmt::format("{}:{}", file->origin.string(), line);
  }
};

Message parse(const std::string& line, const std::vector<SourceFile>& files) {
  Message message;
  if (!line.starts_with('%')) return message;
  for (const SourceFile& file : files) {
    message.text = after(line, " " + file.name + ":");
    if (std::sscanf(message.text.c_str(), "%d:%d", &message.line, &message.column) != 2) continue;
    message.file = &file;
    message.quoted = after(message.text, "'");
    message.quoted.resize(std::min(message.quoted.find('\''), message.quoted.size()));
    break;
  }
  return message;
}

/// The replaced module whose instance the message points into; empty if there is none.
std::string replaced_at(const Message& message, const RtlSources& rtl) {
  const std::string_view text = message.file->text;
  std::size_t at = 0;
  for (int line = 1; line < message.line; ++line) at = text.find('\n', at) + 1;
  const std::vector<std::string_view> tokens = tokens_in(text.substr(0, at + message.column));
  for (std::size_t i = tokens.size(); i-- > 1 && tokens[i - 1] != ";";) {
    const auto& names = rtl.replaced_modules;
    if (tokens[i] != ":" && std::find(names.begin(), names.end(), tokens[i - 1]) != names.end())
      return std::string(tokens[i - 1]);
  }
  return {};
}

/// Empty if the message is about something else, or harmless.
std::string wrong_port(const Message& message, const RtlSources& rtl) {
  // Between the user's own modules, it is lint.
  const std::string name = message.file->is_users ? "" : replaced_at(message, rtl);
  if (name.empty()) return {};
  Module module = module_named(name, rtl.files);
  const std::string& port = message.quoted;
  std::string fault;
  if (message.says("port connection") && message.says(" expects ")) {
    std::istringstream expected(after(message.text, " generates "));
    std::istringstream found(after(message.text, " expects "));
    int expected_bits = 0;
    int found_bits = 0;
    expected >> expected_bits;
    found >> found_bits;
    fault = fmt::format("port {} has {} bits, not {}", port, found_bits, expected_bits);
  } else if (message.says("Parameter pin not found") || message.says("Parameter not found")) {
    fault = fmt::format("parameter {} is missing", port);
  } else if (message.says("Pin not found")) {
    fault = fmt::format("port {} is missing", port);
  } else if (message.says("missing pin") && module.ports[port] != "output" &&
             module.ports[port] != "inout") {
    fault = fmt::format("port {} is an input that nothing drives", port);
  } else {
    return {};
  }
  return fmt::format("{}: {}: {} (its instance is at {})", module.file, name, fault,
                     message.place());
}

// Verilator lists what it read in lines that begin with S and end with the quoted path.
void refuse_outside_files(const std::filesystem::path& folder) {
  std::ifstream lines(folder / "model" / "Vboard__verFiles.dat");
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("S ") || !line.ends_with('"')) continue;
    line.pop_back();
    const std::filesystem::path path = line.substr(line.rfind('"') + 1);
    const std::string name = path.filename();
    if (name.starts_with("verilator_bin") || name.starts_with("verilated_std")) continue;
    if (path.is_absolute() || path.lexically_normal().string().starts_with("../")) {
      throw InputError(
          "{}: is included through a macro, so a change in it would go unseen: let the macro give "
          "a name below a +incdir+ folder",
          path.string());
    }
  }
}

}  // namespace

void check_directions(const std::vector<SourceFile>& ours, const RtlSources& rtl) {
  for (const std::string& name : rtl.replaced_modules) {
    const Module theirs = module_named(name, rtl.files);
    for (const auto& [port, direction] : module_named(name, ours).ports) {
      const auto found = theirs.ports.find(port);
      if (found != theirs.ports.end() && found->second != direction && found->second != "inout")
        throw InputError("{}: {}: port {} must be an {}", theirs.file, name, port, direction);
    }
  }
}

void check_verilated(const std::string& output, const std::filesystem::path& folder,
                     const RtlSources& rtl) {
  if (rtl.replaced_modules.empty()) return;
  std::set<std::string> faults;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    const Message message = parse(line, rtl.files);
    if (message.file == nullptr) continue;
    if (message.says("Cannot find file containing module")) {
      faults.insert(fmt::format(
          "{}: module {} is missing: add its file, or for a vendor's primitive a stub, to the "
          "folder or the list (-y names a folder of stubs)",
          message.place(), message.quoted));
    } else if (std::string fault = wrong_port(message, rtl); !fault.empty()) {
      faults.insert(std::move(fault));
    }
  }
  std::string text;
  for (const std::string& fault : faults) text += (text.empty() ? "" : "\n") + fault;
  if (!text.empty()) throw InputError("{}", text);
  refuse_outside_files(folder);
}

}  // namespace daqloop::sim
