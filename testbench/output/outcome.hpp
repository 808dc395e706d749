#pragma once
#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daqloop/kernels/backend.hpp"
#include "daqloop/report/page.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

struct Revision {
  std::string commit;     ///< The one that is checked out.
  bool modified = false;  ///< The file is not as that commit has it.
};

/// All that one command found. It holds a result for every planned case from the start: one that
/// has not run fails.
struct Outcome {
  std::string command;
  kernels::Backend backend = kernels::Backend::cpu;
  std::map<std::string, std::string> versions;
  std::vector<Result> results;
  /// Whether metrics, arrays and tables go under each case's name, and not at the top.
  bool by_case = false;
  /// Whether the chain wrote data.h5 itself, in the place of the arrays.
  bool streamed = false;
  /// "2/4" if only that share of the cases ran; empty for all.
  std::string shard = {};
  /// Of the run as a whole. They follow the overview in the report.
  std::vector<report::Section> sections = {};
  /// By the path of each of the user's RTL files that git knows.
  std::map<std::string, Revision> revisions = {};
  std::optional<report::Table> changes = {};  ///< Since the baseline, if there is one.
  /// More top-level keys of result.json, each with its value as JSON text.
  std::map<std::string, std::string> json_values = {};
  std::vector<Check> checks = {};                  ///< Of the run as a whole, such as its coverage.
  std::vector<std::filesystem::path> inputs = {};  ///< No output may take the place of these.
  std::filesystem::file_time_type began = std::filesystem::file_time_type::clock::now();

  [[nodiscard]] std::size_t count(report::Verdict verdict) const {
    return std::count_if(results.begin(), results.end(),
                         [&](const Result& result) { return result.verdict() == verdict; });
  }
  [[nodiscard]] bool passed() const {
    return count(report::Verdict::failed) == 0 && count(report::Verdict::passed) > 0 &&
           std::all_of(checks.begin(), checks.end(), [](const Check& c) { return c.passed(); });
  }
  /// "3 passed, 1 failed, 0 skipped"
  [[nodiscard]] std::string tally() const {
    return fmt::format("{} passed, {} failed, {} skipped", count(report::Verdict::passed),
                       count(report::Verdict::failed), count(report::Verdict::skipped));
  }
};

}  // namespace daqloop::testbench
