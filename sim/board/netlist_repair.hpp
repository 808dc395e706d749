#pragma once
#include <functional>
#include <string>
#include <vector>

#include "daqloop/sim/board/sources.hpp"

namespace daqloop::sim {

/// The Verilog netlist of these VHDL files, with the known faults of GHDL 2.0 mended. `netlist`
/// gives GHDL's output in a format. Throws InputError for a fault that cannot be mended.
std::string repaired_netlist(const std::function<std::string(const std::string& format)>& netlist,
                             const std::vector<SourceFile>& files);

/// A netlist's line, cut at its spaces.
std::vector<std::string> words_of(const std::string& line);

}  // namespace daqloop::sim
