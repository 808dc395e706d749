#pragma once
#include <string>
#include <vector>

#include "daqloop/report/table.hpp"

namespace daqloop::report {

struct JunitTest {
  std::string name;
  Verdict verdict = Verdict::failed;
  std::string message;  ///< Why it failed or was skipped.
};

struct JunitSuite {
  std::string name;
  double time_s = 0;
  std::vector<JunitTest> tests;
};

/// A test with no verdict counts as failed.
std::string to_junit_xml(const std::vector<JunitSuite>& suites);

}  // namespace daqloop::report
