#include "formats/tcspc/picoquant_files.hpp"
#include "formats/tcspc/reading.hpp"

namespace daqloop::formats::tcspc {
namespace {

using test::PtuFile;
using Ptu = Reading;
using Phu = Reading;

TEST_F(Ptu, DecodesEveryT3TypeAcrossOverflows) {
  for (const std::int64_t type :
       {0x00010303, 0x00010304, 0x01010304, 0x00010305, 0x00010306, 0x00010307}) {
    SCOPED_TRACE(type);
    PtuFile file(type);
    file.photon(3, 0, 0);
    file.marker(70'000, 8);
    file.photon(70'001, 99, 3);
    file.photon(2'000'123, 99, 3);
    const Recording all = read(file.bytes());
    ASSERT_EQ(all.bins, 100u);
    EXPECT_DOUBLE_EQ(all.bin_width_ns, 0.1);
    EXPECT_EQ(all.period_ns, 10.0);
    EXPECT_EQ(all.counts[0], 1u);
    EXPECT_EQ(all.counts[99], 2u);
    EXPECT_EQ(all.tallies.at("last_photon_sync"), 2'000'123);
    EXPECT_EQ(all.tallies.at("marker_records"), 1);
    EXPECT_EQ(intensity(read(file.bytes(), {.channel = 3})), Counts{2});
    EXPECT_THAT(refusal(file.bytes(), {.channel = 1}), HasSubstr("with photons are [0, 3]"));
  }
}

TEST_F(Ptu, TakesAnOverflowOfZeroAsOne) {
  PtuFile file;
  file.records = {127U << 25, 5};
  EXPECT_EQ(read(file.bytes()).tallies.at("last_photon_sync"), 1029);
}

TEST_F(Ptu, TakesTheAxisFromThePeriodAndCountsLatePhotonsApart) {
  PtuFile file(test::kPicoHarpT3);
  file.tags["MeasDesc_GlobalResolution"] = 132.18e-10;
  file.photon(1, 132);
  file.photon(2, 147);
  const Recording recording = read(file.bytes());
  EXPECT_EQ(recording.bins, 133u);
  EXPECT_EQ(recording.whole_bins, 132u);
  EXPECT_EQ(intensity(recording), Counts{1});
  EXPECT_EQ(recording.tallies.at("late_photons"), 1);

  file.tags["MeasDesc_GlobalResolution"] = 200e-10 * (1 + 4e-9);  // Rounding adds no bin.
  EXPECT_EQ(read(file.bytes()).bins, 200u);
  file.tags["MeasDesc_GlobalResolution"] = 1e-3;  // The delay has only 12 bits.
  EXPECT_EQ(read(file.bytes()).bins, 4096u);
}

TEST_F(Ptu, GivesOneDecayForAPointThatHasImageTags) {
  PtuFile file = PtuFile::image(64, 64);
  file.tags["Measurement_SubMode"] = 1;
  file.photon(10, 5);
  EXPECT_EQ(intensity(read(file.bytes())), Counts{1});
}

TEST_F(Ptu, KeepsABrightPixelInItsRowAndColumn) {
  for (const auto& [rows, columns, row, column] :
       {std::array<unsigned, 4>{8, 1, 5, 0}, {1, 8, 0, 5}, {3, 5, 1, 3}}) {
    PtuFile file = PtuFile::image(rows, columns);
    const unsigned time = (100 * column + 50) / columns;
    for (unsigned line = 0; line < rows; ++line)
      file.line(1000 * line, std::vector(line == row ? 9 : 0, time));
    const Recording recording = read(file.bytes());
    Counts expected(rows * columns);
    expected[row * columns + column] = 9;
    EXPECT_EQ(recording.rows, rows);
    EXPECT_EQ(intensity(recording), expected);
  }
}

TEST_F(Ptu, DropsPhotonsBetweenLinesUnlessTheScanIsIgnored) {
  PtuFile file = PtuFile::image(1, 2);
  file.photon(9, 7);
  file.line(10, {0, 49, 50, 99, 99, 100});
  EXPECT_EQ(intensity(read(file.bytes())), (Counts{2, 3}));
  EXPECT_EQ(read(file.bytes()).tallies.at("between_line_photons"), 2);
  EXPECT_EQ(intensity(read(file.bytes(), {.ignore_scan = true})), Counts{7});
}

// Three frames of two rows; frame f has f + 1 photons in row 0 and one in row 1.
PtuFile three_frames(std::optional<int> marker_time) {
  PtuFile file = PtuFile::image(2, 1);
  for (unsigned frame = 0; frame < 3; ++frame) {
    const unsigned start = 1024 * frame + 10;
    file.line(start, std::vector(frame + 1, 50U));
    file.line(start + 200, {50});
    if (marker_time) file.marker(start + *marker_time, PtuFile::kFrame);  // Out of order, if early.
  }
  return file;
}

TEST_F(Ptu, FindsFramesWhereverTheirMarkerLies) {
  for (const std::optional<int> time :
       {std::optional<int>(), {-5}, {0}, {2}, {298}, {300}, {400}}) {
    SCOPED_TRACE(time.value_or(-1));
    const std::string bytes = three_frames(time).bytes();
    EXPECT_EQ(read(bytes).tallies.at("frames"), 3);
    EXPECT_EQ(intensity(read(bytes)), (Counts{6, 3}));
    EXPECT_EQ(intensity(read(bytes, {.first_frame = 1})), (Counts{5, 2}));
    EXPECT_EQ(intensity(read(bytes, {.first_frame = 1, .frames = 1})), (Counts{2, 1}));
  }
  const std::string bytes = three_frames(400).bytes();
  EXPECT_THAT(refusal(bytes, {.first_frame = 3}),
              HasSubstr("input.first_frame = 3: the file has frames 0 to 2"));
  EXPECT_THAT(refusal(bytes, {.first_frame = 2, .frames = 2}),
              HasSubstr("input.frames = 2: from frame 2 on, the file has 1"));
}

TEST_F(Ptu, ReadsMarkersThatShareARecord) {
  PtuFile file = PtuFile::image(2, 1);
  for (unsigned line = 0; line <= 4; ++line) {
    file.marker(100 * line,
                PtuFile::kStart | PtuFile::kStop | (line % 2 == 0 ? PtuFile::kFrame : 0));
    if (line % 2 == 1) file.photon(100 * line + 1, 7);
  }
  EXPECT_EQ(intensity(read(file.bytes())), (Counts{0, 2}));
}

TEST_F(Ptu, KeepsRowsInPlaceWhenLinesAreMissingOrExtra) {
  PtuFile file = PtuFile::image(3, 1);
  file.line(0, {1, 1, 1, 1});  // The end of a frame whose start was not recorded.
  file.marker(150, PtuFile::kFrame);
  file.line(200, {1});
  file.marker(400, PtuFile::kStart);  // Its stop is lost.
  file.line(600, {1, 1});
  file.line(800, {1});  // Fly-back.
  file.marker(950, PtuFile::kFrame);
  file.line(1000, {1, 1});  // The recording ends here.
  const Recording recording = read(file.bytes());
  EXPECT_EQ(intensity(recording), (Counts{3, 0, 2}));
  for (const char* name : {"broken_lines", "extra_lines", "incomplete_frames"}) {
    EXPECT_EQ(recording.tallies.at(name), 1) << name;
  }
  EXPECT_THAT(recording.warnings, Contains(HasSubstr("starts inside a frame")));
}

TEST_F(Ptu, ReversesOddRowsOfABidirectionalScanAndBins) {
  PtuFile file = PtuFile::image(3, 3);
  file.tags["ImgHdr_BiDirect"] = 1;
  for (unsigned row = 0; row < 3; ++row) file.line(200 * row, {10});
  EXPECT_EQ(intensity(read(file.bytes())), (Counts{1, 0, 0, 0, 0, 1, 1, 0, 0}));
  const Recording binned = read(file.bytes(), {.pixel_binning = 2, .delay_binning = 3});
  EXPECT_EQ(intensity(binned), (Counts{1, 1, 1, 0}));
  EXPECT_EQ(binned.bins, 34u);
  EXPECT_EQ(binned.whole_bins, 33u);
  EXPECT_DOUBLE_EQ(binned.bin_width_ns, 0.3);
  EXPECT_EQ(binned.counts[7 / 3], 1u);
}

TEST_F(Ptu, RefusesByNameWhatItCannotRead) {
  const auto with = [&](const char* tag, test::Tag value) {
    PtuFile file = three_frames(400);
    file.tags[tag] = value;
    return refusal(file.bytes());
  };
  EXPECT_THAT(with("TTResultFormat_TTTRRecType", 0x01010204), HasSubstr("T2 records"));
  EXPECT_THAT(with("TTResultFormat_TTTRRecType", 0x00010399), HasSubstr("0x00010399"));
  EXPECT_THAT(with("ImgHdr_SinCorrection", 80), HasSubstr("sinusoidal"));
  EXPECT_THAT(with("ImgHdr_LineStop", 4), HasSubstr("no such marker"));
  EXPECT_THAT(with("MeasDesc_Resolution", 0.0), HasSubstr("MeasDesc_Resolution = 0"));
  EXPECT_THAT(with("TTResult_NumberOfRecords", std::int64_t{1} << 50), HasSubstr("truncated"));
  EXPECT_THAT(refusal(three_frames(400).bytes(), {.curve = 1}), HasSubstr("input.curve = 1"));
}

TEST_F(Ptu, SuggestsBinningForACubeOverTheLimit) {
  PtuFile file = PtuFile::image(65536, 65536);
  file.line(0, {1});
  EXPECT_THAT(refusal(file.bytes()), HasSubstr("raise input.pixel_binning"));
  EXPECT_EQ(read(file.bytes(), {.pixel_binning = 8192}).rows, 8u);
}

TEST_F(Ptu, CountsRecordsFromTheSizeIfTheHeaderDoesNot) {
  for (const std::int64_t stated : {0, -1}) {
    PtuFile file;
    file.tags["TTResult_NumberOfRecords"] = stated;
    file.records.assign(150'000, 0);  // More than one buffer.
    EXPECT_EQ(intensity(read(file.bytes())), Counts{150'000});
    EXPECT_THAT(refusal(file.bytes() + "x"), HasSubstr("truncated"));
  }
}

TEST_F(Phu, GivesEachCurveItsOwnBinWidth) {
  const std::string bytes = test::phu_file({{5, 4, 3}, {0, 0}});
  EXPECT_EQ(read(bytes).counts, (Counts{5, 4, 3}));
  EXPECT_DOUBLE_EQ(read(bytes).bin_width_ns, 0.008);
  EXPECT_EQ(read(bytes).period_ns, 12.5);
  EXPECT_EQ(read(bytes, {.curve = 1}).counts, (Counts{0, 0}));
  EXPECT_DOUBLE_EQ(read(bytes, {.curve = 1}).bin_width_ns, 0.016);
  EXPECT_THAT(refusal(bytes, {.curve = 2}),
              HasSubstr("input.curve = 2: the file has curves 0 to 1"));
  EXPECT_THAT(refusal(bytes, {.channel = 1}), HasSubstr("input.channel = 1"));
  EXPECT_THAT(refusal(bytes, {.bin_width_ns = 1}), HasSubstr("the file states 0.008 ns"));
}

TEST_F(Phu, DistrustsWhatTheCountsContradict) {
  EXPECT_FALSE(read(test::phu_file({Counts(3000, 1)})).period_ns);
  std::string bytes = test::phu_file({{5, 4, 3}});
  bytes.back() = 1;
  EXPECT_THAT(refusal(bytes), HasSubstr("IntegralCount[0] = 12"));
  EXPECT_THAT(refusal(test::phu_file({{~0U, 1}}), {.delay_binning = 2}), HasSubstr("passes 2^32"));
}

}  // namespace
}  // namespace daqloop::formats::tcspc
