#pragma once
#include "daqloop/testbench/jungfrau/recording.hpp"
#include "daqloop/testbench/jungfrau/survey.hpp"

namespace daqloop::testbench::jungfrau {

/// check.*
ParameterTable process_check_parameters();
/// Lost packets on the taken modules' ports, and frames that the recording lacks.
void check_delivery(const Parameters& parameters, const Recording& recording,
                    const Detector& detector, Findings& findings);
/// Whether the calibration fits the frames, in the worst of the taken modules.
void check_values(const Parameters& parameters, const Setup& setup, const Survey& survey,
                  Findings& findings);

}  // namespace daqloop::testbench::jungfrau
