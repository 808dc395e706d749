#pragma once
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "daqloop/sim/board/statements.hpp"
#include "daqloop/testbench/coverage/counts.hpp"

namespace daqloop::testbench {

/// The processes, functions and tasks of the RTL, and what a point's place among them means.
class Procedures {
 public:
  /// Points into `counts`.
  explicit Procedures(const CoverageCounts& counts);

  /// Whether what the point counted at power-up owes nothing to the random first values.
  [[nodiscard]] bool counts_at_power_up(const FileCounts& file, const Point& point) const;

  /// Whether the point is a branch with nothing in it but `assert (0)`, `$error` or the like, and
  /// messages.
  [[nodiscard]] bool only_fails(const FileCounts& file, const Point& point) const;

 private:
  enum class Kind { initial, combinational, clocked, routine };
  struct Procedure {
    Kind kind;
    std::size_t begin, end;  ///< Tokens.
    std::string_view name;   ///< Of a routine.
    bool runs_once;          ///< At power-up, and never again.
  };
  struct File {
    sim::Statements tokens;
    std::vector<int> lines;  ///< Of each token.
    std::vector<Procedure> procedures;
  };

  static File parse(const FileCounts& source);
  [[nodiscard]] std::set<std::string_view> words_that_run_later() const;

  std::map<const FileCounts*, File> files_;
};

}  // namespace daqloop::testbench
