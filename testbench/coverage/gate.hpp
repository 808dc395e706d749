#pragma once
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/commands/commands.hpp"
#include "daqloop/testbench/coverage/score.hpp"
#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

/// The coverage of one run, from its options to its verdict. Unless they ask for coverage, it only
/// sets an earlier run's coverage.info aside.
class CoverageGate {
 public:
  /// Has the cases run on covered builds. Throws InputError for a bad minimum or waiver, and for
  /// options or cases with which coverage would mean nothing.
  CoverageGate(const Options& options, const Chains& chains, std::vector<Case>& cases);

  /// Has the outcome fail until conclude(), so that one stored halfway cannot pass.
  void begin(Outcome& outcome) const;

  /// Moves the raw counts out of a finished result.
  void take(Result& result);

  /// Adds the checks, the report's section and the totals, prints them, and writes coverage.info.
  void conclude(Outcome& outcome) const;

 private:
  [[nodiscard]] std::vector<std::string> notes_on(const Score& score, const Outcome& outcome) const;

  bool is_wanted_;
  std::filesystem::path lcov_file_;
  std::map<PointKind, double> minimums_percent_;
  std::vector<WaiverUse> waivers_;
  CoverageCounts counts_;
  std::uint64_t counted_cases_ = 0;
  std::set<std::string> losses_;  ///< Why the counts of a case that passed are missing.
};

}  // namespace daqloop::testbench
