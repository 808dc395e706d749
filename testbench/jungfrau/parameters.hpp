#pragma once
#include "daqloop/core/jungfrau/detector.hpp"
#include "daqloop/core/parameters.hpp"
#include "daqloop/sim/jungfrau/bus.hpp"

namespace daqloop::testbench::jungfrau {

ParameterTable parameters();
void validate(const Parameters& parameters);

/// For what the source really has: a recording decides both. Writes its grid into `parameters`.
void validate_run(Parameters& parameters, const daqloop::jungfrau::Detector& detector,
                  std::uint64_t frames);

/// With every module taken.
daqloop::jungfrau::Detector detector_of(const Parameters& parameters);
sim::jungfrau::BusSettings bus_settings(const Parameters& parameters);

}  // namespace daqloop::testbench::jungfrau
