#pragma once
#include <cstdint>
#include <map>
#include <string>

#include "daqloop/sim/board/builder.hpp"

namespace daqloop::testbench {

/// Rises with each change of the mapping, since counts of two flows say nothing about the RTL.
constexpr int kSynthesisFlow = 1;

/// The names of the counts, as result.json has them.
constexpr const char* kResourceKinds[] = {"luts", "flip_flops", "latches",
                                          "rams", "ram_bits",   "multipliers"};

/// Of each of kResourceKinds.
using ResourceCounts = std::map<std::string, std::uint64_t>;

/// The first line of `yosys -V`. Throws MachineError if there is no Yosys that works.
std::string yosys_version();

/// Maps the board with Yosys, or finds that in the cache. Throws InputError, with the cause, if
/// Yosys cannot read all of it. Safe to call from several threads.
ResourceCounts synthesize(const sim::BoardRecipe& recipe,
                          const std::vector<sim::RtlFile>& simulated, const std::string& yosys);

}  // namespace daqloop::testbench
