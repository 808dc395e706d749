#include "daqloop/formats/optical/movie.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "daqloop/formats/optical/tiff_writer.hpp"
#include "formats/optical/image_bytes.hpp"
#include "support/errors.hpp"
#include "support/recordings.hpp"

namespace daqloop::formats::optical {
namespace {

namespace fs = std::filesystem;
using test::Page;
using test::png_bytes;
using test::tiff_bytes;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using Axes = MovieOptions::Axes;
using Values = std::vector<double>;

// Backwards, so that no reader may count on the order.
Values samples_in(const fs::path& path, const MovieOptions& options = {}) {
  const auto movie = open_movie(path, options);
  const std::size_t pixels = movie->info().rows * movie->info().columns;
  Values all(movie->info().frames * pixels);
  for (std::size_t frame = movie->info().frames; frame-- > 0;) {
    movie->read(frame, std::span(all).subspan(frame * pixels, pixels));
  }
  return all;
}

MovieInfo info_of(const fs::path& path, const MovieOptions& options = {}) {
  return open_movie(path, options)->info();
}

std::string refusal(const fs::path& path, const MovieOptions& options = {}) {
  return test::input_error([&] { samples_in(path, options); });
}

// One-pixel pages that hold 0, 1, 2...
std::vector<Page> counting(int pages, const std::string& description = {}) {
  std::vector<Page> all(pages);
  for (int i = 0; i < pages; ++i) all[i].blocks = {std::string(1, static_cast<char>(i))};
  all[0].description = description;
  return all;
}

class OpticalMovie : public testing::Test {
 protected:
  fs::path tiff(const std::vector<Page>& pages) {
    return scratch_.write("a.tif", tiff_bytes(pages));
  }

  fs::path npy(const std::string& type, bool fortran, const std::string& shape,
               const std::string& data) {
    const std::string header =
        fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                    fortran ? "True" : "False", shape);
    std::string bytes = "\x93NUMPY\x01";
    test::put(bytes, 8, static_cast<std::uint16_t>(header.size()));
    return scratch_.write("a.npy", bytes + header + data);
  }

  // A new folder, whose files hold 0, 1, 2... in the order given.
  fs::path folder(const std::vector<std::string>& names, int pages = 1) {
    fs::remove_all(scratch_.path("f"));
    fs::create_directory(scratch_.path("f"));
    const std::vector<Page> all = counting(static_cast<int>(names.size()) * pages);
    auto page = all.begin();
    for (const std::string& name : names) {
      save("f/" + name, name.ends_with(".png") ? png_bytes(1, 8, 0, page->blocks)
                                               : tiff_bytes({page, page + pages}));
      page += pages;
    }
    return scratch_.path("f");
  }

  fs::path save(const std::string& name, const std::string& bytes) {
    return scratch_.write(name, bytes);
  }

  // Frames of 2 x 4 words, whose image is the middle two columns. Each word is the frame's value
  // plus the word's place, times `slope`.
  static std::string words(const std::vector<int>& frames, int slope = 0) {
    std::string bytes;
    for (const int value : frames) {
      for (int i = 0; i < 8; ++i) test::append(bytes, static_cast<std::int16_t>(value + slope * i));
    }
    return bytes;
  }

  fs::path rsh(const std::string& settings,
               const std::string& list = "r.rsm\r\nr(0).rsd\r\nr(1).rsd\r\n") {
    save("r.rsm", words({1000}, 1));
    save("r(0).rsd", words({-1, 2}));
    save("r(1).rsd", words({-3, 4}));
    return save(
        "r.rsh",
        "//UltimaExp\r\n//x=4/y=2/lskp=1/rskp=1/blk=2\r\n//bit=16\r\nsample_time=  0.5msec\r\n" +
            settings + "\r\nData-File-List\r\n" + list);
  }

