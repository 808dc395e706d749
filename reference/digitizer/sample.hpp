#pragma once
#include <cstdint>

#include "daqloop/core/digitizer/records.hpp"

namespace daqloop::reference::digitizer {

using namespace daqloop::digitizer;

/// One sample on its way through the stages.
struct Sample {
  std::uint64_t position = 0;
  std::int64_t value = 0;  ///< With the polarity applied.
  std::uint32_t age = kNoGate;
  bool captured = false;  ///< Part of a raw capture.
  Level level = {};       ///< Once the level tracker has passed it on.
};

}  // namespace daqloop::reference::digitizer
