// Each of the digitizer's exact and accounting checks is shown a fault.
#include <gmock/gmock.h>

#include "daqloop/reference/digitizer/board_model.hpp"
#include "daqloop/testbench/digitizer/examine_exact.hpp"
#include "daqloop/testbench/digitizer/examiners.hpp"
#include "daqloop/testbench/digitizer/judge.hpp"
#include "daqloop/testbench/digitizer/parameters.hpp"
#include "support/checks.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using namespace reference::digitizer;
using host::digitizer::ChannelRecords;
using test::failures;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Digitizer kTwoChannels{.mode = Mode::peaks, .channels = 2, .enabled = 3};

Bytes joined(std::initializer_list<Bytes> records) {
  Bytes body;
  for (const Bytes& record : records) body.insert(body.end(), record.begin(), record.end());
  return body;
}

// Two channels with a peak of 50 at samples 100, 200 and 300.
class Following : public testing::Test {
 protected:
  Following() {
    for (std::size_t sample = 0; sample < 640; sample += 2) {
      const std::uint8_t code = sample % 100 == 0 && sample > 0 && sample <= 300 ? 50 : 0;
      model_.take(Bytes{code, 0, 0, 0, code, 0, 0, 0, 2, 0, 0, 0}, false, payloads_);
    }
    model_.stop(payloads_);
  }
  static Bytes peak(std::uint32_t channel, std::uint64_t position) {
    return encode({.peaks = {{position, kNoGate, 0, {0, 0, 50, 0}}}}, channel, {Mode::peaks}).at(0);
  }
  std::string follow(const Bytes& body) { return model_.follow({.body = body}, payloads_); }

  DigitizerBoardModel model_{{.format = {Mode::peaks},
                              .lanes = 2,
                              .channels = {{}, {}},
                              .datagram_bytes = 4 * 28,
                              .follows_board = true}};
  std::vector<Bytes> payloads_;
};

TEST_F(Following, TakesAnyOrderOfChannelsAndEndsTheFrameAfterTheLastRecord) {
  EXPECT_EQ(follow(joined({peak(1, 100), peak(1, 200), peak(0, 100), peak(1, 300)})), "");
  EXPECT_TRUE(model_.owes_data());
  EXPECT_EQ(follow(joined({encode(Gap{28, 1}, 0), peak(0, 300)})), "");
  EXPECT_FALSE(model_.owes_data());
  ASSERT_EQ(payloads_.size(), 3);
  const reference::Payload end = model_.read(payloads_[2]).value_or(reference::Payload{});
  EXPECT_EQ(end.offset_items, 5 * 28 + 16);
  EXPECT_EQ(end.dropped_items, 28);
  EXPECT_EQ(model_.made_items(0), 6 * 28 + 16);
}

TEST_F(Following, SeesARecordMissingWithoutAGap) {
  EXPECT_THAT(
      follow(peak(1, 200)),
      HasSubstr("channel 1, record 1 (timestamp 100): timestamp is 200, expected 100 (byte 11)"));
}

TEST_F(Following, NamesTheOldestRecordThatIsOwed) {
  EXPECT_EQ(follow(joined({peak(0, 100), peak(0, 200), peak(1, 100)})), "");
  EXPECT_EQ(model_.owed_data(), "channel 1, record 2 (timestamp 200)");
}

TEST(RecordField, IsFoundByItsFirstWrongBitAndReadWhole) {
  const auto difference = [](const Output& sent, const Output& sound, Mode mode) {
    const Bytes found = encode(sent, 0, {mode, 12}).at(0);
    const Bytes due = encode(sound, 0, {mode, 12}).at(0);
    const RecordField field = first_wrong_field(
        found, due, std::mismatch(found.begin(), found.end(), due.begin()).first - found.begin(),
        12);
    return fmt::format("{}: {}, {}", field.name, field.value_in(found), field.value_in(due));
  };
  const auto record = [](std::vector<std::uint16_t> samples) {
    Output output;
    output.records.emplace_back().samples = 3;
    output.samples = std::move(samples);
    return output;
  };
  EXPECT_EQ(difference(record({1, 7, 9}), record({2, 7, 9}), Mode::suppressed), "sample 0: 1, 2");
  EXPECT_EQ(difference(record({1, 4000, 9}), record({1, 7, 9}), Mode::suppressed),
            "sample 1: 4000, 7");
  Output high;
  high.energies.emplace_back().value = 70'000;
  Output low;
  low.energies.emplace_back().value = -5;
  EXPECT_EQ(difference(high, low, Mode::energy), "energy: 70000, -5");
}

TEST_F(Following, SeesARecordTooMany) {
  EXPECT_THAT(follow(joined({peak(0, 100), peak(0, 200), peak(0, 300), peak(0, 300)})),
              HasSubstr("another after record 3"));
}

TEST_F(Following, SeesAGapWithWrongCounts) {
  EXPECT_THAT(follow(encode(Gap{0, 0}, 0)), HasSubstr("a gap of 0 records"));
  EXPECT_THAT(follow(encode(Gap{112, 4}, 0)), HasSubstr("the model has 3 more"));
  EXPECT_THAT(follow(encode(Gap{55, 2}, 0)), HasSubstr("bytes dropped is 55, expected 56"));
}

TEST_F(Following, SeesADatagramCutAtTheWrongPlace) {
  Bytes part = peak(1, 100);
  part.pop_back();
  EXPECT_THAT(follow(part), HasSubstr("ends inside"));
  EXPECT_THAT(follow(Bytes(4 * 28 + 1)), HasSubstr("DATAGRAM_BYTES is 112"));
  EXPECT_EQ(follow(joined({peak(0, 100), peak(0, 200), peak(0, 300)})), "");
  EXPECT_THAT(model_.follow({.is_end = true}, payloads_), HasSubstr("56 bytes unsent"));
  EXPECT_THAT(follow(peak(1, 200)), HasSubstr("had room for 28"));
}

