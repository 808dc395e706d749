#include "daqloop/testbench/loop/resets.hpp"

#include <algorithm>

#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/replay/probe.hpp"

namespace daqloop::testbench {

void Resets::run(Parameters& parameters, Result& result, const Run& one_run) {
  const auto wanted = parameters.integer_as<std::uint64_t>("board.resets");
  if (wanted == 0 || !runs_rtl(parameters)) return one_run(parameters, result);

  Resets resets(parameters.integer("run.seed"));
  const Result blank = result;
  for (; resets.made_ < wanted; ++resets.made_) {
    // Other data, or what the reset left behind could pass for the next run's.
    Random random(resets.seed_, "run before a reset", resets.made_);
    Parameters earlier = parameters;
    earlier.set("run.seed", static_cast<std::int64_t>(random.bits() >> 24), "a run before a reset");
    resets.delay_ps_ = static_cast<std::uint64_t>(random.uniform() *
                                                  parameters.number("board.reset_within_us") * 1e6);
    try {
      one_run(earlier, result);
      break;
    } catch (const Due&) {
      resets.is_cutting_off_ = false;
      Probe::current().boards = 0;
      result = blank;
    }
  }
  resets.delay_ps_.reset();
  if (resets.made_ == wanted) one_run(parameters, result);

  const auto made = static_cast<double>(resets.made_);
  result.findings.metrics["resets"] = made;
  if (!result.passed()) {
    if (made > 0)
      result.findings.notes.push_back(fmt::format(
          "The board had been reset {} times in mid-traffic: try --set board.resets=0.", made));
    return;
  }
  result.findings.checks.push_back(
      {"resets_happened", CheckKind::accounting, wanted, made, static_cast<double>(wanted),
       "runs that a reset cut off while data flowed", Check::Bound::at_least});
}

void Resets::cut_off() {
  is_cutting_off_ = true;
  throw Due();
}

// A fault in here stops the board, which tells the next run of it.
void Resets::reset(std::size_t board, std::unique_ptr<sim::Simulator> simulator,
                   const sim::PlatformSetup& setup, sim::Quantum quantum, std::size_t unanswered) {
  constexpr std::uint64_t kShortestCycles = 4;  // Of the slower clock, as the boards' pages ask.
  // The same for each board of a case, since they share a clock.
  Random random(seed_, "reset", made_);
  quantum.stimulus_cycles = 1 + random.below(quantum.stimulus_cycles);
  const std::uint64_t slower_ps = std::max(setup.stimulus_period_ps, sim::kNetworkPeriodPs);
  const std::uint64_t reset_ps = kShortestCycles * slower_ps + random.below(8 * slower_ps);

  quantum.stimulus.resize(std::min<std::size_t>(
      quantum.stimulus.size(), quantum.stimulus_cycles * setup.stimulus_cycle_bytes));
  sim::QuantumReport report = simulator->run(quantum);
  // The driver would start an open access again, and its answer would reach the wrong run.
  while ((unanswered -= report.replies.size()) > 0 && report.faults.empty())
    report = simulator->run({.stimulus_cycles = 16});

  const std::uint64_t cycles = reset_ps / setup.stimulus_period_ps;
  Bytes noise(cycles * setup.stimulus_cycle_bytes);
  for (std::uint8_t& byte : noise) byte = static_cast<std::uint8_t>(random.bits());
  simulator->run(
      {.stimulus_cycles = cycles + 1, .stimulus = std::move(noise), .reset_ps = reset_ps});
  kept_[board] = std::move(simulator);
}

}  // namespace daqloop::testbench
