#pragma once
#include <map>
#include <string>
#include <vector>

#include "daqloop/testbench/chain.hpp"
#include "daqloop/testbench/replay/probe.hpp"

namespace daqloop::testbench {

struct Setting {
  Value value;
  std::string origin;  ///< For messages.
};

/// All that one run through the loop depends on.
struct Case {
  std::string name;
  std::string chain;
  std::string description;
  std::map<std::string, Setting> settings;  ///< Where they differ from the defaults.
  kernels::Backend backend = kernels::Backend::cpu;
  std::string rtl_folder;          ///< The user's modules; empty for none.
  std::string capture_file;        ///< Written if run.capture is on.
  std::string skip_reason;         ///< Not empty if it cannot run here, for want of its recording.
  std::string scenario_file = {};  ///< With `overrides`, as the user gave them: for a replay.
  std::vector<std::string> overrides = {};
  ProbeSettings probe = {};
};

/// Every parameter that a chain's scenarios can set.
ParameterTable scenario_parameters(const Chain& chain);
/// Throws InputError if a setting is wrong, alone or beside another.
Parameters resolve(const Case& planned, const Chain& chain);

/// The result of a case that did not run to its end: it fails, unless it is one to skip.
Result unfinished_result(const Case& planned, const Chains& chains, std::string cause);

/// Throws InputError for bad settings or files, and MachineError if the machine lacks something.
/// A fault in the RTL is neither: it fails a check.
Result run_case(const Case& planned, const Chains& chains);

}  // namespace daqloop::testbench
