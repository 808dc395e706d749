#include "daqloop/sim/board/listed_parameters.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "daqloop/core/error.hpp"
#include "daqloop/sim/board/definitions.hpp"

namespace daqloop::sim {
namespace {

/// Of 512, 'h200 or 32'd5_12.
std::optional<std::int64_t> integer_in(std::string text) {
  std::erase(text, '_');
  int base = 10;
  if (const std::size_t mark = text.find('\''); mark != std::string::npos) {
    text = lower_case(text.substr(mark + 1));
    if (text.starts_with('s')) text.erase(0, 1);
    base = text.starts_with('h') ? 16 : text.starts_with('o') ? 8 : text.starts_with('b') ? 2 : 10;
    text.erase(0, 1);
  }
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

bool declares(std::string_view module, const std::string& name,
              const std::vector<SourceFile>& files) {
  return parameters_in(module).contains(name) ||
         std::any_of(files.begin(), files.end(), [&](const SourceFile& file) {
           return !file.compiled && module.find(file.name) != std::string_view::npos &&
                  parameters_in(file.text).contains(name);
         });
}

template <class IsTop>
bool is_for_a_top(const ListedParameter& parameter, const std::vector<SourceFile>& files,
                  const IsTop& is_top) {
  for (const SourceFile& file : files) {
    for (const Definition& each : definitions_in(file.text)) {
      if (is_top(each.name) && (parameter.top.empty() || parameter.top == each.name) &&
          declares(definition_of(file.text, each.name), parameter.name, files)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

std::vector<std::string> listed_parameter_flags(const std::vector<ListedParameter>& listed,
                                                const BoardRecipe& recipe,
                                                const std::vector<SourceFile>& files,
                                                const std::vector<SourceFile>& all_files) {
  const auto is_this = [&](const std::string& name) { return name == recipe.top; };
  const auto is_other = [&](const std::string& name) {
    return name != recipe.top && name.ends_with("_board");
  };
  std::map<std::string, const ListedParameter*> last;
  for (const ListedParameter& parameter : listed) {
    if (is_for_a_top(parameter, files, is_this)) {
      last[parameter.name] = &parameter;
    } else if (!is_for_a_top(parameter, all_files, is_other)) {
      throw InputError("{}: no board's top {}has a parameter {}", parameter.place,
                       parameter.top.empty() ? "" : "named " + parameter.top + " ", parameter.name);
    }
  }
  std::vector<std::string> flags;
  for (const auto& [name, parameter] : last) {
    const std::optional<std::int64_t> value = integer_in(parameter->value);
    if (const auto set = recipe.parameters.find(name); set != recipe.parameters.end()) {
      if (value == set->second) continue;
      throw InputError(
          "{}: {} is {} here, but the scenario builds {} with {}, and its checks count on that: "
          "take it out of the list, and set it in the scenario or with --set",
          parameter->place, name, parameter->value, recipe.top, set->second);
    }
    const bool is_plain = parameter->value.find_first_not_of("-0123456789_") == std::string::npos;
    if (is_plain && (!value || *value != static_cast<std::int32_t>(*value))) {
      throw InputError("{}: {} does not fit in 32 bits: give it a size, as in 64'd1",
                       parameter->place, parameter->value);
    }
    // Verilator would read a leading zero as octal.
    flags.push_back(fmt::format("-G{}={}", name,
                                is_plain && value ? std::to_string(*value) : parameter->value));
  }
  return flags;
}

}  // namespace daqloop::sim
