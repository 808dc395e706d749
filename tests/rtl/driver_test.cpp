#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "rtl/bench.hpp"

namespace daqloop::test {
namespace {
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

// As in misbehaviour.sv.
enum Command {
  kAssertion = 1,
  kFinish,
  kStop,
  kFatal,
  kChangeData,
  kWithdraw,
  kKeepWithHole,
  kKeepShortEarly,
  kEndless,
  kGap,
  kShowPowerUp
};

void command(Bench& bench, Command what) {
  Bytes stimulus;
  add_beat(stimulus, 3, what);
  bench.stimulate(stimulus);
}

std::string fault_within(Bench& bench, std::uint64_t cycles) {
  try {
    bench.run(cycles);
  } catch (const std::runtime_error& fault) {
    return fault.what();
  }
  return {};
}

TEST(BoardDriver, TakesItsShapeFromThePorts) {
  const Bench blocks(blocks_recipe(), {});
  EXPECT_EQ(blocks.info().stimulus_bytes, kBeatBytes);
  EXPECT_EQ(blocks.info().links, 4U);
  const Bench tcspc(tcspc_recipe(), {});
  EXPECT_EQ(tcspc.info().stimulus_bytes, 16U);
  EXPECT_EQ(tcspc.info().links, 1U);
}

TEST(BoardDriver, TurnsEachMisbehaviourIntoAFault) {
  const std::map<Command, testing::Matcher<std::string>> cases = {
      {kAssertion, AllOf(HasSubstr("misbehaviour.sv:"), HasSubstr("rogue.never_commanded"))},
      {kFinish, AllOf(HasSubstr("misbehaviour.sv:"), HasSubstr("$finish"))},
      {kStop, AllOf(HasSubstr("misbehaviour.sv:"), HasSubstr("$stop"))},
      {kFatal, HasSubstr("given up at 42")},
      {kChangeData, HasSubstr("link 3: tdata, tkeep or tlast changed while stalled")},
      {kWithdraw, HasSubstr("link 3: tvalid fell while stalled")},
      {kKeepWithHole, HasSubstr("not contiguous")},
      {kKeepShortEarly, HasSubstr("not full before the last beat")},
      {kEndless, HasSubstr("longer than")},
      {kGap, HasSubstr("tvalid fell inside a frame")}};
  for (const auto& [what, matcher] : cases) {
    Bench bench(blocks_recipe(), {.seed = 1});
    if (what == kChangeData || what == kWithdraw) bench.block_links(100);
    command(bench, what);
    EXPECT_THAT(fault_within(bench, 10'000), matcher) << what;
  }
}

TEST(BoardDriver, AFaultHasItsCycleAndStopsOnlyItsOwnBoard) {
  Bench bench(blocks_recipe(), {.seed = 1});
  Bench other(blocks_recipe(), {.seed = 1});
  bench.run(1000);
  command(bench, kAssertion);
  const std::string fault = fault_within(bench, 1000);
  ASSERT_EQ(bench.last_events().fault_count, 1U);
  const std::uint64_t cycle = bench.last_events().faults[0].network_cycle;
  EXPECT_THAT(cycle, AllOf(testing::Gt(1000U), testing::Lt(1010U)));
  EXPECT_EQ(bench.now_ps(), cycle * kNetworkPs);

  EXPECT_EQ(fault_within(bench, 1000), fault);
  EXPECT_EQ(bench.last_events().network_cycles, cycle);
  EXPECT_EQ(fault_within(other, 1000), "");
}

TEST(BoardDriver, ReportsRequestsThatTheBoardCannotServe) {
  Bench bench(blocks_recipe(), {});
  bench.receive(arp_request(), 0, 4);
  EXPECT_EQ(fault_within(bench, 1), "the board has no link 4");
  EXPECT_THAT([] { Bench(blocks_recipe(), {}).read(0x1010); },
              ThrowsMessage<std::runtime_error>(HasSubstr("more than 12 bits")));
}

TEST(BoardDriver, PowerUpValuesFollowTheSeed) {
  const auto power_up = [](std::uint64_t seed) {
    Bench bench(blocks_recipe(), {.seed = seed});
    command(bench, kShowPowerUp);
    bench.run(20);
    return bench.sent.at(0).bytes;
  };
  EXPECT_EQ(power_up(0), power_up(0));
  EXPECT_NE(power_up(0), power_up(1));
}

TEST(BoardDriver, ARunDoesNotDependOnHowItIsCutIntoCalls) {
  const auto frames = [](std::uint64_t seed, std::uint64_t cycles_per_call) {
    Bench bench(blocks_recipe(),
                {.seed = seed, .tx_stall_probability = 0.3, .rx_gap_probability = 0.3});
    bench.set_addresses();
    Bytes stimulus;
    for (int i = 0; i < 300; ++i) add_beat(stimulus, i % 3, i);
    bench.stimulate(stimulus);
    for (int i = 0; i < 10; ++i) bench.receive(arp_request());
    for (std::uint64_t i = 0; i < 3000; i += cycles_per_call) bench.run(cycles_per_call);
    return bench.sent;
  };
  EXPECT_GT(frames(1, 1).size(), 200U);
  EXPECT_TRUE(frames(1, 1) == frames(1, 3000));
  EXPECT_FALSE(frames(1, 1) == frames(2, 1));
}

TEST(BoardDriver, KeepsHoldAndStartTimesAndStallsAsOftenAsAsked) {
  Bench bench(blocks_recipe(), {.seed = 1});
  bench.set_addresses();
  const std::uint64_t start_ps = bench.now_ps();
  bench.block_links(100);
  bench.receive(arp_request());
  bench.receive(arp_request(), start_ps + 500 * kNetworkPs);
  bench.run(600);
  ASSERT_EQ(bench.sent.size(), 2U);
  EXPECT_EQ(bench.sent[0].start_ps, start_ps + 100 * kNetworkPs);
  EXPECT_EQ(bench.sent[0].end_ps, start_ps + 107 * kNetworkPs);
  EXPECT_GT(bench.sent[1].start_ps, start_ps + 508 * kNetworkPs);

  // The endless frame is refused at beat 8195: after 16390 cycles on average, sigma 128.
  Bench stalling(blocks_recipe(), {.seed = 1, .tx_stall_probability = 0.5});
  command(stalling, kEndless);
  fault_within(stalling, 100'000);
  EXPECT_NEAR(static_cast<double>(stalling.last_events().network_cycles), 16'390, 6 * 128);
}

TEST(BoardDriver, AResetInMidRunLosesOpenFramesAndKeepsTime) {
  Bench bench(tcspc_recipe(), {.seed = 1});
  // The request takes 8 cycles and its reply 8 more, so each is cut at every beat.
  for (std::uint64_t cycles = 1; cycles < 30; ++cycles) {
    bench.set_addresses();
    bench.receive(arp_request());
    bench.run(cycles);
    const std::size_t sent = bench.sent.size();
    bench.reset(8);
    EXPECT_EQ(bench.read(kLocalIp), 0U);
    bench.set_addresses();
    bench.receive(arp_request());
    bench.run(50);
    ASSERT_EQ(bench.sent.size(), sent + 1);
    EXPECT_EQ(bench.sent.back().bytes, arp_reply());
    EXPECT_EQ(bench.read(kRxDropped), 0U);
    EXPECT_EQ(bench.now_ps(), bench.last_events().network_cycles * kNetworkPs);
  }
}

TEST(LoadedBoard, RefusesAFileThatIsNoBoard) {
  const TemporaryFolder folder;
  write_file(folder.path() / "text.so", "not a library");
  EXPECT_THAT([&] { sim::LoadedBoard(folder.path() / "text.so", {}); },
              ThrowsMessage<MachineError>(HasSubstr("text.so")));
}

}  // namespace
}  // namespace daqloop::test
