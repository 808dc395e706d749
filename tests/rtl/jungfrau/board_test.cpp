#include <gmock/gmock.h>

#include <algorithm>
#include <utility>

#include "daqloop/core/error.hpp"
#include "rtl/jungfrau/readout.hpp"

namespace daqloop::test::jungfrau {
namespace {
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::size_t kEthernetBytes = kPayloadAt + 8240 + 4;
constexpr int kPause = 200;  // Readout cycles in which a write to CONTROL takes effect.

sim::BoardRecipe recipe(std::map<std::string, std::int64_t> parameters = {}) {
  return {"jungfrau_board", {"stream", "net", "jungfrau"}, std::move(parameters)};
}

sim::BoardRecipe two_groups() { return recipe({{"BufferGroups", 2}}); }

class Rig : public Bench {
 public:
  explicit Rig(const sim::BoardRecipe& board = recipe(),
               DaqloopBoardConfig config = {.seed = 1, .stimulus_period_ps = kReadoutPs})
      : Bench(board, config) {}

  /// Starts a run, and queues all of its stimulus.
  void begin(const Readout& readout) {
    for (const auto& reply : access(readout.settings().writes())) EXPECT_EQ(reply.refused, 0);
    while ((read(kStatus) & 1) == 0) run(1);
    sent.clear();
    stimulate(readout.stimulus());
    queued_ = readout.stimulus().size() / kCycleBytes;
  }

  void run_to(std::size_t cycle) {
    do {
      run(8);
    } while (queued_ - last_events().queued_stimulus_cycles < cycle);
  }

