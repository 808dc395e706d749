#include "daqloop/testbench/sweep/sweep.hpp"

#include <fmt/format.h>

#include "daqloop/testbench/cluster/cluster.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/release/revisions.hpp"
#include "daqloop/testbench/replay/command.hpp"
#include "daqloop/testbench/stopwatch.hpp"
#include "daqloop/testbench/sweep/owned_files.hpp"
#include "daqloop/testbench/sweep/reduction.hpp"
#include "daqloop/testbench/sweep/work.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;
using namespace sweep;

constexpr const char* kStoreFile = "study.sqlite";
constexpr const char* kFailedCaseFile = "failed-case.toml";

std::string fidelity_text(const Plan& plan) {
  if (!plan.why_not_fast().empty())
    return fmt::format("Every point runs through the RTL, because of {}.", plan.why_not_fast());
  if (!plan.is_fast()) return "Every point runs through the RTL.";
  if (plan.sample_size() == 0) return "The points run on the model, and NONE through the RTL.";
  return fmt::format("The points run on the model, and {} of them through the RTL too.",
                     plan.sampled_points());
}

void show_plan(const Plan& plan, const Work& work) {
  const Study& study = plan.study();
  show(fmt::format("{}: {} points with {} seeds. {}\n{} cases: {} stored, {} to compute.\n",
                   study.base.name, study.space.size(), study.seeds, fidelity_text(plan),
                   plan.size(), plan.size() - work.left(), work.left()));
  if (work.outdated() > 0) {
    show(fmt::format("{} of those are stored by another build, back end or RTL: see --reuse.\n",
                     work.outdated()));
  }
}

// A misspelt name should show within seconds, though other points may still bring it.
Work::Seen name_checker(const Presenter& presenter) {
  return [&presenter, has_looked = false](const Record& record) mutable {
    if (!record.passed() || std::exchange(has_looked, true)) return;
    PointSummary names;
    add_names(record.findings, names);
    try {
      presenter.check_names(names);
    } catch (const InputError& error) {
      fmt::print(stderr, "daqloop: warning, by the first case: {}\n", error.what());
    }
  };
}

bool dry_run(Plan& plan, const Presenter& presenter, bool any_build, const Options& options,
             const Chains& chains) {
  Store store(options.out / kStoreFile, false);
  plan.heed(store);
  const Work work(plan, store, any_build);
  show_plan(plan, work);
  if (work.left() == 0) return true;
  const double seconds = work.estimate_seconds(chains, name_checker(presenter));
  const std::size_t jobs = std::min(seat_count(options), work.left());
  show(fmt::format("Estimated time: {} on one core, or {} with {} at a time.\n",
                   duration_text(seconds), duration_text(seconds / static_cast<double>(jobs)),
                   jobs));
  return true;
}

void compute(Work& work, const Presenter& presenter, const Options& options, const Chains& chains) {
  const bool is_whole = work.run(chains, job_count(options), name_checker(presenter));
  if (!is_whole) {
    fmt::print(stderr, "\nInterrupted with {} cases left. The same command goes on from here.\n",
               work.left());
  }
}

// A scenario of its own, so that `run` can cut it down and trace it.
void add_replay(const Plan& plan, const Slot& slot, const Options& options, Findings& findings) {
  Case planned = plan.case_of(slot, plan.estimators());
  planned.settings.erase("run.pictures");
  std::string& text = findings.text_files[kFailedCaseFile];
  text = fmt::format("format_version = 1\nchain = {}\n", daqloop::to_text(planned.chain));
  for (const auto& [name, setting] : planned.settings)
    text += fmt::format("{} = {}\n", name, to_text(setting.value));
  planned.scenario_file = options.out / kFailedCaseFile;
  findings.notes.push_back(fmt::format("The first failure is at {}. Replay: {}",
                                       plan.describe(slot),
                                       replay_command(planned, plan.study().chain, options.out)));
}

Texts notes_on(const Plan& plan, const Reduction& whole) {
  Texts notes;
  if (whole.cases_of_other_builds > 0) {
    notes.push_back(
        fmt::format("{} of the {} cases were computed by another build, back end or RTL, and say "
                    "nothing of this one.",
                    whole.cases_of_other_builds, plan.size()));
  }
  const auto add = [&](std::string_view what, const std::map<std::string, std::size_t>& counts) {
    Texts parts;
    for (const auto& [name, cases] : counts) parts.push_back(fmt::format("{} in {}", name, cases));
    if (!parts.empty())
      notes.push_back(
          fmt::format("{}: {} of {} cases.", what, fmt::join(parts, ", "), plan.size()));
  };
  add("Physics checks failed, which does not fail a study", whole.physics_failures);
  add("Checks had nothing to compare, as where every fit failed", whole.physics_idle);
  for (const std::string& note : whole.notes) notes.push_back("From a case: " + note);
  return notes;
}

