#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/commands/common.hpp"

namespace daqloop::testbench {

void list_parameters(const Chain& chain, bool of_process) {
  show("| Parameter | Default | Unit | Accepts | Acts on | Meaning |\n|---|---|---|---|---|---|\n");
  for (const Parameter& row :
       of_process ? chain.process_parameters() : scenario_parameters(chain)) {
    show(fmt::format("| `{}` | `{}` | {} | {} | {} | {} |\n", row.name,
                     daqloop::to_text(row.fallback), row.unit(), row.accepted(),
                     daqloop::to_text(row.owner), row.meaning));
  }
}

}  // namespace daqloop::testbench