  void stop(std::uint32_t control = 0) {
    write(kControl, control);
    for (int poll = 0; read(kStatus) != 0; ++poll) {
      if (poll == 5'000) throw std::runtime_error("the board does not stop");
      run(100);
    }
  }

  /// A whole run.
  std::string play(const Readout& readout, std::uint32_t control = 0) {
    begin(readout);
    run_out_stimulus();
    stop(control);
    return readout.difference(sent, dropped_cycles);
  }

  /// Starts taken, groups dropped, short readouts and stray samples.
  std::vector<std::uint32_t> counters() {
    return {read(kStartsTaken), read(kGroupsDropped), read(kShortReadouts), read(kStraySamples)};
  }

  std::uint64_t next_frame() {
    return read(kNextFrameLow) | std::uint64_t{read(kNextFrameHigh)} << 32;
  }

  std::vector<SentFrame> sent_on(std::uint32_t link) {
    std::vector<SentFrame> frames = sent;
    std::erase_if(frames, [&](const SentFrame& frame) { return frame.link != link; });
    return frames;
  }

 private:
  std::size_t queued_ = 0;
};

TEST(JungfrauBoard, DescramblesFramesThatFollowWithoutAGap) {
  Rig rig;
  Readout readout({.latency = 31, .invert = 0x9E37'79B1, .next_frame = 0xFFFF'FFFF, .row = 0xFFFF});
  EXPECT_EQ(rig.play(readout.idle(3).start().start()), "");
  EXPECT_EQ(rig.sent.size(), 256U);
  EXPECT_THAT(rig.counters(), ElementsAre(2, 0, 0, 0));
  EXPECT_EQ(rig.next_frame(), 0x1'0000'0001U);
  EXPECT_EQ(rig.read(kTxDatagrams), 128U);
  EXPECT_EQ(rig.read(kSecondLink + kTxDatagrams), 128U);
}

// One board, so that each run meets what the last left behind. Each has its own time zero.
TEST(JungfrauBoard, AlignsEveryLatencyAcrossGapsStallsAndRuns) {
  Rig rig(recipe(), {.seed = 2, .stimulus_period_ps = kReadoutPs, .tx_stall_probability = 0.2});
  Random random(2, "settings");
  for (std::uint32_t run = 0; run < 32; ++run) {
    const Settings settings{.links = 1 + run / 3 % 2,
                            .latency = run * 13 % 32,
                            .invert = static_cast<std::uint32_t>(random.bits()),
                            .next_frame = run == 1 ? ~std::uint64_t{0} : random.bits()};
    Readout readout(settings, run);
    readout.gap_cycles = run % 3 == 1 ? 1 : 0;
    readout.gap_probability = run % 3 == 2 ? 0.5 : 0;
    readout.start(kGroupSamples + static_cast<int>(run)).start(kGroupSamples);
    EXPECT_EQ(rig.play(readout, 2), "") << "latency " << settings.latency;
    EXPECT_EQ(rig.next_frame(), settings.next_frame + 2);
  }
  EXPECT_THAT(rig.counters(), ElementsAre(64, 0, 64, 0));
}

TEST(JungfrauBoard, WorksWithAnyRatioOfTheClocks) {
  for (const std::uint64_t period_ps : {1'100, 6'400, 6'401, 170'000}) {
    Rig rig(recipe(), {.seed = period_ps, .stimulus_period_ps = period_ps});
    EXPECT_EQ(rig.play(Readout({.latency = 1}).start(600).start(512), 2), "") << period_ps;
    EXPECT_THAT(rig.counters(), ElementsAre(2, 0, 2, 0)) << period_ps;
  }
}

// A frame's datagrams fill a link for 17,022.98 readout cycles, or twice that. At the next whole
// period the third frame must leave as promptly as the first.
TEST(JungfrauBoard, HoldsTheLinksFullRateWithFullSpeedReadout) {
  struct Case {
    std::uint32_t links;
    int period_cycles;
    std::uint32_t most_groups;
  };
  for (const auto& [links, period, most_groups] : {Case{2, 17'023, 4}, Case{1, 34'046, 34}}) {
    Rig rig;
    Readout readout({.links = links, .latency = 8});
    for (int frame = 0; frame < 3; ++frame) readout.start().idle(period - kFrameSamples);
    EXPECT_EQ(rig.play(readout), "");
    EXPECT_THAT(rig.counters(), ElementsAre(3, 0, 0, 0));
    EXPECT_LE(rig.read(kFifoHighWater), most_groups);
    for (std::uint32_t link = 0; link < links; ++link) {
      const std::vector<SentFrame> sent = rig.sent_on(link);
      ASSERT_EQ(sent.size(), 3 * 128 / links);
      const std::uint64_t took_ps = sent.back().end_ps - sent[sent.size() / 3 - 1].end_ps;
      EXPECT_LE(took_ps, (2 * period + 8) * kReadoutPs);  // The crossing's delay varies.
    }
  }
}

TEST(JungfrauBoard, LeavesNoIdleCycleBetweenDatagramsThatAreReady) {
  for (const std::uint32_t links : {1, 2}) {
    Rig rig;
    rig.paced = false;
    EXPECT_EQ(rig.play(Readout({.links = links}).start(8 * kGroupSamples), 2), "");
    for (std::uint32_t link = 0; link < links; ++link) {
      const std::vector<SentFrame> sent = rig.sent_on(link);
      EXPECT_EQ(sent.back().end_ps - sent[0].start_ps,
                (sent.size() * ((kEthernetBytes + 7) / 8) - 1) * kNetworkPs);
    }
  }
}

TEST(JungfrauBoard, SendsOnlyTheFinishedGroupsOfAShortReadout) {
  Rig rig;
  Readout readout({.latency = 17});
  readout.stray(5);
  for (const int samples : {1, 1, 3, 255, 256, 257, 511, 2, kFrameSamples - 1}) {
    readout.start(samples);
  }
  EXPECT_EQ(rig.play(readout.start().stray(300)), "");
  EXPECT_EQ(rig.sent.size(), 2U * (3 + 63 + 64));
  EXPECT_THAT(rig.counters(), ElementsAre(10, 0, 9, 305));
}

TEST(JungfrauBoard, FinishesTheFrameUnderWayAndThenTakesNothing) {
  Rig rig;
  rig.stimulate(Readout({}).start(300).stimulus());  // Before the run.
  rig.run_out_stimulus();
  Readout readout({.latency = 31});
  readout.start(1000).idle(kPause).resume(kFrameSamples - 1000).stray(1, true).stray(300);
  rig.begin(readout);
  rig.run_to(500);
  rig.write(kControl, 3);  // Bit 1 does nothing without a stop.
  rig.run_to(1000);
  rig.write(kControl, 0);
  rig.run_to(1000 + kPause);
  EXPECT_EQ(rig.read(kStatus), 2U);
  EXPECT_FALSE(rig.try_write(kAdcLatency, 0));
  rig.stop();
  EXPECT_EQ(readout.difference(rig.sent), "");
  EXPECT_THAT(rig.counters(), ElementsAre(1, 0, 0, 0));
}

TEST(JungfrauBoard, AStartDuringAStopEndsTheOpenFrameAndBeginsNone) {
  Rig rig;
  Readout readout({});
  rig.begin(readout.start(300).idle(kPause).stray(1, true).stray(600));
  rig.run_to(300);
  rig.stop();
  rig.run_out_stimulus();
  EXPECT_EQ(readout.difference(rig.sent), "");
  EXPECT_THAT(rig.counters(), ElementsAre(1, 0, 1, 0));
}

TEST(JungfrauBoard, AbandonsHoweverBrieflyItIsToldTo) {
  Rig rig(recipe(), {.seed = 3, .stimulus_period_ps = 170'000});
  Readout readout({});
  rig.begin(readout.start(300).idle(kPause).stray(10));
  rig.run_to(300);
  rig.access({{kControl, 2, 1, 0}, {kControl, 1, 1, 0}});
  rig.run_out_stimulus();
  rig.stop();
  EXPECT_EQ(readout.difference(rig.sent), "");
  EXPECT_THAT(rig.counters(), ElementsAre(1, 0, 1, 10));
}

// With two links one group moves on into the packetizers; one link's cannot hold both datagrams.
TEST(JungfrauBoard, DropsExactlyTheGroupsThatFindNoRoom) {
  for (const auto& [groups, links] : {std::pair{2U, 1U}, {2U, 2U}, {64U, 2U}}) {
    Rig rig(groups == 2 ? two_groups() : recipe());
    Readout readout({.links = links, .latency = 31});
    readout.gap_cycles = 1;  // So that the first has moved on before the third begins.
    readout.start(100).start(static_cast<int>(groups) * kGroupSamples);
    readout.start(2 * kGroupSamples + 7).start(kGroupSamples);
    const std::vector<std::uint64_t> firsts = readout.first_cycles();
    const std::vector<std::uint64_t> dropped(firsts.begin() + groups + links, firsts.end());
    rig.block_links(4 * (readout.cycles() + kPause));
    readout.idle(1500).resume(kGroupSamples);  // The frame goes on once there is room.
    EXPECT_EQ(rig.play(readout, 2), "");
    EXPECT_EQ(rig.dropped_cycles, dropped);
    EXPECT_THAT(rig.counters(), ElementsAre(4, dropped.size(), groups == 64 ? 3 : 4, 0));
    EXPECT_EQ(rig.next_frame(), 5U);
    EXPECT_EQ(rig.read(kFifoHighWater), groups);
  }
}

TEST(JungfrauBoard, AccountsForEveryGroupUnderLastingOverflow) {
  for (const std::uint32_t links : {1, 2}) {
    Rig rig(two_groups(), {.seed = 4, .stimulus_period_ps = 9'000, .tx_stall_probability = 0.3});
    Random random(links, "lengths");
    Readout readout({.links = links, .latency = 5 * links});
    for (int i = 0; i < 30; ++i) readout.start(1 + static_cast<int>(random.below(2000)));
    EXPECT_EQ(rig.play(readout, 2), "");
    EXPECT_GT(rig.sent.size(), 20U);
    EXPECT_GT(rig.dropped_cycles.size(), 20U);
    EXPECT_THAT(rig.counters(), ElementsAre(30, rig.dropped_cycles.size(), 30, 0));
  }
}

// Bench holds all links or none, so this drives the board itself.
TEST(JungfrauBoard, KeepsASlotUntilTheSlowerLinkHasReadIt) {
  constexpr std::uint64_t kStartPs = 10'000'000, kReleasePs = 80'000'000;
  for (const std::uint32_t held : {0, 1}) {
    sim::LoadedBoard board(
        sim::build_board(two_groups()).library,
        {.seed = 5, .stimulus_period_ps = kReadoutPs, .network_period_ps = kNetworkPs});
    Readout readout({});
    readout.gap_cycles = 1;
    readout.start(5 * kGroupSamples).idle(1500).resume(2 * kGroupSamples);
    const std::vector<DaqloopRegisterAccess> writes = readout.settings().writes();
    DaqloopEvents events = board.advance(
        {.until_ps = kStartPs, .accesses = writes.data(), .access_count = writes.size()});
    std::array<std::uint64_t, 2> hold_until_ps{};
    hold_until_ps[held] = kReleasePs;
    DaqloopAdvance advance{.until_ps = 2 * kReleasePs,
                           .stimulus = readout.stimulus().data(),
                           .stimulus_cycles = readout.stimulus().size() / kCycleBytes,
                           .hold_until_ps = hold_until_ps.data()};
    std::vector<SentFrame> sent;
    std::vector<std::uint64_t> dropped;
    for (; events.now_ps < advance.until_ps; advance.stimulus_cycles = 0) {
      events = board.advance(advance);
      ASSERT_EQ(events.fault_count, 0U) << events.faults[0].text;
      std::copy_n(events.dropped_cycles, events.dropped_count, std::back_inserter(dropped));
      for (const DaqloopFrame& frame : std::span(events.sent, events.sent_count)) {
        sent.push_back({frame.link, {frame.data, frame.data + frame.size_bytes}, 0, frame.end_ps});
      }
    }
    EXPECT_THAT(dropped, ElementsAre(6 * kGroupSamples, 8 * kGroupSamples));
    EXPECT_EQ(readout.difference(sent, dropped), "");
    EXPECT_EQ(std::ranges::count_if(sent, [](const auto& f) { return f.end_ps < kReleasePs; }), 3);
  }
}

TEST(JungfrauBoard, StartsAfreshAfterAResetInTraffic) {
  Rig rig;
  for (const std::uint32_t cycle : {130, 400, 700, 1100}) {
    rig.begin(Readout({.links = 1 + cycle / 100 % 2, .latency = 9}).start(1200));
    rig.run_to(cycle);
    rig.reset(20);
    rig.sent.clear();
    rig.run_out_stimulus();
    EXPECT_THAT(rig.sent, IsEmpty());
    EXPECT_EQ(rig.read(kStatus), 0U);
    EXPECT_EQ(rig.next_frame(), 1U);
    EXPECT_EQ(rig.play(Readout({.links = 1, .latency = 30}).start(600), 2), "");
    EXPECT_THAT(rig.counters(), ElementsAre(1, 0, 1, 0));
  }
}

TEST(JungfrauBoard, AnswersArpAndCountsDatagramsOnBothLinksEvenIfOneIsUnused) {
  Rig rig;
  Readout readout({.links = 1});
  rig.begin(readout.start(600));
  rig.run_to(560);
  for (const std::uint32_t link : {0, 1}) {
    rig.receive(arp_frame(1, kBroadcast, kHosts[link], {0, kBoards[link].ip, 0}), 0, link);
    rig.receive(udp_frame(kHosts[link], kBoards[link], Bytes(24, 7)), 0, link);
  }
  rig.run_out_stimulus();
  rig.stop(2);
  for (const std::uint32_t link : {0, 1}) {
    const Bytes reply = arp_frame(2, kHosts[link].mac, kBoards[link], kHosts[link]);
    const auto is_reply = [&](const SentFrame& f) { return f.link == link && f.bytes == reply; };
    EXPECT_EQ(std::erase_if(rig.sent, is_reply), 1U);
    EXPECT_EQ(rig.read(link * kSecondLink + kRxDatagrams), 1U);
  }
  EXPECT_EQ(readout.difference(rig.sent), "");
}

TEST(JungfrauBoard, HasExactlyTheDocumentedRegisters) {
  struct Expected {
    std::uint32_t after_reset = 0, most = 0;  // Read-only if `most` is 0.
  };
  constexpr std::uint32_t kAny = 0xFFFF'FFFF;
  std::map<std::uint32_t, Expected> map{
      {kId, {0x4441'514C}},       {kVersion, {0x3'0001}},      {kControl, {0, 3}},
      {kLinks, {2, 2}},           {kModuleId, {0, 0xFFFF}},    {kRow, {0, 0xFFFF}},
      {kColumn, {0, 0xFFFF}},     {kExposure, {0, kAny}},      {kDaqInfo, {0xF00, kAny}},
      {kNextFrameLow, {1, kAny}}, {kNextFrameHigh, {0, kAny}}, {kAdcLatency, {0, 31}},
      {kAdcInvert, {0, kAny}}};
  for (const std::uint32_t address : {0x104, 0x164, 0x240, 0x244, 0x248, 0x24C}) map[address] = {};
  for (const std::uint32_t base : {0x00, 0x80}) {
    for (const std::uint32_t at : {0x10, 0x1C, 0x20, 0x2C}) map[base + at] = {0, 0xFFFF};
    for (const std::uint32_t at : {0x14, 0x18, 0x24, 0x28}) map[base + at] = {0, kAny};
    for (std::uint32_t at = 0x40; at <= 0x50; at += 4) map[base + at] = {};
  }
  Rig rig;
  for (std::uint32_t address = 0; address < 0x1000; address += address < 0x260 ? 1 : 4) {
    SCOPED_TRACE(address);
    const DaqloopRegisterAccess reply = rig.access({{address, 0, 0, 0}})[0];
    ASSERT_EQ(reply.refused == 0, map.contains(address));
    const auto [after_reset, most] = reply.refused == 0 ? map[address] : Expected{};
    EXPECT_EQ(reply.value, after_reset);
    ASSERT_EQ(rig.try_write(address, most), most != 0);
    if (most == 0) continue;
    EXPECT_TRUE(most == kAny || !rig.try_write(address, most + 1));
    EXPECT_EQ(rig.read(address), most);
    if (address == kControl) rig.stop();
  }
  EXPECT_FALSE(rig.try_write(kLinks, 0));
  rig.write(kNextFrameLow, 5);
  EXPECT_EQ(rig.next_frame(), 0xFFFF'FFFF'0000'0005U);
}

TEST(JungfrauBoard, RefusesSettingsWhileItRunsOrAnyDatagramRemains) {
  Rig rig;
  Readout readout({.links = 1});
  std::vector<DaqloopRegisterAccess> writes = Settings{.latency = 3, .row = 9}.writes();
  writes.pop_back();
  const auto refuses_all = [&] {
    return std::ranges::all_of(rig.access(writes), [](const auto& r) { return r.refused != 0; });
  };
  rig.begin(readout.idle(kPause).start(300));
  EXPECT_TRUE(refuses_all());
  rig.block_links(5'000);
  rig.run_out_stimulus();
  rig.write(kControl, 2);
  rig.run(kPause);
  EXPECT_EQ(rig.read(kStatus), 2U);
  EXPECT_TRUE(refuses_all());
  rig.stop();
  EXPECT_EQ(readout.difference(rig.sent), "");
}

TEST(JungfrauBoard, BadBufferSizesDoNotElaborate) {
  for (const int groups : {1, 48, 512}) {
    const sim::BoardRecipe bad = recipe({{"BufferGroups", groups}});
    EXPECT_THAT([&] { sim::build_board(bad); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr("BufferGroups must be")));
  }
}

}  // namespace
}  // namespace daqloop::test::jungfrau
