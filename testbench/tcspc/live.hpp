#pragma once
#include <memory>

#include "daqloop/testbench/chain.hpp"

namespace daqloop::testbench::tcspc {

std::shared_ptr<const LiveChain> live(const Prepare& prepare);

}  // namespace daqloop::testbench::tcspc
