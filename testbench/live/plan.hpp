#pragma once
#include "daqloop/host/udp_socket.hpp"
#include "daqloop/testbench/live/commands.hpp"
#include "daqloop/testbench/live/live_chain.hpp"

namespace daqloop::testbench {

inline constexpr std::uint16_t kDefaultPort = 50'001;

/// The chain and the settings that `send` or `receive` work with.
struct LivePlan {
  LiveChain live;
  Parameters parameters;
  bool has_scenario = false;
  Result result;  ///< With its names, and notes on the settings.

  /// Enters those values that have an effect in the result.
  void store(const Parameters& used);
  /// Whatever in the settings could name a file.
  [[nodiscard]] std::vector<std::filesystem::path> inputs() const;
};

// These throw InputError, also for a --set that would have no effect.

LivePlan plan_scenario(const LiveOptions& options, const Chains& chains);
LivePlan plan_chain(const Chain& chain, const LiveOptions& options);

/// Moves those overrides whose keys are in `table` into the result.
Parameters take_overrides(const ParameterTable& table, std::vector<std::string>& overrides);

/// The ports that were given, or `count` in a row from the only one. 0 stays 0.
std::vector<host::Endpoint> endpoints_of(const LiveOptions& options, std::size_t count);

/// Throws InputError for the first option that is given.
void refuse_options(std::initializer_list<std::pair<bool, std::string_view>> options,
                    std::string_view cause);

}  // namespace daqloop::testbench
