#include "cli/program.hpp"
#include "support/recordings.hpp"

namespace daqloop::test {
namespace {

using testing::HasSubstr;

class Digitizer : public Program {
 protected:
  Digitizer() {
    write("pulses.toml", "chain = \"digitizer\"\nrun.samples = 70_000\ncheck.physics = false\n");
  }
};

TEST_F(Digitizer, TheDefaultsPassInEachMode) {
  write("defaults.toml", "chain = \"digitizer\"\nboard.kind = \"model\"\n");
  for (const std::string mode : {"suppressed", "peaks", "energy", "raw"}) {
    daqloop(0, {"run", "defaults.toml", "--set", "board.mode=" + mode});
  }
}

TEST_F(Digitizer, TheManualsExamplePasses) { run_example_of("docs/digitizer/scenarios.md"); }

TEST_F(Digitizer, BadWindowsAreRefusedByName) {
  for (const auto& [setting, cause] : std::map<std::string, std::string>{
           {"energy.noise_stop_samples=113", "overlap"},
           {"energy.pulse_start_samples=79", "overlap"},
           {"energy.noise_start_samples=80", "noise window is empty"},
           {"energy.pulse_stop_samples=100", "pulse window is empty"},
           {"energy.pulse_stop_samples=257", "exceeds the period"},
           {"energy.period_samples=143.9", "exceeds the period"},
           {"energy.upper_limit_samples=343", "exceeds the period"}}) {
    const std::string message = daqloop(2, {"run", "pulses.toml", "--set", setting});
    EXPECT_THAT(message, HasSubstr("--set: " + setting.substr(0, setting.find('='))));
    EXPECT_THAT(message, HasSubstr(cause));
  }
}

TEST_F(Digitizer, FoundWindowsGiveUnbiasedEnergiesWhereTheDefaultsDoNot) {
  const std::string source =
      "chain = \"digitizer\"\nboard.kind = \"model\"\n"
      "source = {pulses = 60, period_ns = 127.77, first_pulse_ns = 301, tail_ns = 1}\n";
  write("capture.toml",
        source + "board.mode = \"raw\"\nrun.samples = 50_000\nenergy.find_windows = true\n");
  daqloop(0, {"run", "capture.toml"});
  write("found.toml", source + "board.mode = \"energy\"\n" + read("daqloop-out/windows.toml"));
  daqloop(0, {"run", "found.toml"});
  EXPECT_NEAR(result()["parameters"]["energy.period_samples"], 255.54, 0.5 / 60);

  write("default.toml", source + "board.mode = \"energy\"\n");
  daqloop(1, {"run", "default.toml"});
}

TEST_F(Digitizer, AChannelTooNearClippingToBeJudgedFails) {
  write("model.toml",
        "chain = \"digitizer\"\nboard.kind = \"model\"\nsource.amplitude_codes = [200, 200, 200, "
        "3890]\n");
  for (const std::string mode : {"peaks", "energy"}) {
    daqloop(1, {"run", "model.toml", "--set", "board.mode=" + mode});
    EXPECT_THAT(failed_checks()["pulses_judged"], HasSubstr("channel 3: only 0"));
  }
}

TEST_F(Digitizer, AReplayKeepsTheRecordingsTimeAxis) {
  std::string text = "Time (ns),CH1\n";
  for (int n = 0; n < 1000; ++n) {
    text += std::to_string(4 * n) + "," +
            std::to_string(100 + std::max(0, 90 - 30 * std::abs(n - 300))) + "\n";
  }
  write("trace.csv", text);
  write("replay.toml", "chain = \"digitizer\"\nsource.recording = \"trace.csv\"\n");
  daqloop(0, {"run", "replay.toml"});
  const std::string spectrum = read("daqloop-out/flight_spectrum.csv");
  EXPECT_NEAR(std::stod(spectrum.substr(spectrum.find("\n0,") + 3)), 300 * 4, 0.1 * 4);
}

TEST_F(Digitizer, RealWaveformsAreExactThroughTheRtlInEachMode) {
  SKIP_WITHOUT_RECORDINGS();
  std::size_t scenarios = 0;
  for (const auto& entry : std::filesystem::directory_iterator(recordings() / "digitizer")) {
    if (entry.path().extension() == ".tsv") continue;
    for (const std::string mode : {"suppressed", "peaks", "energy"}) {
      write("real/" + std::to_string(scenarios++) + ".toml",
            "chain = \"digitizer\"\nboard.mode = \"" + mode + "\"\nsource.recording = '" +
                entry.path().string() + "'\n");
    }
  }
  daqloop(0, {"regress", "real"});
  EXPECT_GE(result()["metrics"]["cases_passed"], 18);
}

TEST_F(Digitizer, AnOverrideGoesToTheChainsThatHaveItAndMustSuitOne) {
  daqloop(0, {"regress", "small.toml", "pulses.toml", "--set", "fit.minimum_photons=30", "--set",
              "board.mode=energy"});
  EXPECT_EQ(result()["cases"][0]["parameters"]["fit.minimum_photons"], 30);
  EXPECT_EQ(result()["cases"][1]["parameters"]["board.mode"], "energy");
  EXPECT_THAT(daqloop(2, {"regress", "pulses.toml", "--set", "fit.minimum_photons=30"}),
              HasSubstr("fit.minimum_photons"));
}

TEST_F(Digitizer, AFaultInTheUsersRtlFailsItsOwnChainAndNamesTheField) {
  seed_fault("digitizer/digitizer_threshold_hits.sv", "> threshold_i", ">= threshold_i");
  daqloop(1, {"regress", "small.toml", "pulses.toml", "--rtl", "mine"});
  EXPECT_EQ(result()["cases"][0]["passed"], true);
  EXPECT_EQ(result()["cases"][0]["replaced_modules"].size(), 0);
  EXPECT_THAT(failed_checks()["rtl_bytes"], testing::ContainsRegex("channel ., record .*count"));
  EXPECT_THAT(daqloop(2, {"run", "small.toml", "--rtl", "mine"}), HasSubstr("replaces nothing"));
}

}  // namespace
}  // namespace daqloop::test
