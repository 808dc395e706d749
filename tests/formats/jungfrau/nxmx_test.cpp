#include "daqloop/formats/jungfrau/nxmx.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "daqloop/core/process.hpp"
#include "daqloop/formats/hdf5_node.hpp"
#include "formats/scratch.hpp"
#include "support/errors.hpp"

namespace daqloop::formats::jungfrau {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kDetector = "/entry/instrument/detector/";

// 2 x 2 modules, in tiles of 517 x 1035. Module m holds 100 m + the image's number, and its pixel
// (255, 3) is hot.
struct Recording {
  std::vector<std::size_t> taken = {0, 1, 2, 3};
  Processing processing = {.frames_per_image = 2,
                           .double_pixels = DoublePixels::mask,
                           .gap_rows = 3,
                           .gap_columns = 5,
                           .compress = false};
  Experiment experiment;
  std::size_t images = 2;
  std::uint64_t first_frame = 7;

  [[nodiscard]] NxmxWriter start(const fs::path& file) const {
    std::vector<Calibration> calibration(taken.size());
    for (std::size_t index = 0; index < taken.size(); ++index) {
      calibration[index].pedestal_adu[1].assign(kPixels, static_cast<float>(taken[index]) + 0.5F);
      calibration[index].mask.resize(kPixels);
      calibration[index].mask[255 * kColumns + 3] = kHot;
    }
    return {file, {2, 2, 1, taken}, processing, experiment, calibration};
  }

  void append(NxmxWriter& writer, std::size_t image) const {
    std::vector<FrameInfo> frames{{.number = first_frame + 2 * image, .bunch_id = taken.back()},
                                  {.number = first_frame + 2 * image + 1}};
    std::vector<std::vector<std::int16_t>> values;
    std::vector<Tile> tiles;
    for (const std::size_t module : taken) {
      for (FrameInfo& frame : frames) frame.caught.push_back(~std::bitset<kPackets>() << module);
      Bytes header{0, 0, 0, 0, 0, 0x10, 0x54, 0x6E};  // A tile's bytes, as a chunk starts.
      values.emplace_back(processing.compress ? 8 : 517 * 1035, 100 * module + image);
      const std::span bytes(reinterpret_cast<std::uint8_t*>(values.back().data()),
                            2 * values.back().size());
      if (processing.compress) std::copy(header.begin(), header.end(), bytes.begin());
      tiles.push_back({bytes, static_cast<std::uint32_t>(image), 9});
    }
    writer.append({frames, tiles});
  }

