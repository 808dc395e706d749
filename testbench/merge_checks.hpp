#pragma once
#include <vector>

#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// One check for the same check of several ranks or boards. Values may be counts, shares or errors,
/// so none is added up: the worst stands for all.
inline Check merge_checks(const std::vector<Check>& checks) {
  const auto badness = [](const Check& check) {
    const double excess = check.value - check.limit;
    return std::pair(!check.passed(), check.bound == Check::Bound::at_most ? excess : -excess);
  };
  const Check* worst = &checks.front();
  for (const Check& check : checks) worst = badness(check) > badness(*worst) ? &check : worst;
  Check merged = *worst;
  for (const Check& check : checks) {
    if (&check == worst) continue;
    if (worst->compared > 0) merged.compared += check.compared;
    if (!check.passed()) merged.detail += "; " + check.detail;
  }
  return merged;
}

}  // namespace daqloop::testbench
