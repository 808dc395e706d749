// Rig throws at the first byte or counter that differs from the reference's.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "daqloop/core/error.hpp"
#include "rtl/digitizer/adversary.hpp"

namespace daqloop::test::digitizer {
namespace {
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array kModes = {Mode::raw, Mode::suppressed, Mode::peaks, Mode::energy};
constexpr std::uint16_t kQuiet = 100;

Signal quiet(const Shape& shape, std::size_t samples) {
  return {.codes = {shape.channels(), std::vector<std::uint16_t>(samples, kQuiet)}};
}

/// Settings with which hot() makes records as fast as the mode can.
Configuration eager(Mode mode) {
  return {.mode = mode,
          .settings = {.gain = 0,
                       .baseline_is_fixed = true,
                       .fixed_baseline = kQuiet * 256,
                       .delay = 0,
                       .period = 32 << 16,
                       .pulses = 65535,
                       .noise = {0, 8},
                       .pulse = {8, 32}},
          .raw = {.samples = 0xFF'FFFF, .every = 1}};
}

Signal hot(const Shape& shape, std::size_t samples) {
  Random random(1, "hot");
  Signal signal = quiet(shape, samples);
  for (std::vector<std::uint16_t>& codes : signal.codes) {
    for (std::uint16_t& code : codes) code += static_cast<std::uint16_t>(10 + random.below(140));
  }
  signal.gates = {{.position = 0}};
  return signal;
}

class DigitizerShapes : public testing::TestWithParam<Shape> {};

TEST_P(DigitizerShapes, EqualsTheReferenceOnAdversarialInputInEveryMode) {
  const std::array<std::uint32_t, 4> flags = {15, 15, kCutAtStart | kCutAtEnd | kClipped, kClipped};
  for (std::size_t m = 0; m < kModes.size(); ++m) {
    Rig rig(GetParam(), {.seed = m, .stimulus_period_ps = kSampleClockPs + 3'500 * m});
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      SCOPED_TRACE(fmt::format("mode {}, seed {}", m + 1, seed));
      Adversary adversary(rig.shape, 4 * seed + m);
      const Configuration setup = adversary.setup(kModes[m]);
      ASSERT_NO_THROW(rig.run(setup, adversary.signal(setup)));
    }
    EXPECT_GT(rig.totals.records, 100 * rig.shape.channels()) << "mode " << m + 1;
    EXPECT_EQ(rig.totals.flags, flags[m]) << "mode " << m + 1;
    EXPECT_EQ(rig.totals.gates_ignored != 0, kModes[m] == Mode::energy);
    if (rig.shape.clock_samples() < 8) continue;
    EXPECT_EQ(rig.totals.peaks_left_out != 0, kModes[m] == Mode::peaks);
  }
}

// Above the baseline, with steps that are small beside the hysteresis, a peak depends on the state
// that many clocks before it left.
TEST_P(DigitizerShapes, FollowsTheHysteresisThroughRandomWalks) {
  Rig rig(GetParam(), {.stimulus_period_ps = 4 * kSampleClockPs});
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed, "walk");
    Configuration setup = eager(Mode::peaks);
    setup.settings.smoothing = seed % 2 == 0 ? 1 : 3;
    setup.settings.hysteresis = static_cast<std::uint32_t>(1 + seed);
    Signal signal = quiet(rig.shape, 2000 + seed);
    signal.trace_ends = {1 + random.below(1999)};
    for (std::vector<std::uint16_t>& codes : signal.codes) {
      std::uint64_t code = 2 * kQuiet;
      for (std::uint16_t& sample : codes) {
        code = std::clamp<std::uint64_t>(code + random.below(5) - 2, kQuiet, 3 * kQuiet);
        sample = static_cast<std::uint16_t>(code);
      }
    }
    const std::uint64_t before = rig.totals.records;
    ASSERT_NO_THROW(rig.run(setup, signal));
    EXPECT_GT(rig.totals.records, before);
  }
  EXPECT_EQ(rig.totals.gaps, 0U);
}

TEST_P(DigitizerShapes, FindsAPulseAndAGateAtEachPlaceOfTracesOfEachLength) {
  Rig rig(GetParam());
  Signal signal = quiet(rig.shape, 0);
  for (std::uint64_t length = 1; length <= 66; ++length) {
    const std::uint64_t begin = signal.codes[0].size();
    if (begin != 0) signal.trace_ends.push_back(begin);
    signal.gates.push_back({begin + length / 2, 1});
    for (std::size_t c = 0; c < signal.codes.size(); ++c) {
      signal.codes[c].resize(begin + length, kQuiet);
      for (std::uint64_t n = length - std::min(length, c + 2); n < length - c % 2; ++n) {
        signal.codes[c][begin + n] = rig.shape.full_scale();
      }
    }
  }
  for (const Mode mode : kModes) {
    const std::uint64_t before = rig.totals.records;
    rig.run(eager(mode), signal);
    EXPECT_GT(rig.totals.records, before);
  }
}

TEST_P(DigitizerShapes, PutsExactGapsInThePlaceOfWhatOverflows) {
  for (const Mode mode : kModes) {
    Rig rig(GetParam(),
            {.seed = 2, .stimulus_period_ps = kSampleClockPs, .tx_stall_probability = 0.6});
    // Enough to fill the link's buffer and the FIFO twice, at 32 samples to an entry.
    const Signal signal = hot(rig.shape, std::size_t{140} * rig.shape.fifo_depth);
    const std::uint64_t cycles = signal.codes[0].size() / rig.shape.clock_samples() * 5 / 8;
    rig.configure(eager(mode));
    rig.start();
    rig.queue(signal);
    rig.bench.block_links(cycles * 2 / 5);
    rig.bench.run(cycles * 3 / 5);
    rig.bench.block_links(cycles * 2 / 5 + 2000);  // So the last gap waits for the stop.
    rig.bench.run_out_stimulus();
    rig.stop();
    rig.expect(signal);
    rig.compare();
    EXPECT_GE(rig.totals.gaps, 2 * rig.shape.channels());

    const std::uint64_t gaps = rig.totals.gaps;
    rig.run(eager(mode), hot(rig.shape, 100));
    EXPECT_EQ(rig.totals.gaps, gaps);
  }
}

INSTANTIATE_TEST_SUITE_P(Rtl, DigitizerShapes,
                         testing::Values(Shape{}, Shape{.interleaved = 1},
                                         Shape{16, 2, 1, 0, 512, 1064}, Shape{9, 16, 2, 1, 512}),
                         [](const auto& instance) {
                           return fmt::format("{}Bits{}Samples", instance.param.bits,
                                              instance.param.clock_samples());
                         });

TEST(DigitizerBoard, AStopAndARestartInMidPulseEndOneTraceAndBeginAnother) {
  for (const Mode mode : kModes) {
    Rig rig;
    Signal signal = hot(rig.shape, 32'000);
    // A gate in every clock, so that GATES tells which clocks each run took.
    for (std::uint64_t n = 8; n < 32'000; n += 8) signal.gates.push_back({n + n / 8 % 8});
    Configuration setup = eager(mode);
    setup.disabled = 0b1011;  // The restart waits until the first run's records have left.
    rig.configure(setup);
    rig.start();
    rig.queue(signal);
    rig.bench.run(100);
    rig.bench.access({{kControl, 0, 1, 0}, {kControl, 1, 1, 0}});
    rig.await_status(1, 0);
    const std::uint64_t first_clocks = rig.bench.read(kGates);
    rig.bench.run_out_stimulus();
    rig.stop();
    const std::uint64_t second_clocks = rig.bench.read(kGates) - first_clocks;
    ASSERT_GT(first_clocks, 100U);
    ASSERT_GT(second_clocks, 100U);
    rig.expect(signal.part(0, 8 * first_clocks));
    rig.expect(signal.part(32'000 - 8 * second_clocks, 32'000));
    rig.compare();
    EXPECT_EQ(rig.totals.frames, 2U);
  }
}

std::map<std::uint32_t, std::uint32_t> readable_registers(Bench& bench) {
  std::map<std::uint32_t, std::uint32_t> values;
  for (std::uint32_t address = 0; address < 0x400; address += 2) {
    const DaqloopRegisterAccess reply = bench.access({{address, 0, 0, 0}})[0];
    if (reply.refused == 0) values[address] = reply.value;
  }
  return values;
}

TEST(DigitizerBoard, AfterAResetInMidPulseItIsAFreshBoard) {
  Rig rig;
  const auto fresh = readable_registers(rig.bench);
  for (std::uint64_t round = 0; round < 16; ++round) {
    SCOPED_TRACE(fmt::format("round {}", round));
    rig.configure(eager(kModes[round % 4]));
    rig.start();
    rig.queue(hot(rig.shape, 48'000));
    rig.bench.run(3'000 + 37 * round);
    rig.reset(4);
    rig.bench.run_out_stimulus();
    ASSERT_EQ(readable_registers(rig.bench), fresh);
    Adversary adversary(rig.shape, round);
    const Configuration setup = adversary.setup(kModes[round / 4]);
    rig.run(setup, adversary.signal(setup));
    rig.run(eager(kModes[round / 4]), hot(rig.shape, 1000));
    EXPECT_GT(rig.totals.records, 0U);
  }
}

/// Pulses at 7.8 MHz on every channel, which make records of this many samples.
Signal pulse_train(std::uint64_t pulses, std::uint64_t record_samples) {
  constexpr double kPeriodSamples = 2000 / 7.8;
  Signal signal = quiet({}, std::llround(kPeriodSamples * static_cast<double>(pulses + 1)));
  for (std::uint64_t j = 0; j < pulses; ++j) {
    const std::uint64_t start = 20 + std::llround(kPeriodSamples * static_cast<double>(j));
    for (std::vector<std::uint16_t>& codes : signal.codes) {
      std::fill_n(&codes[start], record_samples - Settings{}.pre - Settings{}.post, 1000);
    }
  }
  signal.gates = {{.position = 0, .pulses = static_cast<std::uint32_t>(pulses)}};
  return signal;
}

// A path to the link that is half a percent too slow would leave 10 more records in each FIFO. So
// the level shows what only a far longer run could show by dropping.
TEST(DigitizerBoard, FourChannelsKeepUpWithPulsesAt7800Kilohertz) {
  constexpr std::uint64_t kPulses = 2000;
  for (const Mode mode : {Mode::suppressed, Mode::peaks, Mode::energy}) {
    Rig rig;
    rig.run({.mode = mode, .settings = {.delay = 0}}, pulse_train(kPulses, 15));
    EXPECT_EQ(rig.totals.records, 4 * kPulses);
    EXPECT_LE(rig.bench.read(kFifoHighWater), 12U);
  }
}

TEST(DigitizerBoard, ARawCaptureOnEveryChannelFitsEvenIfTheLinkIsBlocked) {
  Rig rig;
  Signal signal = hot(rig.shape, 17'000);
  signal.gates = {{.position = 107}};
  rig.configure({.mode = Mode::raw});
  rig.start();
  rig.bench.block_links(3000);
  rig.queue(signal);
  rig.bench.run_out_stimulus();
  rig.stop();
  rig.expect(signal);
  rig.compare();
  EXPECT_EQ(rig.totals.gaps, 0U);
  EXPECT_EQ(rig.totals.records, 4 * 32U);
}

TEST(DigitizerBoard, HotChannelsTakeTurnsAndNeverMakeAQuietOneDrop) {
  for (const Mode mode : {Mode::suppressed, Mode::peaks}) {
    Rig rig;
    Signal signal = hot(rig.shape, 100'000);
    for (std::size_t n = 0; n < 100'000; ++n) signal.codes[2][n] = n % 4000 < 3 ? 500 : kQuiet;
    rig.run(eager(mode), signal);
    EXPECT_THAT(std::span(rig.totals.records_dropped).first(4),
                testing::ElementsAre(testing::Gt(0U), testing::Gt(0U), 0U, testing::Gt(0U)));
    std::erase(rig.order, 2U);
    for (std::size_t i = 6; i < rig.order.size() / 2; ++i) {
      ASSERT_EQ(rig.order[i + 1], rig.order[i] == 1 ? 3 : (rig.order[i] + 1) % 4) << i;
    }
  }
}

TEST(DigitizerBoard, NumbersFromTheGivenFrameAndResendsItsEnd) {
  Rig rig;
  rig.configure(eager(Mode::energy));
  rig.bench.on_frame = nullptr;
  rig.bench.write(kResendCycles, 300);
  rig.bench.write(kFirstFrame, UINT32_MAX);
  rig.bench.write(kFirstSequence, 0x1234'5678);
  rig.start();
  rig.queue(hot(rig.shape, 64));
  rig.bench.run_out_stimulus();
  rig.bench.write(kControl, 0);
  rig.bench.run(700);
  ASSERT_EQ(rig.bench.sent.size(), 3U);
  EXPECT_EQ(rig.bench.sent[2].bytes, rig.bench.sent[1].bytes);
  EXPECT_EQ(get(rig.bench.sent[0].bytes, kPayloadAt + 8, 4), UINT32_MAX);
  EXPECT_EQ(get(rig.bench.sent[0].bytes, kPayloadAt + 12, 4), 0x1234'5678U);
  EXPECT_EQ(rig.bench.read(kFirstFrame), 0U);
  EXPECT_EQ(rig.bench.read(kStatus), 2U);
}

TEST(DigitizerBoard, StimulusThatBreaksTheRulesFailsAnAssertion) {
  for (const auto& [tags, rule] :
       std::map<Bytes, std::string>{{{9, 0, 0, 0}, "count_fits_the_clock"},
                                    {{3, 0x83, 0, 0}, "gate_marks_a_valid_sample"},
                                    {{7, 0, 0, 0}, "traces_keep_their_distance"}}) {
    Rig rig;
    rig.start();
    for (int clock = 0; clock < 2; ++clock) {
      rig.bench.stimulate(Bytes(64));
      rig.bench.stimulate(tags);
    }
    EXPECT_THAT([&] { rig.bench.run(10); }, ThrowsMessage<std::runtime_error>(HasSubstr(rule)));
  }
}

TEST(DigitizerRegisters, HaveTheirResetValuesAndRanges) {
  struct Range {
    std::uint32_t address, reset, least, most;
  };
  const std::vector<Range> ranges = {
      {0x10C, 9600, 1040, 9600},
      {0x110, 64, 1, 65535},
      {0x204, 15, 0, 15},
      {0x200, 2, 1, 4},
      {0x208, 0, 0, 15},
      {0x20C, 0, 0, UINT32_MAX},
      {0x210, 0, 0, 65535},
      {0x220, 5, 5, 10},
      {0x224, 227, 0, 4095},
      {0x228, 2, 0, 65535},
      {0x22C, 0, 0, 0x1FF'FFFF},
      {0x240, 2, 1, 16},
      {0x244, 4, 0, 255},
      {0x248, 6, 0, 255},
      {0x24C, 16, 8, 255},
      {0x250, 16000, 1, 0xFF'FFFF},
      {0x254, 64, 1, 65535},
      {0x260, 3, 1, 63},
      {0x264, 0, 0, 65535},
      {0x280, 200, 0, 0xFF'FFFF},
      {0x284, 16'789'012, 32 << 16, UINT32_MAX},
      {0x288, 40, 1, 65535},
      {0x28C, 80 << 16 | 16, 5000U << 16 | 904, 5000U << 16 | 4999},
      {0x290, 144 << 16 | 112, 65535U << 16 | 61439, 65535U << 16 | 65534},
      {0x2C0, 0x1108'0000, 0x0100'0001, 0x010F'FFFF},
      {0x2C4, 0x1108'0000, 0x3E00'0001, 0x3E0F'FFFF},
      {0x2C8, 0x1108'0000, 0x0200'0001, 0x020F'FFFF},
      {0x2CC, 0x1108'0000, 0x0300'0001, 0x030F'FFFF}};
  Rig rig;
  Bench& bench = rig.bench;
  auto values = readable_registers(bench);
  EXPECT_EQ(values.at(kVersion), 0x0002'0001U);
  EXPECT_EQ(values.at(kBuild), 0x0004'080CU);
  EXPECT_EQ(values.size(), ranges.size() + 3 + 13 + 6 + 10 + 3 + 4);
  for (const Range& range : ranges) {
    SCOPED_TRACE(fmt::format("register {:#x}", range.address));
    EXPECT_EQ(values.at(range.address), range.reset);
    for (const std::uint32_t value : {range.least, range.most}) {
      bench.write(range.address, value);
      EXPECT_EQ(bench.read(range.address), value);
    }
    EXPECT_TRUE(range.least == 0 || !bench.try_write(range.address, range.least - 1));
    EXPECT_TRUE(range.most == UINT32_MAX || !bench.try_write(range.address, range.most + 1));
    values[range.address] = range.most;
  }
  for (const auto& [address, value] :
       std::vector<std::array<std::uint32_t, 2>>{{0x260, 2},
                                                 {0x260, 65},
                                                 {0x2C0, 1},
                                                 {0x2C0, 0x3F00'0001},
                                                 {0x2C2, 0x0100'0001},
                                                 {0x2D0, 0x0100'0001},
                                                 {kBuild, 0},
                                                 {kGates, 0},
                                                 {kRecordsDropped, 0}}) {
    EXPECT_FALSE(bench.try_write(address, value)) << address << ": " << value;
  }
  EXPECT_EQ(readable_registers(bench), values);

  bench.write(kMode, 2);
  rig.start();
  for (const Range& range : ranges) EXPECT_FALSE(bench.try_write(range.address, range.least));
}

TEST(DigitizerRegisters, RefuseToRunInEnergyModeWithWindowsThatOverlapOrExceedThePeriod) {
  struct Case {
    Window one, other;
    bool runs;
  };
  Rig rig;
  for (const Case& windows : {Case{{0, 50}, {50, 100}, true}, Case{{0, 51}, {50, 100}, false},
                              Case{{0, 90}, {50, 60}, false}, Case{{0, 50}, {50, 101}, false}}) {
    for (const auto& [noise, pulse] :
         {std::pair{windows.one, windows.other}, {windows.other, windows.one}}) {
      for (const Mode mode : {Mode::peaks, Mode::energy}) {
        rig.configure({mode, {.period = (101 << 16) - 1, .noise = noise, .pulse = pulse}});
        const bool runs = windows.runs || mode != Mode::energy;
        EXPECT_EQ(rig.bench.try_write(kControl, 1), runs);
        EXPECT_EQ(rig.bench.read(kControl), runs ? 1U : 0U);
        rig.stop();
      }
    }
  }
}

TEST(DigitizerParameters, OutOfRangeAreRefusedByName) {
  const auto build = [](const Shape& shape) { return [=] { sim::build_board(shape.recipe()); }; };
  for (const auto& [name, shape] :
       std::map<std::string, Shape>{{"AdcBits", {17, 2, 1}},
                                    {"Lanes", {8, 3, 1}},
                                    {"Converters", {8, 2, 0}},
                                    {"Interleaved", {8, 2, 1, 1}},
                                    {"FifoDepth", {8, 2, 1, 0, 256}},
                                    {"MaxPayloadBytes", {8, 2, 1, 0, 512, 1063}}}) {
    EXPECT_THAT(build(shape), ThrowsMessage<InputError>(HasSubstr(name + " must be")));
  }
}

}  // namespace
}  // namespace daqloop::test::digitizer
