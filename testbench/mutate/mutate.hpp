#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "daqloop/testbench/commands/commands.hpp"

namespace daqloop::testbench {

struct MutationOptions {
  std::optional<std::size_t> sample;
  std::vector<std::string> modules;  ///< To draw from; empty for all.
  std::vector<std::string> ids;      ///< In the place of a draw.
  std::optional<double> minimum_percent;
  bool lists_only = false;
  bool builds_separately = false;
};

/// Seeds faults into the RTL of these scenarios, or of the shipped suite. As the other commands.
bool mutate(std::vector<std::filesystem::path> paths, const MutationOptions& wanted,
            const Options& options, const Chains& chains);

}  // namespace daqloop::testbench
