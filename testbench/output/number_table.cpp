#include "daqloop/testbench/output/number_table.hpp"

#include <stdexcept>

namespace daqloop::testbench {

NumberTable::NumberTable(std::string name, std::vector<Column> columns)
    : name_(std::move(name)), columns_(std::move(columns)) {}

void NumberTable::add_row(std::initializer_list<double> row) {
  if (row.size() != columns_.size()) throw std::logic_error("a row does not fit " + name_);
  if (rows() < max_rows_) {
    values_.insert(values_.end(), row);
  } else {
    ++rows_left_out_;
  }
}

void NumberTable::add_to(Findings& findings) const {
  report::Table& table = findings.tables[name_] = {.title = name_};
  const auto width = std::ssize(columns_);
  for (auto row = values_.begin(); row != values_.end(); row += width) {
    table.rows.emplace_back(row, row + width);
  }
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Column& column = columns_[index];
    table.columns.push_back(column.name);
    std::vector<double> values(rows());
    for (std::size_t row = 0; row < values.size(); ++row)
      values[row] = values_[row * width + index];
    Array array{"/" + name_ + "/" + column.name, {values.size()}, {}, column.description};
    if (column.is_count) {
      array.values = std::vector<std::uint64_t>(values.begin(), values.end());
    } else {
      array.values = std::move(values);
    }
    findings.arrays.push_back(std::move(array));
  }
}

}  // namespace daqloop::testbench
