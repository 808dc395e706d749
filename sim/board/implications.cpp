#include "daqloop/sim/board/implications.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace daqloop::sim {
namespace {

bool is_arrow(const Statements& tokens, std::size_t at) {
  return tokens[at] == "|" && (tokens[at + 1] == "-" || tokens[at + 1] == "=") &&
         tokens[at + 2] == ">";
}

/// The place after the macro whose `define` is at `at`.
std::size_t after_macro(const Statements& tokens, std::size_t at) {
  for (++at; at < tokens.size(); ++at) {
    const std::string_view gap(tokens[at - 1].data(), tokens[at].data());
    if (tokens[at - 1] != "\\" && gap.find('\n') != std::string_view::npos) break;
  }
  return at;
}

/// On one line, without comments.
std::string copy_of(const Statements& tokens, std::size_t at, std::size_t end) {
  std::string copy;
  for (; at < end; ++at) {
    if (tokens[at - 1].data() + tokens[at - 1].size() != tokens[at].data()) copy += ' ';
    copy += tokens[at];
  }
  return copy;
}

}  // namespace

Implications::Implications(const std::vector<std::string_view>& texts) {
  const std::vector<Statements> files(texts.begin(), texts.end());
  for (std::size_t known = -1; std::exchange(known, vacuous_.size()) != vacuous_.size();) {
    for (const Statements& tokens : files) {
      for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
        const bool is_named =
            (tokens[at] == "property" || tokens[at] == "sequence") && tokens[at + 1] != "(";
        if (is_named) temporal_.emplace(tokens[at + 1]);
        const bool is_property = is_named && tokens[at] == "property";
        if (!is_property && (tokens[at] != "define" || tokens[at - 1] != "`")) continue;
        const std::size_t end =
            is_property ? tokens.after_group(at, {}, "endproperty") : after_macro(tokens, at);
        if (may_be_vacuous(tokens, at, end, is_property)) vacuous_.emplace(tokens[at + 1]);
      }
    }
  }
}

bool Implications::may_be_vacuous(const Statements& tokens, std::size_t at, std::size_t end,
                                  bool is_property) const {
  for (; at < end; ++at) {
    if (is_arrow(tokens, at) || tokens[at] == "implies" || vacuous_.contains(tokens[at]) ||
        (is_property && (tokens[at] == "if" || tokens[at] == "case"))) {
      return true;
    }
  }
  return false;
}

bool Implications::is_expression(const Statements& tokens, std::size_t at, std::size_t end) const {
  static const std::set<std::string_view> temporal = {
      "#",          "@",          "\\",           "not",          "and",      "or",
      "iff",        "intersect",  "within",       "throughout",   "until",    "s_until",
      "until_with", "always",     "s_until_with", "s_always",     "nexttime", "s_nexttime",
      "strong",     "eventually", "weak",         "s_eventually", "disable",  "first_match"};
  // A macro at the start may hold the clock.
  if (at >= end || tokens[at] == "`" || may_be_vacuous(tokens, at, end, true)) return false;
  for (; at < end; ++at) {
    const std::string_view next = tokens[at + 1];
    const bool repeats = tokens[at] == "[" && (next == "*" || next == "=" || next == "+" ||
                                               (next == "-" && tokens[at + 2] == ">"));
    if (repeats || temporal.contains(tokens[at]) || temporal_.contains(tokens[at])) return false;
  }
  return true;
}

std::string Implications::rewritten(std::string_view text) const {
  const Statements tokens(text);
  std::map<std::size_t, std::pair<std::size_t, std::string>> changes;  // Characters out, text in.
  const auto offset = [&](std::size_t at) { return tokens[at].data() - text.data(); };
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] != "cover" || tokens[at + 1] != "property" || tokens[at + 2] != "(") continue;
    std::size_t first = at + 3;
    std::size_t end = tokens.after_group(at + 2) - 1;
    if (tokens[first] == "@")
      first = tokens[first + 1] == "(" ? tokens.after_group(first + 1) : first + 2;
    std::string enabled;
    if (tokens[first] == "disable") {
      const std::size_t condition = first + 2;
      first = tokens.after_group(condition);
      enabled = " && !" + copy_of(tokens, condition, first);
    }
    for (; tokens[first] == "(" && tokens.after_group(first) == end; --end) ++first;
    std::size_t arrow = first;
    while (arrow < end && !is_arrow(tokens, arrow))
      arrow = tokens[arrow] == "(" ? tokens.after_group(arrow) : arrow + 1;
    if (!is_expression(tokens, arrow + 3, end) || !is_expression(tokens, first, arrow)) continue;
    const bool is_delayed = tokens[arrow + 1] == "=";
    changes[offset(first)] = {0, is_delayed ? " $past((" : "("};
    changes[offset(arrow)] = {3, is_delayed ? ")" + enabled + ") && (" : ") && ("};
    changes[offset(end)] = {0, ")"};
  }
  std::string changed(text);
  for (auto next = changes.rbegin(); next != changes.rend(); ++next)
    changed.replace(next->first, next->second.first, next->second.second);
  return changed;
}

std::set<int> Implications::vacuous_lines(std::string_view text) const {
  const std::string changed = rewritten(text);
  const Statements tokens(changed);
  const auto line_of = [&](std::size_t at) {
    return 1 + static_cast<int>(std::count(changed.data(), tokens[at].data(), '\n'));
  };
  std::set<int> lines;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const bool is_cover = tokens[at] == "cover" && tokens[at + 1] == "property";
    if (!is_cover && tokens[at] != "`") continue;
    const std::size_t end = tokens[at + 2] == "(" ? tokens.after_group(at + 2) : at + 2;
    if (!may_be_vacuous(tokens, at, end, is_cover)) continue;
    const int last = line_of(end - 1);
    for (int line = line_of(at); line <= last; ++line) lines.insert(line);
  }
  return lines;
}

}  // namespace daqloop::sim
