#include <thread>

#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/jungfrau/recorded.hpp"
#include "daqloop/testbench/jungfrau/subject.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "support/recordings.hpp"
#include "testbench/jungfrau/process_fixture.hpp"

namespace daqloop::test {
namespace {

TEST_F(JungfrauProcess, ARunThatEndsEarlyPassesAndOneWithAHoleFails) {
  const fs::path master = RunFiles{.keys = {{"Total Frames", "10"}}}.write(folder_);
  Findings found = process(master);
  EXPECT_THAT(failures(found.checks), IsEmpty());
  EXPECT_EQ(found.metrics.at("frames"), 3);
  EXPECT_EQ(found.metrics.at("shortfall_frames"), 7);
  EXPECT_THAT(found.notes, Contains(HasSubstr("plans 10 frames, but only 3")));
  EXPECT_THAT(formats::Hdf5Node::open_to_read(data_).open("/entry/data/data").shape(),
              ElementsAre(3, 512, 1024));
  EXPECT_THAT(failures(process(master, {{"check.all_planned_frames", true}}).checks),
              ElementsAre(HasSubstr("planned_frames")));

  const RunFiles holed{.change = [](PortFrame& frame) { frame.number += frame.number / 3 * 4; }};
  found = process(holed.write(folder_), {{"input.first_frame", 1}});
  EXPECT_THAT(failures(found.checks),
              ElementsAre(AllOf(HasSubstr("missing_frames"), HasSubstr("4 of 6"))));
  EXPECT_EQ(pixel<std::uint16_t>(0, 0, 0), 1002);
}

TEST_F(JungfrauProcess, EachPortLandsAtItsRowAndColumn) {
  for (const std::size_t links : {1, 2}) {
    const fs::path master = RunFiles{2, 3, links, 1}.write(folder_, std::to_string(links));
    EXPECT_THAT(failures(process(master).checks), IsEmpty());
    for (std::size_t port = 0; port < 6 * links; ++port) {
      const std::size_t rows = 512 / links;
      EXPECT_TRUE(read<std::uint16_t>({{0, port % (2 * links) * rows, port / (2 * links) * 1024},
                                       {1, rows, 1024}}) ==
                  Module(rows * 1024, static_cast<std::uint16_t>(1001 + 100 * port)))
          << links << " links, port " << port;
    }
  }
}

TEST_F(JungfrauProcess, RanksShareTheChosenModulesAndSeeTheSameFrames) {
  const RunFiles run{4, 1, 1, 2, 10, {}, [](PortFrame& frame) {
                       frame.is_written = frame.port < 2 || frame.number == 2;
                     }};
  const fs::path master = run.write(folder_);
  const Findings found = process(master, {{"input.modules", "0-1, 3"}}, {.index = 1, .count = 2});
  EXPECT_EQ(found.metrics.at("frames"), 2);
  EXPECT_THAT(failures(found.checks), ElementsAre(HasSubstr("port d3 (row 3, column 0)")));
  EXPECT_EQ(pixel<std::uint16_t>(1, 3 * 512, 0), 1302);
  EXPECT_EQ(pixel<std::uint16_t>(1, 512, 0), 1102);
  EXPECT_EQ(pixel<std::uint16_t>(1, 0, 0), 0xFFFF);
  EXPECT_EQ(combine_metric("frames", {2, 2}), 2);
  EXPECT_EQ(combine_metric("lost_packets", {2, 3}), 5);
  for (const char* modules : {"4", "2-1", "1;2", "-1", ",", "0-", "3,0", "0-2,2"})
    EXPECT_THAT(refusal(master, {{"input.modules", modules}}), HasSubstr("input.modules"));
}

TEST_F(JungfrauProcess, ASilentLinkIsMaskedAndNamed) {
  Traffic traffic = frames_of(grid(1, 1, 2), 1, 2);
  std::erase_if(traffic, [](const Sent& sent) { return sent.row == 1; });
  const RunFiles run{.frames = 2,
                     .change = [](PortFrame& frame) { frame.is_written = frame.port == 0; }};
  for (const fs::path& file : {run.write(folder_), capture(traffic)}) {
    const Findings found = process(file, calibrated());
    EXPECT_THAT(failures(found.checks),
                ElementsAre(HasSubstr("128 of 128 packets were lost on port d1")));
    EXPECT_EQ(found.metrics.at("invalid_pixels"), kPixels);
    EXPECT_EQ(pixel<std::int16_t>(1, 255, 9), 0);
    EXPECT_EQ(pixel<std::int16_t>(1, 256, 9), INT16_MIN);
  }
  EXPECT_THAT(failures(process(capture(traffic), {{"check.allowed_loss_percent", 100}}).checks),
              IsEmpty());
}

TEST_F(JungfrauProcess, RefusesModesByName) {
  Traffic traffic = frames_of(grid(1, 1, 1), 1, 2);
  std::erase_if(traffic, [](const Sent& sent) { return sent.packet != 63 && sent.packet != 64; });
  EXPECT_THAT(refusal(capture(traffic)), HasSubstr("central 8 rows ever came: partial readout"));
  for (const auto& [first, second, cause] :
       {std::tuple(0x0F00, 0x0000, "storage cell"), std::tuple(0x0500, 0x0500, "storage cell 5"),
        std::tuple(0x0F00, 0x0F02, "fixed gain"),
        std::tuple(0x0F00, 0x0F01, "number 2: the mode changes")}) {
    const RunFiles run{.frames = 2, .change = [a = first, b = second](PortFrame& frame) {
                         frame.daq_info = frame.number == 1 ? a : b;
                       }};
    EXPECT_THAT(refusal(run.write(folder_)), HasSubstr(cause));
  }
  EXPECT_EQ(process(folder_ / "run_master_7.json", {{"input.frames", 1}}).metrics.at("frames"), 1);
  const RunFiles run{.frames = 2,
                     .change = [](PortFrame& frame) { frame.exposure_100ns <<= frame.number; }};
  EXPECT_THAT(failures(process(run.write(folder_)).checks),
              ElementsAre(HasSubstr("steady_exposure")));
}

TEST_F(JungfrauProcess, MarkersStayDistinctAloneAndInSums) {
  Module frames(2 * kPixels, 1000 + 3 * 400);
  const Module first{
      0xC000, 0xFFFF, 0x8000, 0xC000, 0x4000 + 13000 - 20 * 50, 0xC000 + 14000 - 9000, 200};
  std::copy(first.begin(), first.end(), frames.begin());
  frames[kPixels + 3] = 0x8000;
  const fs::path file = saved(folder_ / "frames.bin", bytes_of(frames));
  EXPECT_THAT(failures(process(file, calibrated()).checks), IsEmpty());
  EXPECT_THAT(read<std::int16_t>({{0, 0, 0}, {1, 1, 8}}),
              ElementsAre(INT16_MAX, INT16_MIN, INT16_MIN, INT16_MAX, 50, 9000, -2, 3));
  EXPECT_THAT(failures(process(file, calibrated({{"output.frames_per_image", 2}})).checks),
              IsEmpty());
  EXPECT_THAT(read<std::int32_t>({{0, 0, 0}, {1, 1, 8}}),
              ElementsAre(INT32_MAX, INT32_MIN, INT32_MIN, INT32_MIN, 53, 9003, 1, 6));
}

TEST_F(JungfrauProcess, EachModuleGetsItsOwnMapsInEveryLayout) {
  const fs::path file = planes<std::uint16_t>("frames.bin", {3000, 0x4000 + 12000});
  const std::string by_module = planes<double>("a.bin", {40, -2, -0.1, 50, -4, -0.2});
  const std::string by_stage = planes<double>("b.bin", {40, 50, -2, -4, -0.1, -0.2});
  const Texts each{planes<double>("c.bin", {40, -2, -0.1}),
                   planes<double>("d.bin", {50, -4, -0.2})};
  for (const auto& [gains, pedestals] : std::vector<std::pair<Value, Texts>>{
           {by_module,
            {planes<float>("G0.bin", {1000, 2000}), planes<float>("G1.bin", {13000, 13200}),
             planes<float>("G2.bin", {14000, 14200})}},
           {by_stage,
            {planes<float>("m0.bin", {1000, 13000, 14000}),
             planes<float>("m1.bin", {2000, 13200, 14200})}},
           {each, {planes<float>("all.bin", {1000, 13000, 14000, 2000, 13200, 14200})}}}) {
    process(file, {{kGains, gains}, {kPedestals, pedestals}, {"input.module_rows", 2}});
    EXPECT_FLOAT_EQ(pixel<float>(0, 511, 0), 2000 / 40.F);
    EXPECT_FLOAT_EQ(pixel<float>(0, 512, 0), 1200 / 4.F);
  }
  EXPECT_THAT(refusal(file, calibrated({{"input.module_rows", 2}})),
              HasSubstr("the detector has 2 module(s)"));
  EXPECT_THAT(
      refusal(file, calibrated({{"input.module_rows", 2},
                                {kGains, planes<double>("e.bin", {40, -2, -0.1, 100, -2, -0.1})}})),
      HasSubstr("one module with high gain"));
}

TEST_F(JungfrauProcess, HighGainTakesItsOwnPlaneAndItsOwnDarks) {
  const std::string run = run_of("run", {4000}, 0x0F01);
  const std::string normal = run_of("normal", {1000}), high = run_of("high", {2000}, 0x0F01);
  const std::string gains = planes<double>("four.bin", {40, -2, -0.1, 100});
  process(run, calibrated({{kGains, gains}, {kPedestals, Texts{normal, high}}}));
  EXPECT_EQ(pixel<std::int16_t>(0, 0, 0), 2);
  EXPECT_THAT(refusal(normal, {{kPedestals, data_.string()}}),
              HasSubstr("pedestals are for high gain"));
  EXPECT_THAT(refusal(run, calibrated()), HasSubstr("gains.bin: has no HG0 plane"));
  EXPECT_THAT(refusal(run, {{kPedestals, normal}}), HasSubstr("stage 0 are in normal gain"));
  EXPECT_THAT(refusal(normal, {{"calibration.high_gain", true}}), HasSubstr("say normal gain"));
  process(planes<std::uint16_t>("bare.bin", {4000}),
          calibrated({{kGains, gains}, {"calibration.high_gain", true}}));
  EXPECT_EQ(pixel<std::int16_t>(0, 0, 0), 3);
}

TEST_F(JungfrauProcess, DarkRunsGiveMapsThatALaterRunCanUse) {
  const std::string run = run_of("run", {2000, 0x4000 + 12000, 0xC000 + 13000});
  const std::string mixed = run_of("mixed", {1000, 0x4000 + 13000, 1003});
  const Findings found =
      process(run, {{kPedestals, Texts{mixed, (folder_ / "mixed_d0_f0_7.raw").string()}}});
  EXPECT_THAT(found.notes, Contains(HasSubstr("stages 0, 1 and 2: 2, 1, 0")));
  EXPECT_THAT(found.notes, Contains(HasSubstr("stage 2 has no pedestals")));
  const fs::path earlier = folder_ / "earlier.h5";
  fs::copy_file(data_, earlier);
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_THAT(read<float>({{0, 500, 7}, {3, 1, 1}}), ElementsAre(998.5, -1000, testing::IsNan()));
    if (pass == 0) process(run, {{kPedestals, earlier.string()}});
  }
  const std::string longer = run_of("longer", {1000}, 0x0F00, "\"1ms\"");
  EXPECT_THAT(refusal(run, {{kPedestals, longer}}), HasSubstr("its exposure is 1000 us"));
  EXPECT_THAT(refusal(longer, {{kPedestals, earlier.string()}}),
              HasSubstr("its exposure is 10 us"));
  EXPECT_THAT(refusal(run, {{kPedestals, Texts{mixed, earlier.string()}}}),
              HasSubstr("either maps or dark runs"));

