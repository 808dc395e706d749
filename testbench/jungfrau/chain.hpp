#pragma once
#include "daqloop/testbench/chain.hpp"

namespace daqloop::testbench::jungfrau {

/// The JUNGFRAU X-ray detector: from 32 ADC streams to compressed photon counts.
Chain chain();

}  // namespace daqloop::testbench::jungfrau
