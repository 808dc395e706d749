#pragma once
#include <tlm_utils/simple_initiator_socket.h>

#include "daqloop/sim/board/library.hpp"
#include "daqloop/sim/messages.hpp"
#include "daqloop/sim/platform/transaction.hpp"

namespace daqloop::sim::platform {

/// The Verilated board. It runs ahead of the kernel, and waits for it once for each frame sent.
class BoardModule : public sc_core::sc_module {
 public:
  sc_core::sc_vector<tlm_utils::simple_initiator_socket<BoardModule>> tx;
  sc_core::sc_vector<Inbox> rx;

  BoardModule(const sc_core::sc_module_name& name, const PlatformSetup& setup);

  /// From a SystemC thread. Adds the board's part to the report.
  void run(const Quantum& quantum, QuantumReport& report);
  [[nodiscard]] bool expects_frames() const;

 private:
  void handle(const DaqloopEvents& events, QuantumReport& report);

  PlatformSetup setup_;
  LoadedBoard board_;
  std::vector<std::uint64_t> hold_until_ps_;
  std::uint64_t earlier_cycles_ = 0;  // Of stimulus, in earlier quanta.
  double cpu_s_ = 0;
};

}  // namespace daqloop::sim::platform
