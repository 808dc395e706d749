#pragma once
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "daqloop/testbench/mutate/operators.hpp"

namespace daqloop::testbench::mutation {

struct Source {
  std::string path;  ///< As sim::RtlFile has it.
  std::string text;
};

struct Mutant {
  /// "cdc_fifo:3fa9c2d1". It outlasts changes to other statements, comments and spacing.
  std::string id;
  std::shared_ptr<const Source> source;  ///< The site and the edit point into its text.
  Site site;
  Edit edit;

  [[nodiscard]] std::size_t line() const;
  [[nodiscard]] std::string mutated_text() const;
  /// In the unified format, for a file of this name.
  [[nodiscard]] std::string diff(const std::string& name, std::size_t context_lines) const;
  /// Whether it can share a build with others, as far as its own text tells.
  [[nodiscard]] bool can_be_switched() const;
};

/// All that one file offers, in the order of its text.
std::vector<Mutant> mutants_in(const std::shared_ptr<const Source>& source,
                               std::set<std::string> macros, const PortDirections& ports);

/// The text with each of its mutants behind the switch of sim/board/driver/mutants.hpp whose slot
/// is the mutant's place in `mutants`, from 1. Lines keep their numbers.
std::string with_switches(const Source& source, std::span<const Mutant* const> mutants);

/// The `count` that come first in an order which the seed draws. Each is as likely as any other,
/// and a larger sample holds every smaller one.
std::vector<Mutant> draw_sample(std::vector<Mutant> all, std::size_t count, std::uint64_t seed);

}  // namespace daqloop::testbench::mutation
