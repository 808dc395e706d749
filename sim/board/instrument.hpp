#pragma once
#include <filesystem>
#include <string_view>
#include <vector>

#include "daqloop/sim/board/sources.hpp"

// What a covered build changes in its copy of the RTL, and in the C++ made from it.
namespace daqloop::sim {

/// Each module gains a cover point of this name and its own, which tells where its instances are.
inline constexpr std::string_view kInstanceMark = "daqloop_instance_of_";

/// Keeps every line's number.
void instrument_for_coverage(std::vector<SourceFile>& files);

/// Has the C++ in Verilator's output folder compile, and count quickly.
void adapt_covered_model(const std::filesystem::path& model_folder);

}  // namespace daqloop::sim
