#pragma once
#include "daqloop/core/process.hpp"
#include "daqloop/sim/messages.hpp"

namespace daqloop::sim {

/// A board and its link, in a process of their own, so that a crash in the RTL costs one case.
class Simulator {
 public:
  /// Throws MachineError if the process cannot start.
  explicit Simulator(const PlatformSetup& setup);

  /// A crash or a hang of the process comes back as a fault in the report.
  QuantumReport run(const Quantum& quantum);
  [[nodiscard]] std::uint64_t now_ps() const { return now_ps_; }

 private:
  ChildProcess process_;
  std::uint64_t now_ps_ = 0;
};

}  // namespace daqloop::sim
