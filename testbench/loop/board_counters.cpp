#include "daqloop/testbench/loop/board_counters.hpp"

#include "daqloop/testbench/loop/registers.hpp"
#include "daqloop/testbench/loop/session.hpp"

namespace daqloop::testbench {

void BoardCounters::count_from(const BoardCounters& start) {
  using Self = BoardCounters;
  for (const auto word : {&Self::tx_datagrams, &Self::tx_oversize, &Self::rx_datagrams,
                          &Self::rx_dropped, &Self::arp_replies, &Self::frames, &Self::ends_resent,
                          &Self::acks_matched, &Self::acks_ignored, &Self::ends_abandoned}) {
    this->*word -= start.*word;
  }
  items_sent -= start.items_sent;
  items_dropped -= start.items_dropped;
  for (std::size_t i = 0; i < start.own.size(); ++i) {
    const auto& [counter, found] = start.own[i];
    own.at(i).second -= found - static_cast<std::uint32_t>(counter.value);
  }
}

BoardCounters read_board_counters(const std::function<std::uint32_t(std::uint32_t)>& read,
                                  const std::vector<reference::Counter>& own) {
  using namespace registers;
  const auto read_wide = [&](std::uint32_t address) {
    const std::uint64_t low = read(address);
    return low | std::uint64_t{read(address + 4)} << 32;
  };
  BoardCounters counters{.tx_datagrams = read(kTxDatagrams),
                         .tx_oversize = read(kTxOversize),
                         .rx_datagrams = read(kRxDatagrams),
                         .rx_dropped = read(kRxDropped),
                         .arp_replies = read(kArpReplies),
                         .items_sent = read_wide(kItemsSent),
                         .items_dropped = read_wide(kItemsDropped),
                         .frames = read(kFrames),
                         .ends_resent = read(kEndsResent),
                         .acks_matched = read(kAcksMatched),
                         .acks_ignored = read(kAcksIgnored),
                         .ends_abandoned = read(kEndsAbandoned)};
  for (const reference::Counter& counter : own)
    counters.own.emplace_back(counter, read(counter.address));
  return counters;
}

Check check_board_counters(const BoardCounters& board, const LinkLedger& link,
                           std::uint64_t dropped_items, std::uint64_t unacknowledged_ends) {
  Comparison counts = board_counter_comparison();
  const auto expect_word = [&](const char* name, std::uint32_t found, std::uint64_t expected) {
    counts.expect_equal(name, found, static_cast<std::uint32_t>(expected));
  };
  const std::uint64_t sound_acks =
      link.acknowledgements.intact_copies() + link.impostors_to_ignore.intact_copies();
  const std::uint64_t unsound = link.acknowledgements.corrupted + link.arp_requests.corrupted +
                                link.impostors_to_ignore.corrupted +
                                link.impostors_to_drop.corrupted +
                                link.impostors_to_drop.intact_copies();
  counts.expect_equal("the count of items sent", board.items_sent, link.items.sent);
  counts.expect_equal("the count of items dropped", board.items_dropped, dropped_items);
  expect_word("TX_DATAGRAMS", board.tx_datagrams, link.data.sent + link.ends.sent);
  expect_word("TX_OVERSIZE", board.tx_oversize, 0);
  expect_word("RX_DATAGRAMS", board.rx_datagrams, sound_acks);
  expect_word("ARP_REPLIES", board.arp_replies, link.arp_replies.sent);
  // A request that comes while a reply still waits for the link may go unanswered.
  expect_word("RX_DROPPED + ARP_REPLIES", board.rx_dropped + board.arp_replies,
              unsound + link.arp_requests.intact_copies());
  counts.expect(link.arp_replies.sent <= link.arp_requests.intact_copies(),
                "{} ARP replies to {} sound requests", link.arp_replies.sent,
                link.arp_requests.intact_copies());
  for (const auto& [counter, found] : board.own)
    expect_word(counter.name.c_str(), found, counter.value);
  expect_word("FRAMES", board.frames, link.frames);
  expect_word("ENDS_RESENT", board.ends_resent, link.ends.sent - link.frames);
  expect_word("ACKS_MATCHED + ACKS_IGNORED", board.acks_matched + board.acks_ignored, sound_acks);
  expect_word("ACKS_MATCHED + ENDS_ABANDONED", board.acks_matched + board.ends_abandoned,
              link.frames);
  counts.expect(board.ends_abandoned >= unacknowledged_ends,
                "the board stopped resending {} unacknowledged ends, but ENDS_ABANDONED is {}",
                unacknowledged_ends, board.ends_abandoned);
  return counts.check();
}

}  // namespace daqloop::testbench
