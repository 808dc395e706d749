#include "daqloop/sim/board/library.hpp"

#include <dlfcn.h>

#include "daqloop/core/error.hpp"

namespace daqloop::sim {
namespace {

template <class Function>
Function* find_function(void* handle, const char* name, const std::filesystem::path& library) {
  void* address = dlsym(handle, name);
  if (address == nullptr) {
    throw MachineError("{}: is not a board library: it lacks {}", library.string(), name);
  }
  return reinterpret_cast<Function*>(address);
}

}  // namespace

struct LoadedBoard::State {
  DaqloopBoardInfo info{};
  decltype(daqloop_board_advance)* advance = nullptr;
  decltype(daqloop_board_trace)* trace = nullptr;
  decltype(daqloop_board_write_coverage)* write_coverage = nullptr;
  decltype(daqloop_board_destroy)* destroy = nullptr;
  DaqloopBoard* board = nullptr;
};

LoadedBoard::LoadedBoard(const std::filesystem::path& library, const DaqloopBoardConfig& config)
    : state_(std::make_unique<State>()) {
  // It is never closed: Verilator's runtime leaves thread-local objects behind.
  void* handle = dlopen(absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw MachineError("cannot load a board: {}", dlerror());

  find_function<decltype(daqloop_board_describe)>(handle, "daqloop_board_describe",
                                                  library)(&state_->info);
  if (state_->info.abi_version != DAQLOOP_BOARD_ABI_VERSION) {
    throw MachineError("{}: has board interface {}, not {}: build it again", library.string(),
                       state_->info.abi_version, DAQLOOP_BOARD_ABI_VERSION);
  }
  state_->advance =
      find_function<decltype(daqloop_board_advance)>(handle, "daqloop_board_advance", library);
  state_->trace =
      find_function<decltype(daqloop_board_trace)>(handle, "daqloop_board_trace", library);
  state_->write_coverage = find_function<decltype(daqloop_board_write_coverage)>(
      handle, "daqloop_board_write_coverage", library);
  state_->destroy =
      find_function<decltype(daqloop_board_destroy)>(handle, "daqloop_board_destroy", library);
  state_->board = find_function<decltype(daqloop_board_create)>(handle, "daqloop_board_create",
                                                                library)(&config);
}

LoadedBoard::~LoadedBoard() { state_->destroy(state_->board); }

const DaqloopBoardInfo& LoadedBoard::info() const { return state_->info; }

void LoadedBoard::trace(const DaqloopTrace* trace) { state_->trace(state_->board, trace); }

void LoadedBoard::write_coverage(const std::filesystem::path& file) {
  state_->write_coverage(state_->board, file.c_str());
}

DaqloopEvents LoadedBoard::advance(const DaqloopAdvance& advance) {
  DaqloopEvents events{};
  state_->advance(state_->board, &advance, &events);
  return events;
}

}  // namespace daqloop::sim
