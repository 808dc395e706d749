// The simulator process: a board and its link on SystemC, stepped by a worker over a channel.
#include <cstdio>
#include <cstdlib>

#include "daqloop/core/process.hpp"
#include "daqloop/sim/platform/board_module.hpp"
#include "daqloop/sim/platform/link_module.hpp"

namespace daqloop::sim::platform {
namespace {

class Platform : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Platform);

  Platform(const sc_core::sc_module_name& name, const PlatformSetup& setup, Channel& worker)
      : sc_module(name),
        worker_(worker),
        board_("board", setup),
        to_host_("link_to_host", setup),
        to_board_("link_to_board", setup) {
    board_.tx.bind(to_host_.in);
    to_host_.out.bind(host_rx_);
    host_tx_.bind(to_board_.in);
    to_board_.out.bind(board_.rx);
    host_rx_.register_b_transport(this, &Platform::receive);
    SC_THREAD(serve);
    set_stack_size(8 << 20);  // The Verilated model runs on this stack.
  }

 private:
  void receive(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) {
    inbox_.put(transaction, delay);
  }

  // Simulated time stands still while this waits for the worker: that is the lockstep.
  void serve() {
    while (const std::optional<Bytes> message = worker_.receive()) {
      if (!worker_.send(encode(run(decode_quantum(*message))))) return;
    }
  }

  QuantumReport run(Quantum quantum) {
    QuantumReport report;
    for (Bytes& frame : quantum.host_frames)
      send_frame(host_tx_, frame, picoseconds(), picoseconds());
    for (const Departure& sent : to_board_.take_log()) report.host_frame_fates.push_back(sent.fate);
    board_.run(quantum, report);

    report.now_ps = picoseconds();
    report.departures = to_host_.take_log();
    for (auto& [time_ps, frame] : inbox_.take_until(report.now_ps)) {
      report.arrivals.push_back(std::move(frame));
    }
    report.link_busy = !inbox_.empty() || board_.expects_frames() || to_host_.busy();
    return report;
  }

  Channel& worker_;
  BoardModule board_;
  LinkModule to_host_;
  LinkModule to_board_;
  tlm_utils::simple_initiator_socket<Platform> host_tx_{"host_tx"};
  tlm_utils::simple_target_socket<Platform> host_rx_{"host_rx"};
  Inbox inbox_;
};

}  // namespace
}  // namespace daqloop::sim::platform

int sc_main(int, char**) {
  try {
    daqloop::Channel worker = daqloop::ChildProcess::channel_to_parent();
    const std::optional<daqloop::Bytes> setup = worker.receive();
    if (!setup) return EXIT_FAILURE;
    const daqloop::sim::platform::Platform platform("platform", daqloop::sim::decode_setup(*setup),
                                                    worker);
    sc_core::sc_start();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "daqloop-simulator: %s\n", error.what());
    return EXIT_FAILURE;
  }
}

int main(int argc, char** argv) {
  setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", 1);
  return sc_core::sc_elab_and_sim(argc, argv);
}
