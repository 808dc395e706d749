#pragma once
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "daqloop/core/error.hpp"

namespace daqloop {

/// Numbers on a grid, row by row, to be stretched over a detector. One number is a uniform map.
struct Map {
  std::size_t rows = 1;
  std::size_t columns = 1;
  std::vector<double> values;

  /// The value under a pixel of an image of the given size.
  [[nodiscard]] double at(std::size_t row, std::size_t column, std::size_t image_rows,
                          std::size_t image_columns) const {
    return values[row * rows / image_rows * columns + column * columns / image_columns];
  }
  bool operator==(const Map&) const = default;
};

using Texts = std::vector<std::string>;
using Value = std::variant<bool, std::int64_t, double, std::string, Map, Texts>;

/// A value as TOML.
std::string to_text(const Value& value);

/// Which part of the loop a parameter acts on.
/// `converter` is for RTL parameters that a board's model has too.
enum class Owner { source, rtl, board_register, link, host, kernel, check, run, input, converter };
std::string_view to_text(Owner owner);

/// One row of a parameter table. The default's type is the parameter's type.
struct Parameter {
  std::string name;  ///< "section.key"; ends in its unit, if it has one.
  Owner owner;
  Value fallback;
  double minimum = 0;  ///< Inclusive limits, for numbers and maps.
  double maximum = 0;
  std::string meaning;
  std::vector<std::string> choices = {};  ///< For text; empty allows any.
  bool is_path = false;                   ///< Text that names a file.

  static Parameter flag(std::string name, Owner owner, bool fallback, std::string meaning);
  static Parameter integer(std::string name, Owner owner, std::int64_t fallback,
                           std::int64_t minimum, std::int64_t maximum, std::string meaning);
  static Parameter number(std::string name, Owner owner, double fallback, double minimum,
                          double maximum, std::string meaning);
  static Parameter map(std::string name, Owner owner, double fallback, double minimum,
                       double maximum, std::string meaning);
  /// The first choice is the default.
  static Parameter choice(std::string name, Owner owner, std::vector<std::string> choices,
                          std::string meaning);
  /// Empty by default.
  static Parameter path(std::string name, Owner owner, std::string meaning);
  /// A list of files, or just one. Empty by default.
  static Parameter paths(std::string name, Owner owner, std::string meaning);

  /// What it accepts, in words: "a whole number from 1 to 5".
  [[nodiscard]] std::string accepted() const;
  /// Read from the end of the name: "ns" for "source.lifetime_ns". Empty for plain numbers.
  [[nodiscard]] std::string_view unit() const;
};

using ParameterTable = std::vector<Parameter>;

/// A table with a valid value for each row, and where each value came from.
class Parameters {
 public:
  explicit Parameters(ParameterTable table);

  /// `origin` is the place for messages, such as "a.toml:3:1" or "--set". Throws InputError for an
  /// unknown name, a wrong type or a value out of range.
  void set(const std::string& name, const Value& value, const std::string& origin);

  // Asking for a name or type that the table lacks is a fault in the program: std::logic_error.
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] double number(std::string_view name) const;
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] const Texts& texts(std::string_view name) const;
  [[nodiscard]] const Map& map(std::string_view name) const;
  [[nodiscard]] const Value& value(std::string_view name) const;
  /// An integer whose range in the table fits `Integer`.
  template <class Integer>
  [[nodiscard]] Integer integer_as(std::string_view name) const {
    return static_cast<Integer>(integer(name));
  }

  /// Empty for a default.
  [[nodiscard]] const std::string& origin(std::string_view name) const;
  [[nodiscard]] bool is_set(std::string_view name) const { return !origin(name).empty(); }
  [[nodiscard]] bool is_default(std::string_view name) const;
  /// Throws error(name, cause) for the first of `names` that is not at its default.
  void refuse(std::initializer_list<std::string_view> names, std::string_view cause) const;
  /// For a value that is in range but cannot be used: "ORIGIN: NAME = VALUE: CAUSE".
  [[nodiscard]] InputError error(std::string_view name, std::string_view cause) const;

  [[nodiscard]] const ParameterTable& table() const { return table_; }
  /// Null if there is no such row.
  [[nodiscard]] const Parameter* find(std::string_view name) const;

 private:
  struct Setting {
    Value value;
    std::string origin;
  };
  [[nodiscard]] const Setting& setting(std::string_view name) const;

  ParameterTable table_;
  std::map<std::string, Setting, std::less<>> settings_;
};

std::map<std::string, Value> values_of(const Parameters& parameters);

/// " Did you mean 'x'?" for the candidate nearest to a misspelt word; empty if none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace daqloop
