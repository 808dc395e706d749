#pragma once
#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/replay/fault.hpp"

namespace daqloop::testbench {

/// A case, and the fault that it was seen to have.
struct Failure {
  Case planned;
  Fault fault;
};

/// Simulated cycles for each search among reruns. Not a time, so that the outcome is the same on
/// any machine.
inline constexpr std::uint64_t kSearchCycles = 40'000'000;

/// How long a rerun may look for this fault.
std::uint64_t patience_cycles(const Fault& fault);

/// Runs a case in a worker of its own. Throws Interrupted on Ctrl-C, and what the case throws.
Result rerun(const Case& planned, const Chains& chains);

struct CutDown {
  Failure shortest;
  /// That case, or a longer one that fails alike, if it was seen to pass without the user's RTL.
  std::optional<Case> repair_test;
};

/// The shortest and plainest case that was seen to fail in the same way. What it changes is added
/// to the case's overrides. Throws as rerun() does.
CutDown cut_down(const Failure& failure, const Chains& chains);

}  // namespace daqloop::testbench
