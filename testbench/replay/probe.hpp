#pragma once
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daqloop/sim/board/builder.hpp"

namespace daqloop::testbench {

/// How to watch a case's boards. Cycles are those of the network clock.
struct ProbeSettings {
  std::string waveform_file;      ///< If not empty, the traced build runs. See waveform_of_board().
  std::uint64_t first_cycle = 0;  ///< Of the waveform, both included.
  std::uint64_t last_cycle = 0;
  std::int64_t only_board = -1;  ///< The one to trace, into `waveform_file` itself; -1 for all.
  std::uint64_t power_up = 0;    ///< Which draw of the flip-flops' first values.
  std::uint64_t capture_from_cycle = 0;
  std::uint64_t give_up_cycle = UINT64_MAX;
  sim::Variant variant = sim::Variant::fast;             ///< Unless there is a waveform.
  std::map<std::string, std::string> edited_files = {};  ///< See sim::BoardRecipe.
  std::uint32_t mutant = 0;                              ///< See DaqloopBoardConfig.
};

/// "waveform.fst" for the first board, "waveform-1.fst" for the next.
inline std::filesystem::path waveform_of_board(std::filesystem::path file, std::size_t board) {
  if (board == 0) return file;
  return file.replace_filename(file.stem().string() + '-' + std::to_string(board) + ".fst");
}

/// While it lives, each board that this thread builds or runs is watched by it. So a chain's loop
/// needs no code for waveforms and reruns.
class Probe {
 public:
  struct Stop {
    std::size_t board = 0;
    std::uint64_t cycle = 0;  ///< The end of the quantum in which the fault was seen.
    std::optional<std::uint64_t> stalled_since_cycle;
  };

  explicit Probe(ProbeSettings wanted = {}) : settings(std::move(wanted)), outer_(current_) {
    current_ = this;
  }
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe() { current_ = outer_; }

  static Probe& current() {
    if (current_ != nullptr) return *current_;
    static thread_local Probe idle;
    return idle;
  }

  const ProbeSettings settings;
  std::size_t boards = 0;                 ///< Started so far.
  std::optional<Stop> stop;               ///< If a board's fault cut the case short.
  std::vector<std::string> coverage;      ///< See Result.
  std::vector<std::string> final_faults;  ///< Of the RTL's final blocks, which follow all checks.

 private:
  static inline thread_local Probe* current_ = nullptr;
  Probe* outer_;
};

}  // namespace daqloop::testbench
