#pragma once
#include <string>
#include <vector>

#include "daqloop/formats/text_file.hpp"

namespace daqloop::formats {

struct TextColumn {
  std::string heading;  ///< Empty if none lines up with it. A row of units is joined on.
  std::vector<double> values;
};

/// Columns of numbers, all of one length and none empty.
struct TextTable {
  char separator = ' ';
  TextLines preamble;  ///< Titles and headings above the numbers.
  TextLines footer;    ///< Text below them.
  std::vector<TextColumn> columns;
  std::vector<std::size_t> line_numbers;  ///< Of each row.
};

/// Finds the separator, the decimal mark and the one table of numbers in `lines`. Lines that start
/// with '#' are comments, and columns of text are passed over. Throws InputError for a gap, text
/// among the numbers, or a number that could be read in two ways.
TextTable read_table(const TextFile& file, TextLines lines);

}  // namespace daqloop::formats
