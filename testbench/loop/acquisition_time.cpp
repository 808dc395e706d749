#include "daqloop/testbench/loop/acquisition_time.hpp"

#include <fmt/format.h>

#include <cmath>

namespace daqloop::testbench {
namespace {

constexpr const char* kFrames = "run.frames";

}  // namespace

Parameter acquisition_time_parameter(const std::string& meaning) {
  return Parameter::number(kAcquisitionTime, Owner::run, 0, 0, 1e9, meaning + " 0 if not used.");
}

std::int64_t planned_frames(const Parameters& parameters) {
  if (parameters.is_default(kAcquisitionTime)) return parameters.integer(kFrames);
  const double frames = std::round(parameters.number(kAcquisitionTime) *
                                   parameters.number("source.frame_rate_hz") / 1000);
  const Parameter& row = *parameters.find(kFrames);
  if (frames < row.minimum || frames > row.maximum) {
    throw parameters.error(kAcquisitionTime, fmt::format("gives {:.0f} frames, which must be {}",
                                                         frames, row.accepted()));
  }
  const auto whole = static_cast<std::int64_t>(frames);
  if (parameters.is_set(kFrames) && parameters.integer(kFrames) != whole)
    throw parameters.error(kFrames,
                           fmt::format("does not go with {}: give one of them", kAcquisitionTime));
  return whole;
}

void settle_frames(Parameters& parameters) {
  if (!parameters.is_default(kAcquisitionTime))
    parameters.set(kFrames, planned_frames(parameters), fmt::format("from {}", kAcquisitionTime));
}

}  // namespace daqloop::testbench
