#pragma once
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "daqloop/sim/board/statements.hpp"

namespace daqloop::sim {

/// An implication holds whenever its condition does not, and Verilator counts that as a hit.
class Implications {
 public:
  /// Takes all the files, since one may use the properties and macros of another.
  explicit Implications(const std::vector<std::string_view>& texts);

  /// With each `cover property` of one implication between expressions rewritten to need both.
  /// Keeps every line's number.
  [[nodiscard]] std::string rewritten(std::string_view text) const;

  /// The lines whose cover points may hold vacuously even then.
  [[nodiscard]] std::set<int> vacuous_lines(std::string_view text) const;

 private:
  [[nodiscard]] bool may_be_vacuous(const Statements& tokens, std::size_t at, std::size_t end,
                                    bool is_property) const;
  [[nodiscard]] bool is_expression(const Statements& tokens, std::size_t at, std::size_t end) const;

  std::set<std::string, std::less<>> temporal_;  ///< The named properties and sequences.
  std::set<std::string, std::less<>> vacuous_;   ///< The properties and macros that imply.
};

}  // namespace daqloop::sim
