#include "daqloop/testbench/coverage/score.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "daqloop/sim/board/implications.hpp"
#include "daqloop/testbench/coverage/procedures.hpp"
#include "daqloop/testbench/coverage/source_lines.hpp"

namespace daqloop::testbench {
namespace {

using Tokens = std::vector<std::string_view>;

constexpr char kRoseAndFell = 3;

bool begins_process(std::string_view token) {
  return token == "always" || token == "always_ff" || token == "always_comb" ||
         token == "always_latch";
}

/// Verilator makes a block of a named property, but no code that would count it.
bool is_property(const Point& point, const std::vector<Tokens>& lines) {
  if (point.name != "block" || std::cmp_greater_equal(point.line, lines.size())) return false;
  const Tokens& tokens = lines[point.line];
  return tokens.size() > 1 && tokens[0] == "property" && tokens[1] != "(";
}

ScoredPoint scored_signal(const Point& point, const std::string& edges) {
  ScoredPoint scored{point};
  std::vector<std::string> ranges;
  for (std::size_t end = edges.size(); end > 0;) {
    std::size_t low = end;
    while (low > 0 && edges[low - 1] != kRoseAndFell) --low;
    if (low + 1 == end) ranges.push_back(std::to_string(low));
    if (low + 1 < end) ranges.push_back(fmt::format("{}:{}", end - 1, low));
    scored.tally.open += end - low;
    end = low == end ? end - 1 : low;
  }
  scored.tally.covered = edges.size() - scored.tally.open;
  if (ranges.empty()) return scored;
  scored.lack = scored.tally.covered == 0
                    ? fmt::format("{} does not toggle", point.name)
                    : fmt::format("{}[{}] of {} bits does not toggle", point.name,
                                  fmt::join(ranges, ", "), edges.size());
  return scored;
}

ScoredPoint scored_count(const Point& point, const Hits& hits, bool counts_at_power_up) {
  ScoredPoint scored{point, hits.count, hits.lines};
  // Random first values reach branches that no stimulus does. But some code runs only then.
  if (counts_at_power_up) scored.count += hits.at_power_up;
  (scored.count > 0 ? scored.tally.covered : scored.tally.open) = 1;
  if (scored.count == 0) {
    scored.lack = fmt::format("{} is never {}", point.name,
                              point.kind == PointKind::functional ? "seen"
                              : point.name == "block"             ? "run"
                                                                  : "taken");
  }
  return scored;
}

ScoredPoint scored_vacuous(const Point& point, const Hits& hits) {
  return {.point = point,
          .lines = hits.lines,
          .tally = {.open = 1},
          .lack = fmt::format("{} may hold vacuously: write its implication in the cover property "
                              "itself, between two expressions",
                              point.name)};
}

/// Whether each line is compiled only with, or only without, some macro. What is for simulation
/// alone is always compiled here.
std::vector<bool> conditional_lines(const std::vector<Tokens>& lines) {
  std::vector<bool> conditional;
  std::vector<bool> levels;
  bool continues_macro = false;
  for (const Tokens& tokens : lines) {
    const std::string_view directive = tokens.size() > 1 && tokens[0] == "`" ? tokens[1] : "";
    if (directive == "ifdef" || directive == "ifndef")
      levels.push_back(directive == "ifdef" || tokens.back() != "SYNTHESIS");
    if (!levels.empty() && (directive == "else" || directive == "elsif")) levels.back() = true;
    conditional.push_back(continues_macro || directive == "define" ||
                          std::find(levels.begin(), levels.end(), true) != levels.end());
    if (!levels.empty() && !tokens.empty() && tokens.back() == "endif") levels.pop_back();
    continues_macro = !tokens.empty() && tokens.back() == "\\";
  }
  return conditional;
}

// Verilator has no points for what no board elaborates, which would raise the percentage.
void add_unbuilt(const FileCounts& file, const std::vector<Tokens>& lines,
                 std::vector<ScoredPoint>& points) {
  std::set<std::pair<int, PointKind>> measured;
  for (const auto& [point, hits] : file.points) measured.emplace(point.line, point.kind);
  const auto add = [&](int line, PointKind kind, std::string_view name, const char* lack) {
    if (name != "module" && measured.contains({line, kind})) return;
    points.push_back({.point = Point{line, 0, kind, std::string(name)},
                      .lines = {line},
                      .tally = {.open = 1},
                      .lack = fmt::format("{} is {}", name, lack)});
  };
  const std::vector<bool> conditional = conditional_lines(lines);
  for (const auto& [name, definition] : file.definitions) {
    if (!definition.instantiated && !conditional.at(definition.first_line))
      add(definition.first_line, PointKind::line, "module", "on no board");
    const char* lack = definition.instantiated ? "on no board, or not measured" : "on no board";
    std::array<std::string_view, 2> before;  // The last two tokens, which may be a label.
    for (int line = definition.first_line; line <= definition.last_line; ++line) {
      for (const std::string_view token : lines.at(line)) {
        const bool begins_block = begins_process(token) || token == "function" || token == "task";
        if (!conditional[line] && begins_block) add(line, PointKind::line, "block", lack);
        if (!conditional[line] && token == "cover")
          add(line, PointKind::functional, before[1] == ":" ? before[0] : token, lack);
        before = {before[1], token};
      }
    }
  }
}

std::vector<ScoredPoint> points_of(const FileCounts& file, const Procedures& procedures,
                                   const sim::Implications& implications) {
  const std::set<int> vacuous = implications.vacuous_lines(file.text);
  const std::vector<Tokens> lines = tokens_by_line(file.text);
  std::vector<ScoredPoint> points;
  for (const auto& [point, hits] : file.points) {
    if (point.kind == PointKind::toggle) {
      points.push_back(scored_signal(point, hits.edges));
    } else if (point.kind == PointKind::functional && vacuous.contains(point.line)) {
      points.push_back(scored_vacuous(point, hits));
    } else if (hits.count > 0 ||
               (!procedures.only_fails(file, point) && !is_property(point, lines))) {
      points.push_back(scored_count(point, hits, procedures.counts_at_power_up(file, point)));
    }
  }
  add_unbuilt(file, lines, points);
  std::stable_sort(points.begin(), points.end(),
                   [](const auto& a, const auto& b) { return a.point.line < b.point.line; });
  return points;
}

void apply(WaiverUse& use, ScoredFile& file) {
  const Waiver& waiver = use.waiver;
  if (!waiver.is_for_file(file.path) || (use.is_shipped && file.source->is_users)) return;
  use.file_ran = true;
  const std::set<int> lines = waiver.lines_in(file.source->text);
  for (ScoredPoint& scored : file.points) {
    if (to_text(scored.point.kind) != waiver.kind || !lines.contains(scored.point.line) ||
        (!waiver.name.empty() && waiver.name != scored.point.name)) {
      continue;
    }
    scored.tally.waived += std::exchange(scored.tally.open, 0);
    if (scored.tally.waived > 0) scored.reason = waiver.reason;
    use.matched.waived += scored.tally.waived;
    use.matched.covered += scored.tally.covered;
  }
}

}  // namespace

std::string_view to_text(PointKind kind) {
  return kind == PointKind::line ? "line" : kind == PointKind::toggle ? "toggle" : "functional";
}

double PointCount::percent() const {
  if (covered + open == 0) return NAN;
  return 100 * static_cast<double>(covered) / static_cast<double>(covered + open);
}

void Tallies::add(PointKind kind, const PointCount& more) {
  PointCount& tally = tallies_.at(static_cast<std::size_t>(kind));
  tally = {tally.covered + more.covered, tally.waived + more.waived, tally.open + more.open};
}

Score score_of(const CoverageCounts& counts, std::vector<WaiverUse> waivers) {
  Score score{.waivers = std::move(waivers)};
  std::vector<std::string_view> texts;
  for (const auto& [path, source] : counts.files()) texts.emplace_back(source.text);
  const sim::Implications implications(texts);
  const Procedures procedures(counts);
  for (const auto& [path, source] : counts.files()) {
    score.has_users_files = score.has_users_files || source.is_users;
    ScoredFile file{path, &source, points_of(source, procedures, implications)};
    if (file.points.empty()) continue;
    for (WaiverUse& use : score.waivers) apply(use, file);
    for (const ScoredPoint& scored : file.points) {
      file.tallies.add(scored.point.kind, scored.tally);
      score.all.add(scored.point.kind, scored.tally);
      if (source.is_users) score.users.add(scored.point.kind, scored.tally);
    }
    score.files.push_back(std::move(file));
  }
  std::erase_if(score.waivers,
                [](const WaiverUse& use) { return use.is_shipped && !use.file_ran; });
  return score;
}

}  // namespace daqloop::testbench
