#pragma once
#include <functional>
#include <span>

#include "daqloop/testbench/case.hpp"

namespace daqloop::testbench {

/// Runs the cases in up to `jobs` workers, and calls `finished` as each ends. A worker that dies
/// fails its case alone. Returns early, and false, on Ctrl-C or SIGTERM. Throws the InputError or
/// MachineError of a case.
bool run_cases(std::span<const Case> cases, const Chains& chains, std::size_t jobs,
               const std::function<void(std::size_t index, Result result)>& finished);

}  // namespace daqloop::testbench
