#include "daqloop/formats/text_table.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "daqloop/formats/text_axis.hpp"
#include "daqloop/formats/text_cells.hpp"

namespace daqloop::formats {
namespace {

using Cells = std::vector<std::string_view>;

// One letter for each cell of a row.
using Pattern = std::string;
constexpr char kNumber = 'n';
constexpr char kText = 't';
constexpr char kEmpty = ' ';

bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

// What programs and people write where a number is missing.
bool is_missing_value(std::string_view cell) {
  const std::string word = lower_case(trim(cell, "+-#?"));
  return (word.empty() && cell != "#") || (cell.starts_with('#') && cell.ends_with('!')) ||
         word == "nan" || word == "inf" || word == "infinity" || word == "n/a" || word == "na" ||
         word == "null" || word == "none";
}

bool is_comment(const Cells& cells) {
  return cells.empty() || (cells[0].starts_with('#') && !is_missing_value(cells[0]));
}

Pattern pattern_of(const Cells& cells) {
  Pattern pattern;
  if (is_comment(cells)) return pattern;
  for (const std::string_view cell : cells)
    pattern += cell.empty() ? kEmpty : is_number(cell) ? kNumber : kText;
  return pattern;
}

// How a file's rows are laid out, and which lines they are.
class Body {
 public:
  Body(const TextFile& file, TextLines lines, char separator) : separator_(separator) {
    std::map<Pattern, std::size_t> votes;
    for (const TextLine& line : lines) {
      const Pattern pattern = pattern_of(cells(line));
      const bool sentence = separator == ' ' && pattern.starts_with(kText);
      if (pattern.find(kNumber) != Pattern::npos && !sentence) ++votes[pattern];
    }
    if (lines.empty()) throw InputError("{}: holds no table of numbers", file.name());
    if (votes.empty()) {
      throw file.error(lines.back().number, "no row of numbers up to here; this line reads {}",
                       excerpt(lines.back().text));
    }
    const auto fewer = [](const auto& a, const auto& b) {
      return std::pair(a.second, a.first.size()) < std::pair(b.second, b.first.size());
    };
    pattern_ = std::max_element(votes.begin(), votes.end(), fewer)->first;

    const auto typical = [&](const TextLine& line) { return pattern_of(cells(line)) == pattern_; };
    auto first = std::find_if(lines.begin(), lines.end(), typical);
    auto end = std::find_if(lines.rbegin(), lines.rend(), typical).base();
    // Rows that differ are taken in too, so that damage at either end is reported, not dropped.
    while (first != lines.begin() && resembles_row(*(first - 1))) --first;
    for (auto later = end; later != lines.end(); ++later) {
      if (resembles_row(*later)) end = later + 1;
    }
    lines_ = {first, end};
  }

  [[nodiscard]] Cells cells(const TextLine& line) const {
    return split_cells(line.text, separator_);
  }
  [[nodiscard]] const Pattern& pattern() const { return pattern_; }
  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] TextLines lines() const { return lines_; }

 private:
  [[nodiscard]] bool resembles_row(const TextLine& line) const {
    const Cells row = cells(line);
    const Pattern pattern = pattern_of(row);
    const std::size_t lead = pattern_.find(kNumber);
    const std::size_t last = pattern_.rfind(kNumber);
    if (pattern.size() <= lead) return false;
    if (pattern.find_first_not_of(kNumber) == Pattern::npos) return true;
    if (pattern[lead] == kNumber) {  // Unless it is a title, such as "5 mM sample".
      return separator_ != ' ' || pattern.size() == pattern_.size() ||
             (last > lead && pattern[lead + 1] == kNumber);
    }
    if (pattern.size() != pattern_.size()) return false;
    if (last == lead) return pattern[lead] == kText && is_missing_value(row[lead]);
    const bool has_digit = row[lead].find_first_of("0123456789") != std::string_view::npos;
    return pattern[last] == kNumber && (has_digit || is_missing_value(row[lead]));
  }

