#pragma once
#include "daqloop/testbench/chain.hpp"
#include "daqloop/testbench/optical/subject.hpp"

namespace daqloop::testbench::optical {

/// `subject_of` makes a scenario's.
std::shared_ptr<const LiveChain> live(const Prepare& prepare, Subject (*subject_of)(Parameters&));

}  // namespace daqloop::testbench::optical
