#include <fmt/format.h>

#include <cmath>

#include "daqloop/report/junit.hpp"
#include "daqloop/report/page.hpp"
#include "daqloop/testbench/output/render.hpp"

namespace daqloop::testbench {
namespace {

using report::Table;
using report::Verdict;

Verdict verdict_of(bool passed) { return passed ? Verdict::passed : Verdict::failed; }

Table checks_of(const std::vector<Check>& checks) {
  Table table{"Checks", {"Check", "Kind", "Verdict", "Compared", "Value", "Limit", "Detail"}};
  for (const Check& check : checks) {
    table.rows.push_back({check.name, std::string(to_text(check.kind)), verdict_of(check.passed()),
                          static_cast<double>(check.compared), check.value, check.limit,
                          check.detail});
  }
  return table;
}

report::Section overview(const Outcome& outcome) {
  report::Section section{.title = "Overview"};
  section.paragraphs.push_back(
      fmt::format("{}. Back end: {}.", outcome.tally(), to_text(outcome.backend)));
  if (!outcome.shard.empty())
    section.paragraphs.push_back(
        fmt::format("This is shard {}: it says nothing of the other cases.", outcome.shard));
  if (!outcome.checks.empty()) section.tables.push_back(checks_of(outcome.checks));
  if (outcome.by_case) {
    Table cases{"Cases", {"Case", "Verdict", "Checks", "Time (s)", "Description"}};
    for (const Result& result : outcome.results) {
      cases.rows.push_back({result.name, result.verdict(),
                            static_cast<double>(result.findings.checks.size()),
                            std::round(result.wall_time_s * 10) / 10, result.description});
    }
    section.tables.push_back(std::move(cases));
  }
  Table versions{"Versions", {"Part", "Version"}};
  for (const auto& [part, version] : outcome.versions) versions.rows.push_back({part, version});
  section.folded_tables.push_back(std::move(versions));
  return section;
}

report::Section section_of(const Result& result, bool is_one_of_many) {
  const Findings& findings = result.findings;
  report::Section section{
      .title = result.name, .verdict = result.verdict(), .svg_figures = findings.svg_figures};
  std::vector<std::string>& paragraphs = section.paragraphs;
  if (!result.description.empty()) paragraphs.push_back(result.description);
  if (result.skipped()) {
    paragraphs.push_back("Skipped: it " + result.skip_reason + ".");
    return section;
  }
  paragraphs.insert(paragraphs.end(), findings.notes.begin(), findings.notes.end());
  if (!result.rtl_hash.empty()) {
    paragraphs.push_back(fmt::format("Seed {}, RTL {}. The simulation does not sign off timing.",
                                     result.seed, result.rtl_hash.substr(0, 12)));
  }
  if (!result.replaced_modules.empty()) {
    paragraphs.push_back(
        fmt::format("Replaced modules: {}.", fmt::join(result.replaced_modules, ", ")));
  }
  (is_one_of_many && result.passed() ? section.folded_tables : section.tables)
      .push_back(checks_of(findings.checks));

  Table metrics{"Metrics", {"Metric", "Value"}};
  for (const auto& [name, value] : findings.metrics) metrics.rows.push_back({name, value});
  Table parameters{"Parameters", {"Parameter", "Value"}};
  for (const auto& [name, value] : result.parameters) {
    parameters.rows.push_back({name, daqloop::to_text(value)});
  }
  section.folded_tables.push_back(std::move(metrics));
  section.folded_tables.push_back(std::move(parameters));
  return section;
}

}  // namespace

std::string to_html(const Outcome& outcome) {
  report::Page page{
      "daqloop " + outcome.command, verdict_of(outcome.passed()), {overview(outcome)}};
  page.sections.insert(page.sections.end(), outcome.sections.begin(), outcome.sections.end());
  for (const Result& result : outcome.results) {
    page.sections.push_back(section_of(result, outcome.by_case));
  }
  return report::to_html(page);
}

std::string to_junit_xml(const Outcome& outcome) {
  std::vector<report::JunitSuite> suites;
  for (const Result& result : outcome.results) {
    report::JunitSuite& suite =
        suites.emplace_back(report::JunitSuite{result.name, result.wall_time_s});
    for (const Check& check : result.findings.checks) {
      std::string message = check.explanation();
      // CI servers show only this, so a failure brings the command that replays it.
      if (!check.passed()) {
        for (const std::string& note : result.findings.notes) message += '\n' + note;
      }
      suite.tests.push_back({check.name, verdict_of(check.passed()), std::move(message)});
    }
    if (suite.tests.empty())
      suite.tests.push_back({"completed", result.verdict(), result.skip_reason});
  }
  if (!outcome.checks.empty()) suites.push_back({"whole run", 0});
  for (const Check& check : outcome.checks)
    suites.back().tests.push_back({check.name, verdict_of(check.passed()), check.explanation()});
  // Skips alone must not look like a pass to a CI server.
  if (outcome.count(Verdict::skipped) == outcome.results.size()) {
    suites.push_back({"daqloop", 0, {{"any_case_ran", Verdict::failed, "every case was skipped"}}});
  }
  return report::to_junit_xml(suites);
}

Table check_table(const Outcome& outcome) {
  Table all{"Checks", {"case", "name", "kind", "verdict", "compared", "value", "limit", "detail"}};
  const auto add = [&](const std::string& case_name, const std::vector<Check>& checks) {
    for (std::vector<report::Cell>& row : checks_of(checks).rows) {
      row.insert(row.begin(), case_name);
      all.rows.push_back(std::move(row));
    }
  };
  for (const Result& result : outcome.results) add(result.name, result.findings.checks);
  add("", outcome.checks);
  return all;
}

}  // namespace daqloop::testbench
