#pragma once
#include "daqloop/testbench/chain.hpp"
#include "daqloop/testbench/digitizer/subject.hpp"

namespace daqloop::testbench::digitizer {

/// `subject_of` makes a scenario's.
std::shared_ptr<const LiveChain> live(const Prepare& prepare,
                                      Subject (*subject_of)(Parameters&, const Digitizer&));

}  // namespace daqloop::testbench::digitizer
