#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <stdexcept>
#include <tuple>

#include "daqloop/core/error.hpp"
#include "daqloop/reference/optical/board_model.hpp"
#include "rtl/bench.hpp"

namespace daqloop::test::optical {
namespace {
using reference::optical::BoardSettings;
using reference::optical::FramerModel;

constexpr std::uint32_t kPixelsPerDatagram = 0x10C, kRows = 0x110, kPixelsSent = 0x140,
                        kPixelsDropped = 0x148, kColumns = 0x200, kPixelBits = 0x204,
                        kSyncErrors = 0x240, kStrayWords = 0x244;
constexpr std::size_t kWordBytes = 9;
constexpr std::uint8_t kValid = 1, kFrameStart = 2, kLineEnd = 4;
constexpr std::uint64_t kCameraPs = 10'000;

sim::BoardRecipe recipe(std::map<std::string, std::int64_t> parameters = {}) {
  return {"optical_board", {"stream", "net", "optical"}, std::move(parameters)};
}

sim::BoardRecipe smallest() {
  return recipe({{"MaxPayloadBytes", 32}, {"FifoDepth", 2}, {"PendingEnds", 1}});
}

/// Chances for each word of a frame.
struct Flaws {
  double idle = 0, wrong_line_end = 0, wrong_start = 0, lost = 0, doubled = 0;
};

/// A camera before the board, and a host and the model behind it.
class Rig {
 public:
  explicit Rig(DaqloopBoardConfig config, const sim::BoardRecipe& board = recipe())
      : bench(board, config), random(config.seed, "video") {
    bench.set_addresses();
    bench.write(kResendCycles, 0xFFFF'FFFF);
    bench.on_frame = [this](const SentFrame& frame) { receive(frame.bytes); };
  }

  /// The board counts on from run to run, and a new model from zero.
  void configure(const BoardSettings& settings) {
    settings_ = settings;
    model_ = FramerModel(settings);
    sent.clear();
    expected.clear();
    ends_.clear();
    for (const auto& [address, value] : {std::pair{kRows, settings.rows},
                                         {kColumns, settings.columns},
                                         {kPixelBits, settings.pixel_bits},
                                         {kPixelsPerDatagram, settings.pixels_per_datagram},
                                         {kStream, settings.stream},
                                         {kFirstFrame, settings.first_frame},
                                         {kFirstSequence, settings.first_sequence}}) {
      bench.write(address, value);
    }
    for (const std::uint32_t address : {kSyncErrors, kStrayWords, std::uint32_t{kFrames}}) {
      before_[address] = bench.read(address);
    }
    for (const std::uint32_t address : {kPixelsSent, kPixelsDropped}) {
      before_[address] = read_64(address);
    }
    start();
  }

  void start() {
    bench.write(kControl, 1);
    await_status(1, 1);
  }

  /// Every bit but these flags is random. So are the other flags of an idle word.
  void add_word(std::uint8_t flags) {
    put(video, random.bits(), 8);
    put(video, (random.bits() & (flags == 0 ? 0xFE : 0xF8)) | flags, 1);
  }

  void add_frames(std::size_t frames, const Flaws& flaws = {}) {
    const std::size_t line = (settings_.columns + 3) / 4, words = line * settings_.rows;
    for (std::size_t i = 0; i < frames * words; ++i) {
      while (random.chance(flaws.idle)) add_word(0);
      if (random.chance(flaws.lost)) continue;
      std::uint8_t flags = kValid;
      if ((i % words == 0) != random.chance(flaws.wrong_start)) flags |= kFrameStart;
      if ((i % line == line - 1) != random.chance(flaws.wrong_line_end)) flags |= kLineEnd;
      add_word(flags);
      if (random.chance(flaws.doubled)) add_word(flags);
    }
  }

  /// Plays this many words of the video, or all.
  void play(std::size_t words = SIZE_MAX) {
    const auto end = video.begin() + std::min(words, video.size() / kWordBytes) * kWordBytes;
    const Bytes part(video.begin(), end);
    video.erase(video.begin(), end);
    bench.stimulate(part);
    bench.run_out_stimulus();
    for (std::size_t at = 0; at < part.size(); at += kWordBytes) {
      model_.take(ByteView(part).subspan(at, kWordBytes),
                  std::ranges::binary_search(bench.dropped_cycles, played_++), expected);
    }
  }

  /// What the model has finished must arrive with no more video, and no stop, to push it.
  void expect_prompt() {
    for (int i = 0; i < 20'000 && sent.size() < expected.size(); ++i) bench.run(100);
    EXPECT_EQ(sent.size(), expected.size());
  }

  /// With `control` = 1, the next run is asked for at once.
  void stop(std::uint32_t control = 2) {
    bench.access({{kControl, 0, 1, 0}, {kControl, control, 1, 0}});
    model_.stop(expected);
    if (control != 1) await_status(3, 0);
  }

  /// Stops, and compares every byte and counter.
  void finish(std::uint32_t control = 2) {
    stop(control);
    ASSERT_EQ(sent.size(), expected.size());
    for (std::size_t i = 0; i < sent.size(); ++i) ASSERT_EQ(sent[i], expected[i]) << "number " << i;
    const std::uint64_t pixels = model_.made_items(0);
    EXPECT_EQ(gain(kFrames), pixels / settings_.rows / settings_.columns);
    EXPECT_EQ(read_64(kPixelsDropped) - before_[kPixelsDropped], model_.dropped_items());
    EXPECT_EQ(read_64(kPixelsSent) - before_[kPixelsSent], pixels - model_.dropped_items());
    for (const auto& counter : model_.counters()) {
      EXPECT_EQ(gain(counter.address), counter.value) << counter.name;
    }
  }

  std::uint64_t gain(std::uint32_t address) { return bench.read(address) - before_[address]; }

  std::uint64_t read_64(std::uint32_t address) {
    const std::uint64_t low = bench.read(address);
    return low | std::uint64_t{bench.read(address + 4)} << 32;
  }

  /// The offsets in the ends of frame.
  [[nodiscard]] std::vector<std::uint32_t> frame_lengths() const {
    std::vector<std::uint32_t> lengths;
    for (const Bytes& payload : sent) {
      if (payload[3] == 2) lengths.push_back(get(payload, 16, 4));
    }
    return lengths;
  }

  void await_status(std::uint32_t mask, std::uint32_t value) {
    for (int polls = 0; (bench.read(kStatus) & mask) != value; ++polls) {
      if (polls == 1'000'000) throw std::runtime_error("STATUS does not change");
    }
  }

  Bench bench;
  Random random;
  Bytes video;
  std::vector<Bytes> sent, expected;  ///< Without resends.
  std::size_t resends = 0;

 private:
  void receive(const Bytes& frame) {
    const Bytes payload(frame.begin() + kPayloadAt, frame.end() - 4);
    ASSERT_TRUE(frame == udp_frame(kBoard, kHost, payload));
    if (payload[3] == 2 && !ends_.insert(payload).second) {
      ++resends;
    } else {
      sent.push_back(payload);
    }
  }

  BoardSettings settings_;
  FramerModel model_{{}};
  std::set<Bytes> ends_;
  std::map<std::uint32_t, std::uint64_t> before_;
  std::uint64_t played_ = 0;
};

TEST(OpticalBoard, SendsTheDocumentedBytes) {
  Rig rig({.seed = 1});
  rig.configure({2, 2, 16, 3, 0x0102, 0x0304'0506, 0x0708'090A});
  rig.video = {1, 2, 3, 4, 0xAA, 0xAA, 0xAA, 0xAA, 7, 5, 6, 7, 8, 0xAA, 0xAA, 0xAA, 0xAA, 5};
  rig.play();
  rig.finish();
  const std::vector<Bytes> bytes = {
      {0xDA, 0x74, 1, 1, 1, 2, 0, 0, 3, 4, 5, 6, 7, 8, 9,
       10,   0,    0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6},
      {0xDA, 0x74, 1, 1, 1, 2, 0, 0, 3, 4, 5, 6, 7, 8, 9, 11, 0, 0, 0, 3, 0, 0, 0, 0, 7, 8},
      {0xDA, 0x74, 1, 2, 1, 2, 0, 0, 3, 4, 5, 6, 7, 8, 9, 12, 0, 0, 0, 4, 0, 0, 0, 0}};
  EXPECT_EQ(rig.sent, bytes);
}

TEST(OpticalBoard, CutsAnyGeometryIntoAnyDatagrams) {
  Rig rig({.seed = 2, .tx_stall_probability = 0.1});
  const auto check = [&rig](std::uint32_t rows, std::uint32_t columns, std::uint32_t per_datagram) {
    for (const std::uint32_t bits : {8, 16}) {
      SCOPED_TRACE(testing::Message()
                   << rows << "x" << columns << "x" << bits << " in datagrams of " << per_datagram);
      rig.configure({rows, columns, bits, per_datagram, 0xA53C, 0xFFFF'FFFF, 0xFFFF'FFFE});
      rig.add_frames(2, {.idle = columns % 3 * 0.3});
      rig.play();
      rig.expect_prompt();
      rig.finish();
      EXPECT_THAT(rig.frame_lengths(), testing::ElementsAre(rows * columns, rows * columns));
    }
  };
  for (std::uint32_t columns = 1; columns <= 9; ++columns) {
    for (const std::uint32_t rows : {1, 3}) {
      for (const std::uint32_t per_datagram : {1, 2, 3, 4, 5, 7, 9, 4096}) {
        check(rows, columns, per_datagram);
      }
    }
  }
  check(4096, 1, 4095);
  check(1, 4096, 4096);
  check(3, 4093, 4096);
  check(101, 99, 724);
}

TEST(OpticalBoard, HoldsFourWidePixelsInEveryCycleAmongResends) {
  for (const std::uint32_t per_datagram : {4096, 4093, 724, 87}) {
    SCOPED_TRACE(per_datagram);
    Rig rig({.seed = 3, .stimulus_period_ps = kCameraPs});
    if (per_datagram != 87) rig.bench.write(kResendCycles, 0);
    rig.configure({100, 100, 16, per_datagram});
    rig.add_frames(20);
    rig.play();
    rig.finish();
    EXPECT_TRUE(rig.bench.dropped_cycles.empty());
    EXPECT_LT(rig.bench.read(kFifoHighWater), 16U);
    EXPECT_EQ(rig.resends != 0, per_datagram != 87);
  }
}

TEST(OpticalBoard, CountsEachKindOfSyncErrorAndStray) {
  struct Case {
    std::vector<std::uint8_t> flags;
    std::vector<std::uint32_t> lengths;
    std::uint64_t sync_errors, strays;
  };
  constexpr std::uint8_t kPlain = kValid, kStart = kValid | kFrameStart, kEnd = kValid | kLineEnd;
  Rig rig({.seed = 4});
  for (const Case& each : std::vector<Case>{{{kStart, kEnd, kPlain, kEnd, kPlain}, {12}, 0, 1},
                                            {{kPlain, kEnd, kStart}, {4}, 0, 2},
                                            {{kStart, kEnd, kStart, kEnd}, {6, 6}, 1, 0},
                                            {{kStart, kPlain, kEnd}, {4}, 1, 1},
                                            {{kStart, kEnd, kEnd, kEnd}, {6}, 1, 1},
                                            {{kStart, kEnd, kPlain, kPlain}, {10}, 1, 0},
                                            {{kStart | kEnd, kEnd}, {0}, 1, 1},
                                            {{kStart, kStart | kEnd}, {4, 0}, 2, 0}}) {
    SCOPED_TRACE(testing::PrintToString(each.flags));
    rig.configure({2, 6, 8, 5});
    for (const std::uint8_t flags : each.flags) rig.add_word(flags);
    rig.play();
    rig.expect_prompt();
    rig.finish();
    EXPECT_EQ(rig.frame_lengths(), each.lengths);
    EXPECT_EQ(rig.gain(kSyncErrors), each.sync_errors);
    EXPECT_EQ(rig.gain(kStrayWords), each.strays);
  }
}

TEST(OpticalBoard, EqualsTheModelOnFlawedVideoWithOverflowAndStopsInMidFrame) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const bool is_small = seed % 2 == 0;
    const std::uint64_t period_ps = std::array{2'100, 6'400, 10'000, 70'000}[seed / 2];
    Rig rig({seed, period_ps, 131 * seed, 0, 0.2}, is_small ? smallest() : recipe());
    const auto up_to = [&rig](std::uint32_t most) {
      return 1 + static_cast<std::uint32_t>(rig.random.below(most));
    };
    for (int round = 0; round < 12; ++round) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", round " << round);
      rig.configure({up_to(4), up_to(14), 8 * up_to(2), up_to(is_small ? 4 : 40)});
      const double rate = round % 3 * 0.04;
      rig.add_frames(is_small ? 100 : 500, {round % 4 * 0.25, rate, rate, rate, rate});
      for (int run = 0; run < 3; ++run) {
        rig.bench.paced = run != 1;
        const std::size_t words = up_to(is_small || run != 1 ? 200 : 3000);
        if (run == 1)
          rig.bench.block_links(words * period_ps / kNetworkPs + 500);  // Past the stop.
        rig.play(words);
        if (run == 0) rig.expect_prompt();
        rig.stop();
        rig.start();
      }
      rig.video.clear();
      rig.finish();
    }
    EXPECT_FALSE(rig.bench.dropped_cycles.empty()) << seed;
  }
}

