#include "daqloop/core/random.hpp"
#include "daqloop/kernels/jungfrau/darks.hpp"
#include "daqloop/reference/jungfrau/conversion.hpp"
#include "testbench/jungfrau/process_fixture.hpp"

namespace daqloop::test {
namespace {

using testing::Not;

class JungfrauCalibration : public JungfrauProcess {
 protected:
  /// One bare frame of a column of modules, whose first pixels are in stages 0, 1 and 2.
  Findings convert(std::size_t modules, const std::string& chosen, Settings settings) {
    Module words(modules * kPixels, 3000);
    for (std::size_t first = 0; first < words.size(); first += kPixels) {
      words[first + 1] = 0x4000 + 12000;
      words[first + 2] = 0xC000 + 12000;
    }
    settings["input.module_rows"] = static_cast<std::int64_t>(modules);
    settings["input.modules"] = chosen;
    return process(saved(folder_ / "frame.bin", bytes_of(words)), settings);
  }
  std::vector<float> stages_of(std::size_t module) {
    return read<float>({{0, module * kRows, 0}, {1, 1, 3}});
  }

  /// Frames around 2000 ADU.
  std::string noisy_run(double noise_adu, double photons, double photon_adu) {
    Random random(1, "dark run");
    Module words(2 * kPixels);
    for (std::uint16_t& word : words) {
      const double light = photons > 0 ? static_cast<double>(random.poisson(photons)) : 0;
      word = static_cast<std::uint16_t>(
          std::lround(2000 + noise_adu * random.normal() + photon_adu * light));
    }
    return saved(folder_ / "noisy.bin", bytes_of(words));
  }
};

TEST_F(JungfrauCalibration, ASubsetsPlanesAreNotTakenForTheWholeDetectors) {
  const Texts stages{planes<float>("G0.bin", {1000}), planes<float>("G1.bin", {13000}),
                     planes<float>("G2.bin", {14000})};
  for (const std::size_t module : {0, 1}) {
    convert(3, std::to_string(module), {{kPedestals, stages}});
    EXPECT_THAT(stages_of(module), ElementsAre(2000, -1000, -2000));
  }
  convert(3, "1", {{kPedestals, planes<float>("all.bin", {1000, 1100, 1200})}});
  EXPECT_EQ(stages_of(1)[0], 1900);
  EXPECT_THAT(input_error([&] {
                convert(3, "0", {{kPedestals, planes<float>("odd.bin", {1000, 1100, 13000})}});
              }),
              HasSubstr("odd.bin: its plane 2 has the median 13000"));

  convert(4, "0",
          {{kPedestals, planes<float>("four.bin", {1000, 13000, 14000, 1300})},
           {"calibration.high_gain", true}});
  EXPECT_THAT(stages_of(0), ElementsAre(1700, -1000, -2000));

  const Texts two{planes<float>("a.bin", {1000, 13000, 14000}),
                  planes<float>("b.bin", {1500, 13500, 14500})};
  EXPECT_THAT(convert(6, "0,3", {{kPedestals, two}}).notes,
              Contains("Pedestals, read as 3 plane(s) each for module(s) 0,3. Files by module: "
                       "0 a.bin; 3 b.bin."));
  EXPECT_THAT(stages_of(3), ElementsAre(1500, -1500, -2500));
}

TEST_F(JungfrauCalibration, GainsAreSortedByFileBoundariesAndRatios) {
  const std::string level = planes<float>("level.bin", {1000, 1000, 1000, 1000});
  const std::string usual = planes<double>("usual.bin", {40, -2, -0.1, 100});
  const Texts gains{usual, usual, planes<double>("other.bin", {50, -2, -0.1, 125})};
  EXPECT_THAT(convert(4, "0-2", {{kGains, gains}, {kPedestals, level}}).notes,
              Contains(HasSubstr("Files by module: 0-1 usual.bin; 2 other.bin.")));
  EXPECT_FLOAT_EQ(stages_of(2)[0], 2000 / 50.F);

  const auto six_planes = [&](double fourth) {
    convert(2, "1",
            {{kGains, planes<double>("six.bin", {40, -2, -0.1, fourth, -2, -0.1})},
             {kPedestals, planes<float>("one.bin", {1000})}});
    return stages_of(1)[0];
  };
  EXPECT_FLOAT_EQ(six_planes(44), 2000 / 44.F);
  EXPECT_FLOAT_EQ(six_planes(100), 2000 / 40.F);
  EXPECT_THAT(input_error([&] { six_planes(64); }), HasSubstr("levels do not tell which"));
}

TEST_F(JungfrauCalibration, AnEarlierResultServesOnlyItsOwnModules) {
  const std::string earlier = folder_ / "earlier.h5";
  convert(3, "1-2", {{kPedestals, planes<float>("maps.bin", {1100, 1200})}});
  fs::copy_file(data_, earlier);
  convert(3, "2", {{kPedestals, earlier}});
  EXPECT_EQ(stages_of(2)[0], 1800);
  EXPECT_THAT(input_error([&] {
                convert(3, "0-1", {{kPedestals, earlier}});
              }),
              HasSubstr("module 0: there are no pedestals"));
}

TEST_F(JungfrauCalibration, TrackingMustNotAbsorbPhotons) {
  const fs::path lit = planes<std::uint16_t>("lit.bin", {1080, 1080});  // One photon of 2 keV.
  Settings settings = calibrated({{"photon_energy_kev", 2.0}, {"tracking.frames", 2}});
  EXPECT_THAT(refusal(lit, settings), HasSubstr("Set tracking.sigmas to 1.6 or less"));
  settings["tracking.sigmas"] = 1.6;
  settings["output.unit"] = "kev";
  process(lit, settings);
  EXPECT_FLOAT_EQ(pixel<float>(1, 0, 0), 2);
  settings["photon_energy_kev"] = 0;
  EXPECT_THAT(process(lit, settings).notes, Contains(HasSubstr("absorbs photons of under 2 keV")));
  EXPECT_THAT(refusal(lit, {{kPedestals, noisy_run(80, 0, 0)},
                            {"photon_energy_kev", 8.0},
                            {"tracking.frames", 2}}),
              HasSubstr("would absorb photons"));
}

TEST_F(JungfrauCalibration, OnlyTheUsualStorageCellIsTaken) {
  for (const std::uint32_t daq_info : {0x0F00, 0x0F20, 0x0320, 0})
    EXPECT_EQ(process(run_of("run", {1000}, daq_info)).metrics.at("frames"), 1);
  for (const std::uint32_t daq_info : {0x0020, 0x0120, 0x0300, 0x0001}) {
    EXPECT_THAT(refusal(run_of("run", {1000}, daq_info)),
                HasSubstr(fmt::format("storage cell {}", daq_info >> 8)));
  }
}

TEST_F(JungfrauCalibration, DarksWithoutNoiseMaskOnlyWhatStandsOut) {
  const auto darks = kernels::jungfrau::make_dark_run(kernels::Backend::cpu);
  reference::jungfrau::DarkMaps model;
  Module frame(kPixels, 2000);
  for (int index = 0; index < 16; ++index) {
    frame[0] = static_cast<std::uint16_t>(2000 + index % 2 * 9);   // Noise of 4.6 ADU,
    frame[1] = static_cast<std::uint16_t>(2000 + index % 2 * 10);  // and of 5.2.
    darks->add(frame, 0);
    model.add(frame, 0);
  }
  std::vector<std::uint8_t> expected(kPixels);
  expected[1] = kNoisy;
  EXPECT_TRUE(darks->maps({}).mask == expected);
  EXPECT_TRUE(model.maps({}).mask == expected);
}

TEST_F(JungfrauCalibration, NoiseIsToldFromLight) {
  const fs::path frame = planes<std::uint16_t>("frame.bin", {2000});
  EXPECT_THAT(process(frame, {{kPedestals, noisy_run(80, 0, 0)}}).notes,
              Not(Contains(HasSubstr("not dark"))));
  for (const auto& [noise_adu, photons, photon_adu] :
       {std::tuple(80, 0.02, 500), std::tuple(12, 0.7, 500), std::tuple(12, 1.0, 120),
        std::tuple(12, 9.0, 80)}) {
    EXPECT_THAT(refusal(frame, {{kPedestals, noisy_run(noise_adu, photons, photon_adu)}}),
                HasSubstr("it is not dark"))
        << photons << " photons of " << photon_adu << " ADU";
  }
}

TEST_F(JungfrauCalibration, LossInADarkRunIsNamed) {
  const std::string run = run_of("run", {1500});
  const auto dark = [&](std::uint64_t lossy_frames) {
    const RunFiles files{.frames = 2, .change = [&](PortFrame& frame) {
                           if (frame.port == 1 && frame.number <= lossy_frames) frame.lost = {5};
                         }};
    return files.write(folder_, "dark").string();
  };
  EXPECT_THAT(process(run, {{kPedestals, dark(1)}}).notes,
              Contains(HasSubstr("dark_master_7.json, port d1 lost 1 of 128 packets")));
  EXPECT_EQ(pixel<float>(0, 256 + 5 * 4, 0), 1500 - 1102);
  EXPECT_THAT(refusal(run, {{kPedestals, dark(2)}}),
              AllOf(HasSubstr("4 rows are in no dark frame of stage 0"),
                    HasSubstr("dark_master_7.json, port d1 lost 2 of 128 packets")));
  EXPECT_EQ(process(run, {{kPedestals, dark(2)}, {"calibration.allow_unusual", true}})
                .metrics.at("invalid_pixels"),
            4 * kColumns);
}

}  // namespace
}  // namespace daqloop::test
