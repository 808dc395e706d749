#pragma once
#include <functional>
#include <optional>
#include <span>

#include "daqloop/testbench/case.hpp"

namespace daqloop::testbench {

struct Job {
  Case planned;
  std::function<void(Result result)> finished;
  /// Takes the case's InputError. If null, that is thrown.
  std::function<void(const InputError& error)> refused = {};
};

/// Asks `next` whenever a worker is free, until it has nothing and no job runs. So the end of one
/// job can lead to another. Otherwise as run_cases().
bool run_jobs(const std::function<std::optional<Job>()>& next, const Chains& chains,
              std::size_t workers);

/// Runs the cases in up to `jobs` workers, and calls `finished` as each ends. A worker that dies
/// fails its case alone. Returns early, and false, on Ctrl-C or SIGTERM. Throws the InputError or
/// MachineError of a case.
bool run_cases(std::span<const Case> cases, const Chains& chains, std::size_t jobs,
               const std::function<void(std::size_t index, Result result)>& finished);

}  // namespace daqloop::testbench
