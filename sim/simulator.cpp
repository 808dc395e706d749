#include "daqloop/sim/simulator.hpp"

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"

namespace daqloop::sim {
namespace {

// A quantum takes milliseconds. Only a loop that never ends within one cycle gets here.
constexpr std::chrono::seconds kLongestQuantum{120};

}  // namespace

Simulator::Simulator(const PlatformSetup& setup)
    : process_({(install_root() / "bin" / "daqloop-simulator").string()}) {
  if (!process_.channel().send(encode(setup))) {
    throw MachineError("the simulator did not start: it ended with {}", process_.stop());
  }
}

QuantumReport Simulator::run(const Quantum& quantum) {
  Channel& channel = process_.channel();
  const bool hangs = channel.send(encode(quantum)) && !channel.wait(kLongestQuantum);
  if (const std::optional<Bytes> answer = hangs ? std::nullopt : channel.receive()) {
    QuantumReport report = decode_report(*answer);
    now_ps_ = report.now_ps;
    return report;
  }
  const std::string ending = process_.stop();
  return {.now_ps = now_ps_,
          .faults = {fmt::format("after cycle {}: the simulator {}", now_ps_ / kNetworkPeriodPs,
                                 hangs ? "hung" : "ended with " + ending)}};
}

}  // namespace daqloop::sim
