#pragma once
#include <string>
#include <variant>
#include <vector>

namespace daqloop::report {

enum class Verdict { none, passed, failed, skipped };

/// NaN stands for "no value".
using Cell = std::variant<std::string, double, Verdict>;

struct Table {
  std::string title;
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
};

/// RFC 4180, with numbers in full precision. Text that a spreadsheet would run stays text.
std::string to_csv(const Table& table);

}  // namespace daqloop::report
