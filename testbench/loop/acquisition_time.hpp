#pragma once
#include "daqloop/core/parameters.hpp"

namespace daqloop::testbench {

/// Every chain takes a run's length as a time too.
inline constexpr const char* kAcquisitionTime = "run.acquisition_ms";
Parameter acquisition_time_parameter(
    const std::string& meaning =
        "In the place of run.frames: the nearest number at source.frame_rate_hz.");

// For the chains whose frames come at source.frame_rate_hz.

/// run.frames, or the nearest number that fills run.acquisition_ms. Throws InputError if both are
/// given and differ, or if that number is out of range.
std::int64_t planned_frames(const Parameters& parameters);
/// Writes that number into run.frames, so that the result shows it.
void settle_frames(Parameters& parameters);

}  // namespace daqloop::testbench
