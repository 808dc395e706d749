#include "daqloop/testbench/mutate/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

namespace daqloop::testbench::mutation {
namespace {
namespace fs = std::filesystem;

constexpr std::size_t kContextLines = 3;
constexpr std::array kFateNames = {"untried",   "caught", "survived",        "unreached",
                                   "undecided", "waived", "does_not_compile"};

std::string name_of(Fate fate) { return kFateNames.at(static_cast<std::size_t>(fate)); }

bool has_escaped(const Verdict& verdict) {
  return verdict.fate == Fate::survived || verdict.fate == Fate::unreached ||
         verdict.fate == Fate::undecided;
}

// `patch` takes no absolute path.
std::string shown_path(const Mutant& mutant) {
  const fs::path path = mutant.source->path;
  return path.is_absolute() ? path.lexically_proximate(fs::current_path()) : path;
}

std::string explanation_of(const Verdict& verdict) {
  switch (verdict.fate) {
    case Fate::caught:
      return fmt::format("{}, {}: {}", verdict.scenario, verdict.check, verdict.detail);
    case Fate::survived:
      return fmt::format("it passes every scenario that reaches it ({})", verdict.scenarios_run);
    case Fate::unreached: return "in no scenario does it change a value";
    case Fate::undecided: return fmt::format("{}: {}", verdict.scenario, verdict.detail);
    default: return verdict.detail;
  }
}

report::Listing listing_of(const Verdict& verdict) {
  report::Listing listing{heading_of(*verdict.mutant)};
  std::istringstream lines(verdict.mutant->diff(shown_path(*verdict.mutant), kContextLines));
  for (std::string line; std::getline(lines, line);) {
    const bool is_head = listing.lines.size() < 3;
    listing.lines.push_back({line, is_head || line[0] == ' ' ? report::Verdict::none
                                   : line[0] == '+'          ? report::Verdict::failed
                                                             : report::Verdict::passed});
  }
  return listing;
}

/// The lower end of Wilson's 95% interval.
double least_percent(double caught, double scored) {
  constexpr double kZ = 1.96;
  const double reach = kZ * std::sqrt(caught * (scored - caught) / scored + kZ * kZ / 4);
  return 100 * (caught + kZ * kZ / 2 - reach) / (scored + kZ * kZ);
}

void list_mutants(const std::vector<Verdict>& verdicts, report::Section section, Outcome& outcome) {
  Findings& findings = outcome.results.front().findings;
  report::Table all{"All mutants", {"id", "file", "line", "operator", "fate", "explanation"}};
  report::Table escaped{"Not caught", all.columns};
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Verdict& verdict : verdicts) {
    const Mutant& mutant = *verdict.mutant;
    const std::string diff = mutant.diff(shown_path(mutant), kContextLines);
    all.rows.push_back({mutant.id, mutant.source->path, static_cast<double>(mutant.line()),
                        std::string(mutant.edit.kind), name_of(verdict.fate),
                        explanation_of(verdict)});
    list.push_back({{"id", mutant.id},
                    {"file", mutant.source->path},
                    {"line", mutant.line()},
                    {"operator", mutant.edit.kind},
                    {"fate", name_of(verdict.fate)},
                    {"scenario", verdict.scenario},
                    {"check", verdict.check},
                    {"detail", verdict.detail},
                    {"scenarios_run", verdict.scenarios_run},
                    {"own_build", verdict.has_own_build},
                    {"diff", diff}});
    if (!has_escaped(verdict) && verdict.fate != Fate::waived) continue;
    escaped.rows.push_back(all.rows.back());
    section.listings.push_back(listing_of(verdict));
    std::string name = "survivor-" + mutant.id + ".diff";
    std::replace(name.begin(), name.end(), ':', '-');
    if (has_escaped(verdict)) findings.text_files[name] = diff;
  }
  if (!escaped.rows.empty()) section.tables.push_back(std::move(escaped));
  findings.tables["mutants"] = all;
  section.folded_tables.push_back(std::move(all));
  outcome.sections.push_back(std::move(section));
  outcome.json_values["mutants"] =
      list.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string heading_of(const Mutant& mutant) {
  return fmt::format("{}  {}:{}  {}", mutant.id, shown_path(mutant), mutant.line(),
                     mutant.edit.kind);
}

std::string changed_lines(const Mutant& mutant) {
  std::istringstream lines(mutant.diff({}, 0));
  std::string text;
  std::string line;
  for (int at = 0; std::getline(lines, line); ++at) {
    if (at >= 3) text += fmt::format("      {}\n", line);
  }
  return text;
}

std::string to_line(const Verdict& verdict) {
  return fmt::format("{:<9} {}\n", name_of(verdict.fate), heading_of(*verdict.mutant));
}

std::string escapes_of(const std::vector<Verdict>& verdicts) {
  std::string text;
  for (const Verdict& verdict : verdicts) {
    if (!has_escaped(verdict)) continue;
    text += fmt::format("{}      {}\n{}", to_line(verdict), explanation_of(verdict),
                        changed_lines(*verdict.mutant));
  }
  return text;
}

std::string summarize(const std::vector<Verdict>& verdicts, double minimum_percent,
                      Outcome& outcome) {
  Findings& findings = outcome.results.front().findings;
  for (const char* name : kFateNames) findings.metrics[std::string("mutants_") + name] = 0;
  for (const Verdict& verdict : verdicts) ++findings.metrics["mutants_" + name_of(verdict.fate)];
  const auto count = [&](Fate fate) { return findings.metrics["mutants_" + name_of(fate)]; };
  const double caught = count(Fate::caught);
  const double scored =
      caught + static_cast<double>(std::count_if(verdicts.begin(), verdicts.end(), has_escaped));
  const double percent = 100 * caught / scored;
  findings.metrics["mutants"] = static_cast<double>(verdicts.size());
  findings.metrics["score_percent"] = percent;
  findings.metrics["score_lower_bound_percent"] = least_percent(caught, scored);

  const std::string sentence = fmt::format(
      "Caught {} of {} mutants{}. Not caught: {} survived, {} unreached, {} undecided. Left out: "
      "{} waived, {} that do not compile.",
      caught, scored, scored > 0 ? fmt::format(" ({:.1f}%)", std::floor(10 * percent) / 10) : "",
      count(Fate::survived), count(Fate::unreached), count(Fate::undecided), count(Fate::waived),
      count(Fate::does_not_compile));
  findings.checks.push_back({"mutants_tried", CheckKind::accounting, verdicts.size(),
                             count(Fate::untried), 0, "mutants that the run ended before"});
  findings.checks.push_back({"mutation_score", CheckKind::accounting,
                             static_cast<std::uint64_t>(scored), percent, minimum_percent,
                             fmt::format("{} of {} mutants caught, in percent", caught, scored),
                             Check::Bound::at_least});
  list_mutants(verdicts, {.title = "Mutants", .paragraphs = {sentence}}, outcome);
  return sentence;
}

}  // namespace daqloop::testbench::mutation
