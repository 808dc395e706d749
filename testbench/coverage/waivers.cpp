#include "daqloop/testbench/coverage/waivers.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <map>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/formats/text_file.hpp"
#include "daqloop/testbench/coverage/source_lines.hpp"

namespace daqloop::testbench {
namespace {
namespace fs = std::filesystem;

constexpr std::int64_t kFormatVersion = 1;

std::string place_in(const fs::path& file, const toml::source_region& region) {
  return fmt::format("{}: line {}", file.string(), region.begin.line);
}

Waiver read_waiver(const fs::path& file, std::string_view kind, const toml::table& table) {
  Waiver waiver{.kind = std::string(kind), .place = place_in(file, table.source())};
  std::map<std::string_view, std::string*> fields = {{"file", &waiver.file},
                                                     {"source", &waiver.source},
                                                     {"after", &waiver.after},
                                                     {"name", &waiver.name},
                                                     {"reason", &waiver.reason}};
  if (kind == "mutant") fields = {{"id", &waiver.id}, {"reason", &waiver.reason}};
  for (const auto& [key, node] : table) {
    const std::string place = place_in(file, node.source());
    const auto field = fields.find(key.str());
    if (field == fields.end())
      throw InputError("{}: a [[{}]] waiver has no key {}", place, kind, key.str());
    *field->second = node.value_or(std::string());
    const bool is_code = key == "source" || key == "after";
    if (field->second->find_first_not_of(" \t\r\n") == std::string::npos ||
        (is_code && sim::tokens_in(*field->second).empty())) {
      throw InputError("{}: {} must be {}", place, key.str(),
                       is_code ? "a line of code, in quotes" : "some text, in quotes");
    }
  }
  const bool name_will_do = kind == "toggle" || kind == "functional";
  for (const std::string_view key : {kind == "mutant" ? "id" : "file", "reason"}) {
    if (fields[key]->empty()) throw InputError("{}: the waiver needs its {}", waiver.place, key);
  }
  if (kind != "mutant" && waiver.source.empty() &&
      (!name_will_do || waiver.name.empty() || !waiver.after.empty())) {
    throw InputError("{}: the waiver needs its source{}", waiver.place,
                     name_will_do && waiver.name.empty() ? " or its name" : "");
  }
  return waiver;
}

}  // namespace

bool Waiver::is_for_file(std::string_view path) const {
  return path == file || path.ends_with("/" + file);
}

std::set<int> Waiver::lines_in(std::string_view text) const {
  const auto lines = tokens_by_line(text);
  const std::vector<std::string_view> wanted = sim::tokens_in(source);
  const std::vector<std::string_view> earlier = sim::tokens_in(after);
  std::set<int> found;
  bool is_due = earlier.empty();
  for (std::size_t line = 1; line < lines.size(); ++line) {
    if (is_due && (wanted.empty() || lines[line] == wanted)) {
      found.insert(static_cast<int>(line));
      is_due = earlier.empty();
    }
    is_due = is_due || lines[line] == earlier;
  }
  return found;
}

std::vector<Waiver> read_waivers(const fs::path& file) {
  toml::table document;
  try {
    document = toml::parse(formats::read_text(file));
  } catch (const toml::parse_error& error) {
    throw InputError("{}: {}", place_in(file, error.source()), error.description());
  }
  if (document["format_version"].value_exact<std::int64_t>() != kFormatVersion) {
    throw InputError("{}: must begin with format_version = {}, the only format that this reads",
                     file.string(), kFormatVersion);
  }
  const std::set<std::string_view> kinds = {"line", "toggle", "functional", "mutant"};
  std::vector<Waiver> waivers;
  for (const auto& [key, node] : document) {
    if (key == "format_version") continue;
    if (!kinds.contains(key.str()) || !node.is_array_of_tables()) {
      throw InputError("{}: {}: a waiver is a [[line]], [[toggle]], [[functional]] or [[mutant]]",
                       place_in(file, node.source()), key.str());
    }
    for (const toml::node& entry : *node.as_array())
      waivers.push_back(read_waiver(file, key.str(), *entry.as_table()));
  }
  return waivers;
}

fs::path shipped_waivers_folder() { return install_root() / "share" / "daqloop" / "rtl"; }

}  // namespace daqloop::testbench
