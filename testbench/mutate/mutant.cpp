#include "daqloop/testbench/mutate/mutant.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "daqloop/core/random.hpp"
#include "daqloop/sim/board/cache.hpp"

namespace daqloop::testbench::mutation {
namespace {

constexpr std::size_t kIdDigits = 8;

std::string edited(std::string_view code, const Edit& edit) {
  return std::string(code).replace(edit.before.data() - code.data(), edit.before.size(),
                                   edit.after);
}

std::string code_of(const Tokens& tokens) {
  return on_one_line(spanned(tokens.front(), tokens.back()));
}

std::string without_spaces(std::string_view code) {
  std::string text = on_one_line(code);
  std::erase(text, ' ');
  return text;
}

/// With their ends.
std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

struct Wrapping {
  std::string before, after;
};

// The mutant's value is computed beside the original's until they have differed often enough. A
// cast to the target's width evaluates it just as the assignment would.
Wrapping switch_of(const Mutant& mutant, std::size_t slot) {
  const Site& site = mutant.site;
  const std::string_view value = spanned(site.value.front(), site.value.back());
  const bool is_in_value = mutant.edit.before.data() >= value.data();
  const std::string sound = on_one_line(value);
  const std::string faulty = is_in_value ? on_one_line(edited(value, mutant.edit)) : "";
  const auto strikes = [&](const std::string& differs) {
    return fmt::format(R"x($c1("(daqloop_watches({0}) && daqloop_strikes({0}, ", {1}, "))"))x",
                       slot, differs);
  };
  const auto differs_as = [&](const std::string& cast) {
    return fmt::format("{0}({1}) != {0}({2})", cast, faulty, sound);
  };
  if (site.kind == SiteKind::condition)
    return {fmt::format("({} ? |({}) : |(", strikes(differs_as(" |")), faulty), "))"};
  if (site.kind == SiteKind::value) {  // Of unknown width, so both its own and a large one count.
    return {fmt::format("({} ? ({}) : (", strikes(differs_as("") + " || " + differs_as("256'")),
                        faulty),
            "))"};
  }
  const std::string cast = fmt::format("($bits({}))'", code_of(site.target));
  if (site.kind == SiteKind::continuous)
    return {fmt::format("({0} ? {1}({2}) : {1}(", strikes(differs_as(cast)), cast, faulty), "))"};

  // What another target, no assignment or an operator such as >>= would leave is not known here.
  const std::string_view sign(site.target.back().data() + site.target.back().size(), value.data());
  const bool is_plain = is_any(without_spaces(sign), "= <=");
  return {fmt::format(
              R"x(begin if ($c1("daqloop_watches({0})")) $c("daqloop_strikes({0}, ", {1}, ");"); )x"
              R"x(if ($c1("daqloop_mutants[{0}].is_on")) begin {2} end else )x",
              slot, is_in_value && is_plain ? differs_as(cast) : "1'b1",
              on_one_line(edited(site.code, mutant.edit))),
          " end"};
}

}  // namespace

std::size_t Mutant::line() const {
  return 1 + std::count(source->text.data(), edit.before.data(), '\n');
}

std::string Mutant::mutated_text() const { return edited(source->text, edit); }

std::string Mutant::diff(const std::string& name, std::size_t context_lines) const {
  const std::string mutated = mutated_text();
  const std::vector<std::string_view> before = lines_of(source->text);
  const std::vector<std::string_view> after = lines_of(mutated);
  const std::size_t first = line() - 1;
  const std::size_t end = first + 1 + std::count(edit.before.begin(), edit.before.end(), '\n');
  const std::size_t new_end = end + after.size() - before.size();
  const std::size_t top = first - std::min(first, context_lines);
  const std::size_t bottom = std::min(before.size(), end + context_lines);

  std::string text = fmt::format("--- {0}\t\n+++ {0}\t\n@@ -{1},{2} +{1},{3} @@\n", name, top + 1,
                                 bottom - top, bottom - top + new_end - end);
  const auto add = [&](char mark, const auto& lines, std::size_t from, std::size_t to) {
    for (; from < to; ++from) {
      text += fmt::format("{}{}{}", mark, lines[from],
                          lines[from].ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
    }
  };
  add(' ', before, top, first);
  add('-', before, first, end);
  add('+', after, first, new_end);
  add(' ', before, end, bottom);
  return text;
}

bool Mutant::can_be_switched() const {
  if (site.kind == SiteKind::constant || site.kind == SiteKind::range) return false;
  if (site.kind == SiteKind::value && !edit.keeps_width) return false;
  // A switch copies the code, which must have no side effect and be the same under any `ifdef.
  const std::string code = on_one_line(site.code);
  const auto holds = [&](const char* word) { return code.find(word) != std::string::npos; };
  return std::ranges::none_of(std::array{"random", "++", "--", "`if", "`els", "`endif", "\\"},
                              holds);
}

std::vector<Mutant> mutants_in(const std::shared_ptr<const Source>& source,
                               std::set<std::string> macros, const PortDirections& ports) {
  std::vector<Mutant> mutants;
  std::map<std::string, int> copies;
  for (const Site& site : sites_in(hardware_tokens(source->text, std::move(macros)), ports)) {
    const std::string sound = fmt::format("{} {} {}", site.definition, fmt::join(site.target, ""),
                                          without_spaces(site.code));
    const std::string copy = std::to_string(copies[sound]++);
    std::set<std::string> seen;
    for (Edit& edit : edits_of(site)) {
      const std::string faulty = without_spaces(edited(site.code, edit));
      if (!seen.insert(faulty).second) continue;
      const std::string hash = sim::hash_of({sound, copy, faulty}).substr(0, kIdDigits);
      mutants.push_back({site.definition + ':' + hash, source, site, std::move(edit)});
    }
  }
  return mutants;
}

std::string with_switches(const Source& source, std::span<const Mutant* const> mutants) {
  std::map<std::size_t, std::string, std::greater<>> insertions;
  for (std::size_t at = 0; at < mutants.size(); ++at) {
    const Mutant& mutant = *mutants[at];
    if (mutant.source.get() != &source) continue;
    const Wrapping wrapping = switch_of(mutant, at + 1);
    const std::size_t begin = mutant.site.code.data() - source.text.data();
    insertions[begin] += " " + wrapping.before;
    insertions[begin + mutant.site.code.size()].insert(0, wrapping.after + " ");
  }
  std::string text = source.text;
  for (const auto& [place, insertion] : insertions) text.insert(place, insertion);
  return text;
}

std::vector<Mutant> draw_sample(std::vector<Mutant> all, std::size_t count, std::uint64_t seed) {
  std::vector<std::pair<std::uint64_t, std::size_t>> ranks;
  ranks.reserve(all.size());
  for (std::size_t at = 0; at < all.size(); ++at)
    ranks.emplace_back(Random(seed, "mutant " + all[at].id).bits(), at);
  std::sort(ranks.begin(), ranks.end());
  ranks.resize(std::min(count, ranks.size()));
  std::vector<Mutant> sample;
  sample.reserve(ranks.size());
  for (const auto& [rank, at] : ranks) sample.push_back(std::move(all[at]));
  return sample;
}

}  // namespace daqloop::testbench::mutation
