#include "rtl/bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "daqloop/core/files.hpp"

namespace daqloop::test {
namespace {

DaqloopBoardConfig with_default_clocks(DaqloopBoardConfig config) {
  if (config.network_period_ps == 0) config.network_period_ps = kNetworkPs;
  if (config.stimulus_period_ps == 0) config.stimulus_period_ps = kLaserPs;
  return config;
}

}  // namespace

Bench::Bench(const sim::BoardRecipe& recipe, DaqloopBoardConfig config)
    : board_(sim::build_board(recipe).library, with_default_clocks(config)),
      hold_until_ps_(board_.info().links) {}

void Bench::stimulate(const Bytes& stimulus) {
  stimulus_.insert(stimulus_.end(), stimulus.begin(), stimulus.end());
}

void Bench::receive(const Bytes& frame, std::uint64_t start_ps, std::uint32_t link) {
  to_receive_.push_back({link, frame, start_ps, 0});
}

void Bench::block_links(std::uint64_t cycles) {
  std::fill(hold_until_ps_.begin(), hold_until_ps_.end(), now_ps() + cycles * kNetworkPs);
}

void Bench::step(std::uint64_t until_ps) {
  std::vector<DaqloopFrame> frames;
  frames.reserve(to_receive_.size());
  for (const SentFrame& frame : to_receive_) {
    frames.push_back({frame.link, static_cast<std::uint32_t>(frame.bytes.size()),
                      frame.bytes.data(), frame.start_ps, 0});
  }
  events_ = board_.advance({until_ps, stimulus_.data(), stimulus_.size() / info().stimulus_bytes,
                            frames.data(), frames.size(), accesses_.data(), accesses_.size(),
                            hold_until_ps_.data(), reset_until_ps_});
  stimulus_.clear();
  to_receive_.clear();
  accesses_.clear();
  if (events_.fault_count != 0) throw std::runtime_error(events_.faults[0].text);

  replies_.insert(replies_.end(), events_.replies, events_.replies + events_.reply_count);
  dropped_cycles.insert(dropped_cycles.end(), events_.dropped_cycles,
                        events_.dropped_cycles + events_.dropped_count);
  for (const DaqloopFrame& frame : std::span(events_.sent, events_.sent_count)) {
    if (paced) {
      hold_until_ps_[frame.link] = frame.start_ps + slot_cycles(frame.size_bytes) * kNetworkPs;
    }
    SentFrame copy{
        frame.link, {frame.data, frame.data + frame.size_bytes}, frame.start_ps, frame.end_ps};
    if (on_frame) {
      on_frame(copy);
    } else {
      sent.push_back(std::move(copy));
    }
  }
}

void Bench::run(std::uint64_t cycles) {
  const std::uint64_t until_ps = now_ps() + cycles * kNetworkPs;
  while (now_ps() < until_ps) step(until_ps);
}

void Bench::reset(std::uint64_t cycles) {
  reset_until_ps_ = now_ps() + cycles * kNetworkPs;
  run(cycles);
}

void Bench::run_out_stimulus() {
  do {
    run(8);
  } while (events_.queued_stimulus_cycles != 0);
}

std::vector<DaqloopRegisterAccess> Bench::access(
    const std::vector<DaqloopRegisterAccess>& accesses) {
  accesses_ = accesses;
  while (replies_.size() < accesses.size()) run(1);
  return std::exchange(replies_, {});
}

bool Bench::try_write(std::uint32_t address, std::uint32_t value) {
  return access({{address, value, 1, 0}})[0].refused == 0;
}

void Bench::write(std::uint32_t address, std::uint32_t value) {
  if (!try_write(address, value)) {
    throw std::runtime_error(fmt::format("writing {} to {:#x} was refused", value, address));
  }
}

std::uint32_t Bench::read(std::uint32_t address) {
  const DaqloopRegisterAccess reply = access({{address, 0, 0, 0}})[0];
  if (reply.refused != 0) throw std::runtime_error(fmt::format("reading {:#x} failed", address));
  return reply.value;
}

void Bench::set_addresses(const Endpoint& local, const Endpoint& remote) {
  for (const auto& [base, endpoint] : {std::pair{kLocalMacHigh, local}, {kRemoteMacHigh, remote}}) {
    write(base, static_cast<std::uint32_t>(endpoint.mac >> 32));
    write(base + 4, static_cast<std::uint32_t>(endpoint.mac));
    write(base + 8, endpoint.ip);
    write(base + 12, endpoint.port);
  }
}

std::filesystem::path top_folder(const std::string& name) {
  const std::filesystem::path rtl = canonical(install_root() / "share/daqloop/rtl");
  return rtl.parent_path() / "tests/rtl/tops" / name;
}

sim::BoardRecipe tcspc_recipe(std::map<std::string, std::int64_t> parameters) {
  return {"tcspc_board", {"stream", "net", "tcspc"}, std::move(parameters)};
}

sim::BoardRecipe blocks_recipe() {
  return {"blocks_board", {"stream", "net", top_folder("common"), top_folder("blocks")}};
}

void add_beat(Bytes& stimulus, int link, std::uint64_t data, int bytes, bool last) {
  for (int i = 0; i < 8; ++i) stimulus.push_back(static_cast<std::uint8_t>(data >> 8 * i));
  put(stimulus, (1U << bytes) - 1, 1);
  put(stimulus, 0xF0 | link << 2 | 2 | (last ? 1 : 0), 1);  // The top four bits are not the port's.
}

}  // namespace daqloop::test
