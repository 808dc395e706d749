#include "daqloop/testbench/release/baseline.hpp"

#include <cmath>
#include <set>
#include <tuple>

#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/output/render.hpp"

namespace daqloop::testbench {
namespace {

using report::Verdict;
using Case = Baseline::Case;

// With other seeds, one metric in 16,000 moves so far by chance.
constexpr double kStandardErrors = 4;
// They have no statistical error: with one seed, they change only if the firmware's timing does.
constexpr const char* kTimingMetrics[] = {"fifo_high_water_entries", "payload_gbps",
                                          "latency_median_us", "latency_max_us"};

std::string word_for(Verdict verdict) {
  return verdict == Verdict::passed ? "passed" : verdict == Verdict::failed ? "failed" : "skipped";
}

double value_in(const std::map<std::string, double>& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? NAN : found->second;
}

std::string text_of(double value, double error = NAN) {
  if (std::isnan(value)) return "none";
  return std::isnan(error) ? fmt::format("{:.6g}", value)
                           : fmt::format("{:.6g} +- {:.2g}", value, error);
}

class CaseChanges {
 public:
  CaseChanges(const std::string& name, const Case& before, const Case& now, report::Table& table)
      : name_(name), before_(before), now_(now), table_(table) {}

  void list() {
    if (before_.verdict != now_.verdict)
      add("verdict", "", word_for(before_.verdict), word_for(now_.verdict));
    if (before_.verdict == Verdict::skipped || now_.verdict == Verdict::skipped) return;
    list_checks();
    for (const auto& [key, value] : now_.parameters) {
      const auto earlier = before_.parameters.find(key);
      if (earlier != before_.parameters.end() && earlier->second != value && key != "run.seed")
        add("parameter", key, earlier->second, value);
    }
    // A case that stopped early has no figures to compare.
    if (before_.checks.contains("completed") || now_.checks.contains("completed") ||
        before_.metrics.empty() || now_.metrics.empty())
      return;
    list_physics();
    list_timing();
  }

 private:
  void add(const char* kind, const std::string& item, const std::string& before,
           const std::string& now) {
    table_.rows.push_back({name_, kind, item, before, now});
  }

  void list_checks() {
    for (const auto& [check, passed] : now_.checks) {
      const auto earlier = before_.checks.find(check);
      if (earlier == before_.checks.end() ? !passed : earlier->second != passed) {
        add("check", check,
            earlier == before_.checks.end() ? "absent"
            : passed                        ? "failed"
                                            : "passed",
            passed ? "passed" : "failed");
      }
    }
    if (now_.verdict != Verdict::passed || before_.verdict != Verdict::passed) return;
    // A pass that rests on fewer checks is a change too.
    for (const auto& [check, passed] : before_.checks) {
      if (!now_.checks.contains(check)) add("check", check, "passed", "absent");
    }
  }

  void list_physics() {
    std::map<std::string, double> errors = now_.standard_errors;
    errors.insert(before_.standard_errors.begin(), before_.standard_errors.end());
    for (const auto& [metric, error] : errors) {
      const double before = value_in(before_.metrics, metric);
      const double now = value_in(now_.metrics, metric);
      // An older result may not state its error, which is then taken to be the same.
      const double earlier_error = value_in(before_.standard_errors, metric);
      const double both = std::hypot(error, std::isnan(earlier_error) ? error : earlier_error);
      if (before == now || (std::isnan(before) && std::isnan(now)) ||
          std::abs(now - before) <= kStandardErrors * both)
        continue;
      add("physics", metric, text_of(before, earlier_error),
          text_of(now, value_in(now_.standard_errors, metric)));
    }
  }

  void list_timing() {
    if (!has_one_seed()) return;
    for (const char* metric : kTimingMetrics) {
      if (!before_.metrics.contains(metric)) continue;  // An older daqloop did not measure it.
      const std::string before = text_of(value_in(before_.metrics, metric));
      const std::string now = text_of(value_in(now_.metrics, metric));
      if (before != now) add("timing", metric, before, now);
    }
  }

