#pragma once
#include "daqloop/testbench/optical/subject.hpp"

namespace daqloop::testbench::optical {

/// Holds every delay and every filtered sample against the reference, which knows no tiles.
void examine_filter(const Observation& observation, Findings& findings);

/// Filters the video again in one piece, which must give the same bits.
void examine_tiling(const Observation& observation, Findings& findings);

}  // namespace daqloop::testbench::optical
