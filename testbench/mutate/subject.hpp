#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/mutate/mutant.hpp"

namespace daqloop::testbench::mutation {

/// A board's RTL as it was when the run began, whatever its parameters.
struct Design {
  sim::BoardRecipe recipe;
  /// The modules and packages that its top refers to, with their files' paths.
  std::map<std::string, std::string> definitions;
  std::size_t size_bytes = 0;  ///< Of those: a measure of what a cycle costs.
  std::string hash;
  std::map<std::string, std::string> file_hashes;  ///< By path.

  [[nodiscard]] bool holds(const Mutant& mutant) const;
  /// Throws InputError if one of these is no longer as it was.
  void expect_unchanged(const std::vector<sim::RtlFile>& files) const;
};

struct Scenario {
  Case planned;
  std::size_t design = 0;
  std::string fingerprint;  ///< Of all that its result depends on, this program included.
};

struct Subject {
  std::vector<Design> designs;
  std::vector<Scenario> scenarios;
  std::vector<Mutant> mutants;     ///< All that there are.
  std::vector<std::string> notes;  ///< On what was left out.
  bool is_users = false;           ///< The mutants are of a user's files.
};

/// Keeps the cases that run RTL. If any has a user's, it keeps only those, and mutates only the
/// user's files. Throws InputError if that leaves no case or no mutant.
Subject survey(const std::vector<Case>& cases, const Chains& chains);

}  // namespace daqloop::testbench::mutation
