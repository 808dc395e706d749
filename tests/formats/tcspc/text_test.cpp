#include "formats/tcspc/reading.hpp"

namespace daqloop::formats::tcspc {
namespace {

using TextDecay = Reading;

std::string utf16(const std::string& latin1, bool big_endian) {
  std::string wide;
  for (const char letter : latin1)
    wide += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return wide;
}

TEST_F(TextDecay, ReadsOneDecayHoweverItIsSaved) {
  const std::string plain = "0\t1200\n0.25\t30\n0.5\t4\n";
  const std::vector<std::string> spellings{
      plain,
      "0 1.200E+3\n  0.25   3.0e1\n0.5\t4",
      "0\t1200\t\r\n0.25\t30\t\r\n0.5\t4\t\r\n\x1a",
      "0,1200\r0.25,30\r0.5,4\r",
      "\xef\xbb\xbf" + plain,
      "\xff\xfe" + utf16(plain, false),
      "\xfe\xff" + utf16(plain, true),
      utf16(plain, false),
      "Zeit (\xb5s);Z\xe4hler\n0;1.200\n0,00025;30\n0,0005;4\n",
      "0 1200\n0,25 30\n0,5 4\n",
      "\"Time\",\"Counts\"\n\"0\",\"1,200\"\n\"0.25\",\"30\"\n\"0.5\",\"4\"\n",
      "\"0\",\"1200\"\n\"0,25\",\"30\"\n\"0,5\",\"4\"\n",
      "0;1\u202f200\n0,25;30\n0,5;4\n",
      "0, 1200\n0.25, 30\n0.5, 4\n",
      "5 mM sample, 10 ms dwell\n2024\n\nTime [ps]   Counts\n0 1200\n\n250 30\n# pause\n500 4\n",
      "Exposure time (ms),10\n0,1200\n0.25,30\n,\n0.5,4\nTotal,1234\n",
      "Time\tIntensity\nps\tcounts\n0\t1200\n250\t30\n500\t4\n",
      "Time (ps),Counts\n-,-\n0,1200\n250,30\n500,4\n",
      "# time in s, photon counts\n0 1200\n2.5e-10 30\n5e-10 4\n",
      ",time_ps,counts\n0,0,1200\n1,250,30\n2,500,4\n",
      "Counts;Time/ns\n1200;0\n30;0.25\n4;0.5\n",
      ",t,n,note\n,0,1200,a b\n,0.25,30,\n,0.5,4,c\n",
      "\u22120.25 1200\n\uff10 30\n0.25 4\n",
      "0 1200\n0.24 30\n0.5 4\n",
  };
  for (const std::string& text : spellings) {
    SCOPED_TRACE(text);
    ASSERT_EQ(refusal(text), "");
    EXPECT_EQ(read(text).counts, (Counts{1200, 30, 4}));
    EXPECT_NEAR(read(text).bin_width_ns, 0.25, 1e-12);
  }
  EXPECT_THAT(read(plain).warnings, Contains(HasSubstr("taken as ns")));
}

TEST_F(TextDecay, TakesAPointBetweenCommasForADecimalPoint) {
  EXPECT_DOUBLE_EQ(read("t (ns),n\n0,9\n1.024,4\n2.048,1\n").bin_width_ns, 1.024);
}

TEST_F(TextDecay, StopsAtTheLineThatIsWrongOrAmbiguous) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1 9\n2 4\n3 1\n", "line 1: the rows are 1 apart with no unit"},
      {"0 9\n4e-12 4\n8e-12 1\n", "could be seconds"},
      {"9\n4\n1\n", "no bin width; set input.bin_width_ns"},
      {"1,000;9\n1,250;4\n1,500;1\n",
       "line 1: the comma in '1,000' could mark decimals or thousands"},
      {"t (ns);n\n0;985\n1;1.088\n2;400\n",
       "line 3: the point in '1.088' could mark decimals or thousands"},
      {"0.0;9\n0,1;4\n0.2;1\n", "line 2: '0,1' has a decimal comma, but '0.0' in line 1"},
      {"0 9\n0.1 8\n0.2 7\n0.4 6\n0.5 5\n0.6 4\n", "line 4: column 1 must rise in even steps"},
      {"0 9\n0.1 8\n0.1 7\n0.2 6\n", "line 3: column 1 must rise"},
      {"0 9\n0.1 0.5\n0.2 1\n", "line 2: 0.5 is not a photon count"},
      {"0 9\n0.1 -2\n0.2 1\n", "line 2: -2 is not a photon count"},
      {"0 9\n0.1 5e9\n0.2 1\n", "line 2: 5000000000 is not a photon count"},
      {"0 9\n0.1 NaN\n0.2 1\n", "line 2: column 2: 'NaN' is not a number"},
      {"t,n\nNaN,9\n0.1,4\n0.2,1\n", "line 2: column 1: 'NaN'"},
      {"t,n\n0,x\n0.1,4\n0.2,1\n", "line 2: column 2: 'x'"},
      {"0,9\n#DIV/0!,4\n0.2,1\n", "line 2: column 1: '#DIV/0!'"},
      {"0,9\n0.1,4\n0.2", "line 3: column 2 is empty"},
      {"0,9\n0.1,4\nt,n\n0,9\n0.1,4\n", "line 3: column 1: 't'"},
      {"Dear all,\nthe file follows.\n", "line 2: no row of numbers"},
      {"\xff\xfe" + utf16("0 9\n0.1 4", false) + "x", "byte 20: truncated or damaged UTF-16LE"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal(text), HasSubstr(message)) << text;
}

TEST_F(TextDecay, TakesTheBinWidthFromTheUserOnlyWhereTheFileStatesNone) {
  const Selection width{.bin_width_ns = 0.05};
  EXPECT_EQ(read("9\n4\n1\n", width).counts, (Counts{9, 4, 1}));
  EXPECT_EQ(read("1 9\n2 4\n3 1\n", width).bin_width_ns, 0.05);
  EXPECT_THAT(refusal("t(ns) n\n1 9\n2 4\n3 1\n", width), HasSubstr("the file states 1 ns"));
}

TEST_F(TextDecay, ChoosesAmongColumnsAndNamesTheChoice) {
  const std::string text = "ns,IRF,Decay\n0,7,9\n1,0,4\n2,0,1\n";
  EXPECT_THAT(read(text).warnings, Contains(HasSubstr("headed 'IRF'")));
  EXPECT_EQ(read(text, {.curve = 1}).counts, (Counts{9, 4, 1}));
}

TEST_F(TextDecay, TakesHoribasFirstColumnAsChannelsNotTime) {
  for (const std::string calibration : {"2.5E-02ns/ch", "2,5E-02ns/ch", "25 ps/ch"}) {
    const Recording recording =
        read("Item name: Decay\r\n\r\nReal time: 32.5\r\nTime calibration: " + calibration +
             "\r\nComment:\r\n1\t2\r\n\r\nChan\tData\r\n1\t9\r\n2\t4\r\n3\t1\r\n");
    EXPECT_EQ(recording.counts, (Counts{9, 4, 1}));
    EXPECT_DOUBLE_EQ(recording.bin_width_ns, 0.025);
  }
  EXPECT_THAT(refusal("Time calibration: none\nChan Data\n1 9\n2 4\n"), HasSubstr("line 1: "));
}

TEST_F(TextDecay, ReadsPicoHarpCurvesAndNoticesAMissingEnd) {
  const std::string start =
      "#PicoHarp 300  Histogram Data\t2021-03-22\n#channels per curve\n3\n#display curve no.\n"
      "0\t1\t\n#ns/channel\n0.0040\t0.0160\t\n#counts\n1\t9\t\n2\t4\t\n";
  const std::string whole = start + "3\t1\t\n";
  EXPECT_EQ(read(whole).counts, (Counts{1, 2, 3}));
  EXPECT_EQ(read(whole).bin_width_ns, 0.004);
  EXPECT_EQ(read(whole, {.curve = 1}).counts, (Counts{9, 4, 1}));
  EXPECT_EQ(read(whole, {.curve = 1}).bin_width_ns, 0.016);
  EXPECT_THAT(refusal(start), HasSubstr("2 rows of counts, but line 3 promises 3"));
}

TEST_F(TextDecay, ReadsBeckerHicklBlocks) {
  const std::string start = "Title : a\nVersion : 1  920 M\n\n*BLOCK 1 Decay\n9\n4\n1\n";
  const std::string whole =
      start + "*END\n*BLOCK 2 Decay  ( Time[ps]  No_of_photons )\n0 8\n20 3\n40 2\n*END\n";
  EXPECT_THAT(refusal(whole), HasSubstr("set input.bin_width_ns"));
  EXPECT_EQ(read(whole, {.bin_width_ns = 0.02}).counts, (Counts{9, 4, 1}));
  EXPECT_EQ(read(whole, {.curve = 1}).counts, (Counts{8, 3, 2}));
  EXPECT_DOUBLE_EQ(read(whole, {.curve = 1}).bin_width_ns, 0.02);
  EXPECT_THAT(refusal(start), HasSubstr("line 4: truncated"));
}

}  // namespace
}  // namespace daqloop::formats::tcspc
