#pragma once
#include <string>
#include <vector>

#include "daqloop/testbench/result.hpp"

namespace daqloop::test {

/// "name: explanation" for each check that failed.
inline std::vector<std::string> failures(const std::vector<testbench::Check>& checks) {
  std::vector<std::string> lines;
  for (const testbench::Check& check : checks) {
    if (!check.passed()) lines.push_back(check.name + ": " + check.explanation());
  }
  return lines;
}

}  // namespace daqloop::test
