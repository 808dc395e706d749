#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "daqloop/core/files.hpp"
#include "daqloop/sim/board/sources.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/release/baseline.hpp"
#include "daqloop/testbench/release/causes.hpp"
#include "daqloop/testbench/release/revisions.hpp"
#include "daqloop/testbench/release/shard.hpp"
#include "daqloop/testbench/replay/explain.hpp"
#include "daqloop/testbench/runner.hpp"
#include "daqloop/testbench/scenario.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

ParameterTable keys_of_all(const std::vector<fs::path>& files, const Chains& chains) {
  std::set<const Chain*> used;
  for (const fs::path& file : files) used.insert(&chain_of_scenario(file, chains));
  ParameterTable keys;
  for (const Chain* chain : used) {
    for (Parameter& key : chain->parameters()) keys.push_back(std::move(key));
  }
  return keys;
}

// The user's modules go to the boards that they are meant for. If there is none, they go to all,
// and the builder says that they replace nothing.
void hand_out_rtl(std::vector<Case>& cases, const fs::path& folder, const Chains& chains) {
  std::set<std::string> meant;
  std::set<std::string> simulated;
  for (const Case& planned : cases) {
    const Chain& chain = chain_named(chains, planned.chain, planned.name);
    if (!runs_rtl(resolve(planned, chain)) || !planned.skip_reason.empty()) continue;
    sim::BoardRecipe recipe = chain.board;
    recipe.replacements = folder;
    if (simulated.insert(chain.name).second && sim::is_meant_for_board(recipe))
      meant.insert(chain.name);
  }
  for (Case& planned : cases) {
    if (meant.empty() || meant.contains(planned.chain)) planned.rtl_folder = folder.string();
  }
}

// Reads and checks every scenario before any runs.
std::vector<Case> plan(const std::vector<fs::path>& paths, const Options& options,
                       const Chains& chains) {
  std::vector<Case> cases;
  CaseNames names;
  bool uses_rtl = false;
  const std::vector<fs::path> files = find_scenarios(paths);
  const ParameterTable keys = keys_of_all(files, chains);
  for (const fs::path& file : files) {
    Case planned = load_scenario(file, options.overrides, chains, keys);
    planned.scenario_file = file.string();
    planned.overrides = options.overrides;
    const bool was_named = std::find(paths.begin(), paths.end(), file) != paths.end();
    if ((options.no_skips || was_named) && !planned.skip_reason.empty()) {
      throw InputError("{}: {}", file.string(), planned.skip_reason);
    }
    const Chain& chain = chain_named(chains, planned.chain, file.string());
    const Parameters parameters = resolve(planned, chain);
    uses_rtl = uses_rtl || (runs_rtl(parameters) && planned.skip_reason.empty());

    const std::string name = planned.name;
    for (std::size_t i = 0; i < options.seeds; ++i) {
      const auto seed =
          static_cast<std::int64_t>(options.seed.value_or(parameters.integer("run.seed")) + i);
      planned.settings["run.seed"] = {seed, "--seed"};
      if (i == 0 || i + 1 == options.seeds) resolve(planned, chain);
      planned.name = names.unique(options.seeds > 1 ? fmt::format("{}-seed{}", name, seed) : name);
      cases.push_back(planned);
    }
  }
  if (!options.rtl.empty()) hand_out_rtl(cases, options.rtl, chains);
  if (uses_rtl) return cases;
  for (const Case& planned : cases) {
    const Parameters parameters =
        resolve(planned, chain_named(chains, planned.chain, planned.name));
    if (!runs_rtl(parameters)) refuse_rtl_settings(parameters, true);
  }
  if (options.waveform) {
    throw InputError("--waveform {}: no scenario runs the RTL", *options.waveform);
  }
  if (!options.rtl.empty()) {
    throw InputError("--rtl {}: no scenario runs the RTL, so it would not be tested",
                     options.rtl.string());
  }
  return cases;
}

// On a terminal only, and erased by whatever is printed next.
void draw_progress(std::size_t ended, std::size_t planned) {
  if (isatty(STDERR_FILENO) == 0) return;
  constexpr std::size_t kWidth = 30;
  fmt::print(stderr, "\r\033[K");
  if (ended == planned) return;
  fmt::print(stderr, "[{:<{}}] {}/{}", std::string(kWidth * ended / planned, '#'), kWidth, ended,
             planned);
}

