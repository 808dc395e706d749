#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "daqloop/core/digitizer/settings.hpp"

namespace daqloop::host::digitizer {

using namespace daqloop::digitizer;

/// Energy settings that fit a capture, all within the ranges of Settings.
struct WindowSetup {
  std::uint32_t delay_samples = 0;
  double period_samples = 0;
  double period_error_samples = 0;  ///< One sigma; NaN for trains of one pulse.
  std::uint32_t pulses = 0;
  Window noise;
  Window pulse;
  double first_peak_samples = 0;     ///< From the gate to the maximum of the train's first pulse.
  std::vector<std::string> remarks;  ///< Sentences on what the user should know or check.
};

/// Each capture is one channel's samples from a gate on, with the polarity applied. Gives the
/// reason in words if they show no regular train, or leave no room for the windows.
std::variant<WindowSetup, std::string> find_windows(
    std::span<const std::vector<std::uint16_t>> captures);

}  // namespace daqloop::host::digitizer
