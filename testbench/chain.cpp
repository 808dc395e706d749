#include "daqloop/testbench/chain.hpp"

#include <fmt/format.h>

#include "daqloop/testbench/digitizer/chain.hpp"
#include "daqloop/testbench/jungfrau/chain.hpp"
#include "daqloop/testbench/optical/chain.hpp"
#include "daqloop/testbench/tcspc/chain.hpp"

namespace daqloop::testbench {

Chains shipped_chains() {
  return {tcspc::chain(), digitizer::chain(), jungfrau::chain(), optical::chain()};
}

const Chain& chain_named(const Chains& chains, const std::string& name, const std::string& origin) {
  std::vector<std::string> names;
  for (const Chain& chain : chains) {
    if (chain.name == name) return chain;
    names.push_back(chain.name);
  }
  throw InputError("{}: unknown chain '{}'; the chains are: {}", origin, name,
                   fmt::join(names, ", "));
}

}  // namespace daqloop::testbench
