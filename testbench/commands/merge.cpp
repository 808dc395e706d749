#include "daqloop/testbench/commands/merge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daqloop/testbench/comparison.hpp"

#include "daqloop/testbench/merge_checks.hpp"

namespace daqloop::testbench {
namespace {

// Items under their keys, with the keys in the order in which they first came.
template <class Item>
using Groups = std::vector<std::pair<std::string, std::vector<Item>>>;

template <class Item>
void add(Groups<Item>& groups, const std::string& key, Item item) {
  auto group = std::find_if(groups.begin(), groups.end(),
                            [&](const auto& known) { return known.first == key; });
  if (group == groups.end()) group = groups.insert(group, {key, {}});
  group->second.push_back(std::move(item));
}

void add_rows(report::Table& merged, const report::Table& table, std::size_t rank) {
  merged.title = table.title;
  merged.columns = table.columns;
  merged.columns.emplace_back("rank");
  for (const std::vector<report::Cell>& row : table.rows) {
    merged.rows.emplace_back(row).emplace_back(static_cast<double>(rank));
  }
}

}  // namespace

Findings merge_ranks(const std::vector<Findings>& of_ranks, const Streaming& streaming) {
  Findings merged;
  Groups<Check> checks;
  Groups<double> metrics;
  Groups<std::size_t> notes;
  Groups<std::size_t> figures;
  for (std::size_t rank = 0; rank < of_ranks.size(); ++rank) {
    const Findings& findings = of_ranks[rank];
    if (findings.checks.empty()) {
      merged.checks.push_back(unfinished_check(fmt::format("rank {} checked nothing", rank)));
    }
    for (const Check& check : findings.checks) {
      Check named = check;
      named.detail = fmt::format("rank {}: {}", rank, check.detail);
      add(checks, check.name, std::move(named));
    }
    for (const auto& [name, value] : findings.metrics) add(metrics, name, value);
    for (const std::string& note : findings.notes) add(notes, note, rank);
    for (const std::string& figure : findings.svg_figures) add(figures, figure, rank);
    for (const auto& [name, text] : findings.text_files) {
      merged.text_files[fmt::format("rank{}-{}", rank, name)] = text;
    }
    for (const auto& [stem, table] : findings.tables) add_rows(merged.tables[stem], table, rank);
  }
  for (const auto& [name, group] : checks) merged.checks.push_back(merge_checks(group));
  for (const auto& [name, values] : metrics) merged.metrics[name] = streaming.combine(name, values);
  merged.metrics["ranks"] = static_cast<double>(of_ranks.size());
  for (const auto& [note, ranks] : notes) {
    merged.notes.push_back(ranks.size() == of_ranks.size()
                               ? note
                               : fmt::format("Rank {}: {}", fmt::join(ranks, ", "), note));
  }
  for (const auto& [figure, ranks] : figures) merged.svg_figures.push_back(figure);
  if (figures.size() > of_ranks.front().svg_figures.size()) {
    merged.notes.emplace_back("Each rank has figures of its own share; rank 0's come first.");
  }
  return merged;
}

}  // namespace daqloop::testbench
