#include "daqloop/testbench/release/causes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/replay/fault.hpp"

namespace daqloop::testbench {
namespace {

struct Cause {
  std::string key;
  const Check* example;
  std::vector<std::string> cases;
};

}  // namespace

void group_failures(Outcome& outcome) {
  if (outcome.count(report::Verdict::failed) < 2) return;
  std::vector<Cause> causes;
  for (const Result& result : outcome.results) {
    const Check* fault = root_check(result);
    if (fault == nullptr) continue;
    const std::string key = cause_of(result);
    auto cause = std::find_if(causes.begin(), causes.end(),
                              [&](const Cause& each) { return each.key == key; });
    if (cause == causes.end()) cause = causes.insert(cause, {key, fault, {}});
    cause->cases.push_back(result.name);
  }
  std::stable_sort(causes.begin(), causes.end(),
                   [](const Cause& a, const Cause& b) { return a.cases.size() > b.cases.size(); });

  report::Table table{"Causes", {"Check", "Count", "Cases", "In the first of them"}};
  show("Failures by cause:\n");
  for (const auto& [key, example, cases] : causes) {
    table.rows.push_back({example->name, static_cast<double>(cases.size()),
                          fmt::format("{}", fmt::join(cases, ", ")), example->explanation()});
    show(fmt::format("{:>5} x {}, first in {}: {}\n", cases.size(), example->name, cases.front(),
                     example->detail));
  }
  outcome.sections.insert(outcome.sections.begin(),
                          {.title = "Failures by cause", .tables = {std::move(table)}});
}

}  // namespace daqloop::testbench
