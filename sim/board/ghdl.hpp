#pragma once
#include <set>
#include <string>
#include <vector>

#include "daqloop/sim/board/sources.hpp"

namespace daqloop::sim {

/// An entity as a Verilog netlist, cached by content. `generics` are flags such as -gWidth=8.
/// Throws MachineError without GHDL, and InputError with its errors.
std::string synthesize(const std::vector<SourceFile>& files, const std::string& entity,
                       const std::vector<std::string>& generics);

/// Gives each module its name in lower case plus `suffix`, so that netlists can stand side by side.
/// Drops the empty modules that stand for components which are not among the `entities`.
std::string with_suffix(std::string netlist, const std::string& suffix,
                        const std::set<std::string>& entities);

struct NetlistPort {
  std::string name;
  int high = 0;  ///< Its top bit.
};
std::vector<NetlistPort> netlist_ports(const std::string& netlist, const std::string& module);

}  // namespace daqloop::sim
