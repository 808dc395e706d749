#pragma once
#include "daqloop/testbench/process_job.hpp"

namespace daqloop::testbench {

/// One recording's findings from those of its ranks, in their order. It passes only if each does.
Findings merge_ranks(const std::vector<Findings>& of_ranks, const Streaming& streaming);

}  // namespace daqloop::testbench
