#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "daqloop/sim/board/sources.hpp"

// Whether the user's modules fit where ours were. These throw InputError.
namespace daqloop::sim {

/// Refuses a port of a replaced module that points the other way than in `ours`.
void check_directions(const std::vector<SourceFile>& ours, const RtlSources& rtl);

/// Reads what Verilator said and left in `folder`, whether it failed or not. Refuses a wrong port
/// of a replaced module, a missing module, and a file that was read but not hashed.
void check_verilated(const std::string& output, const std::filesystem::path& folder,
                     const RtlSources& rtl);

}  // namespace daqloop::sim
