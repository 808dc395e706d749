#pragma once
#include <span>

#include "daqloop/testbench/digitizer/recording_plan.hpp"

namespace daqloop::testbench::digitizer {

/// Whether the user has set any of the energy's windows, or their timing. Throws InputError if
/// energy.find_windows is set as well.
bool has_given_windows(const Parameters& parameters);

/// Looks for a regular train in each channel in turn, and writes the first set-up that it finds
/// into every plan. Adds the check `windows_found`, and returns its verdict.
bool set_up_windows(Recording& recording, std::span<ChannelPlan> plans, Findings& findings);

}  // namespace daqloop::testbench::digitizer
