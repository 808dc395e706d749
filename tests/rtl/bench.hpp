#pragma once
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "daqloop/sim/board/builder.hpp"
#include "daqloop/sim/board/library.hpp"
#include "rtl/ethernet.hpp"

namespace daqloop::test {

constexpr std::uint64_t kNetworkPs = 6'400;
constexpr std::uint64_t kLaserPs = 12'500;

enum Register : std::uint32_t {
  kId = 0x000,
  kVersion = 0x004,
  kLocalMacHigh = 0x010,
  kLocalIp = 0x018,
  kLocalPort = 0x01C,
  kRemoteMacHigh = 0x020,
  kRemoteIp = 0x028,
  kRemotePort = 0x02C,
  kTxDatagrams = 0x040,
  kTxOversize = 0x044,
  kRxDatagrams = 0x048,
  kRxDropped = 0x04C,
  kArpReplies = 0x050,
  kControl = 0x100,
  kStatus = 0x104,
  kStream = 0x108,
  kReadingsPerDatagram = 0x10C,
  kReadingsPerFrame = 0x110,
  kResendCycles = 0x114,
  kFirstFrame = 0x118,
  kFirstSequence = 0x11C,
  kReadingsSent = 0x140,
  kReadingsDropped = 0x148,
  kFrames = 0x150,
  kEndsResent = 0x154,
  kAcksMatched = 0x158,
  kAcksIgnored = 0x15C,
  kEndsAbandoned = 0x160,
  kFifoHighWater = 0x164
};

struct SentFrame {
  std::uint32_t link;
  Bytes bytes;
  std::uint64_t start_ps, end_ps;
  bool operator==(const SentFrame&) const = default;
};

/// A board on links that take time for preamble and gap. A fault is thrown as a runtime_error.
class Bench {
 public:
  Bench(const sim::BoardRecipe& recipe, DaqloopBoardConfig config);

  void stimulate(const Bytes& stimulus);
  void receive(const Bytes& frame, std::uint64_t start_ps = 0, std::uint32_t link = 0);
  /// Keeps tready low on every link for this long.
  void block_links(std::uint64_t cycles);
  /// Runs for this long with both resets high.
  void reset(std::uint64_t cycles);
  void run(std::uint64_t cycles);
  void run_out_stimulus();

  /// Queues the accesses at once, and returns their replies.
  std::vector<DaqloopRegisterAccess> access(const std::vector<DaqloopRegisterAccess>& accesses);
  bool try_write(std::uint32_t address, std::uint32_t value);
  void write(std::uint32_t address, std::uint32_t value);
  std::uint32_t read(std::uint32_t address);
  void set_addresses(const Endpoint& local = kBoard, const Endpoint& remote = kHost);

  [[nodiscard]] const DaqloopBoardInfo& info() const { return board_.info(); }
  [[nodiscard]] const DaqloopEvents& last_events() const { return events_; }
  [[nodiscard]] std::uint64_t now_ps() const { return events_.now_ps; }

  bool paced = true;  ///< Otherwise frames may follow each other at once.
  std::function<void(const SentFrame&)> on_frame;  ///< If set, frames are not kept in `sent`.
  std::vector<SentFrame> sent;
  std::vector<std::uint64_t> dropped_cycles;

 private:
  void step(std::uint64_t until_ps);

  sim::LoadedBoard board_;
  DaqloopEvents events_{};
  Bytes stimulus_;
  std::vector<SentFrame> to_receive_;
  std::vector<DaqloopRegisterAccess> accesses_, replies_;
  std::vector<std::uint64_t> hold_until_ps_;
  std::uint64_t reset_until_ps_ = 0;
};

/// The folder of that name under tests/rtl/tops/.
std::filesystem::path top_folder(const std::string& name);
sim::BoardRecipe tcspc_recipe(std::map<std::string, std::int64_t> parameters = {});
sim::BoardRecipe blocks_recipe();

/// Adds a stimulus cycle for blocks_board.
void add_beat(Bytes& stimulus, int link, std::uint64_t data, int bytes = 8, bool last = true);
constexpr std::size_t kBeatBytes = 10;

/// The cycles that a frame takes on a 10 Gbit/s link.
constexpr std::uint64_t slot_cycles(std::size_t frame_bytes) { return (frame_bytes + 20 + 7) / 8; }

}  // namespace daqloop::test
