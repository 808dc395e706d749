#pragma once
#include <optional>
#include <string_view>
#include <vector>

#include "daqloop/formats/text_file.hpp"

namespace daqloop::formats {

/// The separator of the lines that hold numbers: a tab, ';', '|', ',' or, for runs of blanks, ' '.
char find_separator(TextLines lines);

/// The cells of a line, without their quotes and outer blanks, and without empty ones at the end.
std::vector<std::string_view> split_cells(std::string_view line, char separator);

/// A finite number with the given decimal mark, '.' or ','. The other mark, a space or an
/// apostrophe may group the digits in threes.
std::optional<double> parse_number(std::string_view cell, char decimal_mark);

/// For a value that stands alone in a heading, where digits are never grouped: either mark.
std::optional<double> parse_lone_number(std::string_view cell);

}  // namespace daqloop::formats
