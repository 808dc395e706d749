#pragma once
#include "daqloop/testbench/chain.hpp"

namespace daqloop::testbench::digitizer {

/// A multi-channel digitizer whose FPGA reduces pulse trains to records, peaks or energies.
Chain chain();

}  // namespace daqloop::testbench::digitizer
