#include "daqloop/testbench/mutate/mutate.hpp"

#include <algorithm>

#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/commands/plan.hpp"
#include "daqloop/testbench/coverage/waivers.hpp"
#include "daqloop/testbench/mutate/summary.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/release/revisions.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench {
namespace {
namespace fs = std::filesystem;
using namespace mutation;

constexpr std::size_t kDefaultSample = 200;

void refuse_contradictions(const MutationOptions& wanted, const Options& options) {
  if (wanted.minimum_percent > 100.0)
    throw InputError("--min-score {}: must be at most 100", *wanted.minimum_percent);
  if (!wanted.ids.empty() && (wanted.sample || !wanted.modules.empty()))
    throw InputError("--mutant names the mutants itself: leave out --sample and --module");
  if (wanted.lists_only &&
      (wanted.minimum_percent || wanted.builds_separately || !options.waivers.empty())) {
    throw InputError("--list runs nothing: leave out --min-score, --separate-builds and --waivers");
  }
}

/// Those whose `name_of` is among the `names`; all if there are none.
std::vector<Mutant> chosen(std::vector<Mutant> mutants, std::string_view option,
                           const std::vector<std::string>& names,
                           const std::function<std::string(const Mutant&)>& name_of) {
  if (names.empty()) return mutants;
  std::set<std::string> known;
  for (const Mutant& mutant : mutants) known.insert(name_of(mutant));
  for (const std::string& name : names) {
    if (known.contains(name)) continue;
    throw InputError("{} {}: no mutant of these scenarios' RTL matches; --list shows them.{}",
                     option, name, suggestion(name, {known.begin(), known.end()}));
  }
  std::erase_if(mutants, [&](const Mutant& mutant) {
    return std::find(names.begin(), names.end(), name_of(mutant)) == names.end();
  });
  return mutants;
}

// By their mutants' names. Ours are not for a user's files, where the rest of the logic may differ.
std::map<std::string, Waiver> waivers_for(const Options& options, Subject& subject) {
  std::vector<fs::path> files = options.waivers;
  if (!subject.is_users) files.push_back(shipped_waivers_folder() / "mutant-waivers.toml");
  std::map<std::string, Waiver> waivers;
  for (std::size_t at = 0; at < files.size(); ++at) {
    for (const Waiver& waiver : read_waivers(files[at])) {
      if (waiver.kind != "mutant") continue;
      waivers.emplace(waiver.id, waiver);
      const auto is_it = [&](const Mutant& mutant) { return mutant.id == waiver.id; };
      if (at < options.waivers.size() && std::ranges::none_of(subject.mutants, is_it))
        subject.notes.push_back(fmt::format("{}: there is no mutant {}.", waiver.place, waiver.id));
    }
  }
  return waivers;
}

void apply_waiver(const std::map<std::string, Waiver>& waivers, Verdict& verdict,
                  std::set<std::string>& disproved) {
  const auto waiver = waivers.find(verdict.mutant->id);
  if (waiver == waivers.end() || verdict.fate == Fate::does_not_compile) return;
  if (verdict.fate == Fate::caught) {
    disproved.insert(fmt::format("{}: {} was caught, so it needs no waiver.", waiver->second.place,
                                 verdict.mutant->id));
  } else {
    verdict.fate = Fate::waived;
    verdict.detail = waiver->second.reason;
  }
}

// A check of the scenarios that had to pass, and their own results if they did not.
void note_failures(std::string name, std::string_view what, const Trials& trials,
                   std::size_t scenarios, Outcome& outcome) {
  outcome.results.front().findings.checks.push_back(
      {std::move(name), CheckKind::protocol, scenarios,
       static_cast<double>(trials.failures().size()), 0,
       fmt::format("scenarios that fail {}", what)});
  for (const Result& failure : trials.failures()) {
    show(to_text(failure, false));
    outcome.results.push_back(failure);
    outcome.results.back().findings = {.checks = failure.findings.checks};
  }
}

void run_campaign(Campaign& campaign, const Trials& trials, std::size_t scenarios,
                  std::size_t switch_jobs, const std::function<void(Verdict&)>& decided,
                  Outcome& outcome) {
  fmt::print(stderr, "Running {} scenarios on the unmutated RTL.\n", scenarios);
  bool goes_on = campaign.run_unmutated();
  if (!goes_on && trials.failures().empty()) return;
  note_failures("unmutated_suite", "with no mutant", trials, scenarios, outcome);
  if (goes_on && switch_jobs > 0) {
    fmt::print(stderr, "Building boards with switches, and finding what each scenario reaches.\n");
    goes_on = campaign.prepare_switches(switch_jobs);
    if (!goes_on && trials.failures().empty()) return;
    note_failures("switches_off", "with every switch off; --separate-builds needs no switches",
                  trials, scenarios, outcome);
  }
  if (goes_on) campaign.hunt(decided);
}

Result blank_result(const Subject& subject, std::uint64_t seed) {
  Result result{.name = "mutation", .seed = seed};
  for (const Design& design : subject.designs) {
    for (const auto& [path, hash] : design.file_hashes)
      result.rtl_files.push_back({path, hash, fs::path(path).is_absolute()});
  }
  return result;
}

}  // namespace

