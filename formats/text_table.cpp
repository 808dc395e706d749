#include "daqloop/formats/text_table.hpp"

#include <algorithm>
#include <optional>

#include "daqloop/formats/text_cells.hpp"

namespace daqloop::formats {
namespace {

using Cells = std::vector<std::string_view>;

bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }
bool is_comment(const TextLine& line) { return trim(line.text, " \t\"").starts_with('#'); }

// What a line holds, leaving aside empty cells.
struct Shape {
  std::size_t cells = 0;
  std::size_t numbers = 0;
  bool starts_with_number = false;

  [[nodiscard]] bool numeric() const { return cells > 0 && numbers == cells; }
};

Shape shape_of(const TextLine& line, char separator) {
  Shape shape;
  for (const std::string_view cell : split_cells(line.text, separator)) {
    if (cell.empty()) continue;
    const bool number = is_number(cell);
    if (shape.cells++ == 0) shape.starts_with_number = number;
    shape.numbers += number ? 1 : 0;
  }
  return shape;
}

// From the first row of numbers to the last. A title can be a number too, but is then narrower
// than the rows. A damaged row at either end is taken in, so that it is reported and not dropped.
TextLines find_body(const TextFile& file, TextLines lines, char separator) {
  std::vector<Shape> shapes;
  std::vector<std::size_t> widths;
  for (const TextLine& line : lines) {
    shapes.push_back(shape_of(line, separator));
    if (shapes.back().numeric()) widths.push_back(shapes.back().cells);
  }
  if (widths.empty()) {
    if (lines.empty()) throw InputError("{}: holds no table of numbers", file.name());
    throw file.error(lines.back().number, "no row of numbers up to here; this line reads {}",
                     excerpt(lines.back().text));
  }
  const std::size_t width = widths[widths.size() / 2];
  std::size_t first = 0;
  while (!shapes[first].numeric() || shapes[first].cells != width) ++first;
  while (first > 0 && shapes[first - 1].starts_with_number &&
         (shapes[first - 1].numeric() || shapes[first - 1].cells == width)) {
    --first;
  }
  std::size_t end = lines.size();
  while (!shapes[end - 1].numeric()) --end;
  while (end < lines.size() && shapes[end].starts_with_number) ++end;
  return lines.subspan(first, end - first);
}

struct Sighting {
  std::size_t line;
  std::string_view cell;
};

// One cell that reads only one way settles it for the whole table.
char find_decimal_mark(const TextFile& file, TextLines body, char separator) {
  std::optional<Sighting> point;
  std::optional<Sighting> comma;
  std::optional<Sighting> doubtful;
  for (const TextLine& line : body) {
    if (is_comment(line)) continue;
    for (const std::string_view cell : split_cells(line.text, separator)) {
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
  return comma ? ',' : '.';
}

void read_row(const TextFile& file, const TextLine& line, char decimal_mark, TextTable& table) {
  std::vector<double> values;
  for (const std::string_view cell : split_cells(line.text, table.separator)) {
    if (cell.empty()) continue;
    const std::optional<double> value = parse_number(cell, decimal_mark);
    if (!value) throw file.error(line.number, "{} is not a number", excerpt(cell));
    values.push_back(*value);
  }
  if (table.line_numbers.empty()) table.columns.resize(values.size());
  if (values.size() != table.columns.size()) {
    throw file.error(line.number, "the row has {} of numbers, but that in line {} has {}",
                     values.size() == 1 ? "1 column" : fmt::format("{} columns", values.size()),
                     table.line_numbers[0], table.columns.size());
  }
  for (std::size_t i = 0; i < values.size(); ++i) table.columns[i].values.push_back(values[i]);
  table.line_numbers.push_back(line.number);
}

// One heading for each column, or none.
std::vector<std::string> headings_in(const TextLine& line, const TextTable& table) {
  const std::string_view text = trim(line.text, "#%");
  std::vector<std::string> headings;
  for (const std::string_view cell : split_cells(text, table.separator)) {
    if (cell.empty()) continue;
    // Blanks also part a name from its unit, as in "Time (ns)".
    if (table.separator == ' ' && !headings.empty() && (cell[0] == '(' || cell[0] == '[')) {
      headings.back() += fmt::format(" {}", cell);
    } else {
      headings.emplace_back(cell);
    }
  }
  // The column of row numbers that data frames write has no heading.
  if (headings.size() + 1 == table.columns.size() && table.separator != ' ' &&
      trim(text, " \"").starts_with(table.separator)) {
    headings.insert(headings.begin(), "");
  }
  if (headings.size() != table.columns.size()) headings.clear();
  return headings;
}

void read_headings(TextTable& table) {
  constexpr std::size_t kHeadingRows = 2;  // Names, then units.
  for (std::size_t up = 1; up <= std::min(kHeadingRows, table.preamble.size()); ++up) {
    const std::vector<std::string> headings =
        headings_in(table.preamble[table.preamble.size() - up], table);
    if (headings.empty()) return;
    for (std::size_t i = 0; i < headings.size(); ++i) {
      std::string& heading = table.columns[i].heading;
      heading = std::string(trim(fmt::format("{} {}", headings[i], heading)));
    }
  }
}

}  // namespace

TextTable read_table(const TextFile& file, TextLines lines) {
  TextTable table{.separator = find_separator(lines)};
  const TextLines body = find_body(file, lines, table.separator);
  table.preamble = lines.first(body.data() - lines.data());
  table.footer = lines.subspan(table.preamble.size() + body.size());
  const char decimal_mark = find_decimal_mark(file, body, table.separator);
  for (const TextLine& line : body) {
    // A spreadsheet's "#N/A" or "#DIV/0!" is a missing value, not a comment.
    const std::string_view text = trim(line.text);
    const bool failed_cell = text.starts_with("#N/A") || text.ends_with('!');
    if (!is_comment(line) || failed_cell) read_row(file, line, decimal_mark, table);
  }
  read_headings(table);
  return table;
}

}  // namespace daqloop::formats
