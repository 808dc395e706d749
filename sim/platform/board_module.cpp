#include "daqloop/sim/platform/board_module.hpp"

#include <fmt/core.h>

#include <ctime>
#include <span>

#include "daqloop/core/random.hpp"

#include "daqloop/sim/wrong_port.hpp"

namespace daqloop::sim::platform {
namespace {

DaqloopBoardConfig configuration(const PlatformSetup& setup) {
  // Never on a quantum's border, so that each quantum has a fixed number of edges.
  const std::uint64_t phase_ps =
      1 + Random(setup.seed, "clock phase").below(setup.stimulus_period_ps - 1);
  return {.seed = setup.seed,
          .stimulus_period_ps = setup.stimulus_period_ps,
          .stimulus_phase_ps = phase_ps,
          .network_period_ps = kNetworkPeriodPs,
          .tx_stall_probability = setup.links.at(0).stall_probability,
          .rx_gap_probability = setup.links.at(0).stall_probability,
          .power_up = setup.power_up,
          .mutant = setup.mutant};
}

}  // namespace

BoardModule::BoardModule(const sc_core::sc_module_name& name, const PlatformSetup& setup)
    : sc_module(name),
      tx("tx", setup.links.size()),
      rx("rx", setup.links.size()),
      setup_(setup),
      board_(setup.board_library, configuration(setup)),
      hold_until_ps_(setup.links.size()) {
  const auto& [file, first_cycle, last_cycle] = setup.waveform;
  const DaqloopTrace trace{file.c_str(), first_cycle * kNetworkPeriodPs,
                           last_cycle * kNetworkPeriodPs};
  if (!file.empty()) board_.trace(&trace);
}

bool BoardModule::expects_frames() const {
  for (const Inbox& inbox : rx) {
    if (!inbox.empty()) return true;
  }
  return false;
}

void BoardModule::run(const Quantum& quantum, QuantumReport& report) {
  if (quantum.finishes) return handle(board_.advance({.finishes = 1}), report);
  if (quantum.ends_waveform) return board_.trace(nullptr);
  if (!quantum.coverage_file.empty()) return board_.write_coverage(quantum.coverage_file);
  const DaqloopBoardInfo info = board_.info();
  if (info.stimulus_bytes != setup_.stimulus_cycle_bytes) {
    return report.faults.push_back(fmt::format("{}stim_data_i has {} bits, in whole bytes, not {}",
                                               kWrongPort, 8 * info.stimulus_bytes,
                                               8 * setup_.stimulus_cycle_bytes));
  }
  if (info.links != tx.size()) {
    return report.faults.push_back(
        fmt::format("{}eth_tx_tvalid_o has {} bits, one for each link, not {}", kWrongPort,
                    info.links, tx.size()));
  }
  const std::clock_t started = std::clock();
  const std::uint64_t until_ps =
      picoseconds() + quantum.stimulus_cycles * setup_.stimulus_period_ps;
  std::vector<std::vector<Inbox::Arrival>> arrivals(rx.size());
  std::vector<DaqloopFrame> frames;
  for (std::uint32_t link = 0; link < rx.size(); ++link) {
    arrivals[link] = rx[link].take_until(until_ps);
    for (const auto& [time_ps, frame] : arrivals[link]) {
      frames.push_back(
          {link, static_cast<std::uint32_t>(frame.size()), frame.data(), time_ps, time_ps});
    }
  }
  std::vector<DaqloopRegisterAccess> accesses;
  accesses.reserve(quantum.accesses.size());
  for (const RegisterAccess& access : quantum.accesses) {
    accesses.push_back({access.address, access.value, access.is_write, 0});
  }
  const std::size_t cycles = quantum.stimulus.size() / setup_.stimulus_cycle_bytes;

  DaqloopEvents events = board_.advance({until_ps, quantum.stimulus.data(), cycles, frames.data(),
                                         frames.size(), accesses.data(), accesses.size(),
                                         hold_until_ps_.data(), picoseconds() + quantum.reset_ps});
  handle(events, report);
  while (report.faults.empty() && events.now_ps < until_ps) {
    events = board_.advance({.until_ps = until_ps, .hold_until_ps = hold_until_ps_.data()});
    handle(events, report);
  }
  if (report.faults.empty() && events.queued_stimulus_cycles != 0) {
    report.faults.emplace_back("the board's driver left stimulus unplayed");
  }
  earlier_cycles_ += cycles;
  cpu_s_ += static_cast<double>(std::clock() - started) / CLOCKS_PER_SEC;
  report.cpu_s = cpu_s_;
}

void BoardModule::handle(const DaqloopEvents& events, QuantumReport& report) {
  for (const DaqloopFrame& sent : std::span(events.sent, events.sent_count)) {
    Bytes frame(sent.data, sent.data + sent.size_bytes);
    hold_until_ps_[sent.link] =
        send_frame(tx[sent.link], frame, sent.start_ps, std::max(sent.end_ps, picoseconds()));
  }
  for (const auto& reply : std::span(events.replies, events.reply_count)) {
    report.replies.push_back({reply.address, reply.value, reply.is_write != 0, reply.refused != 0});
  }
  for (const std::uint64_t cycle : std::span(events.dropped_cycles, events.dropped_count)) {
    report.dropped_cycles.push_back(cycle - earlier_cycles_);
  }
  for (const DaqloopFault& fault : std::span(events.faults, events.fault_count)) {
    report.faults.push_back(fmt::format("cycle {}: {}", fault.network_cycle, fault.text));
  }
  sc_core::wait(delay_until(events.now_ps));
}

}  // namespace daqloop::sim::platform
