#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "daqloop/core/array.hpp"
#include "daqloop/core/parameters.hpp"
#include "daqloop/report/table.hpp"
#include "daqloop/sim/board/builder.hpp"
#include "daqloop/testbench/estimates.hpp"

namespace daqloop::testbench {

enum class CheckKind { protocol, exact, numeric, physics, accounting, throughput };
std::string_view to_text(CheckKind kind);

/// A value held against a limit. The verdict is derived, so NaN and an empty comparison fail.
struct Check {
  enum class Bound { at_most, at_least };

  std::string name;
  CheckKind kind = CheckKind::protocol;
  std::uint64_t compared = 0;  ///< How many items the value rests on.
  double value = 0;
  double limit = 0;
  std::string detail;  ///< What the value is, or the first wrong item.
  Bound bound = Bound::at_most;

  [[nodiscard]] bool passed() const {
    return compared > 0 && (bound == Bound::at_most ? value <= limit : value >= limit);
  }
  /// The value, the limit and the detail, on one line.
  [[nodiscard]] std::string explanation() const;
};

/// A sentence, as a note that marks the result as doubtful.
std::string as_warning(std::string sentence);

/// What a case, or the processing of one file, found.
struct Findings {
  std::vector<Check> checks;
  std::map<std::string, double> metrics;  ///< The unit is in the name; NaN where there is none.
  std::vector<std::string> notes;         ///< Sentences for the terminal and the report.
  std::vector<std::string> svg_figures;
  std::map<std::string, report::Table> tables;    ///< By the stem of their CSV file.
  std::vector<Array> arrays;                      ///< For data.h5.
  std::map<std::string, std::string> text_files;  ///< By their names; they go beside the tables.
  std::map<std::string, double> standard_errors = {};  ///< Of the metrics that are estimates.
  Estimates estimates = {};                            ///< Of the estimators in run.estimators.

  void add_estimate(const std::string& metric, double value, double standard_error) {
    metrics[metric] = value;
    standard_errors[metric] = standard_error;
  }
};

struct Result {
  std::string name;  ///< The scenario or the file.
  std::string chain;
  std::string description;
  std::uint64_t seed = 0;
  std::map<std::string, Value> parameters;
  std::string rtl_hash;  ///< Empty where no RTL ran.
  std::vector<std::string> replaced_modules;
  std::vector<sim::RtlFile> rtl_files;
  std::string skip_reason;  ///< Not empty if the case was left out, for want of its recording.
  double wall_time_s = 0;
  Findings findings;
  sim::BoardRecipe board = {};  ///< As it was built; with no top where no RTL ran.
  /// The text of Verilator's coverage file, for each board that ran as a covered build.
  std::vector<std::string> coverage = {};

  [[nodiscard]] bool skipped() const { return !skip_reason.empty(); }
  /// At least one check, and all of them passed.
  [[nodiscard]] bool passed() const;
  [[nodiscard]] report::Verdict verdict() const;
};

}  // namespace daqloop::testbench
