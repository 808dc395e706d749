#pragma once
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

/// What a stored result.json says, as far as it is compared.
struct Baseline {
  struct Case {
    report::Verdict verdict = report::Verdict::none;
    std::string rtl_hash;
    std::map<std::string, bool> checks;             ///< Whether each passed.
    std::map<std::string, std::string> parameters;  ///< As JSON.
    std::map<std::string, double> metrics;          ///< NaN where there is none.
    std::map<std::string, double> standard_errors;
    std::string board = {};                               ///< Its top, if it was to be counted.
    std::map<std::string, std::uint64_t> resources = {};  ///< Empty if it was not.
  };
  std::string name;  ///< For messages.
  std::map<std::string, Case> cases;
  bool is_shard = false;
  std::string synthesis = {};  ///< The Yosys and the flow that counted resources, if any were.

  [[nodiscard]] bool has_counts() const { return !synthesis.empty(); }
};

/// From a result.json, or its folder. Throws InputError.
Baseline read_baseline(const std::filesystem::path& path);
/// From the text of a result.json. Throws InputError, which starts with `name`.
Baseline parse_baseline(const std::string& json, const std::string& name);

/// A row for each change: the case, the kind of change, the item, and its two values.
report::Table changes_between(const Baseline& before, const Baseline& now);

/// Prints the changes, and adds a section with them. They do not alter the verdict.
void compare_with(const Baseline& baseline, Outcome& outcome);

}  // namespace daqloop::testbench
