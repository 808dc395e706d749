#pragma once
#include <span>

#include "daqloop/testbench/digitizer/recording_plan.hpp"

namespace daqloop::testbench::digitizer {

/// Tries the finished plan on the preview, and adds its checks and warnings. `noise` is a level.
void review(const Trial& trial, const ChannelSurvey& channel, std::span<const RoughPulse> pulses,
            double noise, ChannelPlan& plan);

}  // namespace daqloop::testbench::digitizer
