#include "daqloop/formats/text_axis.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace daqloop::formats {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

struct Prefix {
  std::string_view symbol;
  std::string_view name;
  double ns;
};

constexpr std::array<Prefix, 8> kPrefixes{{{"f", "femto", 1e-6},
                                           {"p", "pico", 1e-3},
                                           {"n", "nano", 1},
                                           {"u", "micro", 1e3},
                                           {"\u00b5", "micro", 1e3},
                                           {"\u03bc", "micro", 1e3},
                                           {"m", "milli", 1e6},
                                           {"", "", 1e9}}};

}  // namespace

std::vector<std::string> heading_words(std::string_view heading) {
  std::vector<std::string> words(1);
  for (const char letter : lower_case(heading)) {
    const bool in_word = (letter >= 'a' && letter <= 'z') || is_digit(letter) || letter == '\'' ||
                         static_cast<unsigned char>(letter) >= 0x80;
    if (in_word) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

std::optional<double> time_unit_ns(std::string_view word) {
  for (const Prefix& prefix : kPrefixes) {
    for (const std::string_view start : {prefix.symbol, prefix.name}) {
      if (!word.starts_with(start)) continue;
      const std::string_view unit = word.substr(start.size());
      if (unit == "s" || unit == "sec" || unit == "second" || unit == "seconds") return prefix.ns;
    }
  }
  return std::nullopt;
}

std::optional<double> heading_unit_ns(std::string_view heading) {
  bool after_number = false;
  for (const std::string& word : heading_words(heading)) {
    if (const std::optional<double> unit = time_unit_ns(word); unit && !after_number) return unit;
    after_number = std::all_of(word.begin(), word.end(), is_digit);
  }
  return std::nullopt;
}

double even_step(const TextFile& file, const TextTable& table, std::size_t column) {
  const std::vector<double>& values = table.columns[column].values;
  if (values.size() < 2) throw file.error(table.line_numbers[0], "one row gives no time step");
  const double step = (values.back() - values.front()) / static_cast<double>(values.size() - 1);
  const auto refuse = [&](std::size_t row) {
    return file.error(table.line_numbers[row],
                      "column {} must rise in even steps, but {:g} follows {:g}", column + 1,
                      values[row], values[row - 1]);
  };
  // Single steps first, since they point to the very row that is wrong.
  for (std::size_t row = 1; row < values.size(); ++row) {
    if (!(values[row] > values[row - 1])) throw refuse(row);
  }
  for (std::size_t row = 1; row < values.size(); ++row) {
    if (!(std::abs(values[row] - values[row - 1] - step) < step / 2)) throw refuse(row);
  }
  for (std::size_t row = 1; row < values.size(); ++row) {
    const double even = values.front() + step * static_cast<double>(row);
    if (std::abs(values[row] - even) > step / 2) throw refuse(row);
  }
  return step;
}

}  // namespace daqloop::formats
