#include "daqloop/testbench/optical/process.hpp"

#include <gmock/gmock.h>

#include "daqloop/core/random.hpp"
#include "daqloop/formats/hdf5_node.hpp"
#include "daqloop/testbench/optical/process_checks.hpp"
#include "daqloop/testbench/optical/process_output.hpp"
#include "support/checks.hpp"
#include "support/errors.hpp"
#include "support/recordings.hpp"
#include "testbench/optical/wave_file.hpp"

namespace daqloop::testbench::optical {
namespace {

using test::plane_wave;
using testing::Contains;
using testing::ContainsRegex;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsNan;
using testing::Not;
using testing::Pointwise;
using Settings = std::map<std::string, Value>;

class ProcessOptical : public testing::Test {
 protected:
  template <class Sample>
  void record(const test::SampleAt& sample_at, test::VideoShape shape = {}) {
    test::write_npy<Sample>(file_, shape, sample_at);
  }
  // One frame a pixel, so that shifted traces are equal, and the filter must change nothing.
  static test::SampleAt wave(double rest, double amplitude, double frames_a_pixel = 1) {
    return [=](std::size_t frame, std::size_t, std::size_t column) {
      return rest + amplitude * plane_wave(frame, column, frames_a_pixel);
    };
  }

  void run(const Settings& settings = {}) {
    parameters_ = Parameters(process_parameters());
    for (const auto& [name, value] : settings) parameters_.set(name, value, "test");
    found_ = process({.file = file_, .data_file = folder_.path() / "data.h5"}, parameters_);
    EXPECT_THAT(test::failures(found_.checks), IsEmpty());
  }
  std::string refusal(const Settings& settings) {
    return test::input_error([&] { run(settings); });
  }
  [[nodiscard]] std::vector<double> dataset(const std::string& path) const {
    return formats::Hdf5Node::open_to_read(folder_.path() / "data.h5").open(path).numbers();
  }
  [[nodiscard]] std::string notes() const { return fmt::to_string(fmt::join(found_.notes, "\n")); }
  [[nodiscard]] double metric(const std::string& name) const { return found_.metrics.at(name); }

  // In a row of the default shape, away from the ends of the video.
  void expect_video(const test::SampleAt& truth, std::size_t row, double tolerance) const {
    const std::vector<double> video = dataset("/video");
    ASSERT_EQ(video.size(), 300U * 9 * 12);
    for (std::size_t frame = 10; frame < 290; ++frame) {
      for (std::size_t column = 0; column < 12; ++column) {
        ASSERT_NEAR(video[(frame * 9 + row) * 12 + column], truth(frame, row, column), tolerance)
            << "frame " << frame << ", column " << column;
      }
    }
  }

