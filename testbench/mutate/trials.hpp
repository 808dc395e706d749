#pragma once
#include <deque>
#include <functional>

#include "daqloop/core/files.hpp"
#include "daqloop/testbench/mutate/journal.hpp"
#include "daqloop/testbench/mutate/subject.hpp"
#include "daqloop/testbench/runner.hpp"

namespace daqloop::testbench::mutation {

/// Runs scenarios on edited boards, unless the journal has the answer.
class Trials {
 public:
  struct Order {
    const Scenario* scenario = nullptr;
    ProbeSettings probe = {};
    std::size_t switches = 0;  ///< That the edited files hold.
    std::size_t slot_on = 0;   ///< With 0, all are off and watched.
    bool must_pass = false;
    std::function<void(const Record&)> done;
  };

  Trials(const Subject& subject, const Chains& chains, std::size_t jobs,
         const std::filesystem::path& journal_file);

  /// From within `done`, it goes before all that wait.
  void add(Order order);
  /// Until none waits, or one that must pass has failed. False if it was interrupted.
  bool run();

  /// The results of those that had to pass and did not.
  [[nodiscard]] const std::vector<Result>& failures() const { return failures_; }
  [[nodiscard]] std::size_t count_run() const { return count_run_; }
  [[nodiscard]] std::size_t count_recalled() const { return count_recalled_; }

 private:
  std::optional<Job> next();
  Job job_for(const Order& order, const std::string& key);
  void conclude(const Order& order, const std::string& key, const Record& record);

  const Subject& subject_;
  const Chains& chains_;
  std::size_t jobs_;
  Journal journal_;
  TemporaryFolder switch_folder_;
  std::deque<Order> waiting_;
  bool is_running_ = false;
  std::vector<Result> failures_;
  std::size_t count_run_ = 0;
  std::size_t count_recalled_ = 0;
};

/// Whether a build's error is a verdict on the RTL, and not the end of a tool that was killed.
bool blames_the_rtl(const InputError& error);

}  // namespace daqloop::testbench::mutation
