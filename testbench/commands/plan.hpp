#pragma once
#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/commands/commands.hpp"

namespace daqloop::testbench {

/// A case for each scenario and seed; with no paths, of the shipped suite. Reads and checks them
/// all, so that bad input shows before any runs.
std::vector<Case> plan_cases(std::vector<std::filesystem::path> paths, const Options& options,
                             const Chains& chains);

}  // namespace daqloop::testbench
