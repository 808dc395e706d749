#pragma once
#include <string_view>
#include <vector>

#include "daqloop/testbench/case.hpp"

namespace daqloop::testbench {

/// For "I/N", every Nth case from the Ith on; for an empty text, all. Throws InputError for any
/// other text, and for a share with no case.
std::vector<Case> shard_of(std::vector<Case> cases, std::string_view shard);

}  // namespace daqloop::testbench