Result result_of(const Plan& plan, const Reduction& whole, const Options& options) {
  const Study& study = plan.study();
  Result result{.name = study.base.name,
                .chain = study.chain.name,
                .description = study.base.description,
                .seed = static_cast<std::uint64_t>(study.first_seed),
                .parameters = values_of(resolve(
                    plan.case_of(plan.slot(plan.sample_size()), plan.estimators()), study.chain)),
                .rtl_hash = whole.rtl_hash,
                .replaced_modules = plan.rtl().replaced_modules};
  if (whole.cases_of_other_builds == 0) result.rtl_files = plan.rtl().origins;
  for (const auto& [name, setting] : study.space.point(0).settings) result.parameters.erase(name);
  Findings& findings = result.findings;
  findings.checks = whole.checks;
  findings.notes = notes_on(plan, whole);
  findings.metrics = {{"points", study.space.size()},
                      {"points_finished", whole.points},
                      {"seeds", study.seeds},
                      {"rtl_points", plan.is_fast() ? plan.sampled_points() : study.space.size()},
                      {"cases", plan.size()},
                      {"cases_failed", whole.cases_failed},
                      {"cases_of_other_builds", whole.cases_of_other_builds}};
  if (whole.first_failure) add_replay(plan, *whole.first_failure, options, findings);
  return result;
}

bool run_here(const fs::path& file, const SweepOptions& wanted, const Options& options,
              const Chains& chains) {
  const Stopwatch stopwatch;
  if (!wanted.dry_run) set_aside_verdict(options.out);
  const Study study = read_study(file, wanted, options, chains);
  Presenter presenter(study.presentation, options.out);
  const bool any_build = wanted.reuse || wanted.redraw;
  Plan plan(study, kernels::choose_backend(options.backend));
  if (wanted.dry_run) return dry_run(plan, presenter, any_build, options, chains);

  if (wanted.redraw && !exists(options.out / kStoreFile))
    throw InputError("--redraw: there is no {}", (options.out / kStoreFile).string());
  Outcome outcome = begin("sweep", options);
  outcome.streamed = true;
  Store store(options.out / kStoreFile, true);
  plan.heed(store);
  std::vector<fs::path> inputs{file};
  for (const auto& [name, setting] : study.base.settings) add_inputs(setting.value, inputs);
  outcome.inputs = inputs;
  set_aside_side_files(options.out, inputs);
  set_aside_presentation(options.out);

  std::size_t computed = 0;
  if (!wanted.redraw) {
    Work work(plan, store, any_build);
    show_plan(plan, work);
    computed = work.left();
    compute(work, presenter, options, chains);
    computed -= work.left();
  }

  const Reduction whole = reduce(plan, store, any_build, presenter);
  Result& result = outcome.results.emplace_back(result_of(plan, whole, options));
  // After a failure the names may be missing for that reason, which must not be hidden.
  if (result.passed()) presenter.check_names(whole.names);
  result.findings.metrics["cases_computed"] = static_cast<double>(computed);
  show(to_text(result, false));
  for (const std::string& note : result.findings.notes) show(fmt::format("      {}\n", note));
  result.findings.notes.insert(result.findings.notes.begin(), fidelity_text(plan));
  result.wall_time_s = stopwatch.elapsed_s();
  note_revisions(outcome);
  show(presenter.finish(outcome));
  if (whole.first_failure) {  // One that is still there has been edited.
    OwnedFiles edited(options.out);
    edited.make_room(kFailedCaseFile);
    show(edited.notices());
  }
  return conclude(outcome, options);
}

}  // namespace

bool run_study(const fs::path& file, const SweepOptions& wanted, const Options& options,
               const Chains& chains) {
  if (wanted.dry_run && wanted.redraw)
    throw InputError("--dry-run: --redraw computes nothing: give one of them");
  return on_cluster(options, chains, [&] { return run_here(file, wanted, options, chains); });
}

}  // namespace daqloop::testbench