// False if it was interrupted.
bool run_all(const std::vector<Case>& cases, const Options& options, const Chains& chains,
             Outcome& outcome) {
  constexpr std::chrono::seconds kStoreInterval{10};  // What a kill or a power cut can lose.
  std::vector<bool> has_ended(cases.size());
  std::vector<std::vector<std::string>> notes(cases.size());
  std::size_t ended = 0;
  std::size_t shown = 0;
  Clock::time_point stored = Clock::now();
  const auto finished = [&](std::size_t index, Result result) {
    if (result.passed() && index % options.seeds != 0) {  // One seed's pictures stand for the rest.
      result.findings.svg_figures.clear();
      result.findings.arrays.clear();
    }
    notes[index] = first_notes(cases[index], result, chains,
                               case_folder(cases[index], options, outcome.by_case));
    for (const std::string& note : notes[index]) result.findings.notes.push_back(note);
    outcome.results[index] = std::move(result);
    has_ended[index] = true;
    draw_progress(0, 0);
    for (; shown < cases.size() && has_ended[shown]; ++shown) {
      show(to_text(outcome.results[shown], !outcome.by_case));
      if (!outcome.by_case) continue;  // It was shown in full.
      for (const std::string& note : notes[shown]) show(fmt::format("      {}\n", note));
    }
    draw_progress(++ended, cases.size());
    if (ended < cases.size() && Clock::now() - stored > kStoreInterval) {
      write_output(options.out, outcome);
      stored = Clock::now();
    }
  };

  draw_progress(0, cases.size());
  try {
    if (run_cases(cases, chains, job_count(options), finished)) return true;
    fmt::print(stderr, "\nInterrupted after {} of {} cases.\n", ended, cases.size());
    return false;
  } catch (const std::exception&) {
    draw_progress(0, 0);
    if (ended > 0) write_output(options.out, outcome);
    throw;
  }
}

void request_waveform(const std::string& span, const fs::path& folder, const Chains& chains,
                      Case& planned) {
  if (!planned.skip_reason.empty() ||
      !runs_rtl(resolve(planned, chain_named(chains, planned.chain, planned.name))))
    return;
  planned.probe = waveform_span(span);
  planned.probe.waveform_file = folder / "waveform.fst";
  prepare_output(folder);
}

bool run_planned(std::string command, std::vector<Case> cases, bool by_case, const Options& options,
                 const Chains& chains, const std::optional<Baseline>& baseline = {}) {
  Outcome outcome = begin(std::move(command), options);
  outcome.shard = options.shard;
  outcome.by_case = by_case;
  std::vector<fs::path> inputs;
  for (Case& planned : cases) {
    planned.backend = outcome.backend;
    const fs::path folder = case_folder(planned, options, by_case);
    if (options.waveform) request_waveform(*options.waveform, folder, chains, planned);
    planned.capture_file = folder / "wire.pcap";
    set_aside(planned.capture_file);
    for (const auto& [name, setting] : planned.settings) add_inputs(setting.value, inputs);
    outcome.results.push_back(
        unfinished_result(planned, chains, "the run ended before this case did"));
  }
  set_aside_side_files(options.out, inputs);
  set_aside_evidence(options.out, inputs);
  if (const std::string verilator = sim::verilator_version(); !verilator.empty()) {
    outcome.versions["verilator"] = verilator;
  }
  const bool is_whole = run_all(cases, options, chains, outcome);
  note_revisions(outcome);
  group_failures(outcome);
  if (baseline) compare_with(*baseline, outcome);
  if (is_whole) explain_failures(cases, options, chains, outcome);
  return conclude(outcome, options);
}

}  // namespace

bool run(const fs::path& scenario, const Options& options, const Chains& chains) {
  set_aside_verdict(options.out);
  open_input(scenario);
  return run_planned("run", plan({scenario}, options, chains), false, options, chains);
}

bool regress(std::vector<fs::path> paths, const Options& options, const Chains& chains) {
  std::optional<Baseline> baseline;
  try {
    // First, because it may be the result that this run replaces.
    if (!options.baseline.empty()) baseline = read_baseline(options.baseline);
  } catch (const InputError&) {
    set_aside_verdict(options.out);
    throw;
  }
  set_aside_verdict(options.out);
  if (paths.empty()) {
    paths.push_back(install_root() / "share/daqloop/scenarios");
    if (!is_directory(paths[0])) {
      throw MachineError("{}: the shipped scenarios are missing: install daqloop again",
                         paths[0].string());
    }
  }
  return run_planned("regress", shard_of(plan(paths, options, chains), options.shard), true,
                     options, chains, baseline);
}

}  // namespace daqloop::testbench
