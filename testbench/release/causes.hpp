#pragma once
#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

/// Where several cases failed, groups them by their first fault. Prints the groups, and adds a
/// section with them.
void group_failures(Outcome& outcome);

}  // namespace daqloop::testbench
