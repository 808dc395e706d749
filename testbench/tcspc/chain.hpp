#pragma once
#include "daqloop/testbench/chain.hpp"

namespace daqloop::testbench::tcspc {

/// The 32 x 32 SPAD camera for fluorescence lifetime imaging.
Chain chain();

}  // namespace daqloop::testbench::tcspc
