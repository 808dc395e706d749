#pragma once
#include "daqloop/testbench/optical/subject.hpp"

// A Ceres fit of filtered upstrokes, as the yardstick for the maps' activation times.
namespace daqloop::testbench::optical {

/// heart_parameters() does not hold these, but a simulated heart needs them too, and brings this
/// examiner itself.
ParameterTable yardstick_parameters();

/// A pixel's true activation nearest to a time; NaN where it is not to be judged.
using TrueActivation = std::function<double(std::size_t pixel, double near_ms)>;

/// Needs no truth. It adds nothing if `check.upstroke_fits` is 0. Throws InputError.
Examiner upstroke_yardstick(const Parameters& parameters, const TrueActivation& truth = {});

}  // namespace daqloop::testbench::optical
