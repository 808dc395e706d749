#include "daqloop/testbench/live/plan.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "daqloop/core/files.hpp"
#include "daqloop/testbench/live/framed.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/scenario.hpp"

namespace daqloop::testbench {
namespace {

LiveChain live_of(const Chain& chain) {
  if (chain.live) return *chain.live;
  if (!chain.prepare) throw InputError("the chain {} can neither send nor receive", chain.name);
  const auto no_monitor = [name = chain.name](const StationJob&) -> Monitor {
    throw InputError("the chain {}: its kernels run only against a scenario, and not in a ramp",
                     name);
  };
  return framed_live(chain.prepare, no_monitor, {});
}

ParameterTable table_of(const Chain& chain, const LiveChain& live) {
  ParameterTable table = scenario_parameters(chain);
  for (const Parameter& row : live.parameters) {
    std::erase_if(table, [&](const Parameter& other) { return other.name == row.name; });
    table.push_back(row);
  }
  return table;
}

bool applies_without_truth(const LiveChain& live, const std::string& name) {
  return std::ranges::any_of(live.settings,
                             [&](const std::string& start) { return name.starts_with(start); });
}

bool needs_simulation(const ParameterTable& table, const std::string& name, const Setting& value) {
  if (name == "board.max_payload_bytes") return false;  // It may decide the datagrams' size.
  if (name == "board.kind" || name == "host.transport" || name == "host.timeout_us") return true;
  if (name == "run.estimators" || name == "run.pictures") return true;
  Parameters alone(table);
  alone.set(name, value.value, value.origin);
  try {
    refuse_rtl_settings(alone, true);
    return false;
  } catch (const InputError&) {
    return true;
  }
}

void take_jobs(const Options& options, Parameters& parameters) {
  if (options.jobs == 0) return;
  if (parameters.origin("host.threads") == "--set")
    throw InputError("--jobs: says the same as --set host.threads: give one of them");
  parameters.set("host.threads", static_cast<std::int64_t>(options.jobs), "--jobs");
}

}  // namespace

void LivePlan::store(const Parameters& used) {
  result.parameters = values_of(used);
  if (has_scenario) return;
  std::erase_if(result.parameters,
                [&](const auto& entry) { return !applies_without_truth(live, entry.first); });
}

std::vector<std::filesystem::path> LivePlan::inputs() const {
  std::vector<std::filesystem::path> files;
  for (const auto& [name, value] : values_of(parameters)) add_inputs(value, files);
  return files;
}

Parameters take_overrides(const ParameterTable& table, std::vector<std::string>& overrides) {
  Parameters taken(table);
  for (const std::string& text : std::exchange(overrides, {})) {
    const auto [name, setting] = parse_override(text, table);
    if (std::ranges::count(table, name, &Parameter::name) > 0) {
      taken.set(name, setting.value, setting.origin);
    } else {
      overrides.push_back(text);
    }
  }
  return taken;
}

LivePlan plan_scenario(const LiveOptions& options, const Chains& chains) {
  open_input(options.subject);
  const Case planned =
      load_scenario(options.subject, options.common.overrides, chains, {}, options.common.seed);
  if (!planned.skip_reason.empty())
    throw InputError("{}: {}", options.subject, planned.skip_reason);
  const Chain& chain = chain_named(chains, planned.chain, options.subject);
  LivePlan plan{
      live_of(chain), resolve(planned, chain), true,
      Result{.name = planned.name, .chain = chain.name, .description = planned.description}};
  std::vector<std::string> unused;
  for (const auto& [name, setting] : planned.settings) {
    if (!needs_simulation(plan.parameters.table(), name, setting)) continue;
    if (setting.origin == "--set") throw plan.parameters.error(name, "acts only in a simulation");
    if (name != "board.kind") unused.push_back(name);
  }
  if (!unused.empty()) {
    plan.result.findings.notes.push_back(fmt::format(
        "Not applied, since they act only in a simulation: {}.", fmt::join(unused, ", ")));
  }
  plan.parameters.set("run.estimators", Texts(), "the command");
  plan.parameters.set("run.pictures", true, "the command");
  plan.parameters.set("board.kind", std::string("model"), "the command");
  take_jobs(options.common, plan.parameters);
  plan.result.seed = plan.parameters.integer_as<std::uint64_t>("run.seed");
  return plan;
}

LivePlan plan_chain(const Chain& chain, const LiveOptions& options) {
  const LiveChain live = live_of(chain);
  LivePlan plan{live, Parameters(table_of(chain, live)), false,
                Result{.name = chain.name, .chain = chain.name}};
  for (const std::string& text : options.common.overrides) {
    const auto [name, setting] = parse_override(text, plan.parameters.table());
    plan.parameters.set(name, setting.value, setting.origin);
    if (!applies_without_truth(live, name)) {
      throw plan.parameters.error(name,
                                  fmt::format("has no effect without a scenario; these have: {}",
                                              fmt::join(live.settings, ", ")));
    }
  }
  take_jobs(options.common, plan.parameters);
  return plan;
}

std::vector<host::Endpoint> endpoints_of(const LiveOptions& options, std::size_t count) {
  const std::string address = options.address.value_or(host::Endpoint().address);
  if (in_addr parsed{}; inet_pton(AF_INET, address.c_str(), &parsed) != 1)
    throw InputError("'{}' is not an IPv4 address such as 127.0.0.1", address);
  std::vector<host::Endpoint> endpoints;
  if (options.ports.size() > 1) {
    for (const std::uint16_t port : options.ports) endpoints.push_back({address, port});
    return endpoints;
  }
  const std::size_t first = options.ports.empty() ? kDefaultPort : options.ports[0];
  if (first + count - 1 > UINT16_MAX)
    throw InputError("--port {}: the board needs {} in a row, and 65535 is the last", first, count);
  for (std::size_t i = 0; i < count; ++i)
    endpoints.push_back({address, static_cast<std::uint16_t>(first == 0 ? 0 : first + i)});
  return endpoints;
}

void refuse_options(std::initializer_list<std::pair<bool, std::string_view>> options,
                    std::string_view cause) {
  for (const auto& [is_given, name] : options) {
    if (is_given) throw InputError("{}: {}", name, cause);
  }
}

}  // namespace daqloop::testbench
