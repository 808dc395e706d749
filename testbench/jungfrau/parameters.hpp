#pragma once
#include "daqloop/core/jungfrau/detector.hpp"
#include "daqloop/core/parameters.hpp"
#include "daqloop/sim/jungfrau/bus.hpp"

namespace daqloop::testbench::jungfrau {

ParameterTable parameters();
void validate(const Parameters& parameters);

/// A recording may have another detector than the parameters say.
void validate_ports(const Parameters& parameters, const daqloop::jungfrau::Detector& detector);

/// With every module taken.
daqloop::jungfrau::Detector detector_of(const Parameters& parameters);
sim::jungfrau::BusSettings bus_settings(const Parameters& parameters);

}  // namespace daqloop::testbench::jungfrau
