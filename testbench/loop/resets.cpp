#include "daqloop/testbench/loop/resets.hpp"

#include <algorithm>
#include <cstdio>

#include "daqloop/core/files.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/replay/probe.hpp"

namespace daqloop::testbench {
namespace {

// Other data, or what one run left behind could pass for the next one's.
Parameters with_other_seed(Parameters parameters, Random& random) {
  parameters.set("run.seed", static_cast<std::int64_t>(random.bits() >> 24), "an earlier run");
  return parameters;
}

}  // namespace

void end_board(sim::Simulator& simulator) {
  Probe& probe = Probe::current();
  try {
    if (!probe.stop) {
      const sim::QuantumReport report = simulator.run({.finishes = true});
      probe.final_faults.insert(probe.final_faults.end(), report.faults.begin(),
                                report.faults.end());
    }
    if (!probe.settings.waveform_file.empty()) {
      simulator.run({.ends_waveform = true});
    } else if (probe.settings.variant == sim::Variant::covered) {
      const TemporaryFolder folder;
      simulator.run({.coverage_file = folder.path() / "coverage.dat"});
      probe.coverage.push_back(read_file(folder.path() / "coverage.dat"));
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "daqloop: a board did not end well: %s\n", error.what());
  }
}

Resets::~Resets() {
  current_ = nullptr;
  for (const auto& [board, simulator] : kept_) {
    if (simulator) end_board(*simulator);
  }
}

void Resets::run(Parameters& parameters, Result& result, const Run& one_run) {
  const auto wanted_resets = parameters.integer_as<std::uint64_t>("board.resets");
  const auto wanted_runs = parameters.integer_as<std::uint64_t>("board.earlier_runs");
  if (wanted_resets + wanted_runs == 0 || !runs_rtl(parameters)) return one_run(parameters, result);

  Resets resets(parameters.integer("run.seed"));
  if (resets.run_to_resets(parameters, result, one_run) &&
      resets.run_whole(parameters, result, one_run))
    one_run(parameters, result);

  Findings& findings = result.findings;
  const bool passed = result.passed();
  const auto account = [&](const std::string& name, std::uint64_t made, std::uint64_t wanted,
                           const char* counted) {
    if (wanted == 0) return;
    findings.metrics[name] = static_cast<double>(made);
    if (passed) {
      findings.checks.push_back({name + "_happened", CheckKind::accounting, wanted,
                                 static_cast<double>(made), static_cast<double>(wanted), counted,
                                 Check::Bound::at_least});
    }
  };
  account("resets", resets.made_, wanted_resets, "runs that a reset cut off in mid-traffic");
  account("earlier_runs", resets.whole_runs_, wanted_runs,
          "runs that passed on the same board, with no reset since");
}

bool Resets::run_to_resets(const Parameters& parameters, Result& result, const Run& one_run) {
  const Result blank = result;
  for (; made_ < parameters.integer_as<std::uint64_t>("board.resets"); ++made_) {
    Random random(seed_, "run before a reset", made_);
    Parameters earlier = with_other_seed(parameters, random);
    delay_ps_ = static_cast<std::uint64_t>(random.uniform() *
                                           parameters.number("board.reset_within_us") * 1e6);
    try {
      one_run(earlier, result);
      return false;
    } catch (const Due&) {
      is_cutting_off_ = false;
      Probe::current().boards = 0;
      result = blank;
    }
  }
  delay_ps_.reset();
  return true;
}

bool Resets::run_whole(const Parameters& parameters, Result& result, const Run& one_run) {
  const Result blank = result;
  for (; whole_runs_ < parameters.integer_as<std::uint64_t>("board.earlier_runs"); ++whole_runs_) {
    Random random(seed_, "earlier run", whole_runs_);
    Parameters earlier = with_other_seed(parameters, random);
    one_run(earlier, result);
    if (!result.passed() || kept_.empty()) return false;
    Probe::current().boards = 0;
    result = blank;
  }
  return true;
}

void Resets::cut_off() {
  is_cutting_off_ = true;
  unreported_drops = 0;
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
