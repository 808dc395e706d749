#pragma once
#include <string>
#include <vector>

#include "daqloop/sim/board/user_rtl.hpp"

namespace daqloop::sim {

/// The user's entities as Verilog modules with parameters. Synthesis fixes generics, so each module
/// picks among netlists, one for each set of values. It starts with none, and reports the values
/// that it lacks while Verilator elaborates it.
class VhdlDesign {
 public:
  /// Needs no tool.
  VhdlDesign(const UserRtl& theirs, const std::vector<SourceFile>& ours);

  [[nodiscard]] std::vector<SourceFile> verilog() const;
  /// Makes the netlists that this board lacks, and says whether there were any. Throws MachineError
  /// without GHDL, and InputError if it refuses the design.
  bool synthesize_for(const BoardRecipe& recipe, const RtlSources& rtl);
  [[nodiscard]] bool is_used() const;

  struct Member {
    std::string name;  ///< As the Verilog around it spells it.
    std::string mode;  ///< A port's direction, or a generic's type.
  };
  struct Netlist {
    std::vector<std::string> values;  ///< Of the generics.
    std::string suffix;               ///< Of its modules' names.
    std::string text;
  };
  struct Entity {
    std::string name;
    std::filesystem::path file;
    std::vector<Member> generics, ports;
    std::vector<Netlist> netlists;
  };

 private:
  void add_netlist(Entity& entity, const std::vector<std::string>& values);

  std::vector<SourceFile> files_;
  std::vector<Entity> entities_;
};

}  // namespace daqloop::sim
