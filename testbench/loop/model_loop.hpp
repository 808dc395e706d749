#pragma once
#include "daqloop/testbench/loop/bench.hpp"
#include "daqloop/testbench/loop/host_end.hpp"

namespace daqloop::testbench {

/// Plays the source through the board's model, straight to the host.
void run_model_loop(Bench& bench, FrameBook& frames, HostEnd& host, LinkLedger& sent);

}  // namespace daqloop::testbench
