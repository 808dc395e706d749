#include "formats/digitizer/files.hpp"

namespace daqloop::formats::digitizer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(WaveDumpText, ReadsEventsAndLeavesOutOneCutShort) {
  const Contents whole = read_bytes("wave5.txt", kWaveDumpText);
  ASSERT_EQ(whole.rows, kRows);
  EXPECT_TRUE(whole.codes && whole.warnings.empty());
  EXPECT_EQ(whole.traces[1].channel, 5);
  EXPECT_EQ(whole.traces[1].timestamp, 4'000'000'000U);
  for (std::size_t length = kWaveDumpText.rfind("Record") + 1; length < kWaveDumpText.size() - 1;
       ++length) {
    SCOPED_TRACE(length);
    const Contents cut = read_bytes("wave5.txt", kWaveDumpText.substr(0, length));
    EXPECT_EQ(cut.rows, Rows{kRows[0]});
    EXPECT_THAT(cut.warnings, ElementsAre(HasSubstr("line 12: the last event is cut short")));
  }
  EXPECT_THAT(refusal("w.txt", replaced(kWaveDumpText, "\n20\n", "\n")),
              HasSubstr("line 1: the record length is 4, but 3 samples follow"));
}

TEST(ScopeText, GivesNoTwoColumnsOneChannel) {
  const Contents contents = read_bytes("a.csv", "Time (ns),CH1,MATH,CH1\n0,1,2,3\n1,4,5,6\n");
  ASSERT_EQ(contents.traces.size(), 3U);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(contents.traces[i].channel, i + 1);
}

TEST(ScopeText, GivesVoltsAndTheHeadersPeriodInEveryLayout) {
  std::string tabs = kFiveColumnText;
  std::replace(tabs.begin(), tabs.end(), ',', '\t');
  const std::tuple<std::string, std::size_t, int> cases[] = {{kLecroyText, 2, 0},
                                                             {kFiveColumnText, 1, 2},
                                                             {tabs, 1, 2},
                                                             {kRigolText, 2, 3},
                                                             {kTektronixText, 2, 3}};
  for (const auto& [text, count, last_channel] : cases) {
    SCOPED_TRACE(text);
    const Contents contents = read_bytes("a.csv", text);
    ASSERT_EQ(contents.rows, Rows(kRows.begin(), kRows.begin() + count));
    EXPECT_TRUE(!contents.codes && contents.warnings.empty());
    EXPECT_EQ(contents.traces.back().channel, last_channel);
    EXPECT_EQ(contents.traces.back().scale.value().gain_v, 1);
    EXPECT_DOUBLE_EQ(contents.traces.back().period_s.value(), 2e-9);
    EXPECT_EQ(contents.traces[0].start_s, -2e-9);
  }
  const Trace second = read_bytes("a.csv", kLecroyText).traces.at(1);
  EXPECT_EQ(second.start_s, -2.5e-9);
  EXPECT_EQ(second.trigger_s, 0.25);
}

TEST(ScopeText, RefusesMissingRowsAndTimeThatRestartsUnannounced) {
  EXPECT_THAT(refusal("a.csv", replaced(kLecroyText, "0,20\r\n", "")),
              HasSubstr("line 2: the header states 8 samples, but the file has 7"));
  EXPECT_THAT(refusal("a.csv", replaced(kRigolText, "\n3,", "\n4,")), HasSubstr("line 6: time"));
  EXPECT_THAT(refusal("a.csv", replaced(kTektronixText, ",2e-09", ",1e-09")),
              HasSubstr("line 9: time"));
  EXPECT_THAT(refusal("a.csv", replaced(kFiveColumnText, ",20,", ",x,")), HasSubstr("line 2: 'x'"));
  EXPECT_THAT(refusal("a.csv", kLecroyText.substr(kLecroyText.find("Time,Ampl"))),
              HasSubstr("line 6: column 1 must rise"));
}

TEST(ScopeText, TakesNeitherSettingsNorTimesNorAmperesForVolts) {
  EXPECT_THAT(refusal("a.csv", kTektronixText.substr(0, kTektronixText.find("-2.0e"))),
              HasSubstr("no samples"));
  EXPECT_THAT(refusal("a.csv", "n,Time,U\n0,1e-9,5\n1,2e-9,6\n"),
              HasSubstr("only the first column"));
  const Contents mixed = read_bytes("a.csv", replaced(kTektronixText, "V,V", "V,A"));
  EXPECT_FALSE(mixed.traces.at(1).scale);
  EXPECT_THAT(mixed.warnings, ElementsAre(HasSubstr("units differ")));
}

TEST(ScopeText, AcceptsTimesRoundedUntilTheyRepeat) {
  std::string text = "Segments,1,SegmentSize,101\nTime,Ampl\n";
  for (int i = 0; i <= 100; ++i) text += fmt::format("{:.5e},0.5\n", 1e-3 + i * 1e-9);
  EXPECT_NEAR(read_bytes("a.csv", text).traces.at(0).period_s.value(), 1e-9, 1e-18);
}

TEST(PlainText, StatesOnlyWhatTheFileDoes) {
  const Contents bare = read_bytes("wave0.dat", "1\n20\n3\n4\n");
  ASSERT_EQ(bare.rows, Rows{kRows[0]});
  EXPECT_TRUE(bare.codes && !bare.traces[0].period_s && !bare.traces[0].scale);
  const Contents units = read_bytes("a.csv", "Time (ns);V (mV)\n0,5;1\n1,0;2\n1,5;3\n");
  EXPECT_DOUBLE_EQ(units.traces.at(0).period_s.value(), 0.5e-9);
  EXPECT_EQ(units.traces[0].scale.value().gain_v, 1e-3);
  const Contents indexed = read_bytes("a.csv", "0,7\n1,8\n2,9\n");
  ASSERT_EQ(indexed.rows, (Rows{{7, 8, 9}}));
  EXPECT_FALSE(indexed.traces[0].period_s);
  EXPECT_THAT(indexed.warnings, ElementsAre(HasSubstr("no sample period")));
}

}  // namespace
}  // namespace daqloop::formats::digitizer
