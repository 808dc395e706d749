#include "daqloop/testbench/tcspc/process.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "daqloop/kernels/tcspc/processor.hpp"
#include "daqloop/testbench/tcspc/process_analysis.hpp"
#include "formats/tcspc/sdt_files.hpp"
#include "support/errors.hpp"
#include "support/recordings.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using kernels::tcspc::FitStatus;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using Counts = std::vector<std::uint32_t>;
using Settings = std::map<std::string, Value>;
using namespace std::string_literals;

constexpr std::uint16_t kBins = 250;
constexpr double kBinNs = 12.5 / kBins;

Findings process(const std::filesystem::path& file, const Settings& settings = {}) {
  Parameters parameters(process_parameters());
  for (const auto& [name, value] : settings) parameters.set(name, value, "test");
  Findings findings = tcspc::process({file}, parameters);
  EXPECT_GE(findings.checks.size(), 2u);
  for (const Check& check : findings.checks)
    EXPECT_TRUE(check.passed()) << check.name << ": " << check.value;
  return findings;
}

template <class Number>
std::vector<Number> dataset(const Findings& findings, const std::string& path,
                            const std::vector<std::size_t>& shape) {
  for (const Array& array : findings.arrays) {
    if (array.path != path) continue;
    EXPECT_EQ(array.shape, shape) << path;
    return std::get<std::vector<Number>>(array.values);
  }
  throw std::out_of_range(path);
}

std::uint32_t rounded(double count) { return static_cast<std::uint32_t>(std::lround(count)); }

// Noiseless, over one period of 12.5 ns, from a pulse that spans bins 30 to 39.
Counts decay(double lifetime_ns, double height = 1e6) {
  Counts counts(kBins);
  for (std::size_t pulse = 30; pulse < 40; ++pulse) {
    for (std::size_t x = 0; x < kBins; ++x) {
      counts[(pulse + x) % kBins] +=
          rounded(height * std::exp(-static_cast<double>(x) * kBinNs / lifetime_ns));
    }
  }
  return counts;
}

class Process : public testing::Test {
 protected:
  std::filesystem::path file(const Counts& counts, std::uint32_t rows = 0,
                             std::uint32_t columns = 0, const std::string& name = "sample.sdt") {
    return scratch_.write(name,
                          test::SdtFile{{test::sdt_block(counts)}, kBins, rows, columns}.bytes());
  }
  std::string refusal(const Settings& settings) {
    return test::input_error([&] { process(file(decay(2)), settings); });
  }

  test::Scratch scratch_;
};

TEST_F(Process, KeepsABrightPixelInItsRowAndColumn) {
  for (const auto& [rows, columns, pixel] :
       {std::array<std::uint32_t, 3>{8, 1, 5}, {1, 8, 5}, {3, 5, 8}}) {
    Counts cube(rows * columns * kBins);
    const Counts bright = decay(2);
    std::copy(bright.begin(), bright.end(), &cube[pixel * kBins]);
    const Findings findings = process(file(cube, rows, columns), {{"output.histograms", true}});
    std::vector<std::uint8_t> statuses(rows * columns, static_cast<std::uint8_t>(FitStatus::empty));
    statuses[pixel] = 0;
    EXPECT_EQ(dataset<std::uint8_t>(findings, "/status", {rows, columns}), statuses);
    EXPECT_EQ(dataset<std::uint64_t>(findings, "/counts", {rows, columns})[pixel],
              findings.metrics.at("photons"));
    const std::vector<double> lifetimes =
        dataset<double>(findings, "/lifetime_ns", {rows, columns});
    EXPECT_NEAR(lifetimes[pixel], 2, 1e-4);
    EXPECT_TRUE(std::isnan(lifetimes[0]));
    EXPECT_EQ(dataset<std::uint32_t>(findings, "/histograms", {rows, columns, kBins}), cube);
    EXPECT_EQ(findings.svg_figures.size(), 3u);
    EXPECT_THAT(findings.notes, Not(Contains(HasSubstr("departs from the model"))));
  }
}

