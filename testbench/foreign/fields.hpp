#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/parameters.hpp"

// The words in which a scenario describes a foreign board: see docs/foreign-boards.md. Whatever
// reads them throws InputError, with the key's place in the scenario.
namespace daqloop::testbench::foreign {

inline constexpr std::int64_t kLongestPayloadBytes = 65507;

/// Some bits of a register, or of up to 8 bytes of a header or record.
struct Term {
  std::size_t first = 0;  ///< A byte's offset, or a register's address.
  std::size_t bytes = 4;
  bool is_big_endian = true;
  unsigned low_bit = 0;
  unsigned bits = 0;
  bool is_signed = false;
  double scale = 1;

  [[nodiscard]] std::uint64_t mask() const { return UINT64_MAX >> (64 - bits); }
  [[nodiscard]] std::uint64_t bits_of(std::uint64_t word) const { return word >> low_bit & mask(); }
  [[nodiscard]] std::uint64_t raw(ByteView data) const;
};

/// A sum of scaled terms, and an offset. With no term, it is not declared.
struct Field {
  std::vector<Term> terms;
  double offset = 0;

  [[nodiscard]] bool is_declared() const { return !terms.empty(); }
  /// Long, for timestamps of over 53 bits.
  [[nodiscard]] long double value(ByteView data) const;
  /// After how much the widest term wraps.
  [[nodiscard]] long double period() const;
  /// What the finest term's lowest bit is worth, without its sign.
  [[nodiscard]] double step() const;
};

/// Bits that must have a value.
struct Condition {
  Term term;
  std::uint64_t value = 0;
  std::string text;

  [[nodiscard]] bool holds(ByteView data) const { return term.raw(data) == value; }
};

/// What fields lie in: a header or a record.
struct Container {
  std::string size_key;
  std::size_t bytes = 0;
  bool is_big_endian = true;
};

Field read_field(const Parameters& parameters, const std::string& key, const Container& container);
/// Unsigned bits in one piece, with no scale or offset.
Term read_bits(const Parameters& parameters, const std::string& key, const Container& container);
std::vector<Condition> read_conditions(const Parameters& parameters, const std::string& key,
                                       const Container& container);
/// A sum of registers' bits; empty if it is not declared.
std::vector<Term> read_counter(const Parameters& parameters, const std::string& key);

/// Each as "Name = 3".
std::map<std::string, std::int64_t> read_assignments(const Parameters& parameters,
                                                     const std::string& key);

struct Step {
  enum class Verb { write, expect, until, wait };
  Verb verb = Verb::write;
  std::uint32_t address = 0;
  std::uint32_t value = 0;  ///< For wait, in microseconds.
  std::uint32_t mask = UINT32_MAX;
  std::string text = {};
};

/// A write's value may be one of `names`.
std::vector<Step> read_steps(const Parameters& parameters, const std::string& key,
                             const std::map<std::string, std::uint32_t>& names);

}  // namespace daqloop::testbench::foreign
