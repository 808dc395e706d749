// The blocks that every board shares.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>

#include "rtl/bench.hpp"

namespace daqloop::test {
namespace {

constexpr std::size_t kMaxPayloadBytes = 9624;

class Link : public testing::Test {
 protected:
  explicit Link(DaqloopBoardConfig config = {.seed = 1, .stimulus_period_ps = kNetworkPs})
      : bench(blocks_recipe(), config) {
    bench.set_addresses();
  }

  /// The bytes of the last beat that tkeep leaves out are random.
  void offer(const Bytes& payload, double gap_probability = 0) {
    Bytes stimulus;
    for (std::size_t at = 0; at < payload.size(); at += 8) {
      while (random.chance(gap_probability)) stimulus.resize(stimulus.size() + kBeatBytes);
      const std::size_t count = std::min<std::size_t>(8, payload.size() - at);
      std::uint64_t data = random.bits();
      std::memcpy(&data, &payload[at], count);
      add_beat(stimulus, 0, data, static_cast<int>(count), at + count == payload.size());
    }
    bench.stimulate(stimulus);
  }

  Bytes frame_for(const Bytes& payload, double gap_probability = 0) {
    bench.sent.clear();
    offer(payload, gap_probability);
    bench.run_out_stimulus();
    for (int i = 0; i < 1000 && bench.sent.empty(); ++i) bench.run(32);
    return bench.sent.size() == 1 ? bench.sent[0].bytes : Bytes();
  }

  /// Whether the board takes it for a sound datagram. Either way it must count it, once.
  bool accepts(const Bytes& frame) {
    const std::uint32_t accepted = bench.read(kRxDatagrams);
    const std::uint32_t dropped = bench.read(kRxDropped);
    bench.receive(frame);
    bench.run(frame.size() + 16);
    EXPECT_EQ(bench.read(kRxDatagrams) + bench.read(kRxDropped), accepted + dropped + 1);
    return bench.read(kRxDatagrams) != accepted;
  }

