#include "daqloop/report/junit.hpp"

#include <fmt/core.h>

#include <cmath>

#include "daqloop/report/text.hpp"

namespace daqloop::report {
namespace {

// Whatever neither passed nor was skipped has failed.
bool has_failed(const JunitTest& test) {
  return test.verdict != Verdict::passed && test.verdict != Verdict::skipped;
}

struct Totals {
  int tests = 0;
  int failures = 0;
  int skipped = 0;
  double time_s = 0;

  void add(const JunitSuite& suite) {
    if (std::isfinite(suite.time_s)) time_s += suite.time_s;
    for (const JunitTest& test : suite.tests) {
      ++tests;
      failures += has_failed(test) ? 1 : 0;
      skipped += test.verdict == Verdict::skipped ? 1 : 0;
    }
  }
  [[nodiscard]] std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3f}")", tests,
                       failures, skipped, time_s);
  }
};

std::string test_xml(const JunitTest& test, const JunitSuite& suite) {
  const std::string opening = fmt::format(R"(    <testcase classname="{}" name="{}")",
                                          escape_markup(suite.name), escape_markup(test.name));
  if (test.verdict == Verdict::passed) return opening + "/>\n";
  // Some viewers show the attribute, and others the content.
  return fmt::format("{0}>\n      <{1} message=\"{2}\">{2}</{1}>\n    </testcase>\n", opening,
                     has_failed(test) ? "failure" : "skipped", escape_markup(test.message));
}

}  // namespace

std::string to_junit_xml(const std::vector<JunitSuite>& suites) {
  Totals all;
  std::string body;
  for (const JunitSuite& suite : suites) {
    Totals own;
    own.add(suite);
    all.add(suite);
    body +=
        fmt::format("  <testsuite name=\"{}\" {}>\n", escape_markup(suite.name), own.attributes());
    for (const JunitTest& test : suite.tests) body += test_xml(test, suite);
    body += "  </testsuite>\n";
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"daqloop\" {}>\n{}</testsuites>\n",
      all.attributes(), body);
}

}  // namespace daqloop::report
