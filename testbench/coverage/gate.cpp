#include "daqloop/testbench/coverage/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/coverage/render.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/output/folder.hpp"

namespace daqloop::testbench {
namespace {

constexpr const char* kCompleteness = "coverage_complete";

std::map<PointKind, double> minimums_in(const std::vector<std::string>& texts) {
  std::map<PointKind, double> minimums;
  for (const std::string& text : texts) {
    const auto* const kind = std::find_if(kPointKinds.begin(), kPointKinds.end(), [&](auto known) {
      return text.starts_with(fmt::format("{}=", to_text(known)));
    });
    if (kind == kPointKinds.end()) {
      throw InputError("--min-coverage {}: expected line, toggle or functional, as in line=95",
                       text);
    }
    const char* end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
    double percent = -1;
    const bool is_whole =
        std::from_chars(text.data() + text.find('=') + 1, end, percent).ptr == end;
    if (!is_whole || !(percent >= 0 && percent <= 100))
      throw InputError("--min-coverage {}: expected a percentage from 0 to 100", text);
    if (!minimums.emplace(*kind, percent).second)
      throw InputError("--min-coverage {}: {} has a minimum already", text, to_text(*kind));
  }
  return minimums;
}

void add_waivers(const std::filesystem::path& file, bool is_shipped, std::vector<WaiverUse>& uses) {
  for (Waiver& waiver : read_waivers(file)) {
    if (waiver.kind != "mutant") uses.push_back({std::move(waiver), is_shipped});
  }
}

Check check_of(const Score& score, PointKind kind, double minimum_percent) {
  // The shipped RTL's figure would drown that of one module.
  const PointCount& tally = (score.has_users_files ? score.users : score.all).of(kind);
  std::string detail = fmt::format("percent of the {} points{}", to_text(kind),
                                   score.has_users_files ? " in your files" : "");
  if (tally.open > 0) {
    detail += fmt::format("; {} open, first {}", tally.open,
                          first_open(score, kind, score.has_users_files));
  }
  return {fmt::format("{}_coverage", to_text(kind)),
          CheckKind::accounting,
          tally.covered + tally.open,
          tally.percent(),
          minimum_percent,
          detail,
          Check::Bound::at_least};
}

}  // namespace

CoverageGate::CoverageGate(const Options& options, const Chains& chains, std::vector<Case>& cases)
    : is_wanted_(options.coverage || !options.coverage_minimums.empty() ||
                 !options.waivers.empty()),
      lcov_file_(options.out / "coverage.info") {
  make_way(lcov_file_);
  if (!is_wanted_) return;
  minimums_percent_ = minimums_in(options.coverage_minimums);
  if (options.waveform)
    throw InputError("--coverage and --waveform need different builds: run them apart");
  if (!options.shard.empty() && !minimums_percent_.empty()) {
    throw InputError(
        "--min-coverage: shard {} cannot judge the suite; run it whole, or merge each shard's "
        "coverage.info with lcov",
        options.shard);
  }
  add_waivers(shipped_waivers_folder() / "coverage-waivers.toml", true, waivers_);
  for (const std::filesystem::path& file : options.waivers) add_waivers(file, false, waivers_);
  bool any_rtl = false;
  for (Case& planned : cases) {
    planned.probe.variant = sim::Variant::covered;
    any_rtl =
        any_rtl || (planned.skip_reason.empty() &&
                    runs_rtl(resolve(planned, chain_named(chains, planned.chain, planned.name))));
  }
  // A shard may have been dealt none.
  if (!any_rtl && options.shard.empty()) throw InputError("--coverage: no scenario runs the RTL");
}

void CoverageGate::begin(Outcome& outcome) const {
  if (is_wanted_)
    outcome.checks.push_back(
        {.name = kCompleteness, .kind = CheckKind::accounting, .detail = "the run has not ended"});
}

void CoverageGate::take(Result& result) {
  if (!is_wanted_ || result.rtl_hash.empty()) return;
  try {
    counts_.add(result, result.passed());
    if (result.passed() && result.coverage.empty())
      losses_.insert(result.name + ": its board gave no counts");
    if (result.passed()) ++counted_cases_;
  } catch (const InputError& error) {
    losses_.insert(error.what());
  }
  result.coverage = std::vector<std::string>();
}

std::vector<std::string> CoverageGate::notes_on(const Score& score, const Outcome& outcome) const {
  std::vector<std::string> notes = {fmt::format("Coverage, from {} of {} cases: {}.",
                                                counted_cases_, outcome.results.size(),
                                                to_text(score.all))};
  if (score.has_users_files) notes.push_back(fmt::format("Your files: {}.", to_text(score.users)));
  if (outcome.count(report::Verdict::passed) < outcome.results.size())
    notes.emplace_back("Cases that failed or were skipped cover nothing.");
  if (!outcome.shard.empty())
    notes.push_back(
        fmt::format("These are the boards and counts of shard {} alone.", outcome.shard));
  for (const ScoredFile& file : score.files) {
    if (file.source->is_translated) {
      notes.push_back(fmt::format(
          "{}: measured on GHDL's netlist, where few lines have points; not in coverage.info.",
          file.path));
    }
    if (file.source->text.find("coverage_off") != std::string::npos ||
        file.source->text.find("coverage_block_off") != std::string::npos) {
      notes.push_back(file.path + ": turns some points off with a comment for Verilator.");
    }
  }
  for (const WaiverUse& use : score.waivers) {
    if (use.matched.waived > 0) continue;
    notes.push_back(fmt::format("{}: this waiver {}.", use.waiver.place,
                                use.matched.covered > 0 ? "is not needed: its point is covered"
                                : use.file_ran          ? "matches no point"
                                                        : "matches no file that ran"));
  }
  return notes;
}

void CoverageGate::conclude(Outcome& outcome) const {
  if (!is_wanted_) return;
  const Score score = score_of(counts_, waivers_);
  std::erase_if(outcome.checks, [](const Check& check) { return check.name == kCompleteness; });
  if (!losses_.empty()) {
    outcome.checks.push_back({kCompleteness, CheckKind::accounting, outcome.results.size(),
                              static_cast<double>(losses_.size()), 0, *losses_.begin()});
  }
  for (const auto& [kind, minimum] : minimums_percent_)
    outcome.checks.push_back(check_of(score, kind, minimum));
  std::vector<std::string> notes = notes_on(score, outcome);
  show(fmt::format("{}\n", fmt::join(notes, "\n")));
  for (const Check& check : outcome.checks)
    show(fmt::format("{}  {}: {}\n", check.passed() ? "PASS" : "FAIL", check.name,
                     check.explanation()));
  outcome.json_values["coverage"] = to_json(score, notes);
  outcome.sections.push_back(section_of(score, std::move(notes)));
  write_file(lcov_file_, to_lcov(score));
}

}  // namespace daqloop::testbench
