#pragma once
#include "daqloop/sim/digitizer/beamline_plan.hpp"
#include "daqloop/testbench/digitizer/subject.hpp"

namespace daqloop::testbench::digitizer {

using sim::digitizer::BeamlinePlan;

/// source.*
ParameterTable source_parameters();
/// Turns the user's units into samples. Throws InputError for values that do not go together.
BeamlinePlan beamline_plan(const Parameters& parameters, const Digitizer& digitizer);

}  // namespace daqloop::testbench::digitizer