  [[nodiscard]] bool has_one_seed() const {
    const auto earlier = before_.parameters.find("run.seed");
    const auto present = now_.parameters.find("run.seed");
    return earlier != before_.parameters.end() && present != now_.parameters.end() &&
           *earlier == *present;
  }

  const std::string& name_;
  const Case& before_;
  const Case& now_;
  report::Table& table_;
};

// Many cases share a board, so its changes are listed with the first of them only.
void list_resources(const Baseline& before, const Baseline& now, report::Table& table) {
  using Counts = decltype(Case::resources);
  std::set<std::tuple<std::string, Counts, Counts>> listed;
  for (const auto& [name, present] : now.cases) {
    const auto earlier = before.cases.find(name);
    if (earlier == before.cases.end() || present.board.empty()) continue;
    const Counts& counts = earlier->second.resources;
    if (counts.empty() || !listed.emplace(present.board, counts, present.resources).second)
      continue;
    if (present.resources.empty()) {
      table.rows.push_back({name, "resources", present.board, "counted", "not counted"});
    } else if (before.synthesis != now.synthesis) {
      table.rows.push_back({name, "resources", present.board + " is not compared: tool",
                            before.synthesis, now.synthesis});
    } else {
      for (const auto& [kind, count] : present.resources) {
        if (!counts.contains(kind) || counts.at(kind) == count) continue;
        table.rows.push_back({name, "resources", fmt::format("{} {}", present.board, kind),
                              std::to_string(counts.at(kind)), std::to_string(count)});
      }
    }
  }
}

}  // namespace

report::Table changes_between(const Baseline& before, const Baseline& now) {
  report::Table table{"Changes", {"Case", "Kind", "Item", "Before", "Now"}};
  for (const auto& [name, present] : now.cases) {
    if (const auto earlier = before.cases.find(name); earlier != before.cases.end()) {
      CaseChanges(name, earlier->second, present, table).list();
    } else {
      table.rows.push_back({name, "verdict", "", "absent", word_for(present.verdict)});
    }
  }
  for (const auto& [name, earlier] : before.cases) {
    if (!now.is_shard && !now.cases.contains(name))
      table.rows.push_back({name, "verdict", "", word_for(earlier.verdict), "absent"});
  }
  list_resources(before, now, table);
  return table;
}

void compare_with(const Baseline& baseline, Outcome& outcome) {
  // Through the stored form, so that both sides are read alike.
  const Baseline now = parse_baseline(to_json(outcome), "this run");
  std::size_t shared = 0;
  std::size_t with_other_rtl = 0;
  std::size_t with_other_seed = 0;
  std::size_t newly_counted = 0;
  for (auto [name, present] : now.cases) {
    const auto found = baseline.cases.find(name);
    if (found == baseline.cases.end()) continue;
    Case earlier = found->second;
    ++shared;
    if (earlier.rtl_hash != present.rtl_hash) ++with_other_rtl;
    if (earlier.parameters["run.seed"] != present.parameters["run.seed"]) ++with_other_seed;
    if (earlier.resources.empty() && !present.resources.empty()) ++newly_counted;
  }
  report::Table changes = changes_between(baseline, now);
  std::string summary =
      fmt::format("Since {}: changes: {}. Cases in both: {}, of which {} have other RTL.",
                  baseline.name, changes.rows.size(), shared, with_other_rtl);
  if (with_other_seed > 0)
    summary +=
        fmt::format(" Timing is not compared in the {} that have another seed.", with_other_seed);
  if (newly_counted > 0) {
    summary += fmt::format(" Resources are not compared in the {} that had no counts then.",
                           newly_counted);
  }
  show(summary + '\n');
  for (const std::vector<report::Cell>& row : changes.rows) {
    const auto cell = [&](std::size_t column) { return std::get<std::string>(row[column]); };
    show(fmt::format("      {}: {}{}{}: {} -> {}\n", cell(0), cell(1), cell(2).empty() ? "" : " ",
                     cell(2), cell(3), cell(4)));
  }
  report::Section section{.title = "Changes since the baseline", .paragraphs = {summary}};
  if (!changes.rows.empty()) section.tables.push_back(changes);
  outcome.sections.push_back(std::move(section));
  outcome.changes = std::move(changes);
}

}  // namespace daqloop::testbench
