// The simulator process: a board and its links on SystemC, stepped by a worker over a channel.
#include <cstdio>
#include <cstdlib>
#include <deque>

#include "daqloop/core/process.hpp"
#include "daqloop/sim/platform/board_module.hpp"
#include "daqloop/sim/platform/link_module.hpp"

namespace daqloop::sim::platform {
namespace {

// Both directions of a link, and the host's end of it.
struct Cable {
  Cable(const PlatformSetup& setup, std::uint32_t link, const std::string& suffix)
      : to_host(("link_to_host" + suffix).c_str(), setup, link),
        to_board(("link_to_board" + suffix).c_str(), setup, link),
        host_tx(("host_tx" + suffix).c_str()),
        host_rx(("host_rx" + suffix).c_str()) {
    to_host.out.bind(host_rx.in);
    host_tx.bind(to_board.in);
  }

  LinkModule to_host;
  LinkModule to_board;
  tlm_utils::simple_initiator_socket<Cable> host_tx;
  Inbox host_rx;
};

class Platform : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Platform);

  Platform(const sc_core::sc_module_name& name, const PlatformSetup& setup, Channel& worker)
      : sc_module(name), worker_(worker), board_("board", setup) {
    for (std::uint32_t link = 0; link < setup.links.size(); ++link) {
      // A link's name keys its random draws.
      Cable& cable = cables_.emplace_back(setup, link, link == 0 ? "" : std::to_string(link));
      board_.tx[link].bind(cable.to_host.in);
      cable.to_board.out.bind(board_.rx[link].in);
    }
    SC_THREAD(serve);
    set_stack_size(8 << 20);  // The Verilated model runs on this stack.
  }

 private:
  // Simulated time stands still while this waits for the worker: that is the lockstep.
  void serve() {
    while (const std::optional<Bytes> message = worker_.receive()) {
      if (!worker_.send(encode(run(decode_quantum(*message))))) return;
    }
  }

  QuantumReport run(Quantum quantum) {
    QuantumReport report;
    for (auto& [frame, link] : quantum.host_frames) {
      send_frame(cables_.at(link).host_tx, frame, picoseconds(), picoseconds());
      report.host_frame_fates.push_back(cables_[link].to_board.take_log().at(0).fate);
    }
    if (quantum.reset_ps > 0) {  // What is on the links belongs to the run that ends here.
      for (Inbox& inbox : board_.rx) inbox.take_until(UINT64_MAX);
      for (Cable& cable : cables_) cable.host_rx.take_until(UINT64_MAX);
    }
    board_.run(quantum, report);

    report.now_ps = picoseconds();
    report.link_busy = board_.expects_frames();
    std::multimap<std::uint64_t, Departure> departures;
    std::multimap<std::uint64_t, Bytes> arrivals;
    for (Cable& cable : cables_) {
      for (Departure& sent : cable.to_host.take_log()) {
        const std::uint64_t end_ps = sent.end_ps;
        departures.emplace(end_ps, std::move(sent));
      }
      for (Inbox::Arrival& arrival : cable.host_rx.take_until(report.now_ps))
        arrivals.insert(std::move(arrival));
      report.link_busy = report.link_busy || !cable.host_rx.empty() || cable.to_host.busy();
    }
    for (auto& [time_ps, sent] : departures) report.departures.push_back(std::move(sent));
    for (auto& [time_ps, frame] : arrivals) report.arrivals.push_back(std::move(frame));
    return report;
  }

  Channel& worker_;
  BoardModule board_;
  std::deque<Cable> cables_;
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
