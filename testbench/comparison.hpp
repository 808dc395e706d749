#pragma once
#include <fmt/core.h>

#include <string>
#include <utility>

#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// Builds a check that tolerates no wrong item, and that names the first.
class Comparison {
 public:
  /// `rule` says what holds if it passes.
  Comparison(std::string name, CheckKind kind, std::string rule)
      : check_{.name = std::move(name), .kind = kind, .detail = std::move(rule)} {}

  void agree(std::uint64_t items = 1) { check_.compared += items; }

  template <class... Args>
  void differ(fmt::format_string<Args...> text, Args&&... args) {
    if (!failed()) check_.detail = fmt::format(text, std::forward<Args>(args)...);
    ++check_.compared;
    ++check_.value;
  }

  template <class... Args>
  bool expect(bool holds, fmt::format_string<Args...> text, Args&&... args) {
    holds ? agree() : differ(text, std::forward<Args>(args)...);
    return holds;
  }

  void expect_equal(std::string_view what, std::uint64_t found, std::uint64_t expected) {
    expect(found == expected, "{}: {}, expected {}", what, found, expected);
  }

  [[nodiscard]] bool failed() const { return check_.value > 0; }
  [[nodiscard]] const Check& check() const { return check_; }

 private:
  Check check_;
};

/// Holds the share of bad items against an allowance.
inline Check share_check(std::string name, CheckKind kind, std::uint64_t bad, std::uint64_t all,
                         double allowed_percent, std::string_view what) {
  return {std::move(name),
          kind,
          all,
          100 * static_cast<double>(bad) / static_cast<double>(all),
          allowed_percent,
          fmt::format("{} of {} {}, in percent", bad, all, what)};
}

/// The check that stands for a case that was cut short.
inline Check unfinished_check(std::string cause) {
  return {"completed", CheckKind::protocol, 1, 1, 0, std::move(cause)};
}

}  // namespace daqloop::testbench
