#pragma once
#include <filesystem>
#include <memory>

#include "daqloop/sim/board/abi.h"

namespace daqloop::sim {

/// One running board, loaded from a library that build_board() made.
class LoadedBoard {
 public:
  /// Throws MachineError if the library does not load or has another ABI version.
  LoadedBoard(const std::filesystem::path& library, const DaqloopBoardConfig& config);
  ~LoadedBoard();

  [[nodiscard]] const DaqloopBoardInfo& info() const;
  /// See daqloop_board_advance().
  DaqloopEvents advance(const DaqloopAdvance& advance);
  /// See daqloop_board_trace().
  void trace(const DaqloopTrace* trace);
  /// See daqloop_board_write_coverage().
  void write_coverage(const std::filesystem::path& file);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace daqloop::sim
