#pragma once
#include <optional>

#include "daqloop/testbench/commands/commands.hpp"
#include "daqloop/testbench/release/baseline.hpp"

namespace daqloop::testbench {

/// Before the cases run. Throws MachineError if --resources was given and there is no Yosys.
void require_yosys(const Options& options);

/// With --resources, or a baseline that has counts: prints and adds what each board takes of an
/// FPGA, or why that is unknown. It does not alter the verdict.
void count_resources(const Options& options, const std::optional<Baseline>& baseline,
                     Outcome& outcome);

}  // namespace daqloop::testbench
