#pragma once
#include "daqloop/sim/source.hpp"
#include "daqloop/testbench/foreign/declaration.hpp"
#include "daqloop/testbench/trial.hpp"

namespace daqloop::testbench::foreign {

/// How a record's datagram travelled.
struct Passage {
  std::uint64_t cycle = 0;            ///< Of the network clock, as it left the pins.
  std::uint64_t stimulus_cycles = 0;  ///< That the source had played by its end.
  bool arrives = false;               ///< The link lets it through.
};

/// When the source played.
struct Playback {
  std::uint64_t start_ps = 0;
  std::uint64_t period_ps = 1;

  [[nodiscard]] std::uint64_t network_cycle(std::uint64_t stimulus_cycle) const {
    return (start_ps + stimulus_cycle * period_ps) / sim::kNetworkPeriodPs;
  }
};

/// What the board admits to have dropped.
struct Drops {
  std::uint64_t records = 0;
  std::uint64_t allowed_others = 0;  ///< So many of them may be of other types.
};

/// A chain's part in judging a foreign board.
class RecordJudge {
 public:
  virtual ~RecordJudge() = default;
  /// Each record as it leaves the pins; the loop checks that the host gets the same bytes. Returns
  /// why no sound board can send it, which ends the run, or else nothing.
  [[nodiscard]] virtual std::string take(ByteView record, const Passage& passage) = 0;
  virtual void conclude(const Playback& playback, const Drops& drops, Findings& findings) = 0;
};

/// Builds the board, plays the source through it, and adds all checks.
void run_loop(const Declaration& board, sim::Source& source, std::uint64_t stimulus_period_ps,
              RecordJudge& judge, const Trial& trial, Result& result);

}  // namespace daqloop::testbench::foreign
