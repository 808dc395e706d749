#pragma once
#include <optional>

#include "daqloop/testbench/replay/probe.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// The failed check that best explains the others; null if none failed.
const Check* root_check(const Result& result);
/// Where on the path a check looks. Empty for a case that was cut short.
std::string_view stage_of(const Check& check);
/// That check's name and words without their numbers: equal for cases that fail in the same way.
std::string cause_of(const Result& result);

/// Where a case failed at a board's pins.
struct Fault {
  std::string cause;
  std::size_t board = 0;
  std::uint64_t cycle = 0;  ///< Of a stall: its start.
  std::uint64_t simulated_cycles = 0;

  [[nodiscard]] bool is_same_as(const Fault& other) const {
    return cause == other.cause && board == other.board && cycle == other.cycle;
  }
};

/// Stores the place of the fault, if it has one, in the metrics.
void locate_fault(const Probe& probe, Result& result);
std::optional<Fault> fault_of(const Result& result);

}  // namespace daqloop::testbench
