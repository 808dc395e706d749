#include "daqloop/formats/text_cells.hpp"

#include <algorithm>
#include <charconv>
#include <string>

namespace daqloop::formats {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

// The first of `wanted` that is not between double quotes; the line's size if there is none.
std::size_t find_unquoted(std::string_view line, std::string_view wanted) {
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"') quoted = !quoted;
    if (!quoted && wanted.find(line[i]) != kNowhere) return i;
  }
  return line.size();
}

std::string_view unquote(std::string_view cell) {
  cell = trim(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == cell.back() &&
                      (cell.front() == '"' || cell.front() == '\'');
  return quoted ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

char separator_of(std::string_view line) {
  const auto has = [&](std::string_view mark) { return find_unquoted(line, mark) < line.size(); };
  if (has(";")) return ';';
  if (has("|")) return '|';
  const std::string_view inner = trim(line);
  const std::size_t blank = find_unquoted(inner, " \t");
  // In "0,5 12" the blank separates; in "0.5, 12", "0.5 , 12" and "0.5,12,a note" the comma does.
  const bool blank_separates =
      blank < inner.size() && inner[blank - 1] != ',' &&
      !trim(inner.substr(blank)).starts_with(',') &&
      (inner[blank] == '\t' || parse_lone_number(unquote(inner.substr(0, blank))));
  if (has(",") && !blank_separates) return ',';
  return has("\t") ? '\t' : ' ';
}

// Appends the digits before the decimal mark. False unless any groups are as in 12,345,678.
bool append_whole_part(std::string_view part, char decimal_mark, std::string& plain) {
  const std::size_t lead = std::min(part.find_first_not_of(kDigits), part.size());
  plain += part.substr(0, lead);
  if (lead == part.size()) return true;
  const char mark = part[lead];
  const bool groups = mark == ' ' || mark == '\'' || mark == (decimal_mark == '.' ? ',' : '.');
  if (!groups || lead == 0 || lead > 3 || part[0] == '0') return false;
  for (part.remove_prefix(lead); !part.empty(); part.remove_prefix(4)) {
    if (part.size() < 4 || part[0] != mark) return false;
    if (part.substr(1, 3).find_first_not_of(kDigits) != kNowhere) return false;
    plain += part.substr(1, 3);
  }
  return true;
}

}  // namespace

char find_separator(TextLines lines) {
  constexpr std::string_view kSeparators = " \t;|,";
  std::size_t votes[kSeparators.size()] = {};
  for (const TextLine& line : lines) {
    const std::string_view text = trim(line.text);
    const bool comment = text.starts_with('#');
    if (!comment && text.find_first_of(kDigits) != kNowhere)
      ++votes[kSeparators.find(separator_of(line.text))];
  }
  return kSeparators[std::max_element(std::begin(votes), std::end(votes)) - votes];
}

std::vector<std::string_view> split_cells(std::string_view line, char separator) {
  // Tables that were edited by hand mix tabs and spaces.
  const bool blanks = separator == ' ' || (separator == '\t' && line.find('\t') == kNowhere);
  const std::string_view marks = blanks ? " \t" : std::string_view(&separator, 1);
  std::vector<std::string_view> cells;
  while (!line.empty()) {
    const std::size_t end = find_unquoted(line, marks);
    if (end > 0 || !blanks) cells.push_back(unquote(line.substr(0, end)));
    line.remove_prefix(std::min(line.size(), end + 1));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> parse_number(std::string_view cell, char decimal_mark) {
  std::string plain = cell.starts_with('-') ? "-" : "";
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t whole_end =
      std::min({cell.find(decimal_mark), cell.find_first_of("eE"), cell.size()});
  if (!append_whole_part(cell.substr(0, whole_end), decimal_mark, plain)) return std::nullopt;
  for (const char letter : cell.substr(whole_end)) {
    if (letter == '.' && decimal_mark != '.') return std::nullopt;
    plain += letter == decimal_mark ? '.' : letter;
  }
  double value = 0;
  const char* end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data(), end, value);
  return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_lone_number(std::string_view cell) {
  return parse_number(cell, cell.find(',') == kNowhere ? '.' : ',');
}

}  // namespace daqloop::formats
