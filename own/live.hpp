#pragma once
#include "daqloop/daqloop.hpp"
#include "daqloop/testbench/chain.hpp"

namespace daqloop::own {

/// `send` and `receive` for a user's chain. With no scenario its kernel runs, and not its judge.
std::shared_ptr<const testbench::LiveChain> live(const api::Chain& chain,
                                                 const testbench::Prepare& prepare,
                                                 std::uint16_t magic);

}  // namespace daqloop::own
