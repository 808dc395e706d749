#pragma once
#include "daqloop/daqloop.hpp"
#include "daqloop/testbench/chain.hpp"

namespace daqloop::own {

/// The shipped chains, and then these. Throws InputError for one that is wrongly declared.
testbench::Chains with_own_chains(const std::vector<api::Chain>& own);
/// Where a folder that a chain names lies.
std::filesystem::path located(const std::filesystem::path& folder);

}  // namespace daqloop::own