  const RunFiles lit{.change = [](PortFrame& frame) {
    for (std::size_t at = frame.number; at < frame.words.size(); at += 100) frame.words[at] += 500;
  }};
  EXPECT_THAT(refusal(run, {{kPedestals, lit.write(folder_, "lit").string()}}),
              HasSubstr("it is not dark: 2.0%"));
  Module spot(kPixels, 2000);
  std::fill_n(spot.begin(), kPixels / 20, 4000);
  EXPECT_THAT(refusal(run, {{kPedestals, saved(folder_ / "spot.bin", bytes_of(spot)).string()}}),
              HasSubstr("lie 2000 ADU or more above"));
}

TEST_F(JungfrauProcess, RefusesCalibrationsAndSettingsThatMakeNoSense) {
  const fs::path file = planes<std::uint16_t>("frame.bin", {1400});
  const std::string g0 = planes<float>("pedeG0.bin", {1000}),
                    g1 = planes<float>("pedeG1.bin", {13000}),
                    g2 = planes<float>("pedeG2.bin", {14000});
  const std::string gains = planes<double>("gains.bin", {40, -2, -0.1});
  const std::string unsigned_gains = planes<double>("unsigned.bin", {40, 2, 0.1});
  for (const auto& [settings, cause] : std::vector<std::pair<Settings, std::string>>{
           {{{kGains, saved(folder_ / "cut.bin", std::string(1000, 'x')).string()}},
            "cut.bin: has 1000 bytes, expected 12582912"},
           {{{kGains, planes<double>("two.bin", {40, -2})}},
            "two.bin: has 8388608 bytes (2 planes), expected 12582912"},
           {{{kGains, unsigned_gains}}, "must be signed"},
           {{{kGains, planes<double>("inverse.bin", {0.025, -0.5, -10})}}, "reciprocal"},
           {{{kGains, planes<double>("levels.bin", {2000, 13000, 14000})}}, "swapped"},
           {{{kPedestals, gains}}, "gains, not pedestals"},
           {{{kPedestals, Texts{g0, g2, g1}}}, "pedeG2.bin: its name says stage 2"},
           {{{kPedestals, planes<float>("order.bin", {13000, 1000, 14000})}},
            "order of the stages"},
           {{{kGains, gains}}, "of no use without calibration.pedestals"},
           {{{kGains, gains}, {kPedestals, g0}, {"output.unit", "photons"}},
            "needs photon_energy_kev"},
           {{{kPedestals, g0}, {"output.unit", "kev"}}, "needs calibration.gains"},
           {{{kPedestals, g0}, {"mask.hot_adu", 100}}, "has no effect"},
           {{{kPedestals, g0}, {"output.count_bits", 32}}, "only for output.unit = photons"},
           {{{kPedestals, g0}, {"tracking.frames", 100}}, "power of two"},
           {{{"tracking.sigmas", 3}}, "has no effect"},
           {{{"output.frames_per_image", 2}}, "needs calibration.pedestals"},
           {{{"input.first_frame", 1}}, "has 1 frames"},
           {{{"experiment.start_time", "today"}}, "must be UTC"}}) {
    EXPECT_THAT(refusal(file, settings), HasSubstr(cause));
  }
  EXPECT_THAT(
      process(file,
              {{kGains, unsigned_gains}, {kPedestals, g0}, {"calibration.allow_unusual", true}})
          .notes,
      Contains(HasSubstr("must be signed")));
}

TEST_F(JungfrauProcess, PedestalsThatDoNotFitFailACheck) {
  const Settings settings{{kPedestals, planes<float>("maps.bin", {2000})}};
  EXPECT_THAT(failures(process(planes<std::uint16_t>("a.bin", {1800}), settings).checks),
              ElementsAre(HasSubstr("negative_pixels")));
  EXPECT_THAT(failures(process(planes<std::uint16_t>("a.bin", {0x5000}), settings).checks),
              ElementsAre(HasSubstr("invalid_pixels")));
}

TEST_F(JungfrauProcess, OnlyWhatThePacketMaskLacksIsLeftOutOfTheInvalidShare) {
  // One frame of 40 has 500 rows of 0xFFFF.
  const RunFiles run{1, 1, 1, 40, 100, {}, [](PortFrame& frame) {
                       if (frame.number == 1) frame.lost = {0, 1};
                       if (frame.number == 3) std::fill_n(frame.words.begin(), 500 * 1024, 0xFFFF);
                     }};
  const fs::path master = run.write(folder_);
  const fs::path blank = planes<std::uint16_t>("blank.bin", {0xFFFF, 0xFFFF});
  const auto has = [](const char* text) { return Contains(HasSubstr(text)); };
  for (const Settings& settings : {Settings{}, calibrated()}) {
    EXPECT_THAT(process(master, settings).notes,
                has("512000 of 20963328 readings of module 0 are invalid"));
    EXPECT_THAT(failures(process(blank, settings).checks), has("1048576 of 1048576 readings"));
  }
  EXPECT_THAT(failures(process(blank, calibrated()).checks), has("negative_pixels"));
  EXPECT_THAT(
      failures(process(master, calibrated({{"input.frames", 4}, {"output.frames_per_image", 4}}))
                   .checks),
      has("503808 of 516096 readings"));

  Module frame(kPixels, 1000);
  std::fill_n(frame.begin(), kPixels / 8, 0x8000);  // A dead chip's share.
  EXPECT_THAT(failures(process(saved(blank, bytes_of(frame))).checks), IsEmpty());
  std::fill_n(frame.begin(), kPixels / 4, 0x8000);
  EXPECT_THAT(failures(process(saved(blank, bytes_of(frame))).checks), has("131072 of 524288"));
}

TEST_F(JungfrauProcess, NegativeReadingsAreJudgedByTheTrackedPedestals) {
  Module levels;
  for (std::uint16_t level = 2000; level > 1600; level -= 40) levels.push_back(level);
  const fs::path file = planes("drift.bin", levels);
  Settings settings{{kPedestals, planes<float>("maps.bin", {2000})}};
  EXPECT_THAT(failures(process(file, settings).checks), ElementsAre(HasSubstr("12534 of 20890")));
  settings["tracking.frames"] = 2;
  EXPECT_THAT(failures(process(file, settings).checks), IsEmpty());
  settings["tracking.frames"] = 64;  // Too slow to follow.
  EXPECT_THAT(failures(process(file, settings).checks), ElementsAre(HasSubstr("negative_pixels")));
}

TEST_F(JungfrauProcess, PartsThatAnEarlierRunLeftAreNotTaken) {
  for (const std::uint64_t frames : {2, 3}) {
    std::ignore = RunFiles{.frames = 6, .frames_per_part = 2}.write(folder_);
    const RunFiles run{.frames = frames, .frames_per_part = 2, .keys = {{"Total Frames", "9"}}};
    const Findings found = process(run.write(folder_));
    EXPECT_EQ(found.metrics.at("frames"), frames);
    EXPECT_THAT(found.notes, Contains(HasSubstr("as if an earlier run left it")));
    EXPECT_THAT(failures(found.checks), IsEmpty());
  }
  const RunFiles crashed{
      1, 1, 2, 2, 2, {{"Frames in File", "0"}}, [](PortFrame& frame) { frame.time_100ns = 900; }};
  std::ignore = RunFiles{1, 1, 2, 4, 2, {}, [](PortFrame& frame) { frame.time_100ns = 5; }}.write(folder_, "b");
  const Findings found = process(crashed.write(folder_, "b"));
  EXPECT_EQ(found.metrics.at("frames"), 4);
  EXPECT_THAT(found.notes, Contains(HasSubstr("b_d0_f1_7.raw: starts at frame number 3 after 2")));

  // The master file counts the first port, which here lost the last frame.
  const RunFiles lossy{1, 1, 2, 3, 2, {{"Frames in File", "2"}}, [](PortFrame& frame) {
                         frame.is_written = frame.port == 1 || frame.number < 3;
                       }};
  EXPECT_EQ(process(lossy.write(folder_, "c")).metrics.at("lost_packets"), 64);
}

TEST_F(JungfrauProcess, TimesAreThoseOfTheFramesThatAreWritten) {
  const auto field = [&](const std::string& name) {
    return formats::Hdf5Node::open_to_read(data_).open("/entry/" + name);
  };
  const auto span = [&] {
    return field("start_time").text() + field("end_time_estimated").text().substr(10);
  };
  const auto period_s = [&] { return field("instrument/detector/frame_time").numbers().at(0); };
  const auto run = [&](const char* period, std::vector<std::uint64_t> times_s) {
    return RunFiles{
        1,
        1,
        1,
        4,
        10,
        {{"Period", period}},
        [&](PortFrame& frame) { frame.time_100ns = times_s[frame.number - 1] * 10'000'000; }}
        .write(folder_);
  };
  for (const auto& times_s : {std::vector<std::uint64_t>(4), {5, 15, 25, 35}}) {
    process(run("\"10s\"", times_s), {{"input.first_frame", 2}});
    EXPECT_EQ(span(), "2024-02-06T08:29:09ZT08:29:29Z");  // The last frame is at 08:29:19.
    process(run("\"10s\"", times_s), {{"input.frames", 2}});
    EXPECT_EQ(span(), "2024-02-06T08:28:49ZT08:29:09Z");
  }
  EXPECT_THAT(process(run("\"2ms\"", {0, 1, 2, 3})).notes, Contains(HasSubstr("1e+06 us apart")));
  EXPECT_EQ(period_s(), 1);
  EXPECT_THAT(process(run("\"2ms\"", {0, 1, 2, 30})).notes, Contains(HasSubstr("unevenly")));
  EXPECT_THAT(period_s(), testing::IsNan());
  EXPECT_EQ(span(), "2024-02-06T08:28:49ZT08:29:20Z");
  process(run("\"0ns\"", {0, 0, 0, 0}));
  EXPECT_THAT(period_s(), testing::IsNan());
  EXPECT_THAT(process(run_of("long", {1000}, 0x0F00, "\"500us\"")).notes,
              Contains(HasSubstr("exposure is 500 us, but the headers' is 10 us")));

  formats::CaptureWriter writer(folder_ / "timed.pcap");
  for (const Sent& sent : frames_of(grid(1, 1, 1), 1, 2)) {
    Bytes bytes = sent.bytes();
    const std::uint64_t time_100ns = std::uint64_t{bytes[0]} * 20'000'000;
    std::memcpy(&bytes[24], &time_100ns, sizeof time_100ns);
    writer.write(1'700'000'000'500'000'000,
                 reference::udp_frame({1, 1, 32410}, {2, 2, 50001}, bytes));
  }
  writer.flush();
  process(folder_ / "timed.pcap");
  EXPECT_EQ(span(), "2023-11-14T22:13:20ZT22:13:25Z");
  EXPECT_EQ(period_s(), 2);
}

TEST_F(JungfrauProcess, AnInterruptedRunKeepsItsImagesAndSaysSo) {
  const fs::path file = planes<std::uint16_t>("long.bin", {1234});
  fs::resize_file(file, 2 * kPixels * 1000);
  const testbench::Interruptions interruptions;
  const std::jthread user([&](const std::stop_token& stop) {
    for (std::error_code gone; !stop.stop_requested(); std::this_thread::yield()) {
      for (const auto& entry : fs::directory_iterator(folder_)) {
        if (entry.path() != file && entry.file_size(gone) > 4 * kPixels)
          return void(std::raise(SIGINT));
      }
    }
  });
  const Findings found = process(file);
  EXPECT_THAT(failures(found.checks), ElementsAre(HasSubstr("completed")));
  const auto written = formats::Hdf5Node::open_to_read(data_);
  EXPECT_EQ(written.open("/entry/data/data").shape()[0], found.metrics.at("frames"));
  EXPECT_EQ(pixel<std::uint16_t>(0, 0, 0), 1234);
  EXPECT_THAT(read_file(data_, 2ULL << 30).find("The run was interrupted"),
              testing::Ne(std::string::npos));
}

TEST_F(JungfrauProcess, OnlyUntouchedSideFilesThatAreNoInputsAreSetAside) {
  Findings found{.tables = {{"ports", {}}}};
  found.text_files = {{"edited.toml", "a"}, {"input.csv", "b"}, {"with space.toml", "c"}};
  testbench::write_output(folder_, {.results = {{.findings = found}}, .streamed = true});
  saved(folder_ / "edited.toml", "mine");
  saved(folder_ / "spectrum.csv", "mine");
  testbench::set_aside_side_files(folder_, {folder_ / "." / "input.csv"});
  for (const char* name : {"edited.toml", "spectrum.csv", "input.csv", "ports.csv.previous",
                           "with space.toml.previous"})
    EXPECT_TRUE(fs::exists(folder_ / name)) << name;
  EXPECT_FALSE(fs::exists(folder_ / "ports.csv"));
}

TEST_F(JungfrauProcess, ACalibrationForMoreModulesQuestionsTheGridOfBareFrames) {
  const Settings two{
      {kPedestals, planes<float>("maps.bin", {1000, 13000, 14000, 1000, 13000, 14000})}};
  EXPECT_THAT(refusal(planes<std::uint16_t>("a.bin", {1000, 1000}), two),
              HasSubstr("input.module_columns"));
}

TEST_F(JungfrauProcess, PicturesShowEveryStageAndThePeakAndCountPixels) {
  Module frame(kPixels, 1000);
  std::fill_n(frame.begin(), kPixels / 4, 0x4000 + 12000);
  frame[9] = 0xC000 + 3000;  // 11000 photons.
  const Findings found = process(saved(folder_ / "a.bin", bytes_of(frame)), calibrated());
  for (const auto& [title, top] :
       {std::pair("Highest gain stage", ">2<"), std::pair("Brightest", ">4<")}) {
    EXPECT_THAT(found.svg_figures, Contains(AllOf(HasSubstr(title), HasSubstr(top),
                                                  HasSubstr(">1000<"), Not(HasSubstr("beyond")))));
  }
}

TEST_F(JungfrauProcess, TrackingWithoutANoiseMapTakesTheParameter) {
  const fs::path file = planes<std::uint16_t>("a.bin", {2080, 2080});
  Settings settings{{kPedestals, planes<float>("maps.bin", {2000})}, {"tracking.frames", 4}};
  EXPECT_THAT(failures(process(file, settings).checks), IsEmpty());
  EXPECT_EQ(pixel<float>(1, 0, 0), 60);
  settings["calibration.noise_adu"] = 19;
  process(file, settings);
  EXPECT_EQ(pixel<float>(1, 0, 0), 80);
}

TEST_F(JungfrauProcess, ARecordingIsAScenariosSource) {
  ParameterTable table = process_parameters();
  table.push_back(Parameter::path("source.recording", Owner::source, ""));
  Traffic traffic = frames_of(grid(1, 2, 1), 1, 3);
  std::erase(traffic, Sent{2, 0, 1, 127});
  const RunFiles run{1, 2, 1, 3, 10, {}, [](PortFrame& frame) {
                       if (frame.port == 1 && frame.number == 2) frame.lost = {127};
                     }};
  for (const auto& [file, word] :
       {std::pair(capture(traffic), 1100), std::pair(run.write(folder_), 1102)}) {
    Parameters parameters(table);
    parameters.set("source.recording", file.string(), "test");
    const auto subject = recorded_subject(parameters, {}, 2, kernels::Backend::cpu);
    EXPECT_EQ(subject->frames(), 2U);
    EXPECT_EQ(subject->setup().detector.links, 2U);
    ASSERT_EQ(subject->setup().detector.module_columns, 2U);
    Module words(2 * kPixels);
    subject->expose(words);
    subject->expose(words);
    EXPECT_EQ(words[kPixels + 9], word);
    EXPECT_EQ(std::count(words.end() - 4096, words.end(), kLostWord), 4096);
  }
}

TEST_F(JungfrauProcess, TheRealFrameConvertsToPsisResult) {
  SKIP_WITHOUT_RECORDINGS();
  const std::string real = recordings() / "jungfrau";
  const Findings found = process(
      real + "/mod5_raw0.bin",
      {{kGains, real + "/derived_gainMaps_mod5.bin.xz"},
       {"photon_energy_kev", 12.4},
       {kPedestals,
        Texts{real + "/mod5_pedeG0.bin", real + "/mod5_pedeG1.bin", real + "/mod5_pedeG2.bin"}}});
  EXPECT_THAT(failures(found.checks), IsEmpty());
  EXPECT_THAT(found.notes, Not(Contains(HasSubstr("Warning"))));
  std::vector<float> psi(kPixels);
  std::memcpy(psi.data(), read_file(real + "/mod5_conv0.bin").data(), 4 * kPixels);
  const auto counts = read<std::int16_t>({{0, 0, 0}, {1, 512, 1024}});
  std::size_t equal = 0;
  for (std::size_t at = 0; at < kPixels; ++at) equal += counts[at] == std::lround(psi[at]) ? 1 : 0;
  EXPECT_EQ(equal, 524267U);
  EXPECT_THAT(refusal(real + "/mod5_raw0.bin", {{kPedestals, real + "/mod5_raw0.bin"}}),
              HasSubstr("it is not dark"));
  EXPECT_EQ(found.metrics.at("saturated_pixels"), 3);
  EXPECT_EQ(found.metrics.at("invalid_pixels"), kPixels - 524267 - 3);
}

}  // namespace
}  // namespace daqloop::test
