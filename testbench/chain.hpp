#pragma once
#include <optional>
#include <string>
#include <vector>

#include "daqloop/testbench/process_job.hpp"
#include "daqloop/testbench/trial.hpp"

namespace daqloop::testbench {

/// One instrument's path. No command knows a chain by anything but this.
struct Chain {
  std::string name;
  sim::BoardRecipe board;  ///< With no parameters.
  /// For scenarios, beside those that every loop has.
  ParameterTable (*parameters)();
  /// Throws InputError for values that do not go together. Quick: it runs before any case does.
  void (*validate)(const Parameters& parameters);
  /// One pass through the loop. Writes values that it derives, such as a fit window, back into the
  /// trial's parameters.
  void (*run)(const Trial& trial, Result& result);

  ParameterTable (*process_parameters)();
  Findings (*process)(const ProcessJob& job, Parameters& parameters);
  std::optional<Streaming> streaming = {};
};

using Chains = std::vector<Chain>;

/// The chains that ship with daqloop.
Chains shipped_chains();
/// Throws InputError, which starts with `origin`, if there is none of that name.
const Chain& chain_named(const Chains& chains, const std::string& name, const std::string& origin);

}  // namespace daqloop::testbench
