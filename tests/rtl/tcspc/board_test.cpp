#include "rtl/tcspc/camera.hpp"

namespace daqloop::test {
namespace {

std::set<std::uint32_t> frames_resent_in(Camera& camera, std::uint64_t cycles) {
  camera.bench.run(200);
  const std::size_t before = camera.resends.size();
  camera.bench.run(cycles);
  std::set<std::uint32_t> frames;
  for (std::size_t i = before; i < camera.resends.size(); ++i) {
    frames.insert(camera.resends[i].frame);
  }
  return frames;
}

sim::BoardRecipe small_recipe() {
  return tcspc_recipe({{"MaxPayloadBytes", 1472}, {"FifoDepth", 4}, {"PendingEnds", 3}});
}

TEST(TcspcBoard, CutsDatagramsAndFramesAtAnySize) {
  std::uint64_t seed = 0;
  for (const std::uint32_t per_datagram : {1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 16, 101, 3199, 3200}) {
    for (const std::uint32_t per_frame : {1U, 2U, 7U, per_datagram, per_datagram + 1,
                                          2 * per_datagram, 1001U, 65'537U, 0xFFFF'FFFFU}) {
      SCOPED_TRACE(testing::Message()
                   << per_datagram << " a datagram, " << per_frame << " a frame");
      Camera camera({per_datagram, per_frame}, {.seed = ++seed,
                                                .stimulus_phase_ps = 97 * seed,
                                                .tx_stall_probability = 0.2,
                                                .rx_gap_probability = 0.2});
      camera.expose(100 + per_datagram, 0.5);
      camera.stop();
      camera.expect_exact();
    }
  }
}

TEST(TcspcBoard, FlushesEveryLengthOfLastDatagram) {
  Camera camera({.per_datagram = 24});
  for (std::uint32_t readings = 0; readings <= 50; ++readings) {
    const std::uint32_t goal = camera.model.accepted + readings;
    while (camera.model.accepted < goal) camera.expose(1, 0.05);
    camera.stop();
    camera.expect_exact();
    camera.start();
  }
}

TEST(TcspcBoard, HoldsTheFullRateAmongResendsAndArpWithAFlatFifo) {
  for (const std::uint32_t per_frame : {102'400, 102'399}) {
    Camera camera({.per_frame = per_frame, .resend_cycles = 1});
    camera.acknowledges = false;
    for (std::uint64_t i = 0; i < 300; ++i) {
      camera.bench.receive(arp_request(), camera.bench.now_ps() + i * 1301 * kNetworkPs);
    }
    camera.queue(2 * per_frame);
    camera.bench.run(80'000);  // Two frames of the ten.
    const std::uint32_t early_high_water = camera.bench.read(kFifoHighWater);
    camera.play();
    EXPECT_EQ(camera.model.dropped, 0U);
    EXPECT_LE(camera.bench.read(kFifoHighWater), early_high_water + 2);  // Cuts move through lanes.
    EXPECT_LT(early_high_water, 16U);
    EXPECT_GE(camera.resends.size(), 9U * 31) << "one after each datagram";
    EXPECT_EQ(camera.arp_replies, 300U);
    camera.acknowledges = true;
    camera.stop();
    camera.expect_exact();
  }
}

TEST(TcspcBoard, CountsOverflowExactlyInEachFrame) {
  Camera camera({.per_datagram = 3200, .per_frame = 7001},
                {.seed = 5, .tx_stall_probability = 0.3});
  camera.expose(20'000, 0.9);
  EXPECT_GT(camera.model.dropped, 10'000U);
  EXPECT_EQ(camera.bench.read(kFifoHighWater), 512U);

  camera.bench.paced = false;
  camera.bench.block_links(20'000);  // The stop finds the FIFO full.
  camera.expose(3000);
  camera.bench.run(50);
  EXPECT_EQ(camera.bench.read(kReadingsDropped), camera.model.dropped) << "it shows at once";
  camera.stop();
  camera.expect_exact();
}

TEST(TcspcBoard, WorksWithASmallMtuATinyFifoAndOtherClocks) {
  for (const std::uint64_t laser_ps : {2'100, 6'400, 12'500, 100'000}) {
    SCOPED_TRACE(laser_ps);
    Camera camera({.per_datagram = 482, .per_frame = 333, .resend_cycles = 30},
                  {.seed = laser_ps, .stimulus_period_ps = laser_ps, .tx_stall_probability = 0.1},
                  small_recipe());
    for (int run = 0; run < 20; ++run) {
      camera.expose(300, 0.8);
      camera.stop();
      camera.start();
    }
    camera.stop();
    camera.expect_exact();
    EXPECT_FALSE(camera.bench.try_write(kReadingsPerDatagram, 483));
  }
}

TEST(TcspcBoard, FrameAndSequenceNumbersWrap) {
  Camera camera({.per_datagram = 10,
                 .per_frame = 25,
                 .first_frame = 0xFFFF'FFFE,
                 .first_sequence = 0xFFFF'FFFC});
  camera.expose(20);
  camera.stop();
  camera.expect_exact();
  EXPECT_EQ(camera.bench.read(kAcksMatched), 4U);
  EXPECT_EQ(camera.bench.read(kFirstFrame), 2U);
  EXPECT_EQ(camera.bench.read(kFirstSequence), 8U);
}

TEST(TcspcBoard, AStopEndsTheFrameHoweverSoonTheRunResumes) {
  Camera camera({}, {.seed = 1, .stimulus_period_ps = 200'000});
  for (int run = 0; run < 10; ++run) {
    camera.expose(3);
    camera.bench.access({{kControl, 0, 1, 0}, {kControl, 1, 1, 0}});
    camera.model.stop();
    camera.bench.run(1000);
  }
  camera.stop();
  camera.bench.access({{kControl, 1, 1, 0}, {kControl, 0, 1, 0}});
  camera.stop();
  camera.expect_exact();
  EXPECT_EQ(camera.model.frames, 10U);
}

TEST(TcspcBoard, IgnoresReadingsWhileStopped) {
  Camera camera({});
  camera.stop();
  camera.bench.stimulate(Bytes(16'000, 0xFF));
  camera.bench.run_out_stimulus();
  camera.start();
  camera.stop();
  camera.expect_exact();
  EXPECT_TRUE(camera.bench.dropped_cycles.empty());
}

TEST(TcspcBoard, ResendsAtItsPeriodEvenBehindAnOpenDatagram) {
  Camera camera({.per_frame = 9, .resend_cycles = 1000});
  camera.acknowledges = false;
  camera.expose(2);  // The tenth reading opens a datagram that nothing fills.
  camera.bench.run(5500);
  ASSERT_EQ(camera.resends.size(), 5U);
  for (std::size_t i = 1; i < camera.resends.size(); ++i) {
    const std::uint64_t period = camera.resends[i].cycle - camera.resends[i - 1].cycle;
    EXPECT_GE(period, 1000U);
    EXPECT_LE(period, 1000U + 32);
  }
  camera.acknowledge(0);
  EXPECT_TRUE(frames_resent_in(camera, 3000).empty());
}

TEST(TcspcBoard, AResendNeverPassesItsFramesData) {
  Camera camera({.per_datagram = 20, .per_frame = 50, .resend_cycles = 0});
  camera.bench.block_links(3000);
  camera.expose(100);
  camera.stop();
  camera.expect_exact();  // The host would take an early resend for the end itself.
  EXPECT_FALSE(camera.resends.empty());
}

TEST(TcspcBoard, OnlyTheRightAcknowledgementEndsTheWait) {
  Camera camera({.first_frame = 0x0102'0304});
  camera.acknowledges = false;
  camera.expose(1);
  camera.bench.write(kControl, 0);
  const Bytes right = header(kAck, 0x0102'0304);
  std::vector<Bytes> wrong = {{right.begin(), right.end() - 1}, right};
  wrong.back().push_back(0);
  for (const int at : {0, 1, 2, 3, 4, 5, 8, 9, 10, 11}) {
    wrong.push_back(right);
    wrong.back()[at] ^= 1;
  }
  camera.bench.run(200);
  for (const Bytes& payload : wrong) camera.send(payload);
  Bytes corrupt = udp_frame(kHost, kBoard, right);
  corrupt.back() ^= 1;
  camera.bench.receive(corrupt);
  camera.bench.run(500);
  EXPECT_EQ(camera.bench.read(kStatus), 2U);
  EXPECT_EQ(camera.bench.read(kAcksIgnored), wrong.size());

  camera.send(right);
  camera.send(right);
  camera.stop();
  camera.bench.run(50);
  camera.expect_exact();
  EXPECT_EQ(camera.bench.read(kAcksMatched), 1U);
  EXPECT_EQ(camera.bench.read(kAcksIgnored), wrong.size() + 1);
}

TEST(TcspcBoard, AbandonsTheOldestEndOnlyWhenEverySlotWaits) {
  for (const std::uint32_t slots : {3, 16}) {
    Camera camera({.per_datagram = 5, .per_frame = 5, .resend_cycles = 100}, {.seed = slots},
                  slots == 3 ? small_recipe() : tcspc_recipe());
    camera.acknowledges = false;
    Random random(slots, "acknowledgements");
    std::set<std::uint32_t> waiting;
    std::uint32_t abandoned = 0;
    for (std::uint32_t frame = 0; frame < 100; ++frame) {
      camera.expose(1);
      waiting.insert(frame);
      if (waiting.size() > slots) {
        waiting.erase(waiting.begin());
        ++abandoned;
      }
      ASSERT_EQ(frames_resent_in(camera, 800), waiting) << slots << " slots, frame " << frame;
      if (random.chance(0.4)) {
        const auto chosen = std::next(waiting.begin(), random.below(waiting.size()));
        camera.acknowledge(*chosen);
        camera.bench.run(50);
        waiting.erase(chosen);
      }
    }
    EXPECT_GT(abandoned, 0U);
    EXPECT_EQ(camera.bench.read(kEndsAbandoned), abandoned);

    camera.bench.write(kControl, 2);
    camera.bench.run(200);
    EXPECT_EQ(camera.bench.read(kStatus), 0U);
    EXPECT_EQ(camera.bench.read(kEndsAbandoned), abandoned + waiting.size());
    camera.expect_exact();
  }
}

TEST(TcspcRegisters, HaveTheirDocumentedResetValuesAndNoOthersExist) {
  std::map<std::uint32_t, std::uint32_t> expected = {{kId, 0x4441'514C},
                                                     {kVersion, 0x0001'0001},
                                                     {kReadingsPerDatagram, 3200},
                                                     {kReadingsPerFrame, 1'024'000},
                                                     {kResendCycles, 156'250}};
  for (const auto& [first, last] : {std::pair{kLocalMacHigh, kRemotePort},
                                    {kTxDatagrams, kArpReplies},
                                    {kControl, kFirstSequence},
                                    {kReadingsSent, kFifoHighWater}}) {
    for (std::uint32_t address = first; address <= last; address += 4) expected.emplace(address, 0);
  }
  for (const std::uint64_t seed : {1, 2, 3}) {
    Bench bench(tcspc_recipe(), {.seed = seed});
    std::map<std::uint32_t, std::uint32_t> found;
    for (std::uint32_t address = 0xFFF; address <= 0xFFF; --address) {
      const DaqloopRegisterAccess reply = bench.access({{address, 0, 0, 0}})[0];
      if (reply.refused == 0) found[address] = reply.value;
    }
    EXPECT_EQ(found, expected);
  }
}

TEST(TcspcRegisters, TakeTheirWholeRangeOnlyAndOnlyWhileStopped) {
  struct Range {
    std::uint32_t lowest, highest;
  };
  constexpr Range kWord{0, 0xFFFF'FFFF}, kHalf{0, 0xFFFF};
  const std::map<std::uint32_t, Range> ranges = {{kLocalMacHigh, kHalf},
                                                 {kLocalMacHigh + 4, kWord},
                                                 {kLocalIp, kWord},
                                                 {kLocalPort, kHalf},
                                                 {kRemoteMacHigh, kHalf},
                                                 {kRemoteMacHigh + 4, kWord},
                                                 {kRemoteIp, kWord},
                                                 {kRemotePort, kHalf},
                                                 {kStream, kHalf},
                                                 {kReadingsPerDatagram, {1, 3200}},
                                                 {kReadingsPerFrame, {1, 0xFFFF'FFFF}},
                                                 {kResendCycles, kWord},
                                                 {kFirstFrame, kWord},
                                                 {kFirstSequence, kWord}};
  Bench bench(tcspc_recipe(), {.seed = 1});
  for (std::uint32_t address = 0; address <= 0xFFF; ++address) {
    if (address == kControl) continue;
    EXPECT_EQ(bench.try_write(address, 1), ranges.contains(address)) << address;
  }
  for (const auto& [address, range] : ranges) {
    SCOPED_TRACE(address);
    bench.write(address, range.lowest);
    EXPECT_EQ(bench.read(address), range.lowest);
    bench.write(address, range.highest);
    EXPECT_TRUE(range.lowest == 0 || !bench.try_write(address, 0));
    EXPECT_TRUE(range.highest == kWord.highest || !bench.try_write(address, range.highest + 1));
  }
  EXPECT_FALSE(bench.try_write(kControl, 5));
  bench.write(kControl, 1);
  for (const auto& [address, range] : ranges) {
    EXPECT_FALSE(bench.try_write(address, 1)) << address;
    EXPECT_EQ(bench.read(address), range.highest) << address;
  }
}

}  // namespace
}  // namespace daqloop::test
