#pragma once
#include "daqloop/core/parameters.hpp"
#include "daqloop/daqloop.hpp"
#include "daqloop/testbench/loop/prepare.hpp"

namespace daqloop::own {

/// The chain's own parameters and the shell's. Throws InputError for a wrong declaration.
ParameterTable parameter_table(const api::Chain& chain);
void validate_shell(const Parameters& parameters);

struct Prepared {
  api::Setup setup;
  bool knows_of_gpu = false;
};

/// Calls the chain's set_up. Throws InputError if it refuses the values or passes one over, or if
/// what it gives does not fit the shell.
Prepared set_up(const api::Chain& chain, const Parameters& parameters, kernels::Backend backend);

}  // namespace daqloop::own