TEST(KernelExaminer, SeesAResultThatIsWrongMissingOrExtra) {
  sim::digitizer::Stretch stretch{
      .codes = {std::vector<std::uint16_t>(640)}, .gates = {{0}}, .ends_trace = true};
  stretch.codes[0][320] = stretch.codes[0][321] = 50;
  const auto failed_with = [&](void (*spoil)(Output&)) {
    KernelExaminer examiner(kernels::Backend::cpu, {.channels = 1},
                            std::array<host::digitizer::ChannelSetup, 1>{});
    examiner.expect(stretch);
    Output output = run_channel({}, stretch.codes[0], {}, stretch.gates);
    spoil(output);
    examiner.see_reference(0, output);
    Findings findings;
    examiner.conclude(findings);
    return failures(findings.checks);
  };
  EXPECT_THAT(failed_with([](Output&) {}), IsEmpty());
  EXPECT_THAT(failed_with([](Output& o) { ++o.levels[3].threshold; }),
              ElementsAre(HasSubstr("block 3")));
  EXPECT_THAT(failed_with([](Output& o) { ++o.records[0].age; }),
              ElementsAre(HasSubstr("record 0")));
  EXPECT_THAT(failed_with([](Output& o) { ++o.samples[4]; }),
              ElementsAre(HasSubstr("sample 4: (50), expected (51)")));
  EXPECT_THAT(failed_with([](Output& o) { o.peaks.clear(); }),
              ElementsAre(HasSubstr("expected none")));
  EXPECT_THAT(failed_with([](Output& o) { o.energies.emplace_back(); }),
              ElementsAre(HasSubstr("energy 2: none")));
}

TEST(HostRecords, SeesARecordThatIsMisreadMissingOrExtra) {
  const Peak peak{7, 3, 256, {1, 2, 3, 2}};
  const Bytes sent =
      joined({encode(Gap{28, 1}, 1), encode({.peaks = {peak}}, 1, {Mode::peaks}).at(0)});
  const auto failed_with = [&](const ChannelRecords& second) {
    const std::array channels{ChannelRecords{}, second};
    Comparison comparison("host_records", CheckKind::exact, "");
    compare_decoding({.records = channels}, sent, {.mode = Mode::peaks, .channels = 2}, comparison);
    return failures({comparison.check()});
  };
  EXPECT_THAT(failed_with({.peaks = {peak}, .gaps = {{28, 1}}}), IsEmpty());
  EXPECT_THAT(failed_with({.peaks = {Peak{7}}, .gaps = {{28, 1}}}),
              ElementsAre(HasSubstr("misread")));
  EXPECT_THAT(failed_with({.peaks = {peak}}), ElementsAre(HasSubstr("lacks")));
  EXPECT_THAT(failed_with({.peaks = {peak, peak}, .gaps = {{28, 1}}}),
              ElementsAre(HasSubstr("not sent")));
}

TEST(Delivery, SeesAStarvedChannelAndPeaksLeftOut) {
  const auto failed_with = [](const std::array<ChannelRecords, 2>& channels) {
    Parameters given(parameters());
    given.set("check.minimum_turns_percent", 90.0, "test");
    const auto examiner = delivery_examiner(given, kTwoChannels);
    examiner->examine({.records = channels});
    Findings findings;
    examiner->conclude(findings);
    return failures(findings.checks);
  };
  const ChannelRecords hot{.peaks = std::vector<Peak>(99), .gaps = {{28, 1}}};
  const ChannelRecords quiet{.peaks = std::vector<Peak>(5)};
  EXPECT_THAT(failed_with({hot, quiet}), IsEmpty());
  EXPECT_THAT(failed_with({hot, {.peaks = quiet.peaks, .gaps = hot.gaps}}),
              ElementsAre(HasSubstr("6 turns")));
  EXPECT_THAT(failed_with({quiet, quiet}), ElementsAre(HasSubstr("no channel dropped")));
  EXPECT_THAT(failed_with({hot, {.peaks = {{.left_out = 1}}}}),
              ElementsAre(HasSubstr("peaks_left_out")));
}

TEST(WindowSetup, FailsOnACaptureWithoutPulsesAndOnWindowsThatMissTheTruth) {
  const auto failed_with = [](std::uint16_t height, double true_shift) {
    sim::digitizer::Stretch stretch{.gates = {{0}}, .pulses = {{}}};
    ChannelRecords capture{.records = {{.samples = 4000}},
                           .samples = std::vector<std::uint16_t>(4000, 100)};
    for (std::size_t at = 300; at < 3000; at += 250) {
      capture.samples[at - 1] = capture.samples[at + 1] = 100 + height / 2;
      capture.samples[at] += height;
      stretch.pulses[0].push_back({static_cast<double>(at) + true_shift, 200, 400});
    }
    const auto examiner = window_examiner(0, 4000, {}, WindowTruth{{1.5, 0}, 250, 1});
    examiner->expect(stretch);
    examiner->examine({.records = {&capture, 1}});
    Findings findings;
    examiner->conclude(findings);
    return failures(findings.checks);
  };
  EXPECT_THAT(failed_with(200, 0), IsEmpty());
  EXPECT_THAT(failed_with(0, 0), ElementsAre(HasSubstr("windows_found")));
  EXPECT_THAT(failed_with(200, 30), ElementsAre(HasSubstr("windows_hold_pulses")));
}

}  // namespace
}  // namespace daqloop::testbench::digitizer
