#pragma once
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "daqloop/core/random.hpp"
#include "daqloop/sim/simulator.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// While it lives, the boards that this thread starts outlast their sessions: a reset cuts one run
/// off, and the next takes the same boards over. So a chain's loop needs no code for resets.
class Resets {
 public:
  /// Unwinds a run. Each of its sessions then hands its board to reset().
  struct Due {};
  using Run = std::function<void(Parameters& parameters, Result& result)>;

  /// Runs board.resets times with other seeds, each up to a reset, and then once to the end. A run
  /// that fails before its reset is the result.
  static void run(Parameters& parameters, Result& result, const Run& one_run);
  /// Null unless this thread is in run(), with resets to make.
  static Resets* current() { return current_; }

  /// How long after its first datagram the present run is to be cut off; nothing for the last.
  [[nodiscard]] std::optional<std::uint64_t> delay_ps() const { return delay_ps_; }
  [[noreturn]] void cut_off();
  [[nodiscard]] bool is_cutting_off() const { return is_cutting_off_; }

  /// Plays a random part of the quantum, resets the board, and keeps it.
  void reset(std::size_t board, std::unique_ptr<sim::Simulator> simulator,
             const sim::PlatformSetup& setup, sim::Quantum quantum, std::size_t unanswered);
  /// Null if that board has not run before.
  std::unique_ptr<sim::Simulator> take(std::size_t board) { return std::move(kept_[board]); }

 private:
  explicit Resets(std::uint64_t seed) : seed_(seed) { current_ = this; }
  ~Resets() { current_ = nullptr; }

  static inline thread_local Resets* current_ = nullptr;
  std::uint64_t seed_;
  std::uint64_t made_ = 0;
  std::optional<std::uint64_t> delay_ps_;
  bool is_cutting_off_ = false;
  std::map<std::size_t, std::unique_ptr<sim::Simulator>> kept_;
};

}  // namespace daqloop::testbench