  TemporaryFolder folder_;
  std::filesystem::path file_ = folder_.path() / "video.npy";
  Parameters parameters_{process_parameters()};
  Findings found_;
};

TEST_F(ProcessOptical, MeasuresAWaveInTheUnitsThatAreGiven) {
  record<std::uint16_t>(wave(30000, -2000));
  run({{"input.frame_rate_hz", 500.0}, {"input.pixel_mm", 0.4}});
  EXPECT_EQ(metric("frames"), 300);
  EXPECT_EQ(metric("beats"), 3);
  // A quarter of a frame, for the smoothing of the trace's corners.
  EXPECT_NEAR(metric("apd80_ms"), 80, 0.5);
  EXPECT_NEAR(metric("apd50_ms"), 68, 0.5);
  EXPECT_NEAR(metric("rise_ms"), 8, 0.5);
  EXPECT_NEAR(metric("cycle_length_ms"), 200, 0.1);
  EXPECT_NEAR(metric("velocity_cm_s"), 20, 0.1);
  EXPECT_EQ(metric("frame_rate_assumed"), 0);
  EXPECT_THAT(dataset("/maps/earliest_ms"), Pointwise(DoubleNear(0.1), {60, 260, 460}));
  EXPECT_NEAR(dataset("/maps/activation_ms").at(2 * 108 + 12 + 7), 14, 0.1);
  EXPECT_EQ(dataset("/delays/right_frames").at(13), 1);
  EXPECT_THAT(dataset("/delays/down_frames"), Each(0));
  EXPECT_EQ(found_.tables.at("beats").rows.size(), 3U);
  EXPECT_THAT(notes(), HasSubstr("Motion is not corrected"));
  EXPECT_THAT(notes(), Not(HasSubstr("Warning")));

  run({{"input.first_frame", 100}, {"input.frames", 110}});
  EXPECT_THAT(dataset("/maps/earliest_ms"), Pointwise(DoubleNear(0.1), {30}));
  EXPECT_THAT(metric("velocity_cm_s"), IsNan());
  EXPECT_THAT(notes(), HasSubstr("ASSUMED"));
  EXPECT_EQ(parameters_.number("input.frame_rate_hz"), 1000);
  EXPECT_THAT(refusal({{"input.first_frame", 300}}), HasSubstr("has 300 frame"));
  EXPECT_THAT(refusal({{"input.first_frame", 1}, {"input.frames", 300}}), HasSubstr("has 300"));
}

TEST_F(ProcessOptical, GivesEachKindOfSampleBackInItsOwnUnits) {
  const auto expect_same = [&]<class Sample>(Sample, double rest, double amplitude, double step) {
    SCOPED_TRACE(rest);
    record<Sample>(wave(rest, amplitude));
    run({{"drift.order", 0}});
    expect_video(wave(rest, amplitude), 4, step);
    EXPECT_EQ(metric("kept_pixels"), 108);
    EXPECT_NEAR(metric("amplitude") / std::abs(amplitude), 1, 0.02);
  };
  expect_same(std::uint8_t{}, 100, 100, 1e-3);
  expect_same(std::int16_t{}, -500, 1000, 1e-2);
  expect_same(std::int32_t{}, 1e6, -1000, 0.1);
  expect_same(float{}, 0, -0.05, 0.05 / 65535);
  expect_same(double{}, 3e-9, 1e-9, 1e-9 / 65535);
}

TEST_F(ProcessOptical, KeepsOutliersAndNanFromTheOtherPixels) {
  record<float>([](std::size_t frame, std::size_t row, std::size_t column) {
    if (frame == 77 && row == 0 && column < 3)
      return std::array<double, 3>{NAN, INFINITY, 1e20}[column];
    return 0.05 * plane_wave(frame, column, 1);
  });
  run({{"drift.order", 0}});
  EXPECT_THAT(notes(), HasSubstr("2 NaN or infinite, first in frame 77"));
  EXPECT_THAT(notes(), HasSubstr("Warning: 1 pixel(s) have samples so far out"));
  expect_video(wave(0, 0.05), 4, 0.05 / 256);
  const std::vector<double> video = dataset("/video");
  EXPECT_EQ(std::count_if(video.begin(), video.end(), [](double x) { return !std::isfinite(x); }),
            600);

  // A signal so brief that most frames lack it.
  record<float>([](std::size_t frame, std::size_t row, std::size_t) {
    return frame == 77 && row == 0 ? 1e20 : frame / 7 == 20 ? 0.05 : 0;
  });
  run({{"drift.order", 0}, {"filter.max_delay_frames", 0.0}});
  EXPECT_NEAR(dataset("/video").at(143 * 108 + 60), 0.05, 0.05 / 256);

  record<float>([](std::size_t frame, std::size_t, std::size_t) { return frame == 0 ? NAN : 1; });
  EXPECT_THAT(refusal({}), HasSubstr("every pixel is NaN"));
}

TEST_F(ProcessOptical, RemovesDrift) {
  record<std::uint16_t>([](std::size_t frame, std::size_t, std::size_t column) {
    return 20000 - 2.0 * static_cast<double>(frame) + 2000 * plane_wave(frame, column, 0);
  });
  run();
  expect_video(wave(20000, 2000, 0), 4, 30);  // A twentieth of the drift.
}

TEST_F(ProcessOptical, MasksBackgroundAndSaturationButNotDimTissue) {
  record<std::uint16_t>([](std::size_t frame, std::size_t row, std::size_t column) {
    const double level = row == 0 ? 200 : row == 1 ? 1000 : 10000;
    return row == 8 ? 65535 : level * (1 + 0.1 * plane_wave(frame, column, 1));
  });
  const auto kept_rows = [&](const Settings& settings) {
    run(settings);
    std::string rows;
    for (std::size_t row = 0; row < 9; ++row) rows += dataset("/mask").at(row * 12) > 0 ? '1' : '0';
    return rows;
  };
  EXPECT_EQ(kept_rows({}), "011111110");
  EXPECT_EQ(kept_rows({{"mask.threshold_percent", 20.0}}), "001111110");
  const std::string mask = folder_.path() / "mask.npy";
  test::write_npy<std::uint8_t>(mask, {1, 9, 12}, [](auto, auto row, auto) { return row < 4; });
  EXPECT_EQ(kept_rows({{"mask.file", mask}}), "111100000");
  EXPECT_EQ(kept_rows({{"mask.file", mask}, {"mask.marks", "background"}}), "000011110");
  EXPECT_THAT(refusal({{"mask.file", file_.string()}}), HasSubstr("must have one of 9 x 12"));
  EXPECT_THAT(refusal({{"mask.marks", "background"}}), HasSubstr("needs mask.file"));
  record<float>(wave(0, 1));
  EXPECT_THAT(refusal({{"mask.threshold_percent", 20.0}}), HasSubstr("not a brightness"));
}

TEST_F(ProcessOptical, GivesDefinedResultsForVideosWithNothingToMap) {
  for (const test::VideoShape shape :
       {test::VideoShape{1, 4, 5}, {3, 1, 1}, {2, 1, 7}, {200, 5, 1}}) {
    for (const double slope : {0, 1}) {
      SCOPED_TRACE(fmt::format("{} frames, slope {}", shape.frames, slope));
      record<std::uint8_t>(
          [&](auto frame, auto, auto) { return 7 + slope * static_cast<double>(frame); }, shape);
      run({{"drift.order", 0}});
      const std::vector<double> video = dataset("/video");
      ASSERT_EQ(video.size(), shape.frames * shape.rows * shape.columns);
      EXPECT_NEAR(video.back(), 7 + slope * static_cast<double>(shape.frames - 1), 1e-3);
      EXPECT_EQ(metric("beats"), 0);
      EXPECT_THAT(metric("apd80_ms"), IsNan());
      EXPECT_THAT(notes(), HasSubstr("no whole beat"));
    }
  }
}

TEST_F(ProcessOptical, GivesTheSameFileInAnyMemory) {
  record<std::uint16_t>(wave(3000, 1000, 0.7), {500, 20, 21});
  run({{"filter.window_frames", 200}});
  const std::string roomy = read_file(folder_.path() / "data.h5");
  run({{"filter.window_frames", 200}, {"host.memory_mb", 2}});
  EXPECT_TRUE(read_file(folder_.path() / "data.h5") == roomy);
  record<std::uint8_t>(wave(30, 10), {1, 300, 300});
  EXPECT_THAT(refusal({{"host.memory_mb", 2}}), HasSubstr("need host.memory_mb = "));
}

TEST_F(ProcessOptical, WarnsOfAWaveThatIsSlowerThanTheLimit) {
  record<std::uint16_t>(wave(3000, 1000, 5));
  run({{"filter.max_delay_frames", 4.0}});
  EXPECT_THAT(notes(), HasSubstr("in 100% of the image, the wave takes about 4"));
  run({{"filter.max_delay_frames", 6.0}});
  EXPECT_THAT(notes(), Not(HasSubstr("the wave takes")));
}

TEST_F(ProcessOptical, ChoosesDelaySettingsForNoiseUnlessTheyAreSet) {
  Random random(1, "noise");
  const auto record_noisy = [&](std::size_t first_noisy_row) {
    record<std::uint16_t>(
        [&](std::size_t frame, std::size_t row, std::size_t column) {
          return wave(5000, 1000, 0.3)(frame, row, column) +
                 (row < first_noisy_row ? 0 : 500 * random.normal());
        },
        {600, 20, 20});
  };
  const auto delay_error_frames = [&] {
    double squares = 0;
    for (const double delay : dataset("/delays/down_frames")) squares += delay * delay;
    return std::sqrt(squares / 400);
  };
  record_noisy(0);
  run({{"filter.smoothing_frames", 1.5}, {"filter.max_delay_frames", 4.0}});
  EXPECT_EQ(parameters_.number("filter.max_delay_frames"), 4);
  EXPECT_THAT(notes(), HasSubstr("delays are uncertain"));
  EXPECT_THAT(notes(), Not(HasSubstr("chosen from the data")));
  const double error_frames = delay_error_frames();
  run();
  EXPECT_THAT(notes(),
              HasSubstr("chosen from the data: filter.smoothing_frames = 3 and filter.max"));
  EXPECT_GE(parameters_.number("filter.max_delay_frames"), 0.3);
  EXPECT_THAT(notes(), Not(HasSubstr("the wave takes")));
  EXPECT_LT(delay_error_frames(), error_frames);
  EXPECT_THAT(dataset("/delays/first_frame"), ElementsAre(0));

  record_noisy(10);
  run();
  EXPECT_FALSE(parameters_.is_set("filter.smoothing_frames"));
}

TEST_F(ProcessOptical, MendsFramesInWhichTheWholeFieldJumps) {
  for (const double amplitude : {-1000, 1000}) {
    Random random(2, "noise");
    record<std::uint16_t>([&](std::size_t frame, std::size_t row, std::size_t column) {
      const double clean = wave(20000, amplitude)(frame, row, column) + 5 * random.normal();
      if (frame < 8 || frame == 160 || frame >= 297) return 100.0;  // The shutter; a lost frame.
      if (frame == 8) return clean / 2;
      return clean + (frame % 100 >= 18 && frame % 100 < 23 ? 3000 : 0);  // A stimulus light.
    });
    run({{"input.first_frame", 1}});
    EXPECT_THAT(notes(),
                HasSubstr("frame(s) 1 to 8, 18 to 22, 118 to 122, 160, 218 to 222, 297 to 299,"));
    EXPECT_THAT(notes(), Not(HasSubstr("cannot be mended")));
    EXPECT_EQ(metric("mended_frames"), 27);
    EXPECT_EQ(metric("frames"), 299);
    EXPECT_THAT(dataset("/maps/earliest_ms"), Pointwise(DoubleNear(0.2), {29, 129, 229}));
    EXPECT_NEAR(metric("rise_ms"), 4, 0.25);
    EXPECT_NEAR(metric("apd80_ms"), 40, 0.25);
    EXPECT_EQ(dataset("/delays/right_frames").at(13), 1);
  }
  run({{"input.mend_frames", false}, {"drift.order", 0}});
  EXPECT_EQ(metric("mended_frames"), 0);
  EXPECT_NEAR(dataset("/video").at(3 * 108 + 50), 100, 0.01);
  EXPECT_THAT(notes(), HasSubstr("They were not mended"));
}

TEST_F(ProcessOptical, WarnsOfLightThatItCannotMend) {
  const auto warm_up = [](double frame) { return 1 - 0.3 * std::exp(-frame / 10); };
  const auto late_shutter = [](double frame) { return frame < 80 ? 0.01 : 1; };
  for (const auto light : {+warm_up, +late_shutter}) {
    record<std::uint16_t>([&](std::size_t frame, std::size_t row, std::size_t column) {
      return light(static_cast<double>(frame)) * wave(20000, -1000)(frame, row, column);
    });
    run();
    EXPECT_EQ(metric("mended_frames"), 0);
    EXPECT_THAT(notes(), HasSubstr("cannot be mended safely"));
    run({{"input.first_frame", 100}});
    EXPECT_EQ(metric("beats"), 2);
    EXPECT_THAT(notes(), Not(HasSubstr("whole field")));
  }
}

TEST_F(ProcessOptical, NeverMendsASignal) {
  const std::vector<std::function<double(double)>> shapes{
      [](double t) { return t < 3 ? 1 : 0; },
      [](double t) { return t < 40 ? 1 : 0; },
      [](double t) { return t < 95 ? 1 : 0; },
      [](double t) { return std::exp(-t); },
      [](double t) { return std::exp(-t / 12); },
      [](double t) { return t < 2 ? 1 : std::max(0.0, 0.5 - t / 120); },  // A spike and a plateau.
      [](double) { return 0; }};
  Random random(3, "noise");
  for (std::size_t shape = 0; shape < shapes.size(); ++shape) {
    for (const double noise : {0, 10, 100}) {
      record<std::uint16_t>([&](std::size_t frame, std::size_t, std::size_t) {
        return 5000 + 1000 * shapes[shape](static_cast<double>((frame + 90) % 100)) +
               noise * random.normal();
      });
      Parameters parameters(process_parameters());
      std::vector<std::string> said;
      EXPECT_EQ(open_recording(file_, parameters, said).mended_frames, 0U)
          << shape << ", " << noise;
    }
  }
  record<std::uint16_t>([&](std::size_t frame, std::size_t, std::size_t) {
    const double since = static_cast<double>(frame) - 20;  // One early beat.
    return 5000 + (since < 0 ? 0 : 1000 * std::exp(-since / 30)) + 10 * random.normal();
  });
  run();
  EXPECT_THAT(notes(), Not(HasSubstr("file's frame(s)")));
  record<std::uint16_t>(wave(5000, 1000, 0));
  run();
  EXPECT_THAT(notes(), HasSubstr("in beat(s) 0, 1, 2, the whole field activates"));
}

TEST_F(ProcessOptical, GivesNoVelocityFromFewPixels) {
  Random random(4, "noise");
  record<std::uint16_t>(
      [&](std::size_t frame, std::size_t row, std::size_t column) {
        return wave(5000, 1000, 0.04)(frame, row, column) + 100 * random.normal();
      },
      {300, 24, 24});
  run({{"input.pixel_mm", 0.1}});
  EXPECT_LT(metric("velocity_pixels_percent"), 50);
  EXPECT_THAT(metric("velocity_cm_s"), IsNan());
  EXPECT_THAT(notes(), HasSubstr("raise maps.velocity_radius_pixels"));
  run({{"input.pixel_mm", 0.1}, {"maps.velocity_radius_pixels", 10}});
  EXPECT_NEAR(metric("velocity_cm_s"), 250, 50);
  EXPECT_THAT(found_.tables.at("beats").columns, Contains("velocity_pixels_percent"));
}

TEST_F(ProcessOptical, NamesABeatThatTravelsAgainstItsDelays) {
  record<std::uint16_t>([](std::size_t frame, std::size_t row, std::size_t column) {
    return wave(5000, 1000)(frame, row, frame < 200 ? column : 11 - column);
  });
  run();
  EXPECT_THAT(notes(), ContainsRegex("2, the wave does not travel.*least of all in beat 2"));
  run({{"filter.window_frames", 100}});
  EXPECT_THAT(notes(), Not(HasSubstr("in beat(s)")));
  EXPECT_NEAR(dataset("/maps/rise_ms").at(2 * 108 + 53), 4, 0.25);
}

TEST_F(ProcessOptical, WarnsOfAMedianThatIsWideAgainstTheBeats) {
  record<std::uint16_t>([](std::size_t frame, std::size_t, std::size_t column) {
    const double since = static_cast<double>((frame + 100 - column) % 100) - 30;
    return 5000 + 1000 * std::max(0.0, 1 - std::abs(since) / 6);
  });
  run();
  EXPECT_THAT(notes(), HasSubstr("Lower filter.median_frames"));
  run({{"filter.median_frames", 1}});
  EXPECT_THAT(notes(), Not(HasSubstr("Lower filter.median_frames")));
  EXPECT_NEAR(metric("apd50_ms"), 6, 1);
}

TEST_F(ProcessOptical, MasksAroundASmallHeartAndANoisyPixel) {
  Random random(5, "noise");
  const auto record_with = [&](const auto& is_tissue, double other_level, double other_noise) {
    record<std::uint16_t>(
        [&](std::size_t frame, std::size_t row, std::size_t column) {
          return is_tissue(row, column) ? wave(2000, 200)(frame, row, column) + 10 * random.normal()
                                        : other_level + other_noise * random.normal();
        },
        {300, 20, 20});
    run();
  };
  const auto is_patch = [](auto row, auto column) { return row / 5 == 1 && column / 5 == 1; };
  record_with(is_patch, 50, 5);
  EXPECT_EQ(metric("kept_pixels"), 25);
  record_with(std::not_fn(is_patch), 60000, 30);  // A glint is no heart.
  EXPECT_EQ(metric("kept_pixels"), 400);

  record_with([](auto row, auto column) { return row != 7 || column != 7; }, 30000, 5000);
  EXPECT_THAT(notes(), HasSubstr("keeps 399 of 400 pixels. Left out: 1 far noisier"));
  EXPECT_NEAR(dataset("/maps/apd80_ms").at(7 * 20 + 8), 40, 2);
  run({{"mask.noise_ratio", 0.0}});
  EXPECT_EQ(metric("kept_pixels"), 400);
}

TEST(OpticalDelayQuality, SumsTheDelaysAroundEachCell) {
  const Mask mask(4, 1);
  DelayQuality quality(mask, 2, 40);
  quality.see({{40, 0, 10, 0}, {5, -5, 0, 0}});  // 40 - 5 - 10 - 5 steps.
  EXPECT_DOUBLE_EQ(quality.closure_frames(), 1);
  EXPECT_DOUBLE_EQ(quality.at_limit_percent(), 25);
}

TEST(OpticalProcessChecks, FailOnAWrongDelayOrSample) {
  VideoStore raw(3, 4, 1, {});
  VideoStore filtered(3, 4, 4, {});
  for (std::size_t frame = 0; frame < 100; ++frame) {
    Bytes codes;
    for (std::size_t pixel = 0; pixel < 12; ++pixel)
      codes.push_back(static_cast<std::uint8_t>(200 * plane_wave(frame, pixel % 4, 1)));
    raw.append(codes);
  }
  const Recording recording{.subject = {.frames = 100, .mask = Mask(12, 1)},
                            .not_finite = Mask(12)};
  const Mask& mask = recording.subject.mask;
  Delays delays;
  host::optical::VideoFilter({}, raw, mask, filtered, [&](Span, const Delays& found) {
    delays = found;
  }).finish();
  const auto failed = [&](std::size_t frames_read) {
    SpotChecks spots({raw, filtered, mask}, {});
    spots.see_delays({0, 100}, delays);
    Findings findings;
    spots.conclude(findings);
    const host::optical::Drift none;
    FinalVideo video(filtered, none, recording);
    video.read(filtered.whole({0, frames_read}));
    findings.checks.push_back(video.check());
    return test::failures(findings.checks);
  };
  EXPECT_THAT(failed(100), IsEmpty());
  EXPECT_THAT(failed(99), ElementsAre(HasSubstr("video_finite:")));
  const Region sample{{10, 1}, {2, 1}, {3, 1}};
  filtered.write_floats(sample, std::array{0.03F});
  EXPECT_THAT(failed(100), ElementsAre(HasSubstr("video:")));
  filtered.write_floats(sample, std::array{NAN});
  EXPECT_THAT(failed(100), ElementsAre(HasSubstr("video:"), HasSubstr("video_finite:")));
  ++delays.right[5];
  EXPECT_THAT(failed(100), Contains(HasSubstr("row 1, column 1, going right: 11 steps")));
}

// These times are those of the field's mean, which crosses 50% near the time at
// which half the pixels have. The two may differ by a part of the 9-frame rise.
TEST_F(ProcessOptical, FindsTheBeatsOfRealRecordings) {
  SKIP_WITHOUT_RECORDINGS();
  const auto expect_beats = [&](const char* name, const std::vector<double>& times_ms) {
    SCOPED_TRACE(name);
    file_ = test::recordings() / "optical" / name;
    run({{"input.pixel_mm", 7.0 / 32}});
    EXPECT_EQ(metric("frames"), 1000);
    EXPECT_EQ(metric("beats"), static_cast<double>(times_ms.size()));
    std::vector<double> found_ms;
    for (const auto& row : found_.tables.at("beats").rows) {
      if (std::get<double>(row[1]) == 1) found_ms.push_back(std::get<double>(row[2]));
    }
    EXPECT_THAT(found_ms, Pointwise(DoubleNear(1), times_ms));
    EXPECT_THAT(notes(), Not(ContainsRegex("whole field|does not travel|APD50 is under|noisier")));
  };
  expect_beats("control_voltage.tif", {114.8, 264.2, 415.0, 564.5, 715.0, 864.4});
  EXPECT_NEAR(metric("apd80_ms"), 51, 5.1);
  EXPECT_NEAR(metric("velocity_cm_s"), 68, 14);
  expect_beats("s1s2_calcium.tif", {22.8, 172.1, 322.2, 420.9, 860.9});
  EXPECT_NEAR(metric("apd80_ms"), 80, 8);
  EXPECT_EQ(metric("kept_pixels"), 1024);  // Its dimmest tissue has an eighth of the top level.
  expect_beats("alternans_calcium.npy",
               {56.1, 139.9, 226.6, 310.2, 396.5, 481.1, 567.3, 651.2, 737.8, 821.7, 907.5});
}

}  // namespace
}  // namespace daqloop::testbench::optical
