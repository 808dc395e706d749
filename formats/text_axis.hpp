#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daqloop/formats/text_table.hpp"

namespace daqloop::formats {

/// The words of a heading in lower case: "Time_ps" gives "time" and "ps".
std::vector<std::string> heading_words(std::string_view heading);

/// The nanoseconds in a unit such as "ps" or "microseconds".
std::optional<double> time_unit_ns(std::string_view word);
/// The same for the first unit in a heading. One after a number, as in "10 ms", does not count.
std::optional<double> heading_unit_ns(std::string_view heading);

/// The step of a column that rises evenly, from its two ends, since rounding makes single steps
/// jitter. Throws InputError at a row that is missing, repeated or out of order.
double even_step(const TextFile& file, const TextTable& table, std::size_t column);

}  // namespace daqloop::formats
