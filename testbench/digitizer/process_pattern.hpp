#pragma once
#include <string>

#include "daqloop/host/digitizer/offset_pattern.hpp"
#include "daqloop/testbench/digitizer/recording_plan.hpp"

namespace daqloop::testbench::digitizer {

struct ChannelPattern {
  host::digitizer::OffsetPattern offsets;
  bool restarts = false;  ///< With each trace. Else it runs on from one to the next.
  double rms_codes = NAN;
};

/// The offset pattern that input.pattern_samples asks for, from the channel's own samples, with a
/// note in the plan. Throws InputError if they cannot show it, or its phase is not known.
ChannelPattern find_pattern(Recording& recording, const ChannelSurvey& channel, ChannelPlan& plan);

}  // namespace daqloop::testbench::digitizer
