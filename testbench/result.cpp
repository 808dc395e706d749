#include "daqloop/testbench/result.hpp"

#include <algorithm>
#include <array>
#include "daqloop/core/text.hpp"

namespace daqloop::testbench {

std::string_view to_text(CheckKind kind) {
  constexpr std::array<std::string_view, 6> kNames{"protocol", "exact",      "numeric",
                                                   "physics",  "accounting", "throughput"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string Check::explanation() const {
  if (compared == 0) return "nothing was compared: " + detail;
  return fmt::format("{:.6g}, {} {:.6g}: {}", value, bound == Bound::at_most ? "limit" : "minimum",
                     limit, detail);
}

report::Verdict Result::verdict() const {
  if (skipped()) return report::Verdict::skipped;
  return passed() ? report::Verdict::passed : report::Verdict::failed;
}

bool Result::passed() const {
  const std::vector<Check>& checks = findings.checks;
  return !checks.empty() && std::all_of(checks.begin(), checks.end(),
                                        [](const Check& check) { return check.passed(); });
}

std::string as_warning(std::string sentence) {
  sentence.replace(0, 1, lower_case(sentence.substr(0, 1)));
  return "Warning: " + sentence;
}

}  // namespace daqloop::testbench
