#include "daqloop/testbench/release/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "daqloop/testbench/commands/common.hpp"

namespace daqloop::testbench {
namespace {

// A fault at the pins explains wrong data, which explain wrong physics: the kinds are in that
// order. That a case was cut short is a cause only if nothing else failed.
const Check* first_fault(const Result& result) {
  const auto rank = [](const Check& check) {
    return std::pair(check.name == "completed", check.kind);
  };
  const Check* first = nullptr;
  for (const Check& check : result.findings.checks) {
    if (!check.passed() && (first == nullptr || rank(check) < rank(*first))) first = &check;
  }
  return first;
}

// The words of a message. Cycles and values differ from case to case.
std::string without_numbers(std::string_view text) {
  std::string words;
  bool in_word = false;
  bool in_number = false;
  for (const char letter : text) {
    const bool is_part = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
    if (!in_word) in_number = std::isdigit(static_cast<unsigned char>(letter)) != 0;
    in_word = is_part;
    if (is_part && !in_number) words += letter;
  }
  return words;
}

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
    const Check* fault = first_fault(result);
    if (fault == nullptr) continue;
    const std::string key = fault->name + ' ' + without_numbers(fault->detail);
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