TEST_F(Process, BinningLiftsPixelsOverTheThreshold) {
  Counts cube;
  const Counts pixel = decay(2, 100);
  for (int i = 0; i < 4; ++i) cube.insert(cube.end(), pixel.begin(), pixel.end());
  Settings settings{{"fit.minimum_photons", 60'000}};  // A pixel holds about 40,000.
  EXPECT_EQ(process(file(cube, 2, 2), settings).metrics.at("fitted_pixels"), 0);
  settings["input.pixel_binning"] = 2;
  EXPECT_EQ(process(file(cube, 2, 2), settings).metrics.at("fitted_pixels"), 1);
}

TEST_F(Process, EveryEstimatorObeysTheWindow) {
  Counts counts = decay(1);
  const Counts slow = decay(3);
  std::copy(slow.begin() + 150, slow.end(), counts.begin() + 150);
  for (const std::string estimator : {"mle", "integral", "integral-anchored", "phasor"}) {
    for (const auto& [first, last, lifetime_ns] : {std::array{40, 149, 1}, {150, 249, 3}}) {
      const Findings findings = process(file(counts), {{"fit.estimator", estimator},
                                                       {"fit.first_bin", first},
                                                       {"fit.last_bin", last},
                                                       {"input.laser_mhz", 80}});
      // The trapezoid rule is off by a twelfth of the squared rate per bin: 2e-4 at most.
      EXPECT_NEAR(findings.metrics.at("lifetime_ns") / lifetime_ns, 1, 3e-4) << estimator;
    }
  }
}

TEST_F(Process, ReportsBothOfTwoExponentialsAndDoubtsOne) {
  Counts counts(kBins);
  for (std::size_t x = 0; x < kBins; ++x) {
    const double time_ns = static_cast<double>(x) * kBinNs;
    counts[x] = rounded(3e7 * std::exp(-time_ns / 0.5) + 1e7 * std::exp(-time_ns / 2.5) + 1000);
  }
  const auto metrics =
      process(file(counts), {{"fit.exponentials", 2}, {"fit.first_bin", 0}}).metrics;
  EXPECT_NEAR(metrics.at("fast_lifetime_ns"), 0.5, 1e-4);
  EXPECT_NEAR(metrics.at("slow_lifetime_ns"), 2.5, 1e-4);
  EXPECT_NEAR(metrics.at("fast_amplitude_fraction"), 0.75, 1e-4);
  EXPECT_NEAR(metrics.at("lifetime_ns"), 1.0, 1e-4);
  EXPECT_THAT(process(file(counts)).notes, Contains(HasSubstr("Try fit.exponentials = 2")));
}

TEST_F(Process, WritesTheFoundWindowBackAndFindsItAfreshForTheNextFile) {
  Parameters parameters(process_parameters());
  parameters.set("fit.last_bin", 200, "test");
  Counts counts = decay(2);
  for (const int pulse_end : {40, 90}) {
    const Findings findings = tcspc::process({file(counts)}, parameters);
    EXPECT_GE(parameters.integer("fit.first_bin"), pulse_end);
    EXPECT_EQ(findings.metrics.at("first_bin"), parameters.integer("fit.first_bin"));
    EXPECT_EQ(findings.metrics.at("last_bin"), 200);
    std::rotate(counts.begin(), counts.end() - 50, counts.end());
  }
}

TEST_F(Process, FlagsWhatCannotBeFitted) {
  Counts spike(kBins);
  spike[70] = 5000;
  for (const auto& [counts, status] : {std::pair(Counts(kBins), FitStatus::empty),
                                       {Counts(kBins, 500), FitStatus::flat},
                                       {spike, FitStatus::degenerate}}) {
    const Findings findings = process(file(counts));
    EXPECT_EQ(findings.metrics.at("status"), static_cast<int>(status));
    EXPECT_TRUE(std::isnan(findings.metrics.at("lifetime_ns")));
    EXPECT_THAT(findings.notes, Contains(HasSubstr("flagged as " + std::string(to_text(status)))));
  }
}

TEST_F(Process, CalibratesThePhasorOntoTheSemicircle) {
  const Findings findings =
      process(file(decay(1.5)),
              {{"fit.estimator", "phasor"s},
               {"input.laser_mhz", 80},
               {"calibration.lifetime_ns", 4},
               {"calibration.reference", file(decay(4), 0, 0, "reference.sdt").string()}});
  EXPECT_NEAR(findings.metrics.at("lifetime_ns"), 1.5, 1e-4);
  const double turn = 2 * std::numbers::pi * 1.5 / 12.5;
  // Bins count from their start, which turns the phasor by half a bin: 0.013 radians.
  EXPECT_NEAR(findings.metrics.at("phasor_g"), 1 / (1 + turn * turn), 0.013);
  EXPECT_NEAR(findings.metrics.at("phasor_s"), turn / (1 + turn * turn), 0.013);
  EXPECT_THAT(findings.notes, Contains(HasSubstr("taken at 80 MHz, as set")));
}

TEST_F(Process, NamesTheSettingThatCannotBeUsed) {
  EXPECT_THAT(refusal({{"fit.estimator", "phasor"s}}), HasSubstr("set input.laser_mhz"));
  EXPECT_THAT(refusal({{"fit.last_bin", 250}}), HasSubstr("sample.sdt: fit.last_bin = 250"));
  EXPECT_THAT(refusal({{"fit.first_bin", 250}}), HasSubstr("sample.sdt: fit.first_bin = 250"));
  EXPECT_THAT(refusal({{"fit.last_bin", 20}}), HasSubstr("leaves too little of the decay"));
  EXPECT_THAT(refusal({{"fit.first_bin", 90}, {"fit.last_bin", 80}}),
              HasSubstr("fit.first_bin = 90"));
  EXPECT_THAT(refusal({{"calibration.reference", "a.sdt"s}}), HasSubstr("applies only to"));
  EXPECT_THAT(refusal({{"calibration.lifetime_ns", 4}}), HasSubstr("needs calibration.reference"));
  EXPECT_THAT(refusal({{"input.curve", 1}}), HasSubstr("only curve 0"));
}

TEST_F(Process, EachCheckFailsOnItsFault) {
  RecordingAnalysis sound{formats::tcspc::read_recording(file(decay(2)))};
  sound.summed_decay = sum_pixels(sound.recording);
  sound.settings = {.first_bin = 50, .last_bin = 240};
  sound.pixel_fits =
      fit_histograms(kernels::Backend::cpu, sound.settings, sound.recording.counts, kBins);
  sound.summed_fit = sound.pixel_fits[0];
  const auto failures = [&](auto fault) {
    RecordingAnalysis analysis = sound;
    fault(analysis);
    std::string names;
    for (const Check& check : check_analysis(analysis)) names += check.passed() ? "" : check.name;
    return names;
  };
  EXPECT_EQ(failures([](auto&) {}), "");
  EXPECT_EQ(failures([](auto& a) { --a.summed_decay[0]; }), "photons_accounted");
  EXPECT_EQ(failures([](auto& a) { ++a.pixel_fits[0].photons; }), "window_counts");
  EXPECT_EQ(failures([](auto& a) { a.summed_fit.alpha[0] += 0.2 * a.summed_fit.alpha_sigma[0]; }),
            "summed_fit");
  EXPECT_EQ(failures([](auto& a) { a.summed_fit.alpha[0] = NAN; }), "summed_fit");
}

// The expected values below come from an independent reader and fit.
Findings real(const std::string& name, Settings settings) {
  settings.emplace("input.pixel_binning", 16);
  return process(test::recordings() / "tcspc" / name, settings);
}

// The plain kind. The metric `goodness` differs, as it allows for bins of few counts.
double deviance_per_dof(const Findings& findings) {
  const auto bins = static_cast<std::size_t>(findings.metrics.at("bins"));
  const auto counts = dataset<std::uint64_t>(findings, "/summed/decay", {bins});
  const auto model = dataset<double>(findings, "/summed/fit", {bins});
  double deviance = 0;
  double freedom = -3;
  for (std::size_t bin = 0; bin < bins; ++bin) {
    if (std::isnan(model[bin])) continue;
    const auto count = static_cast<double>(counts[bin]);
    deviance += 2 * (model[bin] - count + (count > 0 ? count * std::log(count / model[bin]) : 0));
    ++freedom;
  }
  return deviance / freedom;
}

TEST(ProcessRealFiles, GivesTheKnownLifetimesToAFifthOfTheirError) {
  SKIP_WITHOUT_RECORDINGS();
  struct Case {
    const char* name;
    Settings settings;
    int first_bin;
    int last_bin;
    double photons;
    std::array<double, 4> one;     // Lifetime, error, background and goodness.
    std::vector<double> two = {};  // Each lifetime and its error.
  };
  const std::vector<Case> cases{
      {"hydraharp2_t3_point.ptu",
       {},
       100,
       3099,
       69957,
       {35.703, 0.271, 2.659, 1.09},
       {6.66, 0.84, 40.04, 0.63}},
      {"hydraharp2_t3_beads_image.ptu",
       {{"input.ignore_scan", true}},
       300,
       1549,
       59197,
       {5.811, 0.075, 2.758, 1.07}},
      {"hydraharp2_t3_beads_image.ptu", {}, 300, 1549, 30021, {5.701, 0.100, NAN, 1.09}},
      {"picoharp_t3_hazelnut_5frames.ptu",
       {},
       20,
       125,
       100548,
       {1.5237, 0.0078, 87.36, 9.90},
       {0.779, 0.035, 2.406, 0.096}},
      {"hydraharp_cdse_dots.phu",
       {},
       4700,
       49899,
       134198,
       {14.488, 0.049, 0.357, 1.05},
       {6.963, 0.099, 26.68, 0.32}},
      {"spc150_beads_2p1ns_zip.sdt", {}, 120, 230, 1068637, {2.143, 0.017, 1029.8, 3.04}},
      {"spc150_beads_2p1ns_zip.sdt", {}, 60, 230, 3172510, {2.3047, 0.0051, 618.8, 36.9}},
      {"spc830_three_curves.sdt",
       {{"input.curve", 1}},
       130,
       979,
       1021909,
       {3.6162, 0.0068, 2.927, 1.07}},
      {"spc830_three_curves.sdt",
       {{"input.curve", 2}},
       130,
       979,
       1029994,
       {3.6277, 0.0068, 1.612, 1.01}},
      {"spc730_image_64x64.sdt", {}, 45, 215, 706593, {2.510, 0.011, 426.6, 3.01}},
      {"atto550_dna_horiba.txt", {}, 1100, 1799, 794495, {3.7436, 0.0076, 39.18, 1.47}},
      {"atto550_dna_horiba.txt", {}, 1100, 3799, 820068, {3.9886, 0.0048, 8.707, 2.15}},
      {"easytau_donor_two_columns.dat",
       {},
       750,
       6299,
       35728810,
       {4.0408, 0.0007, 16.22, 3.46},
       {1.993, 0.026, 4.1967, 0.0032}},
  };
  for (const Case& known : cases) {
    SCOPED_TRACE(testing::Message() << known.name << " from bin " << known.first_bin);
    Settings settings = known.settings;
    settings.insert({{"fit.first_bin", known.first_bin}, {"fit.last_bin", known.last_bin}});
    const Findings findings = real(known.name, settings);
    auto metrics = findings.metrics;
    const auto expect_lifetime = [&](const std::string& stem, double value_ns, double error_ns) {
      EXPECT_NEAR(metrics.at(stem + "_ns"), value_ns, error_ns / 5);
      EXPECT_NEAR(metrics.at(stem + "_sigma_ns"), error_ns,
                  error_ns / 10);  // Given to as little as one digit.
    };
    const auto [lifetime_ns, error_ns, background, goodness] = known.one;
    EXPECT_EQ(metrics.at("window_photons"), known.photons);
    expect_lifetime("lifetime", lifetime_ns, error_ns);
    EXPECT_NEAR(deviance_per_dof(findings), goodness, goodness / 200);
    EXPECT_TRUE(std::isnan(background) ||
                std::abs(metrics.at("background_per_bin") / background - 1) < 0.002);
    if (known.two.empty()) continue;
    settings["fit.exponentials"] = 2;
    metrics = real(known.name, settings).metrics;
    expect_lifetime("fast_lifetime", known.two[0], known.two[1]);
    expect_lifetime("slow_lifetime", known.two[2], known.two[3]);
  }
}

TEST(ProcessRealFiles, FindsWindowsBetweenThePeakAndTheArtefacts) {
  SKIP_WITHOUT_RECORDINGS();
  struct Case {
    const char* name;
    int curve;
    int last_sound_bin;  // Before the padding, dead bins, roll-off or rise.
  };
  for (const Case& known : std::vector<Case>{{"hydraharp2_t3_point.ptu", 0, 3124},
                                             {"hydraharp2_t3_beads_image.ptu", 0, 1559},
                                             {"picoharp_t3_hazelnut_5frames.ptu", 0, 129},
                                             {"hydraharp_cdse_dots.phu", 0, 49998},
                                             {"spc150_beads_2p1ns_zip.sdt", 0, 240},
                                             {"spc830_three_curves.sdt", 1, 990},
                                             {"spc830_three_curves.sdt", 2, 990},
                                             {"spc730_image_64x64.sdt", 0, 222},
                                             {"atto550_dna_horiba.txt", 0, 3894},
                                             {"easytau_donor_two_columns.dat", 0, 6375}}) {
    SCOPED_TRACE(known.name);
    const auto metrics = real(known.name, {{"input.curve", known.curve}}).metrics;
    const double span = known.last_sound_bin - metrics.at("peak_bin");
    EXPECT_GT(metrics.at("first_bin"), metrics.at("peak_bin"));
    EXPECT_LT(metrics.at("first_bin"), metrics.at("peak_bin") + 0.15 * span);
    EXPECT_LE(metrics.at("last_bin"), known.last_sound_bin);
    EXPECT_GT(metrics.at("last_bin"), known.last_sound_bin - 0.1 * span);
    EXPECT_EQ(metrics.at("status"), 0);
  }
}

TEST(ProcessRealFiles, SaysWhenANumberIsNoLifetime) {
  SKIP_WITHOUT_RECORDINGS();
  const char* beads = "spc150_beads_2p1ns_zip.sdt";
  EXPECT_EQ(real("hydraharp_cdse_dots.phu", {{"input.curve", 1}}).metrics.at("status"), 1);
  EXPECT_THAT(real("atto550_dna_horiba_irf.txt", {}).notes,
              Contains(HasSubstr("instrument's response")));
  EXPECT_THAT(real("spc830_three_curves.sdt", {}).notes, Contains(HasSubstr("saturated")));
  EXPECT_THAT(real(beads, {{"fit.first_bin", 45}, {"fit.last_bin", 255}}).notes,
              Contains(HasSubstr("dead bins")));
  EXPECT_THAT(
      real("atto550_dna_horiba.txt", {{"fit.first_bin", 1100}, {"fit.last_bin", 4095}}).notes,
      Contains(HasSubstr("dead bins from bin 3895")));
}

// Its shoulder gives the likelihood of two exponentials more than one optimum.
TEST(ProcessRealFiles, KernelsAndCeresFindTheSameTwoExponentialsInTheBeads) {
  SKIP_WITHOUT_RECORDINGS();
  RecordingAnalysis analysis{formats::tcspc::read_recording(
      test::recordings() / "tcspc/spc150_beads_2p1ns_zip.sdt", {.ignore_scan = true})};
  analysis.summed_decay = sum_pixels(analysis.recording);
  for (std::uint32_t first_bin = 60; first_bin <= 70; ++first_bin) {
    SCOPED_TRACE(first_bin);
    analysis.settings = {.exponentials = 2, .first_bin = first_bin, .last_bin = 233};
    analysis.pixel_fits =
        fit_histograms(kernels::Backend::cpu, analysis.settings, analysis.recording.counts, 256);
    analysis.summed_fit = analysis.pixel_fits[0];
    EXPECT_TRUE(check_analysis(analysis).at(2).passed());
    analysis.summed_fit.alpha[0] += 0.2 * analysis.summed_fit.alpha_sigma[0];
    EXPECT_FALSE(check_analysis(analysis).at(2).passed());
  }
}

}  // namespace
}  // namespace daqloop::testbench::tcspc
