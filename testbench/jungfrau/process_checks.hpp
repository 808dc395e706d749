#pragma once
#include "daqloop/testbench/jungfrau/recording.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench::jungfrau {

/// check.*
ParameterTable process_check_parameters();
/// Lost packets on the taken modules' ports, and frames that the recording lacks.
void check_delivery(const Parameters& parameters, const Recording& recording,
                    const Detector& detector, Findings& findings);

}  // namespace daqloop::testbench::jungfrau