  fs::path write(const fs::path& file) const {
    NxmxWriter writer = start(file);
    for (std::size_t image = 0; image < images; ++image) append(writer, image);
    writer.commit();
    return file;
  }
};

template <class Number>
Number at(const Hdf5Node& dataset, const Hdf5Shape& place) {
  Number value{};
  dataset.read({place, Hdf5Shape(place.size(), 1)}, &value);
  return value;
}

// Modules 0, 1 and 3 of a Recording.
void expect_three_modules(const fs::path& path) {
  const Hdf5Node file = Hdf5Node::open_to_read(path);
  const Hdf5Node data = file.open("/entry/data/data");
  EXPECT_THAT(data.shape(), ElementsAre(2, 1031, 2065));
  EXPECT_EQ(at<std::int16_t>(data, {1, 513, 1029}), 1);
  EXPECT_EQ(at<std::int16_t>(data, {0, 517, 0}), 100);
  EXPECT_EQ(at<std::int16_t>(data, {1, 0, 1035}), -32768);
  EXPECT_EQ(at<std::int16_t>(data, {1, 1030, 2064}), 301);

  const Hdf5Node mask = file.open(kDetector + "pixel_mask");
  Hdf5Shape down;
  for (const std::uint64_t row : {0, 514, 517 + 254, 517 + 255, 517 + 256, 517 + 258, 517 + 259}) {
    down.push_back(at<std::uint32_t>(mask, {row, 1035 + 3}));
  }
  EXPECT_THAT(down, ElementsAre(1, 1, 0, 256 + 8, 256 + 8, 256, 0));
  Hdf5Shape across;
  for (const std::uint64_t column : {770, 771, 774, 775, 1029, 1030}) {
    across.push_back(at<std::uint32_t>(mask, {0, column}));
  }
  EXPECT_THAT(across, ElementsAre(0, 256, 256, 0, 0, 1));

  const Hdf5Node maps = file.open(kDetector + "calibration");
  EXPECT_EQ(at<float>(maps.open("pedestal_adu"), {3, 1, 511, 1023}), 3.5F);
  EXPECT_TRUE(std::isnan(at<float>(maps.open("pedestal_adu"), {2, 1, 0, 0})));
  EXPECT_TRUE(std::isnan(at<float>(maps.open("noise_adu"), {3, 1, 0, 0})));
  EXPECT_EQ(at<std::uint8_t>(maps.open("mask"), {3, 255, 3}), 8);

  EXPECT_EQ(file.open("/entry/images/frame_number").text(), "7, 9");
  EXPECT_EQ(file.open("/entry/images/frames_summed").text(), "2, 2");
  EXPECT_EQ(file.open("/entry/images/bunch_id").text(), "3, 3");
  EXPECT_EQ(file.open("/entry/images/missing_packets").text(), "0, 2, -1, 6, 0, 2, -1, 6");
  EXPECT_EQ(file.open("/entry/images/saturated_pixels").text(), "0, 0, -1, 0, 1, 1, -1, 1");
  EXPECT_EQ(file.open("/entry/processing/modules_taken").text(), "0, 1, 3");
  EXPECT_EQ(file.open(kDetector + "module_03/data_origin").text(), "517, 1035");
  EXPECT_EQ(file.open(kDetector + "module_03/data_size").text(), "514, 1030");
  EXPECT_EQ(file.open(kDetector + "saturation_value").text(), "32766");
  EXPECT_EQ(file.open(kDetector + "underload_value").text(), "-32767");
}

TEST(Nxmx, PutsEachModuleInItsPlaceAndInventsNothing) {
  const test::Scratch scratch;
  expect_three_modules(Recording{.taken = {0, 1, 3}}.write(scratch.path("a.h5")));
  const Hdf5Node file = Hdf5Node::open_to_read(scratch.path("a.h5"));
  EXPECT_EQ(file.open("/entry/instrument/beam/incident_wavelength").text(), "nan");
  EXPECT_EQ(file.open(kDetector + "distance").text(), "nan");
  EXPECT_EQ(file.open(kDetector + "beam_center_x").text(), "nan");
}

TEST(Nxmx, JoinsPartsOfAnyNameAndCanBeMoved) {
  const test::Scratch scratch;
  const fs::path folder = scratch.path("run");
  fs::create_directories(folder / "100%");
  join_nxmx({Recording{.taken = {0}}.write(folder / "%b %%.h5"),
             Recording{.taken = {1, 3}}.write(folder / "100%" / "b.h5")},
            folder / "all.h5");
  fs::rename(folder, scratch.path("50%b"));
  expect_three_modules(scratch.path("50%b/all.h5"));
  EXPECT_THAT(hdf5_sources(scratch.path("50%b/all.h5")),
              ElementsAre("%b %%.h5", "100%/b.h5", "100%/b.h5"));
}

TEST(Nxmx, RefusesPartsThatDoNotGoTogether) {
  const test::Scratch scratch;
  const fs::path first = Recording{.taken = {0}}.write(scratch.path("a.h5"));
  const auto refusal = [&](const fs::path& second) {
    return test::input_error([&] { join_nxmx({first, second}, scratch.path("all.h5")); });
  };
  const fs::path other = scratch.path("b.h5");
  EXPECT_THAT(refusal(first), HasSubstr("module 0 is also in"));
  EXPECT_THAT(refusal(Recording{.taken = {1}, .images = 1}.write(other)), HasSubstr("is 1 x 1031"));
  EXPECT_THAT(refusal(Recording{.taken = {1}, .first_frame = 8}.write(other)),
              HasSubstr("image 0: frame_number is 8"));
  Recording softer{.taken = {1}};
  softer.processing.photon_energy_kev = 8;
  EXPECT_THAT(refusal(softer.write(other)), HasSubstr("photon_energy_kev is 8"));
  EXPECT_THAT(refusal(scratch.write("c.h5", "text")), HasSubstr("c.h5: is not"));
  EXPECT_FALSE(fs::exists(scratch.path("all.h5")));
}

TEST(Nxmx, H5dumpFindsTheFilterTheGeometryAndEveryImage) {
  if (!find_program("h5dump")) GTEST_SKIP() << "no h5dump";
  const test::Scratch scratch;
  Recording run{.taken = {3},
                .experiment = {.start_time = "2024-02-28T23:59:00Z",
                               .sample_name = "5% {a} $b",
                               .photon_energy_kev = 6.1992099215,
                               .period_s = 0.25,
                               .beam_column = 35,
                               .beam_row = 617},
                .images = 514};
  run.processing.compress = true;
  const fs::path path = run.write(scratch.path("a.h5"));
  const auto dump = [&](const std::string& what, const std::string& name) {
    return run_command({"h5dump", what, name, path}).output;
  };
  EXPECT_THAT(dump("-pHd", "/entry/data/data"), HasSubstr("FILTER_ID 32008"));
  EXPECT_THAT(dump("-pHd", "/entry/data/data"), HasSubstr("PARAMS { 0 4 2 0 2 }"));
  EXPECT_THAT(dump("-a", kDetector + "module_03/module_offset/offset"), HasSubstr("-75, 7.5, 0"));
  EXPECT_THAT(dump("-d", "/entry/instrument/beam/incident_wavelength"), HasSubstr("(0): 2\n"));
  EXPECT_THAT(dump("-d", "/entry/sample/name"), HasSubstr("\"5% {a} $b\""));
  EXPECT_THAT(dump("-d", "/entry/end_time_estimated"), HasSubstr("2024-02-29T00:03:17Z"));
  const std::vector<double> numbers =
      Hdf5Node::open_to_read(path).open("/entry/images/frame_number").numbers();
  ASSERT_EQ(numbers.size(), 514U);
  for (std::size_t image = 0; image < 514; ++image) ASSERT_EQ(numbers[image], 7 + 2 * image);
}

TEST(Nxmx, LeavesNoFileWithoutACommitOrAfterAFailure) {
  const test::Scratch scratch;
  const Recording run{.taken = {0}};
  {
    NxmxWriter writer = run.start(scratch.path("a.h5"));
    run.append(writer, 0);
    EXPECT_THROW(Recording().append(writer, 1), std::logic_error);
    EXPECT_THROW(writer.commit(), MachineError);
  }
  EXPECT_TRUE(fs::is_empty(scratch.path("")));

  const std::uint64_t size_bytes = fs::file_size(run.write(scratch.path("a.h5")));
  fs::remove(scratch.path("a.h5"));
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const std::uint64_t room_bytes : Hdf5Shape{0, 1000, 1'000'000, 3'500'000, size_bytes - 1}) {
    const rlimit limit{room_bytes, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
    EXPECT_THROW(run.write(scratch.path("a.h5")), MachineError) << room_bytes;
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_TRUE(fs::is_empty(scratch.path(""))) << room_bytes;
  }
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(fs::file_size(run.write(scratch.path("a.h5"))), size_bytes);
}

}  // namespace
}  // namespace daqloop::formats::jungfrau
