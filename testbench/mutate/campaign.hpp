#pragma once
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "daqloop/testbench/mutate/schema.hpp"
#include "daqloop/testbench/mutate/trials.hpp"

namespace daqloop::testbench::mutation {

enum class Fate { untried, caught, survived, unreached, undecided, waived, does_not_compile };

struct Verdict {
  const Mutant* mutant = nullptr;
  Fate fate = Fate::untried;
  std::string scenario = {};  ///< That caught it, or could not decide.
  std::string check = {};
  std::string detail = {};  ///< Of the check, or the reason for its waiver.
  std::size_t scenarios_run = 0;
  bool has_own_build = false;
};

/// Takes a sample of mutants to their verdicts. Each tries its scenarios one after another, in an
/// order that no clock decides, so the verdicts are the same with any number of workers.
class Campaign {
 public:
  Campaign(const Subject& subject, const std::vector<Mutant>& sample, Trials& trials);

  // These three go in this order. Each returns false if the run cannot go on.
  bool run_unmutated();
  /// Builds the schemata, and runs them with no mutant on. Mutants outside them are built alone.
  bool prepare_switches(std::size_t jobs);
  bool hunt(const std::function<void(Verdict&)>& decided);

  [[nodiscard]] const std::vector<Verdict>& verdicts() const { return verdicts_; }

 private:
  /// A scenario that may catch a mutant.
  struct Attempt {
    std::size_t scenario = 0;
    const Schema* schema = nullptr;  ///< Null for a build of its own.
    std::size_t slot = 0;
    unsigned differences = 0;
  };
  using Attempts = std::vector<Attempt>;

  [[nodiscard]] sim::BoardRecipe recipe_of(std::size_t scenario) const;
  [[nodiscard]] Attempts attempts_for(std::size_t mutant) const;
  void try_next(std::size_t mutant);
  void take(std::size_t mutant, const Record& record);

  const Subject& subject_;
  const std::vector<Mutant>& sample_;
  Trials& trials_;
  std::vector<Record> unmutated_;  ///< By scenario.
  std::deque<Schema> schemata_;
  std::vector<Attempts> attempts_;  ///< By mutant.
  std::vector<Verdict> verdicts_;
  std::function<void(Verdict&)> decided_;
};

}  // namespace daqloop::testbench::mutation
