#include <cmath>
#include <nlohmann/json.hpp>

#include "daqloop/core/files.hpp"
#include "daqloop/testbench/json_count.hpp"
#include "daqloop/testbench/release/baseline.hpp"

namespace daqloop::testbench {
namespace {

using Json = nlohmann::json;

std::map<std::string, double> numbers_in(const Json& object) {
  std::map<std::string, double> numbers;
  for (const auto& [name, value] : object.items())
    numbers[name] = value.is_null() ? NAN : value.get<double>();
  return numbers;
}

// Tools such as jq write 80.0 as 80, which is no change.
std::string text_of(const Json& value, int depth = 0) {
  constexpr int kDeepest = 2;  // A map has rows of numbers.
  if (depth > kDeepest) return "...";
  if (value.is_number()) return fmt::format("{}", value.get<double>());
  if (!value.is_array()) return value.dump();
  std::string items;
  for (const Json& item : value) items += (items.empty() ? "" : ",") + text_of(item, depth + 1);
  return '[' + items + ']';
}

Baseline::Case case_in(const Json& stored) {
  using report::Verdict;
  Baseline::Case found{
      .verdict = !stored.at("skipped").is_null()   ? Verdict::skipped
                 : stored.at("passed").get<bool>() ? Verdict::passed
                                                   : Verdict::failed,
      .rtl_hash = stored.at("rtl_hash").is_null() ? "" : stored["rtl_hash"].get<std::string>(),
      .metrics = numbers_in(stored.at("metrics")),
      .standard_errors = numbers_in(stored.value("standard_errors", Json::object()))};
  for (const auto& [name, value] : stored.at("parameters").items())
    found.parameters[name] = text_of(value);
  return found;
}

void read_resources(const Json& resources, Baseline& baseline) {
  for (const Json& board : resources.at("boards")) {
    const Json& counts = board.at("counts");
    if (!counts.is_null()) {
      baseline.synthesis = fmt::format("{}, flow {}", resources.at("yosys").get<std::string>(),
                                       count_in(resources.at("flow")));
    }
    for (const Json& name : board.at("cases")) {
      Baseline::Case& counted = baseline.cases[name];
      counted.board = board.at("top");
      for (const auto& [kind, count] : counts.items()) counted.resources[kind] = count_in(count);
    }
  }
}

}  // namespace

Baseline parse_baseline(const std::string& json, const std::string& name) {
  try {
    const Json document = Json::parse(json);
    if (document.at("format_version") != 1) {
      throw InputError("{}: format_version is {}: this daqloop reads version 1", name,
                       document["format_version"].dump());
    }
    Baseline baseline{.name = name, .is_shard = !document.value("shard", Json()).is_null()};
    for (const Json& stored : document.at("cases"))
      baseline.cases[stored.at("name")] = case_in(stored);
    for (const Json& check : document.at("checks")) {
      if (check.at("case").is_null()) continue;  // It is of the whole run.
      bool& passed =
          baseline.cases[check.at("case")].checks.try_emplace(check.at("name"), true).first->second;
      passed = check.at("passed").get<bool>() && passed;
    }
    if (const Json resources = document.value("resources", Json()); !resources.is_null())
      read_resources(resources, baseline);
    return baseline;
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError("{}: not a result.json of daqloop: {}", name,
                     cause.substr(cause.find(' ') + 1));
  }
}

Baseline read_baseline(const std::filesystem::path& path) {
  std::error_code unknown;
  const std::filesystem::path file = is_directory(path, unknown) ? path / "result.json" : path;
  return parse_baseline(read_file(file, std::uint64_t{4} << 30), file.string());
}

}  // namespace daqloop::testbench