  // What those give over a background of 1000 with a slope of 1.
  static Values pictures(const std::vector<int>& differences, int level = 1000) {
    Values values;
    for (const int difference : differences) {
      for (const int place : {1, 2, 5, 6}) values.push_back(level + place + difference);
    }
    return values;
  }

  test::Scratch scratch_;
};

TEST_F(OpticalMovie, RealRecordingsMatchTheirManifest) {
  SKIP_WITHOUT_RECORDINGS();
  // The sum, the range, and the samples at [0, 0, 1] and [0, 1, 0].
  for (const auto& [name, expected] :
       {std::pair{"control_voltage.tif", Values{37058104784, 6479, 53868, 32183, 33142}},
        {"alternans_calcium.npy", {1142923967, 0, 1541, 1308, 1359}},
        {"s1s2_calcium.tif", {2950485900, 1160, 9962, 1320, 1348}}}) {
    const fs::path path = test::recordings() / "optical" / name;
    const Values all = samples_in(path);
    ASSERT_EQ(all.size(), 1000U * 32 * 32);
    const auto [low, high] = std::minmax_element(all.begin(), all.end());
    EXPECT_EQ((Values{std::accumulate(all.begin(), all.end(), 0.0), *low, *high, all[1], all[32]}),
              expected);
    EXPECT_EQ(info_of(path).samples, MovieInfo::Samples::uint16);
    EXPECT_THAT(info_of(path).notes, IsEmpty());
  }
}

TEST_F(OpticalMovie, RealUltimaHeaderAndBackground) {
  SKIP_WITHOUT_RECORDINGS();
  const fs::path real = test::recordings() / "optical";
  EXPECT_THAT(refusal(real / "rhrd0214-013.rsh"),
              HasSubstr("line 42: the data file rhrd0214-013(0).rsd is missing"));
  for (const char* name : {"rhrd0214-013.rsh", "rhrd0214-013.rsm"})
    fs::copy(real / name, scratch_.path(name));
  for (int i = 0; i < 8; ++i)
    fs::resize_file(save(fmt::format("rhrd0214-013({}).rsd", i), ""), std::uintmax_t{256} * 25600);
  const auto movie = open_movie(scratch_.path("rhrd0214-013.rsh"), {.channel = 0});
  EXPECT_EQ(movie->info().frames, 1024U);
  Values frame(10000);
  movie->read(1023, frame);
  EXPECT_EQ(Values(&frame[5000], &frame[5004]), (Values{122, 133, 193, 288}));
  EXPECT_EQ(*std::max_element(frame.begin(), frame.end()), 13223);
}

TEST_F(OpticalMovie, TiffSamplesOfEachTypeInEitherByteOrder) {
  struct Case {
    int bits, format;
    std::string big_endian;
    Values expected;
  };
  for (const Case& sample : std::vector<Case>{{8, 1, "\xfe\x01", {254, 1}},
                                              {8, 2, "\xfe\x01", {-2, 1}},
                                              {16, 1, "\xff\xfe\x01\x02", {65534, 258}},
                                              {16, 2, "\xff\xfe\x01\x02", {-2, 258}},
                                              {32, 1, "\xff\xff\xff\xfe", {4294967294}},
                                              {32, 2, "\xff\xff\xff\xfe", {-2}},
                                              {16, 3, "\xc1\x01", {-2.501953125}},
                                              {32, 3, "\x4b\x01\x02\x03", {0x810203}},
                                              {12, 1, "\xab\xcd\xef", {0xabc, 0xdef}},
                                              {10, 1, "\xff\xc0\x10", {1023, 1}},
                                              {1, 1, "\xa0", {1, 0, 1}}}) {
    for (const int form : {0, 1, 2, 3}) {
      const bool big_endian = form % 2 == 1;
      std::string row = sample.big_endian;
      for (auto at = row.begin(); !big_endian && sample.bits % 8 == 0 && at != row.end();
           at += sample.bits / 8) {
        std::reverse(at, at + sample.bits / 8);
      }
      const Page page{{{256, {sample.expected.size()}},
                       {257, {2}},
                       {278, {1}},
                       {258, {std::size_t(sample.bits)}},
                       {339, {std::size_t(sample.format)}}},
                      {row, row}};
      Values twice = sample.expected;
      twice.insert(twice.end(), sample.expected.begin(), sample.expected.end());
      EXPECT_EQ(samples_in(save("a.tif", tiff_bytes({page}, big_endian, form >= 2))), twice)
          << sample.bits << " bits, format " << sample.format << ", form " << form;
    }
  }
}

TEST_F(OpticalMovie, TiffTilesAndCompression) {
  const std::string left(256, 7), right(256, 9);
  Values expected(34, 7);
  expected[16] = expected[33] = 9;
  EXPECT_EQ(
      samples_in(tiff({{{{256, {17}}, {257, {2}}, {322, {16}}, {323, {16}}}, {left, right}}})),
      expected);
  // PackBits, deflate, and LZW's codes of 9 bits: clear, 5, 5, 5, end.
  for (const auto& [scheme, block] : {std::pair<std::size_t, std::string>{32773, "\xfe\x05"},
                                      {8, test::deflated("\x05\x05\x05")},
                                      {5, "\x80\x01\x40\xa0\x58\x08"}}) {
    EXPECT_EQ(samples_in(tiff({{{{256, {3}}, {259, {scheme}}}, {block}}})), Values(3, 5)) << scheme;
    EXPECT_THAT(refusal(tiff({{{{256, {9}}, {259, {scheme}}}, {block}}})),
                HasSubstr("page 1: damaged pixels"));
  }
}

TEST_F(OpticalMovie, TiffColours) {
  const auto rgb = [&](const std::string& pixel) {
    return tiff({{{{262, {2}}, {277, {3}}}, {pixel}}});
  };
  EXPECT_EQ(samples_in(rgb("\x04\x04\x04")), Values{4});
  EXPECT_THAT(refusal(rgb("\x04\x04\x05")), HasSubstr("input.channel"));
  EXPECT_EQ(samples_in(rgb("\x04\x04\x05"), {.channel = 2}), Values{5});
  EXPECT_THAT(refusal(rgb("\x04\x04\x05"), {.channel = 3}), HasSubstr("the last channel is 2"));
  EXPECT_EQ(
      samples_in(tiff({{{{262, {2}}, {277, {3}}, {284, {2}}}, {"a", "b", "c"}}}), {.channel = 1}),
      Values{'b'});
  EXPECT_EQ(samples_in(tiff({{{{277, {2}}, {338, {2}}}, {"\x04\xff"}}})),
            Values{4});  // With alpha.
  const fs::path white = tiff({{{{262, {0}}}, {"\x04"}}});
  EXPECT_EQ(samples_in(white), Values{4});
  EXPECT_THAT(info_of(white).notes, Contains(HasSubstr("0 as white")));
  Page palette{
      {{256, {2}}, {258, {1}}, {262, {3}}, {320, {0xc8c8, 0x0a0a, 0xc8c8, 0x0a0a, 0xc8c8, 0x0a0a}}},
      {"\x80"}};
  EXPECT_EQ(samples_in(tiff({palette})), (Values{10, 200}));
  palette.description = "ImageJ=1.54\n";
  EXPECT_EQ(samples_in(tiff({palette})), (Values{1, 0}));
}

TEST_F(OpticalMovie, OneDirectoryHoldsAllTheFramesThatItsDescriptionCounts) {
  for (const char* text :
       {"ImageJ=1.54\nimages=5\nslices=5\n", R"({"shape": [5, 1, 1], "truncated": true})"}) {
    const std::string bytes = tiff_bytes({{{{258, {16}}}, {"\x01\x01"}, text}}, true) +
                              "\x01\x02\x01\x03\x01\x04\x01\x05";
    EXPECT_EQ(samples_in(save("a.tif", bytes)), (Values{257, 258, 259, 260, 261}));
    EXPECT_THAT(refusal(save("a.tif", bytes.substr(0, bytes.size() - 1))),
                HasSubstr("promises 5 images, but the file holds 4"));
  }
  EXPECT_EQ(samples_in(tiff({{{{257, {3}}}, {"\x01\x02\x03"}, R"({"shape": [3, 1, 1]})"}})),
            (Values{1, 2, 3}));
  EXPECT_EQ(info_of(scratch_.path("a.tif")).frames, 3U);
  EXPECT_EQ(samples_in(save("a.stk", tiff_bytes({{{{33629, {0, 0}}}, {"a"}}}) + "b")),
            (Values{'a', 'b'}));  // STK
}

std::string ome(const std::string& attributes, const std::string& inside = {}) {
  return "<?xml version=\"1.0\"?><OME xmlns=\"x\"><Image><Pixels " + attributes + ">" + inside +
         "</Pixels></Image></OME>";
}

TEST_F(OpticalMovie, ChannelsAreNeverTakenForTime) {
  const std::string sizes = R"(SizeC="2" SizeT="3" SizeZ="1" DimensionOrder=)";
  for (const auto& [text, second] :
       {std::pair<std::string, Values>{"ImageJ=1\nimages=6\nchannels=2\nframes=3\n", {1, 3, 5}},
        {ome(sizes + "'XYCZT'"), {1, 3, 5}},
        {ome(sizes + "'XYZTC'"), {3, 4, 5}},
        {R"({"shape": [3, 2, 1, 1]})", {1, 3, 5}},
        {R"({"shape": [2, 3, 1, 1], "axes": "CTYX"})", {3, 4, 5}}}) {
    SCOPED_TRACE(text);
    EXPECT_THAT(refusal(tiff(counting(6, text))),
                HasSubstr("2 channels: choose one with input.channel"));
    EXPECT_EQ(samples_in(tiff(counting(6, text)), {.channel = 1}), second);
    EXPECT_THAT(refusal(tiff(counting(4, text)), {.channel = 1}), HasSubstr("promises 6"));
  }
  EXPECT_THAT(
      refusal(tiff(counting(6, ome(sizes + "'XYCZT'", R"(<TiffData IFD="1" FirstC="0"/>)"))),
              {.channel = 0}),
      HasSubstr("out of order"));
  EXPECT_THAT(refusal(tiff(counting(25, "ImageJ=1\nimages=25\nslices=5\nframes=5\n"))),
              HasSubstr("slices"));
  EXPECT_THAT(info_of(tiff(counting(9, "ImageJ=1\nimages=9\nchannels=9\n"))).notes,
              Contains(HasSubstr("9 channels are read as frames")));
  EXPECT_THAT(refusal(tiff(counting(2)), {.channel = 1}), HasSubstr("input.channel is 1"));
}

TEST_F(OpticalMovie, TiffScalesKeepTheirUnits) {
  for (
      const auto& [text, rate_hz, pixel_mm] : std::vector<std::tuple<std::string, double, double>>{
          {"", 0, 0},
          {"ImageJ=1\nunit=inch\nfps=7\n", 0, 0},
          {"ImageJ=1\nunit=micron\nfinterval=0.002\n", 500, 1e-3 / 72},
          {"ImageJ=1\nunit=\\u00B5m\nfinterval=4\ntunit=ms\n", 250, 1e-3 / 72},
          {"ImageJ=1\nunit=cm\nfinterval=1\ntunit=frame\n", 0, 10.0 / 72},
          {ome(R"(TimeIncrement="1.0E-3" PhysicalSizeX="70")"), 1000, 0.07},
          {ome(R"(TimeIncrementUnit="µs" TimeIncrement="500" PhysicalSizeXUnit="mm" PhysicalSizeX="2")"),
           2000, 2},
          {ome(R"(PhysicalSizeX="70" PhysicalSizeY="80")"), 0, 0}}) {
    const MovieInfo info = info_of(tiff({{{{282, {72, 1}}, {283, {72, 1}}}, {"a"}, text}}));
    EXPECT_DOUBLE_EQ(info.frame_rate_hz, rate_hz) << text;
    EXPECT_DOUBLE_EQ(info.pixel_mm, pixel_mm) << text;
  }
}

TEST_F(OpticalMovie, TiffPagesMustAgreeExceptForThumbnails) {
  std::vector<Page> pages = counting(3);
  pages[1] = {{{256, {2}}}, {"ab"}};
  EXPECT_THAT(refusal(tiff(pages)), HasSubstr("a.tif: page 2: has 1 x 2 pixels"));
  pages[1].tags[254] = {1};
  EXPECT_EQ(samples_in(tiff(pages)), (Values{0, 2}));
}

TEST_F(OpticalMovie, TiffOfMoreThan65535Pages) {
  const auto movie = open_movie(tiff(counting(65540)));
  ASSERT_EQ(movie->info().frames, 65540U);
  Values sample(1);
  movie->read(65539, sample);
  EXPECT_EQ(sample[0], 3);
}

TEST_F(OpticalMovie, CutFilesAndHostileSizesAreRefusedInSilence) {
  testing::internal::CaptureStderr();
  for (const std::string& whole :
       {tiff_bytes(counting(3)), tiff_bytes(counting(2), true, true), png_bytes(2, 8, 0, {"ab"})}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THAT(refusal(save("cut.tif", whole.substr(0, size))), HasSubstr("cut.tif: ")) << size;
    }
  }
  Page huge{{{256, {60000}}, {257, {60000}}}, {"a"}};
  EXPECT_THAT(refusal(tiff({huge})), HasSubstr("too short"));
  huge.tags[259] = {8};
  EXPECT_THAT(refusal(tiff({huge})), HasSubstr("over the limit"));
  EXPECT_THAT(refusal(save("a.png", png_bytes(1 << 30, 8, 0, {"a"}))), HasSubstr("over the limit"));
  EXPECT_THAT(refusal(npy("<u2", false, "9999, 9999, 9999", "ab")), HasSubstr("truncated"));
  std::string loop = tiff_bytes(counting(1));
  test::put(loop, loop.size() - 5, std::uint32_t{8});
  EXPECT_THAT(refusal(save("a.tif", loop)), HasSubstr("loop"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(OpticalMovie, PngKeepsItsStoredValues) {
  EXPECT_EQ(samples_in(save("a.png", png_bytes(1, 16, 0, {"\x01\x02", "\xff\xfe"}))),
            (Values{258, 65534}));
  EXPECT_EQ(samples_in(save("a.png", png_bytes(3, 1, 0, {"\xa0"}))), (Values{1, 0, 1}));
  EXPECT_EQ(samples_in(save("a.png", png_bytes(1, 8, 6, {"\x04\x04\x04\xff"}))), Values{4});
  const fs::path colour = save("a.png", png_bytes(1, 8, 2, {"\x04\x05\x06"}));
  EXPECT_THAT(refusal(colour), HasSubstr("input.channel"));
  EXPECT_EQ(samples_in(colour, {.channel = 1}), Values{5});
}

TEST_F(OpticalMovie, FoldersAreReadInNumericOrderWithoutStrangers) {
  const fs::path path = folder({"h2_f8.png", "h2_f9.png", "H2_F10.png", "background.png",
                                "._h2_f7.png", "Thumbs.db", "notes.txt"});
  EXPECT_EQ(samples_in(path), (Values{0, 1, 2}));
  EXPECT_THAT(info_of(path).notes, testing::ElementsAre(HasSubstr("background.png is left out")));
  EXPECT_EQ(samples_in(folder({"run.ome.tif", "run_1.ome.tif"}, 2)), (Values{0, 1, 2, 3}));
  EXPECT_EQ(samples_in(folder({"run.tif", "run_X2.tif", "run_X3.tif"}, 2)),
            (Values{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(samples_in(folder({"9_t57.tif", "10_t03.tif"})), (Values{0, 1}));
  EXPECT_THAT(info_of(folder({"0.tif", "5.tif", "10.tif"})).notes,
              Contains(HasSubstr("steps of 5")));
}

TEST_F(OpticalMovie, FoldersWithGapsOrSeveralSeriesAreRefused) {
  EXPECT_THAT(refusal(folder({"1.tif", "2.tif", "4.tif"})),
              HasSubstr("gap between 2.tif and 4.tif"));
  for (const std::vector<std::string>& names :
       std::vector<std::vector<std::string>>{{"c0_1.tif", "c0_2.tif", "c1_1.tif", "c1_2.tif"},
                                             {"a1.tif", "a2.tif", "a3.tif", "b1.tif", "b2.tif"},
                                             {"1.tif", "01.tif"},
                                             {"left.tif", "right.tif"}}) {
    EXPECT_THAT(refusal(folder(names)), HasSubstr("mixes series")) << names[0];
  }
  EXPECT_THAT(refusal(folder({"notes.txt"})), HasSubstr("no TIFF or PNG"));
  const fs::path path = folder({"1.png"});
  save("f/2.png", png_bytes(2, 8, 0, {"ab"}));
  EXPECT_THAT(refusal(path), HasSubstr("2.png: its frame size differs"));
  save("f/2.png", "");
  EXPECT_THAT(refusal(path), HasSubstr("2.png: empty or damaged"));
}

TEST_F(OpticalMovie, NpyInEachOrderOfAxes) {
  const std::string data("\0\1\2\3\4\5\6\7\10\11\12\13", 12);
  const auto read = [&](bool fortran, Axes axes) {
    return samples_in(npy("|u1", fortran, "2, 3, 2", data), {axes});
  };
  EXPECT_EQ(read(false, Axes::automatic), (Values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
  EXPECT_EQ(read(false, Axes::time_last), (Values{0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}));
  EXPECT_EQ(read(true, Axes::time_first), (Values{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}));
  EXPECT_EQ(read(true, Axes::time_last), (Values{0, 2, 4, 1, 3, 5, 6, 8, 10, 7, 9, 11}));
  EXPECT_EQ(info_of(npy("|u1", false, "3, 2, 2, 1", data)).frames, 3U);
  EXPECT_THAT(refusal(npy("|u1", false, "3, 1, 2, 2", data)), HasSubstr("input.channel"));
  EXPECT_EQ(samples_in(scratch_.path("a.npy"), {.channel = 1}), (Values{1, 3, 5, 7, 9, 11}));
  EXPECT_EQ(samples_in(npy("|b1", false, "1, 2", data.substr(0, 2))), (Values{0, 1}));
  EXPECT_EQ(samples_in(npy(">i2", false, "1, 1", "\xff\xfe")), Values{-2});
  EXPECT_THAT(refusal(npy("|u1", false, "12,", data)), HasSubstr("no video"));
  EXPECT_THAT(refusal(npy("|u1", false, "0, 2, 2", "")), HasSubstr("empty"));
}

TEST_F(OpticalMovie, TimeIsLastOnlyWhereTheShapeMakesItPlain) {
  for (const auto& [shape, frames, notes] :
       std::vector<std::tuple<std::string, std::size_t, std::size_t>>{{"10, 10, 102", 102, 1},
                                                                      {"10, 10, 13", 10, 1},
                                                                      {"102, 10, 10", 102, 0},
                                                                      {"2, 10, 40", 2, 0}}) {
    const MovieInfo info = info_of(npy("|u1", false, shape, std::string(10200, 0)));
    EXPECT_EQ(info.frames, frames) << shape;
    EXPECT_EQ(std::count_if(info.notes.begin(), info.notes.end(),
                            [](const std::string& note) {
                              return note.find("input.axes") != std::string::npos;
                            }),
              notes)
        << shape;
  }
  EXPECT_THAT(refusal(tiff(counting(2)), {Axes::time_last}), HasSubstr("input.axes"));
}

TEST_F(OpticalMovie, NpyTracesLongerThanABlock) {
  constexpr std::size_t kFrames = (32 << 20) + 3;  // A block holds 64 MiB.
  const fs::path path = npy("|u1", false, fmt::format("1, 2, {}", kFrames), "a");
  fs::resize_file(path, fs::file_size(path) + 2 * kFrames - 2);
  std::ofstream(path, std::ios::app) << 'z';
  const auto movie = open_movie(path);
  Values frame(2);
  movie->read(kFrames - 1, frame);
  EXPECT_EQ(frame, (Values{0, 'z'}));
  movie->read(0, frame);
  EXPECT_EQ(frame, (Values{'a', 0}));
}

TEST_F(OpticalMovie, RshIsBackgroundPlusDifference) {
  EXPECT_EQ(samples_in(rsh("page_frames=4")), pictures({-1, 2, -3, 4}));
  EXPECT_EQ(info_of(rsh("")).frame_rate_hz, 2000);
  EXPECT_THAT(info_of(rsh("page_frames=3")).notes, Contains(HasSubstr("beyond the header's 3")));
  const fs::path path = rsh("");
  save("r(0).rsd", words({1000}, 1) + words({2}));
  EXPECT_EQ(samples_in(path), pictures({2, -3, 4}));
  save("r(0).rsd", words({1001, 1002}, 1));
  save("r(1).rsd", words({1003}, 1));
  EXPECT_EQ(samples_in(path), pictures({1, 2, 3}));
  rsh("");
  save("r.rsm", words({40000}, 1));
  EXPECT_EQ(samples_in(path), pictures({-1, 2, -3, 4}, 40000));
}

TEST_F(OpticalMovie, RshOfTwoCamerasNeedsAChoice) {
  const fs::path path = rsh("dual_cam=4");
  EXPECT_THAT(refusal(path), HasSubstr("input.channel"));
  EXPECT_EQ(samples_in(path, {.channel = 0}), pictures({-1, -3}));
  EXPECT_EQ(samples_in(path, {.channel = 1}), pictures({2, 4}));
  EXPECT_EQ(info_of(path, {.channel = 1}).frame_rate_hz, 0);
  save("r(0).rsd", words({1000, 700}, 1));
  EXPECT_EQ(samples_in(path, {.channel = 1}), pictures({4}, 700));
}

TEST_F(OpticalMovie, Micam05HeaderKeepsTheUltimaFrame) {
  std::string frame(25600, 0);
  test::put(frame, std::size_t{2} * (128 + 20), std::int16_t{-7});
  save("m(0).rsd", frame);
  save("m.rsm", frame);
  for (const int width : {100, 128}) {
    const Values all = samples_in(
        save("m.rsh",
             fmt::format(
                 "DataXsize= {}\nDataYsize= 100\nframe_number= 1\nData-File-List\nm.rsm\nm(0).rsd",
                 width)));
    ASSERT_EQ(all.size(), 10000U);
    EXPECT_EQ(all[100], -14);
  }
}

TEST_F(OpticalMovie, RshFilesLieBesideTheHeaderAndAreWhole) {
  const Values whole = pictures({-1, 2, -3, 4});
  EXPECT_EQ(samples_in(rsh("", "C:\\data\\R.RSM\nR(0).RSD\nr(1).rsd")), whole);
  EXPECT_EQ(samples_in(rsh("", "old.rsm\nold(0).rsd\nold(1).rsd")), whole);
  fs::create_directory(scratch_.path("f"));
  fs::copy(rsh("", "../r.rsm\n../r(0).rsd"), scratch_.path("f/r.rsh"));
  EXPECT_THAT(refusal(scratch_.path("f/r.rsh")), HasSubstr("r.rsm is missing"));
  EXPECT_THAT(refusal(rsh("", "r.rsm\nr(0).rsd\nr(0).rsd")), HasSubstr("twice"));
  EXPECT_THAT(refusal(rsh("page_frames=5")), HasSubstr("promises 5"));
  EXPECT_THAT(refusal(rsh("page_frames=-1")), HasSubstr("line 5: '-1' is not a count"));
  const fs::path path = rsh("");
  save("r(0).rsd", words({1}));
  EXPECT_THAT(refusal(path), HasSubstr("r(0).rsd: byte 16: truncated"));
}

TEST_F(OpticalMovie, GsdWithEitherTextHeaderOrNone) {
  std::string bytes(256, 0);
  for (const int word : {4, 2, 1, 0, 2, 2}) test::append(bytes, static_cast<std::int16_t>(word));
  test::put(bytes, 328, std::uint32_t{4} << 16 | 1);  // One analogue channel, 4 times as fast.
  bytes.resize(972);
  bytes += words({1000}, 1) + words({-1, 2}) + words({9});
  const fs::path data = save("g.gsd", bytes);
  EXPECT_EQ(samples_in(data), pictures({-1, 2}));
  for (const char* text : {"Frame Size = 2\r\nSampling Time = 2.00msec\r\n",
                           "Number of frames: 2\nFrame rate (Hz): 500,0\n"}) {
    EXPECT_EQ(samples_in(save("G.GSH", text)), pictures({-1, 2}));
    EXPECT_EQ(info_of(data).frame_rate_hz, 500);
  }
  EXPECT_THAT(refusal(save("G.GSH", "Frame Size = 4")), HasSubstr("promises 4"));
  test::put(bytes, 268, std::int16_t{1});
  test::put(bytes, 284, 4.0F);
  EXPECT_THAT(refusal(save("g.gsd", bytes)), HasSubstr("of one recording"));
  EXPECT_EQ(samples_in(save("alone.gsd", bytes)), pictures({-1}));
  EXPECT_EQ(info_of(scratch_.path("alone.gsd")).frame_rate_hz, 250);
  EXPECT_THAT(refusal(save("h.gsh", "Frame Size = 4")), HasSubstr("h.gsd is missing"));
}

TEST_F(OpticalMovie, OtherFormatsGetAHint) {
  for (const auto& [name, hint] : {std::pair{"a.mat", "as .npy"},
                                   {"a.H5", "HDF5"},
                                   {"a.da", "RedShirt"},
                                   {"a.avi", "TIFF stack"},
                                   {"a.rsd", ".rsh"},
                                   {"a", "not a known video"}}) {
    EXPECT_THAT(refusal(save(name, "something else")), HasSubstr(hint));
  }
}

TEST_F(OpticalMovie, WrittenStackHasAPagePerFrameAndItsScales) {
  const fs::path path = scratch_.path("out.tif");
  const auto fill = [](std::size_t frame, std::span<float> samples) {
    if (frame == 3) throw InputError("no such frame");
    std::iota(samples.begin(), samples.end(), 6 * static_cast<float>(frame) - 0.5F);
  };
  EXPECT_THROW(write_tiff_stack(path, {4, 2, 3}, fill), InputError);
  EXPECT_FALSE(fs::exists(path));
  EXPECT_THROW(write_tiff_stack(scratch_.path("no/out.tif"), {3, 2, 3}, fill), MachineError);
  write_tiff_stack(path, {3, 2, 3, 750, 0.21875}, fill);
  Values expected(18);
  std::iota(expected.begin(), expected.end(), -0.5);
  EXPECT_EQ(samples_in(path), expected);
  EXPECT_DOUBLE_EQ(info_of(path).frame_rate_hz, 750);
  EXPECT_NEAR(info_of(path).pixel_mm, 0.21875, 3e-8);  // libtiff holds a float.
  std::string bytes = read_file(path);
  EXPECT_EQ(samples_in(save("plain.tif", bytes.replace(bytes.find("ImageJ"), 6, "Nobody"))),
            expected);
}

}  // namespace
}  // namespace daqloop::formats::optical
