#include <fmt/format.h>

#include <cmath>

#include "daqloop/testbench/output/render.hpp"

namespace daqloop::testbench {

std::string to_text(const Result& result, bool in_full) {
  if (result.skipped()) return fmt::format("SKIP  {}: {}\n", result.name, result.skip_reason);
  const Findings& findings = result.findings;
  std::string text = fmt::format("{}  {}\n", result.passed() ? "PASS" : "FAIL", result.name);
  if (!result.replaced_modules.empty()) {
    text += fmt::format("      with your {}\n", fmt::join(result.replaced_modules, ", "));
  }
  for (const Check& check : findings.checks) {
    if (check.passed() && !in_full) continue;
    text += fmt::format("      {:<4} {:<10} {:<28} {}\n", check.passed() ? "ok" : "FAIL",
                        to_text(check.kind), check.name, check.explanation());
  }
  if (!in_full) return text;
  for (const auto& [name, value] : findings.metrics) {
    text += std::isnan(value)            ? fmt::format("      {:<44} none\n", name)
            : value == std::floor(value) ? fmt::format("      {:<44} {:.0f}\n", name, value)
                                         : fmt::format("      {:<44} {:.6g}\n", name, value);
  }
  for (const std::string& note : findings.notes) text += fmt::format("      {}\n", note);
  return text;
}

}  // namespace daqloop::testbench
