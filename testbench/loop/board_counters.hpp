#pragma once
#include <functional>

#include "daqloop/reference/board_model.hpp"
#include "daqloop/testbench/loop/ledger.hpp"

namespace daqloop::testbench {

/// What the board says of a run, once it is idle.
struct BoardCounters {
  std::uint32_t tx_datagrams = 0;
  std::uint32_t tx_oversize = 0;
  std::uint32_t rx_datagrams = 0;
  std::uint32_t rx_dropped = 0;
  std::uint32_t arp_replies = 0;
  std::uint64_t items_sent = 0;
  std::uint64_t items_dropped = 0;
  std::uint32_t frames = 0;
  std::uint32_t ends_resent = 0;
  std::uint32_t acks_matched = 0;
  std::uint32_t acks_ignored = 0;
  std::uint32_t ends_abandoned = 0;
  /// The chain's own: what each should read, and what it did.
  std::vector<std::pair<reference::Counter, std::uint32_t>> own = {};

  /// Takes away what earlier runs counted: `start` was read with a model that had seen nothing.
  void count_from(const BoardCounters& start);
};

BoardCounters read_board_counters(const std::function<std::uint32_t(std::uint32_t address)>& read,
                                  const std::vector<reference::Counter>& own = {});

/// Holds them against what was seen at the pins, and against the items that the model says the
/// board's drops took.
Check check_board_counters(const BoardCounters& board, const LinkLedger& link,
                           std::uint64_t dropped_items, std::uint64_t unacknowledged_ends);

}  // namespace daqloop::testbench