  Bench bench;
  Random random{1, "network test"};
};

class RoughLink : public Link {
 protected:
  RoughLink()
      : Link({.seed = 2,
              .stimulus_period_ps = 7'001,
              .tx_stall_probability = 0.4,
              .rx_gap_probability = 0.3}) {}
};

TEST_F(Link, SendsEveryPayloadLengthByteForByte) {
  std::deque<Bytes> expected;
  std::size_t arrived = 0;
  bench.on_frame = [&](const SentFrame& frame) {
    ASSERT_FALSE(expected.empty());
    ASSERT_TRUE(frame.bytes == expected.front()) << "payload of " << arrived + 1 << " bytes";
    expected.pop_front();
    ++arrived;
  };
  for (std::size_t size = 1; size <= kMaxPayloadBytes && !HasFailure(); ++size) {
    const Bytes payload = random_bytes(random, size);
    expected.push_back(udp_frame(kBoard, kHost, payload));
    offer(payload);
    bench.run(slot_cycles(expected.back().size()));
  }
  bench.run(3000);
  EXPECT_EQ(arrived, kMaxPayloadBytes);
  EXPECT_EQ(bench.read(kTxDatagrams), kMaxPayloadBytes);
}

TEST_F(Link, SendsBackToBackWithNoIdleCycle) {
  bench.paced = false;
  bench.block_links(1500);
  std::vector<std::size_t> sizes(4, kMaxPayloadBytes);
  for (std::size_t size = 1; size <= 40; ++size) sizes.push_back(size);
  for (const std::size_t size : sizes) offer(random_bytes(random, size));
  bench.run(8000);
  ASSERT_EQ(bench.sent.size(), sizes.size());
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    EXPECT_EQ(bench.sent[i].start_ps, bench.sent[i - 1].end_ps + kNetworkPs) << "frame " << i;
  }
}

TEST_F(Link, ChecksumsAreRightWhereTheFirstFoldCarriesAgain) {
  // All else fixed, the sums pass every value from just under a multiple of 2^16 to just over.
  Endpoint host = kHost;
  Bytes payload = {0xFF, 0xFF, 0xFF, 0xFF, 0, 0};
  const auto ip_sum = [&] {
    const Bytes frame = bare_udp(kBoard, host, payload);
    return plain_sum(frame, kIpAt, kUdpAt) - get(frame, kIpChecksumAt, 2);
  };
  host.ip &= 0xFFFF'0000;
  host.ip |= 0xFFFF - ip_sum() % 0x10000;
  ASSERT_GT((ip_sum() >> 16) + (ip_sum() & 0xFFFF), 0xFFFFU);
  bench.set_addresses(kBoard, host);

  const std::uint32_t cancels = get(bare_udp(kBoard, host, payload), kUdpChecksumAt, 2);
  for (std::uint32_t word = cancels - 16; word != cancels + 16; ++word) {
    put16_at(payload, 4, word);
    const Bytes frame = frame_for(payload);
    EXPECT_EQ(frame, udp_frame(kBoard, host, payload)) << word;
    EXPECT_TRUE(accepts(udp_frame(host, kBoard, payload))) << word;
    if (word == cancels) {
      EXPECT_EQ(get(frame, kUdpChecksumAt, 2), 0xFFFFU) << "zero would mean no checksum";
    }
  }
  const Bytes largest_sum(kMaxPayloadBytes, 0xFF);
  EXPECT_TRUE(frame_for(largest_sum) == udp_frame(kBoard, host, largest_sum));
  EXPECT_TRUE(accepts(udp_frame(host, kBoard, largest_sum)));
}

TEST_F(RoughLink, GapsWithRandomDataAndStallsChangeNothing) {
  for (std::size_t size = 1; size <= 200; ++size) {
    const Bytes payload = random_bytes(random, size);
    ASSERT_EQ(frame_for(payload, 0.6), udp_frame(kBoard, kHost, payload)) << size;
    ASSERT_TRUE(accepts(udp_frame(kHost, kBoard, payload))) << size;
  }
}

TEST_F(RoughLink, DropsAndCountsOversizePayloadsAlone) {
  std::vector<Bytes> expected;
  for (const std::size_t size : {9624, 9625, 1, 9632, 9633, 9624, 140'000, 77}) {
    const Bytes payload = random_bytes(random, size);
    if (size <= kMaxPayloadBytes) expected.push_back(udp_frame(kBoard, kHost, payload));
    offer(payload);
  }
  bench.run(40'000);
  ASSERT_EQ(bench.sent.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(bench.sent[i].bytes == expected[i]);
  EXPECT_EQ(bench.read(kTxOversize), 4U);
}

TEST_F(RoughLink, DropsUnsoundDatagramsAndCarriesOn) {
  const Bytes payload = random_bytes(random, 24);
  const Bytes bare = bare_udp(kHost, kBoard, payload);
  const auto patched = [&](std::size_t at, std::uint32_t value) {
    Bytes frame = bare;
    put16_at(frame, at, value);
    return frame;
  };
  const auto sealed = [&](std::size_t at, std::uint32_t value) {
    return finished(with_checksums(patched(at, value)));
  };
  const auto bumped = [&](std::size_t at) { return get(bare, at, 2) + 1; };
  // Its missing bytes would be those of its FCS, and no checksum covers them.
  Bytes cut = patched(kUdpChecksumAt, 0);
  cut.pop_back();

  const std::map<std::string, Bytes> unsound = {
      {"empty", udp_frame(kHost, kBoard, {})},
      {"first fragment", sealed(20, 0x2000)},
      {"later fragment", sealed(20, 0x0001)},
      {"last possible fragment", sealed(20, 0x1000)},
      {"runt", with_fcs(bare_udp(kHost, kBoard, Bytes(17)))},
      {"one byte", {0x55}},
      {"cut short", finished(cut)},
      {"other MAC", sealed(4, bumped(4))},
      {"broadcast", udp_frame(kHost, {kBroadcast, kBoard.ip, kBoard.port}, payload)},
      {"VLAN", sealed(12, 0x8100)},
      {"IP options", sealed(14, 0x4600)},
      {"TCP", sealed(22, 0x4006)},
      {"other sender", sealed(28, bumped(28))},
      {"other network", sealed(30, bumped(30))},
      {"other IP", sealed(32, bumped(32))},
      {"other port", sealed(36, bumped(36))},
      {"lengths disagree", sealed(16, get(bare, 16, 2) - 1)},
      {"IP checksum", finished(patched(kIpChecksumAt, bumped(kIpChecksumAt)))},
      {"UDP checksum", finished(patched(kUdpChecksumAt, bumped(kUdpChecksumAt)))},
      {"longer than any datagram", finished(random_bytes(random, 140'000))}};
  for (const auto& [name, frame] : unsound) {
    EXPECT_FALSE(accepts(frame)) << name;
    EXPECT_TRUE(accepts(finished(bare))) << "after " << name;
  }
  EXPECT_TRUE(bench.sent.empty());
}

TEST_F(Link, AcceptsWhatRealHostsSend) {
  Bytes frame = bare_udp(kHost, kBoard, {1, 2, 3});
  put16_at(frame, 14, 0x45B8);  // A service class,
  put16_at(frame, 18, 0xBEEF);  // an identification,
  put16_at(frame, 20, 0);       // may be fragmented,
  put16_at(frame, 34, 1234);    // from any port,
  frame = with_checksums(frame);
  frame.resize(60, 0xAA);  // with padding that is not zero.
  EXPECT_TRUE(accepts(finished(frame)));
  put16_at(frame, kUdpChecksumAt, 0);
  EXPECT_TRUE(accepts(finished(frame))) << "UDP's checksum is optional";
}

TEST_F(Link, DropsAFrameWithAnyOneBitWrong) {
  for (const Bytes& sound : {udp_frame(kHost, kBoard, random_bytes(random, 24)), arp_request()}) {
    for (std::size_t bit = 0; bit < 8 * sound.size(); ++bit) {
      Bytes frame = sound;
      frame[bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
      ASSERT_FALSE(accepts(frame)) << bit;
    }
  }
  EXPECT_TRUE(bench.sent.empty());
}

TEST_F(Link, LosesNoFrameAtTheMinimumGapOrWithNone) {
  std::uint32_t count = 0;
  for (const bool has_gap : {true, false}) {
    std::uint64_t start_ps = bench.now_ps();
    for (std::size_t first = 18; first < 26; ++first) {  // Every pair of last-word sizes.
      for (std::size_t second = 18; second < 26; ++second) {
        for (const std::size_t size : {first, second}) {
          const Bytes frame = udp_frame(kHost, kBoard, random_bytes(random, size));
          bench.receive(frame, has_gap ? start_ps : 0);
          start_ps += slot_cycles(frame.size()) * kNetworkPs;
          ++count;
        }
      }
    }
    bench.run(2000);
    EXPECT_EQ(bench.read(kRxDatagrams), count);
    EXPECT_EQ(bench.read(kRxDropped), 0U);
  }
}

TEST_F(RoughLink, AnswersOnlyArpRequestsForItsAddress) {
  const Endpoint stranger{0x0A'01'02'03'04'05, 0xCB'00'71'09, 0};
  for (const Bytes& frame :
       {arp_frame(1, kBroadcast, kHost, {0, kBoard.ip + 1, 0}),
        arp_frame(1, kBroadcast, kHost, {0, kBoard.ip + 0x10000, 0}),
        arp_frame(1, stranger.mac, kHost, kBoard), arp_frame(2, kBoard.mac, kHost, kBoard),
        arp_request(), arp_frame(1, kBoard.mac, stranger, kBoard)}) {
    bench.receive(frame);
    bench.run(100);
  }
  ASSERT_EQ(bench.sent.size(), 2U);
  EXPECT_EQ(bench.sent[0].bytes, arp_reply());
  EXPECT_EQ(bench.sent[1].bytes, arp_frame(2, stranger.mac, kBoard, stranger));
  EXPECT_EQ(bench.read(kArpReplies), 2U);
  EXPECT_EQ(bench.read(kRxDropped), 4U);
  EXPECT_EQ(bench.read(kTxDatagrams), 0U);
}

TEST_F(Link, CountsArpRequestsThatItCannotAnswer) {
  bench.block_links(500);
  for (std::uint32_t i = 0; i < 5; ++i) {
    bench.receive(arp_frame(1, kBroadcast, {kHost.mac + i, kHost.ip + i, 0}, kBoard));
  }
  bench.run(1000);
  ASSERT_EQ(bench.sent.size(), 1U);
  EXPECT_EQ(bench.sent[0].bytes, arp_reply());
  EXPECT_EQ(bench.read(kRxDropped), 4U);
}

TEST_F(Link, RefusesPartialWritesAndNewAddressesUnderAWaitingPayload) {
  EXPECT_FALSE(bench.try_write(kLocalIp, 0xFFFF'FFFF));  // The top drops a strobe for this value.
  EXPECT_EQ(bench.read(kLocalIp), kBoard.ip);
  bench.block_links(200);
  offer({1});
  bench.run(50);
  EXPECT_FALSE(bench.try_write(kRemoteIp, 1));
  bench.run(200);
  EXPECT_TRUE(bench.try_write(kRemoteIp, 1));
}

// As in sync_board.sv.
enum Tally { kChanges, kGrayLate, kGrayWrong, kBinaryWrong, kBitLate, kBitWrong, kTallies };

std::vector<std::uint32_t> synchronizer_tallies(std::uint64_t seed, std::uint64_t period_ps) {
  Bench bench({"sync_board", {"stream", top_folder("common"), top_folder("sync")}},
              {.seed = seed, .stimulus_period_ps = period_ps});
  bench.run(4000);
  std::vector<std::uint32_t> tallies(kTallies);
  for (std::uint32_t i = 0; i < kTallies; ++i) tallies[i] = bench.read(4 * i);
  return tallies;
}

TEST(Synchronizer, DelaysOnlyTheLatestChangeSoThatGrayCodeCrossesAndBinaryDoesNot) {
  for (const std::uint64_t period_ps : {1'700, 6'400, 6'401, 12'500, 41'000}) {
    SCOPED_TRACE(testing::Message() << "period " << period_ps);
    const std::vector<std::uint32_t> seen = synchronizer_tallies(period_ps, period_ps);
    EXPECT_GT(seen[kChanges], 600U);
    // Six standard deviations of a fair coin.
    EXPECT_NEAR(seen[kGrayLate], seen[kChanges] / 2.0, 3 * std::sqrt(seen[kChanges]));
    EXPECT_EQ(seen[kGrayWrong], 0U);
    EXPECT_GT(seen[kBinaryWrong], 0U);
    EXPECT_GT(seen[kBitLate], 0U);
    EXPECT_EQ(seen[kBitWrong], 0U);
  }
}

TEST(Synchronizer, TakesItsDelaysFromTheSeed) {
  const std::vector<std::uint32_t> first = synchronizer_tallies(1, kLaserPs);
  EXPECT_NE(synchronizer_tallies(2, kLaserPs), first);
  EXPECT_EQ(synchronizer_tallies(1, kLaserPs), first);
}

TEST(CrossingFifo, KeepsEveryAcceptedWordInOrderAtDepths2And4) {
  constexpr std::uint64_t kWords = 3000;
  for (const int link : {1, 2}) {
    for (const std::uint64_t period_ps : {1'700, 6'400, 6'401, 12'500, 41'000}) {
      SCOPED_TRACE(testing::Message() << "depth " << 2 * link << ", period " << period_ps);
      Bench bench(
          blocks_recipe(),
          {.seed = period_ps, .stimulus_period_ps = period_ps, .tx_stall_probability = 0.5});
      bench.paced = false;
      Bytes stimulus;
      for (std::uint64_t word = 0; word < kWords; ++word) add_beat(stimulus, link, word);
      bench.stimulate(stimulus);
      bench.run_out_stimulus();
      bench.run(200);

      std::vector<std::uint64_t> arrived(bench.sent.size());
      for (std::size_t i = 0; i < arrived.size(); ++i) {
        std::memcpy(&arrived[i], bench.sent[i].bytes.data(), 8);
      }
      std::vector<std::uint64_t> expected;
      for (std::uint64_t word = 0; word < kWords; ++word) {
        if (!std::binary_search(bench.dropped_cycles.begin(), bench.dropped_cycles.end(), word))
          expected.push_back(word);
      }
      EXPECT_GT(expected.size(), 200U) << "the pointers must wrap many times";
      EXPECT_EQ(arrived, expected);
    }
  }
}

TEST(CrossingFifo, HoldsItsDepthAndOneInItsOutput) {
  for (const int link : {1, 2}) {
    Bench bench(blocks_recipe(), {.seed = 3});
    bench.block_links(200);
    Bytes stimulus;
    for (std::uint64_t word = 0; word < 30; ++word) add_beat(stimulus, link, word);
    bench.stimulate(stimulus);
    bench.run(400);
    EXPECT_EQ(bench.sent.size(), 2U * link + 1);
  }
}

}  // namespace
}  // namespace daqloop::test
