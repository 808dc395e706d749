#pragma once
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "daqloop/core/random.hpp"
#include "daqloop/sim/simulator.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// Runs the RTL's final blocks, and closes the waveform or hands the coverage to the probe.
void end_board(sim::Simulator& simulator);

/// While it lives, the boards that this thread starts outlast their sessions: a reset cuts one run
/// off, or it ends whole, and the next takes the same boards over.
class Resets {
 public:
  /// Unwinds a run. Each of its sessions then hands its board to reset().
  struct Due {};
  using Run = std::function<void(Parameters& parameters, Result& result)>;

  /// Runs with other seeds board.resets times up to a reset, then board.earlier_runs times to the
  /// end, and then once more. The first run that fails is the result.
  static void run(Parameters& parameters, Result& result, const Run& one_run);
  /// Null unless this thread is in run(), with several runs to make.
  static Resets* current() { return current_; }

  /// How long after its first datagram the present run is to be cut off; nothing for a whole one.
  [[nodiscard]] std::optional<std::uint64_t> delay_ps() const { return delay_ps_; }
  [[noreturn]] void cut_off();
  [[nodiscard]] bool is_cutting_off() const { return is_cutting_off_; }
  /// The boards have ended a run since their reset.
  [[nodiscard]] bool follows_a_run() const { return whole_runs_ > 0; }

  /// Plays a random part of the quantum, resets the board, and keeps it.
  void reset(std::size_t board, std::unique_ptr<sim::Simulator> simulator,
             const sim::PlatformSetup& setup, sim::Quantum quantum, std::size_t unanswered);
  void keep(std::size_t board, std::unique_ptr<sim::Simulator> simulator) {
    kept_[board] = std::move(simulator);
  }
  /// Null if that board has not run before.
  std::unique_ptr<sim::Simulator> take(std::size_t board) { return std::move(kept_[board]); }

  /// From one run's model to the next: drops that the board has yet to state in an end of frame.
  std::uint64_t unreported_drops = 0;

 private:
  explicit Resets(std::uint64_t seed) : seed_(seed) { current_ = this; }
  ~Resets();

  /// Both return false if a run's result is to stand.
  bool run_to_resets(const Parameters& parameters, Result& result, const Run& one_run);
  bool run_whole(const Parameters& parameters, Result& result, const Run& one_run);

  static inline thread_local Resets* current_ = nullptr;
  std::uint64_t seed_;
  std::uint64_t made_ = 0;
  std::uint64_t whole_runs_ = 0;
  std::optional<std::uint64_t> delay_ps_;
  bool is_cutting_off_ = false;
  std::map<std::size_t, std::unique_ptr<sim::Simulator>> kept_;
};

}  // namespace daqloop::testbench