bool mutate(std::vector<fs::path> paths, const MutationOptions& wanted, const Options& options,
            const Chains& chains) {
  const Stopwatch stopwatch;
  if (!wanted.lists_only) set_aside_verdict(options.out);
  refuse_contradictions(wanted, options);
  std::vector<Case> cases = plan_cases(std::move(paths), options, chains);
  const kernels::Backend backend = kernels::choose_backend(options.backend);
  for (Case& planned : cases) planned.backend = backend;
  Subject subject = survey(cases, chains);

  std::vector<Mutant> population = chosen(subject.mutants, "--module", wanted.modules,
                                          [](const Mutant& each) { return each.site.definition; });
  const std::size_t possible = population.size();
  const auto seed = static_cast<std::uint64_t>(options.seed.value_or(1));
  const std::vector<Mutant> sample =
      draw_sample(chosen(std::move(population), "--mutant", wanted.ids,
                         [](const Mutant& each) { return each.id; }),
                  wanted.ids.empty() ? wanted.sample.value_or(kDefaultSample) : possible, seed);
  const std::string description =
      fmt::format("{} of {} mutants, {}.", sample.size(), possible,
                  wanted.ids.empty() ? fmt::format("drawn with seed {}", seed) : "by name");
  if (wanted.lists_only) {
    for (const Mutant& mutant : sample) show(heading_of(mutant) + '\n' + changed_lines(mutant));
    for (const std::string& note : subject.notes) show(note + '\n');
    show(description + '\n');
    return true;
  }

  const std::map<std::string, Waiver> waivers = waivers_for(options, subject);
  Outcome outcome = begin("mutate", options);
  outcome.versions["verilator"] = sim::verilator_version();
  set_aside_side_files(options.out, options.waivers);
  outcome.results.push_back(blank_result(subject, seed));
  show(description + '\n');
  Trials trials(subject, chains, job_count(options), options.out / "mutate.journal");
  Campaign campaign(subject, sample, trials);
  std::set<std::string> disproved;
  std::size_t ended = 0;
  const auto decided = [&](Verdict& verdict) {
    apply_waiver(waivers, verdict, disproved);
    fmt::print(stderr, "[{}/{}] {}", ++ended, sample.size(), to_line(verdict));
  };
  run_campaign(campaign, trials, subject.scenarios.size(),
               wanted.builds_separately ? 0 : job_count(options), decided, outcome);

  Result& result = outcome.results.front();
  std::vector<std::string>& notes = result.findings.notes = subject.notes;
  notes.insert(notes.end(), disproved.begin(), disproved.end());
  if (ended < sample.size() && trials.failures().empty())
    notes.emplace_back("Interrupted. The same command goes on from here.");
  if (!wanted.minimum_percent) notes.emplace_back("There is no --min-score, so any score passes.");
  result.description = description;
  result.findings.metrics = {{"mutants_possible", possible},
                             {"runs", trials.count_run()},
                             {"runs_resumed", trials.count_recalled()}};
  result.wall_time_s = stopwatch.elapsed_s();
  const std::string score =
      summarize(campaign.verdicts(), wanted.minimum_percent.value_or(0), outcome);
  show(escapes_of(campaign.verdicts()));
  for (const std::string& note : notes) show(note + '\n');
  show(score + '\n' + to_text(result, false));
  note_revisions(outcome);
  return conclude(outcome, options);
}

}  // namespace daqloop::testbench
