#pragma once
#include "daqloop/testbench/optical/subject.hpp"

namespace daqloop::testbench::optical {

/// Adds a case's metrics, table of beats, figures and maps, as `process` gives them.
void present(const Observation& observation, Findings& findings);

}  // namespace daqloop::testbench::optical
