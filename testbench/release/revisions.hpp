#pragma once
#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

/// Asks git about the user's RTL files, and adds a section that lists them.
void note_revisions(Outcome& outcome);

}  // namespace daqloop::testbench