TEST(OpticalBoard, EveryFrameOfALongStallGetsItsEndAndThenPixelsFlowAgain) {
  constexpr std::uint32_t kFramesInStall = 66'000;  // More than 16 bits count.
  Rig rig({.seed = 5, .stimulus_period_ps = 1'600}, smallest());
  rig.configure({1, 1, 8, 1});
  rig.bench.block_links(kFramesInStall / 4 + 100);
  rig.add_frames(kFramesInStall);
  rig.play();
  rig.bench.paced = false;
  rig.expect_prompt();
  rig.add_frames(1);
  rig.play();
  rig.finish();
  const std::vector<std::uint32_t> lengths = rig.frame_lengths();
  ASSERT_EQ(lengths.size(), kFramesInStall + 1);
  EXPECT_GT(std::ranges::count(lengths, 0U), 1 << 16);
  EXPECT_EQ(lengths.back(), 1U);
}

TEST(OpticalBoard, CountsDroppedPixelsBeyond32Bits) {
  Rig rig({.seed = 6});
  rig.configure({4096, 4096});
  for (int frame = 0; frame < 300; ++frame) rig.add_word(kValid | kFrameStart);
  rig.play();
  rig.finish();
  EXPECT_EQ(rig.read_64(kPixelsDropped), 300 * (std::uint64_t{4096} * 4096 - 4));
}

TEST(OpticalBoard, AStopEndsTheFrameHoweverSoonTheRunResumes) {
  Rig rig({.seed = 7, .stimulus_period_ps = 200'000});
  rig.configure({3, 8});
  for (std::size_t words = 1; words <= 6; ++words) {
    rig.add_frames(1);
    rig.play(words);
    rig.stop(1);
    rig.bench.run(1000);
    rig.play();
  }
  rig.finish();
  EXPECT_THAT(rig.frame_lengths(), testing::ElementsAre(4, 8, 12, 16, 20, 24));
  EXPECT_EQ(rig.gain(kStrayWords), 5U + 4 + 3 + 2 + 1);
}

// The stop reaches the camera side in a cycle that no pin shows, so one of a few must fit.
TEST(OpticalBoard, StopsCleanlyWhileTheCameraRunsOn) {
  constexpr BoardSettings kSettings{2, 7, 16, 3};
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Rig rig({.seed = seed, .stimulus_period_ps = kCameraPs}, seed % 2 == 0 ? smallest() : recipe());
    rig.configure(kSettings);
    rig.add_frames(100, {.wrong_line_end = 0.1, .wrong_start = 0.1});
    rig.bench.stimulate(rig.video);
    rig.bench.run(100 + seed);
    const std::size_t asked_at = 400 - rig.bench.last_events().queued_stimulus_cycles;
    rig.stop();
    rig.bench.run_out_stimulus();
    const std::vector<std::uint64_t>& drops = rig.bench.dropped_cycles;
    FramerModel model(kSettings);
    bool fits = false;
    for (std::size_t word = 0; word < asked_at + 30 && !fits; ++word) {
      model.take(ByteView(rig.video).subspan(word * kWordBytes, kWordBytes),
                 std::ranges::binary_search(drops, word), rig.expected);
      std::vector<Bytes> payloads = rig.expected;
      FramerModel(model).stop(payloads);
      fits = word >= asked_at && payloads == rig.sent && (drops.empty() || drops.back() <= word) &&
             model.counters()[0].value == rig.gain(kSyncErrors) &&
             model.counters()[1].value == rig.gain(kStrayWords);
    }
    EXPECT_TRUE(fits) << seed;
  }
}

TEST(OpticalBoard, ResendsAnEndUntilItIsAcknowledged) {
  Rig rig({.seed = 8});
  rig.bench.write(kResendCycles, 200);
  rig.configure({.rows = 2, .columns = 2, .stream = 7, .first_frame = 9});
  rig.add_frames(1);
  rig.play();
  rig.bench.run(1000);
  EXPECT_EQ(rig.resends, 4U);
  Bytes acknowledgement = rig.sent.at(1);
  acknowledgement[3] = 3;
  rig.bench.receive(udp_frame(kHost, kBoard, acknowledgement));
  rig.finish(0);
  EXPECT_EQ(rig.bench.read(kAcksMatched), 1U);
}

TEST(OpticalBoard, RegistersTakeTheirRangeOnlyAndOnlyWhileIdle) {
  struct Setting {
    std::uint32_t address, after_reset, lowest, highest;
  };
  const std::vector<Setting> settings = {{kPixelsPerDatagram, 4096, 1, 4096},
                                         {kRows, 100, 1, 4096},
                                         {kColumns, 100, 1, 4096},
                                         {kPixelBits, 8, 8, 16}};
  Rig rig({.seed = 9});
  Bench& bench = rig.bench;
  EXPECT_EQ(bench.read(kVersion), 0x0004'0001U);
  for (const auto& [address, after_reset, lowest, highest] : settings) {
    SCOPED_TRACE(address);
    EXPECT_EQ(bench.read(address), after_reset);
    for (const std::uint32_t good : {lowest, highest}) {
      bench.write(address, good);
      for (const std::uint32_t bad : {0U, lowest - 1, highest + 1, lowest + 0x10000, ~0U}) {
        EXPECT_FALSE(bench.try_write(address, bad)) << bad;
      }
      EXPECT_EQ(bench.read(address), good);
    }
  }
  EXPECT_FALSE(bench.try_write(kPixelBits, 12));
  for (std::uint32_t address = 0x168; address <= 0xFFF; ++address) {
    const bool is_setting = address == kColumns || address == kPixelBits;
    const auto replies = bench.access({{address, 0, 0, 0}, {address, 16, 1, 0}});
    EXPECT_EQ(replies[0].refused == 0,
              is_setting || address == kSyncErrors || address == kStrayWords);
    EXPECT_EQ(replies[1].refused == 0, is_setting) << address;
  }

  rig.configure({2, 2, 16, 2});
  bench.block_links(10'000);
  rig.add_frames(100);
  rig.play();
  for (const std::uint32_t control : {1, 0}) {  // After the stop, pixels still wait for the link.
    bench.write(kControl, control);
    rig.await_status(1, control);
    for (const Setting& each : settings) EXPECT_FALSE(bench.try_write(each.address, 8));
  }
  rig.finish();
  EXPECT_FALSE(Bench(smallest(), {.seed = 1}).try_write(kPixelsPerDatagram, 5));
}

TEST(OpticalBoard, IllegalParametersDoNotElaborate) {
  for (const auto& [name, value, message] : {std::tuple{"MaxPayloadBytes", 31, "32 to 9654"},
                                             {"MaxPayloadBytes", 9655, "32 to 9654"},
                                             {"FifoDepth", 48, "power of two"},
                                             {"PendingEnds", 65, "1 to 64"}}) {
    const sim::BoardRecipe illegal = recipe({{name, value}});
    EXPECT_THAT([&illegal] { sim::build_board(illegal); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(message)));
  }
}

}  // namespace
}  // namespace daqloop::test::optical
