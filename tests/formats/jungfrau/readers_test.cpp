#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "daqloop/formats/hdf5_node.hpp"
#include "daqloop/formats/jungfrau/frames.hpp"
#include "daqloop/formats/jungfrau/maps.hpp"
#include "formats/jungfrau/run_files.hpp"
#include "support/errors.hpp"
#include "support/recordings.hpp"

namespace daqloop::test {
namespace {

using namespace formats::jungfrau;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
namespace fs = std::filesystem;
using Module = std::vector<std::uint16_t>;

Module module_of(FrameReader& reader, std::size_t module) {
  Module words(kPixels, 0x1234);
  reader.read(module, words);
  return words;
}

std::vector<std::uint64_t> numbers_of(const fs::path& file) {
  const auto reader = open_frames(file, {});
  std::vector<std::uint64_t> numbers;
  for (FrameInfo frame; reader->advance(frame);) numbers.push_back(frame.number);
  return numbers;
}

class JungfrauFiles : public testing::Test {
 protected:
  std::string refusal(const RunFiles& run) {
    const TemporaryFolder own;
    return input_error([&] { numbers_of(run.write(own.path())); });
  }
  TemporaryFolder temporary_;
  fs::path folder_ = temporary_.path();
};

TEST_F(JungfrauFiles, JoinsPortsByNumberThroughPartsAndTrustsTheMask) {
  const RunFiles run{.frames = 5, .frames_per_part = 2, .change = [](PortFrame& frame) {
                       frame.is_written = frame.number != (frame.port == 0 ? 1 : 4);
                       if (frame.port == 1 && frame.number == 2) frame.lost = {0, 9, 63};
                     }};
  const auto reader = open_frames(run.write(folder_), {});
  for (int pass = 0; pass < 2; ++pass, reader->rewind()) {
    FrameInfo frame;
    for (std::uint16_t number = 1; number <= 5; ++number) {
      ASSERT_TRUE(reader->advance(frame));
      EXPECT_EQ(frame.bunch_id, number + 77U);
      Module expected(kPixels / 2, number == 1 ? 0xFFFF : 1000 + number);
      expected.resize(kPixels, number == 4 ? 0xFFFF : 1100 + number);
      for (const std::size_t packet : {64, 73, 127}) {
        if (number == 2) std::fill_n(&expected[packet * 4096], 4096, 0xFFFF);
      }
      EXPECT_TRUE(module_of(*reader, 0) == expected) << "frame " << number;
      for (std::size_t packet = 0; packet < 128; ++packet)
        EXPECT_EQ(frame.caught.at(0)[packet], expected[packet * 4096] != 0xFFFF);
    }
    EXPECT_FALSE(reader->advance(frame));
  }
  EXPECT_EQ(run_identity(folder_ / "run_d1_f1_7.raw"),
            run_identity(folder_ / "./run_master_7.json"));
  EXPECT_NE(run_identity(folder_ / "run_d1_f1_7.raw"), run_identity(folder_ / "run_d1_f1_8.raw"));
}

TEST_F(JungfrauFiles, PlacesPortsByTheirHeadersWithOrWithoutAMaster) {
  for (const std::size_t links : {1, 2}) {
    const TemporaryFolder own;
    const RunFiles run{1, 2, links, 2, 10, {}, [](PortFrame& frame) {
                         frame.column = static_cast<std::uint16_t>(5 - frame.column);
                       }};
    const fs::path master = run.write(own.path());
    for (int pass = 0; pass < 2; ++pass, fs::remove(master)) {
      const auto reader = open_frames(own.path() / "run_d1_f0_7.raw", {});
      EXPECT_EQ(reader->run().detector.links, links);
      EXPECT_EQ(reader->run().detector.module_columns, 2U);
      FrameInfo frame;
      ASSERT_TRUE(reader->advance(frame));
      EXPECT_EQ(module_of(*reader, 0).front(), 1001 + 100 * links);
      EXPECT_EQ(module_of(*reader, 1).back(), 901 + 100 * links);
    }
  }
}

TEST_F(JungfrauFiles, TakesExtensionsInUpperCase) {
  const std::filesystem::path folder = RunFiles{}.write(folder_).parent_path();
  rename(folder / "run_master_7.json", folder / "run_master_7.JSON");
  for (const std::string stem : {"run_d0_f0_7", "run_d1_f0_7"})
    rename(folder / (stem + ".raw"), folder / (stem + ".RAW"));
  for (const char* name : {"run_master_7.JSON", "run_d1_f0_7.RAW"}) {
    const auto reader = open_frames(folder / name, {});
    FrameInfo frame;
    ASSERT_TRUE(reader->advance(frame));
    EXPECT_EQ(frame.missing_packets(), 0);
    EXPECT_EQ(reader->run().planned_frames, 3);
  }
  saved(folder / "old_000000.DAT",
        bytes_of<std::uint64_t>({10, 99}) + bytes_of(Module(kPixels, 3)));
  EXPECT_THAT(numbers_of(folder / "old_000000.DAT"), ElementsAre(10));
}

TEST_F(JungfrauFiles, ReadsAMasterOfVersion8) {
  const RunFiles run{
      .frames = 1,
      .keys = {{"Version", "8.0"},
               {"Exptime", ""},
               {"Exposure Time", "\"2.5ms\""},
               {"Acquisition Period", "\"1s\""},
               {"Image Size", "524288"},
               {"Number of rows", ""},
               {"Number of Rows", "512"},
               {"Scan Parameters", R"({"enable": 0})"},
               {"Receiver Rois", R"([{"xmin":0,"xmax":1023,"ymin":0,"ymax":511}])"}}};
  const auto found = open_frames(run.write(folder_), {})->run();
  EXPECT_DOUBLE_EQ(found.exposure_s, 2.5e-3);
  EXPECT_DOUBLE_EQ(found.period_s, 1);
  EXPECT_EQ(found.end_time, "2024-02-06T08:29:19Z");
  EXPECT_TRUE(found.has_all_rows);
  EXPECT_THAT(found.notes, ElementsAre());
  const RunFiles undated{.frames = 1, .keys = {{"Timestamp", "\"noon\""}}};
  EXPECT_THAT(open_frames(undated.write(folder_), {})->run().notes,
              ElementsAre(HasSubstr("Timestamp")));
}

TEST_F(JungfrauFiles, RefusesMastersByName) {
  const std::string roi = R"({"xmin":0,"xmax":1023,"ymin":0,"ymax":255})";
  for (const auto& [key, value, cause] : std::vector<std::array<std::string, 3>>{
           {"Detector Type", "\"Eiger\"", "'Eiger' is not a JUNGFRAU"},
           {"Number of rows", "8", "partial readout (8 of 512 rows)"},
           {"Receiver Roi", roi, "receiver ROI"},
           {"Receiver Rois", "[" + roi + "]", "receiver ROI"},
           {"Geometry", R"({"x":1,"y":3})", "1 x 3 ports"},
           {"Geometry", R"({"x":4294967296,"y":8589934592})", "ports are not 1 to 64 modules"},
           {"Geometry", "", "\"Geometry\": must be there"},
           {"Number of UDP Interfaces", "1", "\"Pixels\": 1024 x 256"},
           {"Image Size in bytes", "100", "100 bytes, expected 524288"},
           {"Total Frames", "-1", "must be a whole number"},
           {"Max Frames Per File", "-1", "must be a whole number"},
           {"Exptime", "\"10\"", "not a time"},
           {"Exptime", "}", "is not JSON"}}) {
    EXPECT_THAT(refusal({.frames = 0, .keys = {{key, value}}}),
                AllOf(HasSubstr("run_master_7.json"), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal({.frames = 0}), HasSubstr("has no data files"));
  EXPECT_THAT(
      input_error([&] { numbers_of(saved(folder_ / "a_master_0.raw", "Version : 6.2\n")); }),
      HasSubstr("old text master"));
}

TEST_F(JungfrauFiles, RefusesHeadersThatDoNotGoTogether) {
  const auto with = [&](void (*change)(PortFrame&)) {
    return refusal({.frames = 2, .change = change});
  };
  EXPECT_THAT(with([](PortFrame& frame) { frame.type = 5; }), HasSubstr("detector type 5"));
  EXPECT_THAT(with([](PortFrame& frame) { frame.number = 4; }),
              HasSubstr("run_d0_f0_7.raw: byte 524400: frame number 4 follows 4"));
  EXPECT_THAT(with([](PortFrame& frame) { frame.row = 0; }),
              HasSubstr("row 0, column 0 is another port's"));
  EXPECT_THAT(with([](PortFrame& frame) { frame.daq_info |= frame.row; }), HasSubstr("gain mode"));
}

TEST_F(JungfrauFiles, NamesAShortFileWithBothSizes) {
  const fs::path master = RunFiles{.frames = 5, .frames_per_part = 3}.write(folder_);
  for (const std::uint64_t size : {1'000'000, 524'400, 50}) {
    fs::resize_file(folder_ / "run_d1_f0_7.raw", size);
    EXPECT_THAT(input_error([&] { numbers_of(master); }),
                HasSubstr(fmt::format("run_d1_f0_7.raw: has {} bytes, expected 1573200", size)));
  }
}

TEST_F(JungfrauFiles, ReadsDatPartsAndBareImages) {
  for (const std::uint64_t part : {0, 1}) {
    saved(folder_ / fmt::format("old_00000{}.dat", part),
          bytes_of<std::uint64_t>({10 + part, 99}) + bytes_of(Module(kPixels, 3000)));
  }
  EXPECT_THAT(numbers_of(folder_ / "old_000001.dat"), ElementsAre(10, 11));

  Module image(2 * 4 * kPixels);  // Two frames of 1024 x 2048.
  for (std::size_t at = 0; at < image.size(); ++at)
    image[at] = static_cast<std::uint16_t>(at % 9973);
  const auto reader = open_frames(saved(folder_ / "bare.raw", bytes_of(image)), {2, 2});
  FrameInfo frame;
  ASSERT_TRUE(reader->advance(frame) && reader->advance(frame));
  EXPECT_EQ(module_of(*reader, 1)[3 * 1024 + 5], image[(1024 + 515) * 2048 + 5]);
  EXPECT_EQ(module_of(*reader, 2).back(), image[(1024 + 511) * 2048 + 2047]);
  EXPECT_FALSE(reader->advance(frame));
  EXPECT_THAT(input_error([&] {
                open_frames(folder_ / "bare.raw", {3, 1});
              }),
              HasSubstr("has 8388608 bytes, expected 9437184"));
}

TEST_F(JungfrauFiles, TellsAMapFromTwoFrames) {
  const fs::path file = folder_ / "a.bin";
  for (const float level : {1000.F, 2452.F, 2451.1591F, 13600.F, 16383.F}) {
    saved(file, bytes_of(std::vector<float>(kPixels, level)));
    ASSERT_TRUE(open_pedestals(file)) << level;
    EXPECT_EQ(open_pedestals(file)->plane(0).back(), level);
    EXPECT_THAT(input_error([&] { numbers_of(file); }), HasSubstr("floating-point")) << level;
  }
  for (const std::uint16_t dark : Module{1, 2450, 0x4000 + 13600, 0xC000 + 14100, 0xFFFF}) {
    EXPECT_FALSE(open_pedestals(saved(file, bytes_of(Module(2 * kPixels, dark))))) << dark;
    EXPECT_EQ(numbers_of(file).size(), 2U);
  }
  EXPECT_EQ(
      open_pedestals(saved(file, bytes_of(std::vector<double>(kPixels, 2450.5))))->plane(0)[7],
      2450.5);
}

TEST_F(JungfrauFiles, ReadsJungfrauUtilsFiles) {
  std::vector<float> values(4 * 2 * kPixels);
  std::iota(values.begin(), values.end(), 0.F);
  std::vector<std::uint32_t> mask(2 * kPixels);
  mask[kPixels + 9] = 256;
  formats::Hdf5Output file(folder_ / "a.h5");
  file.add_chunked("gains", 0.F, {{4, 1024, 1024}, {1, 512, 1024}})
      .write({{0, 0, 0}, {4, 1024, 1024}}, values.data());
  file.add_chunked("pixel_mask", 0U, {{1024, 1024}, {512, 1024}})
      .write({{0, 0}, {1024, 1024}}, mask.data());
  file.commit();
  const auto maps = open_pedestals(folder_ / "a.h5");
  EXPECT_EQ(std::pair(maps->modules, maps->planes), std::pair(2UL, 8UL));
  EXPECT_EQ(maps->plane(4 + 2)[5], (2 * 2 + 1) * kPixels + 5);
  EXPECT_EQ(maps->mask(0)[9], 0);
  EXPECT_EQ(maps->mask(1)[9], 2);
}

TEST_F(JungfrauFiles, RealSamplesMatchTheirManifest) {
  SKIP_WITHOUT_RECORDINGS();
  const fs::path real = recordings() / "jungfrau";
  const auto reader = open_frames(real / "jungfrau_double_d1_f0_0.raw", {});
  EXPECT_EQ(reader->run().planned_frames, 10U);
  EXPECT_DOUBLE_EQ(reader->run().period_s, 1e-3);
  FrameInfo frame;
  std::uint64_t time_100ns = 0;
  for (const auto& [first, second, corner] :
       {std::tuple(770120187, 774238270, 2434), std::tuple(760143643, 764480800, 2377),
        std::tuple(769087696, 773819221, 2432)}) {
    ASSERT_TRUE(reader->advance(frame));
    EXPECT_EQ(frame.time_100ns, std::exchange(time_100ns, time_100ns + 10000));
    EXPECT_EQ(frame.missing_packets(), 0U);
    const Module words = module_of(*reader, 0);
    EXPECT_EQ(std::accumulate(words.begin(), words.begin() + kPixels / 2, 0), first);
    EXPECT_EQ(std::accumulate(words.begin() + kPixels / 2, words.end(), 0), second);
    EXPECT_EQ(words[kPixels / 2], corner);
  }
  EXPECT_FALSE(reader->advance(frame));

  for (const auto& [name, mean] :
       {std::pair("G0", 2451.1591), std::pair("G1", 13587.6433), std::pair("G2", 14101.6336)}) {
    const std::vector<double> map =
        open_pedestals(real / fmt::format("mod5_pede{}.bin", name))->plane(0);
    EXPECT_NEAR(std::accumulate(map.begin(), map.end(), 0.0) / kPixels, mean, 5e-5);
  }
  const fs::path packed = real / "derived_gainMaps_mod5.bin.xz";
  const std::vector<double> gains = open_gains(packed)->plane(0);
  EXPECT_EQ(std::count(gains.begin(), gains.end(), 0.0), 59);
  EXPECT_THAT(input_error([&] {
                open_gains(saved(folder_ / "cut.xz", read_file(packed).substr(0, 9999)));
              }),
              HasSubstr("cut.xz: byte 9999: the xz stream is truncated"));
}

}  // namespace
}  // namespace daqloop::test
