#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daqloop/testbench/loop/prepare.hpp"
#include "daqloop/testbench/process_job.hpp"
#include "daqloop/testbench/trial.hpp"

namespace daqloop::testbench {

struct LiveChain;

/// One instrument's path. No command knows a chain by anything but this.
struct Chain {
  std::string name;
  sim::BoardRecipe board;  ///< With no parameters.
  /// For scenarios, beside those that every loop has.
  std::function<ParameterTable()> parameters;
  /// Throws InputError for values that do not go together. Quick: it runs before any case does.
  std::function<void(const Parameters& parameters)> validate;
  /// One pass through the loop. Writes values that it derives, such as a fit window, back into the
  /// trial's parameters.
  std::function<void(const Trial& trial, Result& result)> run;

  /// Both are null for a chain that reads no recordings.
  ParameterTable (*process_parameters)() = nullptr;
  Findings (*process)(const ProcessJob& job, Parameters& parameters) = nullptr;
  std::optional<Streaming> streaming = {};

  Prepare prepare = {};                        ///< For a chain whose datagrams have our header.
  std::shared_ptr<const LiveChain> live = {};  ///< For `send` and `receive`.
  /// The board of a scenario, where that decides it. Null if it is always `board`.
  std::function<sim::BoardRecipe(const Parameters& parameters)> board_of = {};
};

using Chains = std::vector<Chain>;

/// The chains that ship with daqloop.
Chains shipped_chains();
/// Throws InputError, which starts with `origin`, if there is none of that name.
const Chain& chain_named(const Chains& chains, const std::string& name, const std::string& origin);

}  // namespace daqloop::testbench
