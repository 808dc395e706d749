#pragma once
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// Rows of numbers that go out twice: as NAME.csv, and as the datasets /NAME/COLUMN.
class NumberTable {
 public:
  struct Column {
    std::string name;
    std::string description;
    bool is_count = false;  ///< Whole and never negative, so stored as integers.
  };

  NumberTable(std::string name, std::vector<Column> columns);

  /// Rows beyond this many in all are counted, and not kept.
  void limit_rows(std::uint64_t rows) { max_rows_ = rows; }
  void add_row(std::initializer_list<double> row);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t rows() const { return values_.size() / columns_.size(); }
  [[nodiscard]] std::uint64_t rows_left_out() const { return rows_left_out_; }
  void add_to(Findings& findings) const;

 private:
  std::string name_;
  std::vector<Column> columns_;
  std::vector<double> values_;
  std::uint64_t max_rows_ = UINT64_MAX;
  std::uint64_t rows_left_out_ = 0;
};

}  // namespace daqloop::testbench