  char separator_;
  Pattern pattern_;
  TextLines lines_;
};

struct Sighting {
  std::size_t line;
  std::string_view cell;
};

// In a column of 985 and 1.088, the point is as likely to group thousands.
void refuse_points_among_whole_numbers(const TextFile& file, const Body& body) {
  std::map<std::size_t, Sighting> pointed;
  std::map<std::size_t, std::size_t> most_digits;
  for (const TextLine& line : body.lines()) {
    const Cells cells = body.cells(line);
    for (std::size_t column = 0; column < cells.size() && !is_comment(cells); ++column) {
      const std::string_view cell = cells[column];
      if (!is_number(cell)) continue;
      if (cell.find('.') != std::string_view::npos) {
        pointed.try_emplace(column, Sighting{line.number, cell});
      } else {
        most_digits[column] = std::max(most_digits[column], trim(cell, "+-").size());
      }
    }
  }
  for (const auto& [column, first] : pointed) {
    if (most_digits[column] == 0 || most_digits[column] > 3) continue;
    throw file.error(first.line,
                     "the point in {} could mark decimals or thousands; save the file with no "
                     "thousands separator, or with decimals in every row",
                     excerpt(first.cell));
  }
}

// One cell that reads only one way settles it for the whole table.
char find_decimal_mark(const TextFile& file, const Body& body) {
  std::optional<Sighting> point;
  std::optional<Sighting> comma;
  std::optional<Sighting> doubtful;
  for (const TextLine& line : body.lines()) {
    const Cells cells = body.cells(line);
    if (is_comment(cells)) continue;
    for (const std::string_view cell : cells) {
      if (cell.find_first_of(".,") == std::string_view::npos) continue;
      const bool as_point = parse_number(cell, '.').has_value();
      const bool as_comma = parse_number(cell, ',').has_value();
      if (as_point && as_comma && cell.find(',') == std::string_view::npos) continue;
      std::optional<Sighting>& first = as_point == as_comma ? doubtful : as_point ? point : comma;
      if (!first && (as_point || as_comma)) first = {line.number, cell};
    }
  }
  if (point && comma) {
    throw file.error(comma->line, "{} has a decimal comma, but {} in line {} has a decimal point",
                     excerpt(comma->cell), excerpt(point->cell), point->line);
  }
  if (doubtful && !point && !comma) {
    throw file.error(doubtful->line,
                     "the comma in {} could mark decimals or thousands; save the file with decimal "
                     "points and no thousands separator",
                     excerpt(doubtful->cell));
  }
  if (!point && !comma && body.separator() != ',') refuse_points_among_whole_numbers(file, body);
  return comma ? ',' : '.';
}

void read_row(const TextFile& file, const Body& body, const TextLine& line, char decimal_mark,
              TextTable& table) {
  Cells cells = body.cells(line);
  if (is_comment(cells)) return;
  const Pattern& pattern = body.pattern();
  cells.resize(std::max(cells.size(), pattern.size()));
  auto column = table.columns.begin();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const char expected = i < pattern.size() ? pattern[i] : kEmpty;
    const std::optional<double> value = parse_number(cells[i], decimal_mark);
    if (expected == kEmpty && value) {
      throw file.error(line.number, "column {} holds {}, but is empty in most rows", i + 1,
                       excerpt(cells[i]));
    }
    if (expected != kNumber) continue;
    if (cells[i].empty()) throw file.error(line.number, "column {} is empty", i + 1);
    if (!value)
      throw file.error(line.number, "column {}: {} is not a number", i + 1, excerpt(cells[i]));
    (column++)->values.push_back(*value);
  }
  table.line_numbers.push_back(line.number);
}

// One heading for each column of numbers, or none.
std::vector<std::string> headings_in(const TextLine& line, char separator, const Pattern& pattern) {
  std::vector<std::string> cells;
  for (const std::string_view cell : split_cells(trim(line.text, "#%"), separator)) {
    // Blanks also part a name from its unit, as in "Time (ns)".
    if (separator == ' ' && !cells.empty() && (cell.starts_with('(') || cell.starts_with('['))) {
      cells.back() += fmt::format(" {}", cell);
    } else {
      cells.emplace_back(cell);
    }
  }
  const bool lines_up =
      separator == ' ' ? cells.size() == pattern.size() : cells.size() > pattern.rfind(kNumber);
  const bool key_and_value = cells.size() == 2 && is_number(cells[1]);
  std::vector<std::string> headings;
  for (std::size_t i = 0; i < pattern.size() && lines_up && !key_and_value; ++i) {
    if (pattern[i] == kNumber) headings.push_back(cells[i]);
  }
  return headings;
}

void read_headings(const Pattern& pattern, TextTable& table) {
  const auto is_unit = [](const std::string& cell) {
    return cell.find_first_of("([-") == 0 || time_unit_ns(lower_case(cell));
  };
  for (auto line = table.preamble.rbegin(); line != table.preamble.rend(); ++line) {
    const std::vector<std::string> headings = headings_in(*line, table.separator, pattern);
    for (std::size_t i = 0; i < headings.size(); ++i) {
      std::string& heading = table.columns[i].heading;
      heading = std::string(trim(fmt::format("{} {}", headings[i], heading)));
    }
    // Only a row of units has the names above it.
    if (std::none_of(headings.begin(), headings.end(), is_unit)) return;
  }
}

}  // namespace

TextTable read_table(const TextFile& file, TextLines lines) {
  TextTable table{.separator = find_separator(lines)};
  const Body body(file, lines, table.separator);
  table.preamble = lines.first(body.lines().data() - lines.data());
  table.footer = lines.subspan(table.preamble.size() + body.lines().size());
  table.columns.resize(std::count(body.pattern().begin(), body.pattern().end(), kNumber));
  const char decimal_mark = find_decimal_mark(file, body);
  for (const TextLine& line : body.lines()) read_row(file, body, line, decimal_mark, table);
  read_headings(body.pattern(), table);
  return table;
}

}  // namespace daqloop::formats
