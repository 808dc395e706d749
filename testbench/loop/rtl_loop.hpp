#pragma once
#include <filesystem>

#include "daqloop/testbench/loop/bench.hpp"
#include "daqloop/testbench/loop/host_end.hpp"

namespace daqloop::testbench {

/// Sets the Verilated board up, plays the source through it to the host, and stops it. Adds the
/// checks on the board to `findings` and its counts to `ledger`. Returns false if the run was cut
/// short, which it is at the first fault at the board's pins; a failed check then says why.
/// `capture` is a pcap file to write, or empty.
bool run_rtl_loop(const Parameters& parameters, const std::filesystem::path& board_library,
                  const std::filesystem::path& capture, Bench& bench, FrameBook& frames,
                  HostEnd& host, Ledger& ledger, Findings& findings);

}  // namespace daqloop::testbench
