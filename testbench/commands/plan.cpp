#include "daqloop/testbench/commands/plan.hpp"

#include <algorithm>
#include <set>

#include "daqloop/core/files.hpp"
#include "daqloop/core/installation.hpp"
#include "daqloop/sim/board/sources.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/scenario.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

struct Resolved {
  const Chain* chain;
  Parameters parameters;
};

fs::path shipped_suite() {
  fs::path folder = install_root() / "share/daqloop/scenarios";
  if (!is_directory(folder)) {
    throw MachineError("{}: the shipped scenarios are missing: install daqloop again",
                       folder.string());
  }
  return folder;
}

ParameterTable keys_of_all(const std::vector<fs::path>& files, const Chains& chains) {
  std::set<const Chain*> used;
  for (const fs::path& file : files) used.insert(&chain_of_scenario(file, chains));
  ParameterTable keys;
  for (const Chain* chain : used) {
    for (Parameter& key : chain->parameters()) keys.push_back(std::move(key));
  }
  return keys;
}

Resolved resolved(const Case& planned, const Chains& chains) {
  const Chain& chain = chain_named(chains, planned.chain, planned.name);
  return {&chain, resolve(planned, chain)};
}

// The user's modules go to the boards that they are meant for. If there is none, they go to all,
// and the builder says that they replace nothing.
void hand_out_rtl(std::vector<Case>& cases, const fs::path& folder, const Chains& chains) {
  std::vector<std::pair<sim::BoardRecipe, bool>> known;
  bool is_meant_for_any = false;
  for (Case& planned : cases) {
    const auto [chain, parameters] = resolved(planned, chains);
    if (!runs_rtl(parameters) || !planned.skip_reason.empty()) continue;
    const sim::BoardRecipe recipe = chain->board_of ? chain->board_of(parameters) : chain->board;
    auto found = std::find_if(known.begin(), known.end(),
                              [&](const auto& each) { return each.first == recipe; });
    if (found == known.end())
      found = known.emplace(found, recipe, sim::is_meant_for_board(recipe, folder));
    if (found->second) planned.rtl_folder = folder.string();
    is_meant_for_any = is_meant_for_any || found->second;
  }
  if (is_meant_for_any) return;
  for (Case& planned : cases) planned.rtl_folder = folder.string();
}

void refuse_options_for_rtl(const std::vector<Case>& cases, const Options& options,
                            const Chains& chains) {
  for (const Case& planned : cases) {
    const Parameters parameters = resolved(planned, chains).parameters;
    if (!runs_rtl(parameters)) refuse_rtl_settings(parameters, true);
  }
  if (options.waveform)
    throw InputError("--waveform {}: no scenario runs the RTL", *options.waveform);
  if (options.resources) throw InputError("--resources: no scenario runs the RTL");
  if (!options.rtl.empty()) {
    throw InputError("--rtl {}: no scenario runs the RTL, so it would not be tested",
                     options.rtl.string());
  }
}

}  // namespace

std::vector<Case> plan_cases(std::vector<fs::path> paths, const Options& options,
                             const Chains& chains) {
  const std::set<fs::path>& own_suites = Installation::current().own_suites;
  if (paths.empty()) paths.assign(own_suites.begin(), own_suites.end());
  if (paths.empty()) paths.push_back(shipped_suite());
  std::vector<Case> cases;
  CaseNames names;
  const std::vector<fs::path> files = find_scenarios(paths);
  const ParameterTable keys = keys_of_all(files, chains);
  for (const fs::path& file : files) {
    const bool was_named = std::find(paths.begin(), paths.end(), file) != paths.end();
    std::optional<std::int64_t> seed = options.seed;
    for (std::size_t i = 0; i < options.seeds; ++i) {
      Case& planned =
          cases.emplace_back(load_scenario(file, options.overrides, chains, keys, seed));
      if ((options.no_skips || was_named) && !planned.skip_reason.empty()) {
        throw InputError("{}: {}", file.string(), planned.skip_reason);
      }
      const auto used = std::get<std::int64_t>(planned.settings.at("run.seed").value);
      planned.name = names.unique(options.seeds > 1 ? fmt::format("{}-seed{}", planned.name, used)
                                                    : planned.name);
      planned.scenario_file = file.string();
      planned.overrides = options.overrides;
      seed = used + 1;
    }
  }
  const auto uses_rtl = [&](const Case& planned) {
    return planned.skip_reason.empty() && runs_rtl(resolved(planned, chains).parameters);
  };
  if (std::none_of(cases.begin(), cases.end(), uses_rtl))
    refuse_options_for_rtl(cases, options, chains);
  if (!options.rtl.empty()) hand_out_rtl(cases, options.rtl, chains);
  return cases;
}

}  // namespace daqloop::testbench
