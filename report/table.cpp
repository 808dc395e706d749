#include "daqloop/report/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daqloop/report/text.hpp"

namespace daqloop::report {
namespace {

std::string field(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return escape_csv(*text);
  if (const auto* verdict = std::get_if<Verdict>(&cell)) return std::string(to_text(*verdict));
  const double number = std::get<double>(cell);
  return std::isnan(number) ? "" : fmt::format("{}", number);
}

std::string record(const std::vector<Cell>& cells, std::size_t columns) {
  std::vector<std::string> fields(std::max(columns, cells.size()));
  std::transform(cells.begin(), cells.end(), fields.begin(), field);
  if (fields.size() == 1 && fields[0].empty()) return "\"\"\r\n";  // Readers skip a blank line.
  return fmt::format("{}\r\n", fmt::join(fields, ","));
}

}  // namespace

std::string to_csv(const Table& table) {
  std::string csv = record({table.columns.begin(), table.columns.end()}, table.columns.size());
  for (const std::vector<Cell>& row : table.rows) csv += record(row, table.columns.size());
  return csv;
}

}  // namespace daqloop::report
