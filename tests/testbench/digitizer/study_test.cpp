// The digitizer's tallies, rates and measured sources, against closed forms.
#include <gmock/gmock.h>

#include <numbers>

#include "daqloop/core/files.hpp"
#include "daqloop/sim/digitizer/recorded_noise.hpp"
#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/digitizer/chain.hpp"
#include "daqloop/testbench/digitizer/study_verdict.hpp"
#include "support/checks.hpp"
#include "support/errors.hpp"
#include "support/recordings.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using std::numbers::pi;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using Values = std::map<std::string, Value>;

constexpr double kSigma = 5 / 2.354820045;  // The default pulse's, in samples.
const double kArea = kSigma * std::sqrt(2 * pi);

// One channel of the model, with 2600 pulses of 200 codes unless `values` say otherwise.
Findings run(Values values) {
  values.merge(Values{{"board.kind", "model"},
                      {"board.converters", 1.0},
                      {"check.physics", false},
                      {"run.pictures", false},
                      {"run.estimators", "firmware"}});
  if (!values.contains("run.acquisition_ms")) values.try_emplace("run.samples", 1e6);
  Case planned{.chain = "digitizer"};
  for (const auto& [name, value] : values) planned.settings[name] = {value, "test"};
  return run_case(planned, {chain()}).findings;
}

Values operator+(Values values, Values others) {
  others.merge(values);
  return others;
}

std::string refusal(const Values& values) {
  return test::input_error([&] { run(values); });
}

const Tally& tally(const Findings& findings, const char* quantity,
                   const char* estimator = "firmware") {
  return findings.estimates.at({estimator, quantity});
}

double bound(const Findings& findings, const char* quantity) {
  return std::sqrt(tally(findings, quantity).squared_bounds.mean());
}

// `more` is a relative allowance beside chance.
void expect_rms(const Tally& found, double expected, double more = 0) {
  EXPECT_EQ(found.failed, 0);
  EXPECT_NEAR(found.errors.rms() / expected, 1, kRareSigmas / std::sqrt(2 * found.fits()) + more);
}

std::vector<std::string> gating_failures(Findings findings) {
  std::erase_if(findings.checks, [](const Check& each) { return each.kind == CheckKind::physics; });
  return test::failures(findings.checks);
}

double upper_tail(double sigmas) { return std::erfc(sigmas / std::numbers::sqrt2) / 2; }

// A record opens at any sample that rounds to over 235 codes.
const Values kPlainThreshold{{"threshold.baseline", "fixed"},  {"threshold.fixed_baseline", 200.0},
                             {"source.baseline_codes", 200.0}, {"threshold.sigmas", 0.0},
                             {"threshold.minimum", 35.0},      {"records.consecutive_samples", 1.0},
                             {"source.noise_codes", 10.0}};

TEST(DigitizerStudy, TheFalseRateIsTheGaussianTail) {
  const Findings noise =
      run(kPlainThreshold + Values{{"source.filled_percent", 0.0}, {"board.converters", 4.0}});
  const double expected_hz = 2e9 * upper_tail(3.55);
  const double error_hz = std::sqrt(expected_hz / 2e-3);  // Four channels of 500 µs.
  EXPECT_NEAR(noise.metrics.at("false_rate_hz"), expected_hz, kRareSigmas * error_hz);
  EXPECT_NEAR(noise.standard_errors.at("false_rate_hz"), error_hz, 0.1 * error_hz);
}

TEST(DigitizerStudy, TheEfficiencyIsTheChanceThatASampleCrossesAndTheRestAreFailedFits) {
  const Findings faint =
      run(kPlainThreshold + Values{{"source.amplitude_codes", 30.0}, {"source.period_ns", 128.0}});
  double missed = 1;
  for (int n = -6; n <= 6; ++n) {
    missed *= 1 - upper_tail(3.55 - 3 * std::exp(-n * n / (2 * kSigma * kSigma)));
  }
  const double error = 100 * std::sqrt(missed * (1 - missed) / 2600);
  EXPECT_NEAR(faint.metrics.at("found_percent"), 100 * (1 - missed), kRareSigmas * error);
  EXPECT_NEAR(faint.standard_errors.at("found_percent"), error, 0.05 * error);
  EXPECT_EQ(tally(faint, "time_ps").fits(), 2600);
  EXPECT_NEAR(static_cast<double>(tally(faint, "time_ps").failed),
              26 * (100 - faint.metrics.at("found_percent")), 1e-6);
}

TEST(DigitizerStudy, CeresReachesTheClosedFormsOfTheBounds) {
  const Findings found = run({{"run.estimators", "usual"}, {"energy.calibration", 3.0}});
  const double noise = std::sqrt(4 + 1.0 / 12);
  const double amplitude = noise / std::sqrt(kSigma * std::sqrt(pi));
  const double time_ps = 500 * noise / 200 * std::sqrt(2 * kSigma / std::sqrt(pi));
  EXPECT_NEAR(bound(found, "time_ps"), time_ps, 1e-6);
  EXPECT_NEAR(bound(found, "amplitude_codes"), amplitude, 1e-6);
  EXPECT_NEAR(bound(found, "energy"), 3 * kArea * amplitude, 1e-5);
  expect_rms(tally(found, "time_ps", "ceres"), time_ps);
  // It fits the baseline too, to 144 samples.
  expect_rms(tally(found, "amplitude_codes", "ceres"),
             noise / std::sqrt(kSigma * std::sqrt(pi) - kArea * kArea / 144));
  EXPECT_NEAR(tally(found, "energy").truths.mean(), 3 * 200 * kArea, 1e-5);
  EXPECT_NEAR(tally(found, "energy").errors.mean(), 0, 0.01 * 3 * 200 * kArea);
  EXPECT_GT(tally(found, "time_ps").errors.rms(), time_ps);
  EXPECT_GT(tally(found, "time_ps", "ceres").seconds, 0);
}

TEST(DigitizerStudy, TheEnergysNoiseGrowsWithTheRootOfItsWindow) {
  for (const double samples : {24, 80}) {
    const Findings found = run({{"board.mode", "energy"}, {"energy.pulse_width_ns", samples / 2}});
    expect_rms(tally(found, "energy"), std::sqrt((4 + 1.0 / 12) * samples * (1 + samples / 64)));
  }
}

TEST(DigitizerStudy, FewerBitsAddAStepOverRootTwelveToTheSameSignal) {
  for (const double bits : {8, 14}) {
    const Findings found = run({{"board.mode", "energy"},
                                {"board.converters", 4.0},
                                {"board.adc_bits", bits},
                                {"input.polarity", "negative"},
                                {"source.code_bits", 12.0},
                                {"source.amplitude_codes", 3000.0},
                                {"source.noise_codes", 8.0}});
    const double step = std::exp2(12 - bits);
    expect_rms(tally(found, "energy"), std::sqrt((64 + step * step / 12) * 48));
    EXPECT_NEAR(tally(found, "energy").truths.mean(), 3000 * kArea, 1e-4);
  }
}

TEST(DigitizerStudy, TheThresholdKeepsItsLevelWithFewerBits) {
  const Values coarse{{"board.adc_bits", 8.0},
                      {"source.code_bits", 12.0},
                      {"run.samples", 1e5},
                      {"input.polarity", "negative"},
                      {"threshold.baseline", "fixed"},
                      {"threshold.fixed_baseline", 4095.0 - 192},
                      {"source.baseline_codes", 192.0},
                      {"source.fwhm_ns", 10.0},
                      {"source.noise_codes", 0.0}};
  // A pulse of 200 is 12.5 steps high, and its top rounds to 12.
  EXPECT_EQ(run(coarse + Values{{"threshold.minimum", 176.0}}).metrics.at("found_percent"), 100);
  const Findings above = run(coarse + Values{{"threshold.minimum", 208.0}});
  EXPECT_EQ(above.metrics.at("found_percent"), 0);
  EXPECT_EQ(tally(above, "time_ps").squared_bounds.count(), 0);
  EXPECT_THAT(above.notes, Contains(HasSubstr("bound is withheld")));
}

TEST(DigitizerStudy, NoThresholdFailsAStudyOrChangesWhatCeresSees) {
  const Values values{{"run.samples", 1e5},
                      {"run.estimators", "ceres"},
                      {"check.physics", true},
                      {"source.amplitude_codes", 20.0},
                      {"peaks.smoothing_samples", 1.0},
                      {"threshold.minimum", 0.0}};
  const Tally alone = tally(run(values), "time_ps", "ceres");
  for (const char* mode : {"peaks", "suppressed"}) {
    for (const double sigmas : {0, 70}) {
      SCOPED_TRACE(testing::Message() << mode << " at " << sigmas);
      const Findings found = run(values + Values{{"board.mode", mode},
                                                 {"threshold.sigmas", sigmas},
                                                 {"run.estimators", "usual"}});
      EXPECT_THAT(gating_failures(found), IsEmpty());
      EXPECT_THAT(test::failures(found.checks), testing::Not(IsEmpty()));
      EXPECT_EQ(tally(found, "time_ps", "ceres").errors.squares(), alone.errors.squares());
      EXPECT_EQ(tally(found, "time_ps").fits(), alone.fits());
      EXPECT_EQ(found.metrics.at("false_rate_hz") > 0, sigmas == 0);
      EXPECT_GT(found.standard_errors.at("found_percent"), 0);
    }
  }
}

TEST(DigitizerStudy, OnlyARightlySilentBoardIsExcusedFromComparingNothing) {
  const auto gates = [](double bytes_produced, const Check& check) {
    Findings findings{.checks = {check}, .metrics = {{"bytes_produced", bytes_produced}}};
    blame_settings(Parameters(chain().parameters()), findings);
    return !gating_failures(findings).empty();
  };
  EXPECT_FALSE(gates(0, {"rtl_bytes", CheckKind::exact, 0}));
  EXPECT_TRUE(gates(28, {"rtl_bytes", CheckKind::exact, 0}));
  EXPECT_TRUE(gates(0, {"rtl_bytes", CheckKind::exact, 1, 1}));
  EXPECT_TRUE(gates(0, {"kernel_results", CheckKind::exact, 0}));
}

TEST(DigitizerStudy, ClippedPulsesAndUnreportedPeriodsAreFailedFits) {
  const Values brief{{"run.samples", 1e5}, {"board.mode", "energy"}, {"run.estimators", "usual"}};
  const Findings clipped = run(brief + Values{{"source.amplitude_codes", 5000.0}});
  EXPECT_EQ(tally(clipped, "energy").failed, 240);
  EXPECT_EQ(tally(clipped, "energy", "ceres").failed, 240);
  const Findings cut = run(brief + Values{{"energy.pulses", 30.0}, {"source.stray_hz", 1e5}});
  EXPECT_EQ(tally(cut, "energy").failed, 60);
  EXPECT_EQ(tally(cut, "energy").fits(), 240);
  EXPECT_EQ(tally(cut, "energy", "ceres").fits(), 240);
}

TEST(DigitizerStudy, KeysInTimeStandForThoseInSamples) {
  const Values board{{"board.mode", "energy"}, {"board.sample_rate_mhz", 1000.0}};
  const Findings timed = run(board + Values{{"run.acquisition_ms", 0.05},
                                            {"source.pulse_rate_hz", 8e6},
                                            {"energy.period_ns", 125.0},
                                            {"energy.delay_ns", 100.2},
                                            {"energy.noise_start_ns", 0.0},
                                            {"energy.noise_stop_ns", 40.0},
                                            {"energy.pulse_centre_ns", 64.0},
                                            {"energy.pulse_width_ns", 12.0}});
  const Findings sampled = run(board + Values{{"run.samples", 5e4},
                                              {"source.period_ns", 125.0},
                                              {"energy.period_samples", 125.0},
                                              {"energy.delay_samples", 100.0},
                                              {"energy.noise_start_samples", 0.0},
                                              {"energy.noise_stop_samples", 40.0},
                                              {"energy.pulse_start_samples", 58.0},
                                              {"energy.pulse_stop_samples", 70.0}});
  EXPECT_EQ(tally(timed, "energy").errors.count(), 240);
  EXPECT_EQ(tally(timed, "energy").errors.squares(), tally(sampled, "energy").errors.squares());

  EXPECT_THAT(refusal({{"records.pre_ns", 2.0}, {"records.pre_samples", 4.0}}),
              HasSubstr("set too"));
  EXPECT_THAT(refusal({{"energy.pulse_stop_ns", 70.0}, {"energy.pulse_width_ns", 4.0}}),
              HasSubstr("set too"));
  EXPECT_THAT(refusal({{"records.pre_ns", 200.0}}), HasSubstr("records.pre_ns = 200"));
  EXPECT_THAT(refusal({{"energy.pulse_centre_ns", 60.0}}),
              HasSubstr("needs energy.pulse_width_ns"));
  EXPECT_THAT(refusal({{"board.mode", "raw"}}), HasSubstr("no estimator 'firmware'"));
}

class Measured : public testing::Test {
 protected:
  // A table as a spreadsheet saves it, with a decimal comma.
  template <class Level>
  std::string file(int samples, double period_ns, const char* unit, Level level) {
    std::string text = fmt::format("Time (ns);CH1 {}\r\n", unit);
    for (int n = 0; n < samples; ++n) {
      text += fmt::format("{:.2f};{:.6f}\r\n", n * period_ns, level(n));
    }
    std::ranges::replace(text, '.', ',');
    const std::filesystem::path path = folder_.path() / fmt::format("{}.csv", ++files_);
    write_file(path, text);
    return path;
  }
  // Of rms 6, about 900, and correlated by `kept` from sample to sample.
  std::string noise_file(double period_ns, double kept, int spike_every = INT32_MAX) {
    double level = 0;
    return file(60'000, period_ns, "", [&](int n) {
      level = kept * level + std::sqrt(1 - kept * kept) * 6 * random_.normal();
      return std::round(900 + level + (n % spike_every == 1000 && spike_every < 60'000 ? 90 : 0));
    });
  }

  TemporaryFolder folder_;
  int files_ = 0;
  Random random_{1, "test"};
};

TEST_F(Measured, AClippedShapeComesWithAWarning) {
  for (const double top : {50.0, 200.0}) {
    const std::string shape = file(100, 0.5, "", [&](int n) {
      return std::fmin(top, 100 * std::exp(-std::pow((n - 40.2) / 5, 2) / 2));
    });
    const Findings found = run({{"source.shape", shape}, {"run.samples", 2e4}});
    EXPECT_EQ(testing::Value(found.notes, testing::Contains(HasSubstr("flat top"))), top < 100);
  }
}

TEST_F(Measured, ANegativeShapeAtAnotherRateKeepsItsTruth) {
  constexpr double kWider = 1.5 * kSigma;
  const std::string shape = file(400, 0.2, "(mV)", [&](int n) {
    const double time = (n - 150.3) * 0.4 / kWider;
    return 12 - 80 * std::exp(-time * time / 2);
  });
  const Findings found =
      run({{"source.shape", shape}, {"run.estimators", "usual"}, {"run.samples", 4e5}});
  const double time_ps = 2.5 * std::sqrt((4 + 1.0 / 12) * 2 * kWider / std::sqrt(pi));
  EXPECT_NEAR(bound(found, "time_ps") / time_ps, 1, 1e-3);
  EXPECT_NEAR(tally(found, "energy").truths.mean() / (200 * 1.5 * kArea), 1, 1e-4);
  expect_rms(tally(found, "time_ps", "ceres"), time_ps);
  // The host knows no shape, so it shows that the maximum is where and what the truth says.
  EXPECT_NEAR(tally(found, "time_ps").errors.mean(), 0, 5);
  EXPECT_NEAR(tally(found, "amplitude_codes").errors.mean(), 0, 1);
  EXPECT_THAT(refusal({{"source.shape", shape}, {"source.fwhm_ns", 3.0}}),
              HasSubstr("source.shape"));
}

TEST_F(Measured, ALopsidedShapeHasTheAreaThatTheBoardSums) {
  const std::string shape = file(120, 1, "", [](int n) {
    return n < 40 ? 50 : 50 + 1e3 * std::pow((n - 40) / 1.5, 3) * std::exp(-(n - 40) / 1.5);
  });
  const Findings found = run({{"source.shape", shape},
                              {"board.mode", "energy"},
                              {"board.converters", 4.0},
                              {"check.physics", true},
                              {"source.amplitude_codes", 1000.0},
                              {"energy.pulse_stop_samples", 190.0}});
  EXPECT_THAT(test::failures(found.checks), IsEmpty());
  // The integral of x³ exp(-x) is 6, and its maximum is at 3.
  EXPECT_NEAR(tally(found, "energy").truths.mean() / (1000 * 3 * 6 / (27 * std::exp(-3))), 1, 2e-3);
}

TEST_F(Measured, ColouredNoiseGivesTheBoundAndTheEnergyNoiseOfItsSpectrum) {
  // Twice the board's rate, and a correlation time of 1 ns.
  const Values values{{"board.mode", "energy"}, {"source.amplitude_codes", 2000.0}};
  const Values traced = values + Values{{"source.noise_trace", noise_file(0.25, std::exp(-0.25))}};
  const Findings formula =
      run(values + Values{{"source.noise_codes", 6.0}, {"source.noise_correlation_ns", 1.0}});
  const Findings found = run(traced + Values{{"run.estimators", "usual"}, {"run.samples", 4e5}});
  // 30,000 samples give the low frequencies' power to some percent.
  EXPECT_NEAR(bound(found, "energy") / bound(formula, "energy"), 1, 0.05);
  expect_rms(tally(found, "energy"), tally(formula, "energy").errors.rms(), 0.05);
  expect_rms(tally(found, "energy", "ceres"), bound(found, "energy"), 0.05);
  const Findings checked = run(traced + Values{{"check.physics", true}, {"board.converters", 4.0}});
  EXPECT_THAT(test::failures(checked.checks), IsEmpty());
  const Findings scaled = run(traced + Values{{"source.noise_codes", 18.0}, {"run.samples", 3e4}});
  EXPECT_NEAR(bound(scaled, "energy") / bound(found, "energy"), 3, 0.1);
}

TEST_F(Measured, SpikesComeAtTheirRateAndWithholdTheBound) {
  const Values values = kPlainThreshold + Values{{"source.noise_trace", noise_file(0.5, 0, 2000)},
                                                 {"source.noise_codes", 6.0},
                                                 {"source.filled_percent", 1.0},
                                                 {"threshold.minimum", 50.0}};
  const Findings found = run(values);
  EXPECT_NEAR(found.metrics.at("false_per_million_samples"), 500, 50);
  EXPECT_EQ(tally(found, "time_ps").squared_bounds.count(), 0);
  EXPECT_THAT(found.notes, Contains(HasSubstr("withheld: the noise trace is not Gaussian")));
  const Findings turned = run(values + Values{{"source.noise_trace_polarity", "negative"}});
  EXPECT_EQ(turned.metrics.at("false_rate_hz"), 0);
  // None in the trace's 30 µs, however long the run.
  EXPECT_NEAR(turned.metrics.at("false_rate_limit_hz") * 30e-6, -std::log(0.05), 0.05);
  EXPECT_THAT(run({{"source.noise_trace", noise_file(2, 0)}, {"run.samples", 3e4}}).notes,
              Contains(HasSubstr("withheld: the noise trace has nothing above 250 MHz")));
}

TEST_F(Measured, FilesThatCannotServeAreRefusedByName) {
  const std::string step = file(200, 1, "", [](int n) { return n < 100 ? 0.0 : 1.0; });
  EXPECT_THAT(refusal({{"source.shape", step}}), HasSubstr("where the trace ends"));
  EXPECT_THAT(refusal({{"source.shape", noise_file(1, 0)}}), HasSubstr("has no "));
  EXPECT_THAT(refusal({{"source.noise_trace", step}}), HasSubstr("and needs 1024"));
  EXPECT_THAT(refusal({{"source.shape", step}, {"source.shape_channel", 7.0}}),
              HasSubstr("source.shape_channel = 7"));
  EXPECT_THAT(refusal({{"source.shape_channel", 7.0}}), HasSubstr("needs source.shape"));
  const std::string volts = file(2000, 0.5, "(V)", [&](int) { return random_.normal(); });
  EXPECT_THAT(refusal({{"source.noise_trace", volts}}), HasSubstr("give its rms"));
}

TEST(RecordedNoise, HasNoSeamsAndIsEachChannelsOwn) {
  using namespace sim::digitizer;
  // It moves by 0.07 of its rms in a sample, and a fade of 128 samples adds 0.025 at most.
  std::vector<double> wave(1024);
  for (std::size_t n = 0; n < wave.size(); ++n) wave[n] = std::sin(0.05 * static_cast<double>(n));
  const auto ring = std::make_shared<const NoiseRing>(std::span(&wave, 1));
  RecordedNoise one(ring, 1, Random(1, "noise", 0));
  RecordedNoise other(ring, 1, Random(1, "noise", 1));
  Moments levels;
  Moments products;
  double largest_step = 0;
  double last = one.next();
  for (int n = 0; n < 2'000'000; ++n) {
    const double level = one.next();
    largest_step = std::max(largest_step, std::abs(level - std::exchange(last, level)));
    levels.add(level);
    products.add(level * other.next());
  }
  EXPECT_LT(largest_step, 2 * (0.071 + 0.025));  // Two fades may add in phase, √2 each.
  EXPECT_NEAR(levels.rms(), 1, 0.02);
  EXPECT_NEAR(products.mean(), 0, kRareSigmas / std::sqrt(2e6 / 448));
}

TEST(DigitizerStudy, TakesTheShapeAndTheNoiseOfARealSipm) {
  SKIP_WITHOUT_RECORDINGS();
  const std::string file = test::recordings() / "digitizer/wavedump_sipm_dt5751.dat";
  const Findings found = run({{"source.shape", file},
                              {"source.shape_sample_period_ns", 1.0},
                              {"source.noise_trace", file},
                              {"source.noise_trace_sample_period_ns", 1.0},
                              {"source.noise_trace_first_samples", 180.0},
                              {"source.period_ns", 1000.3},
                              {"source.pulses", 7.0},
                              {"board.sample_rate_mhz", 1000.0},
                              {"threshold.block_samples", 128.0},
                              {"threshold.minimum", 100.0},
                              {"run.samples", 3e5}});
  EXPECT_THAT(gating_failures(found), IsEmpty());
  EXPECT_EQ(found.metrics.at("found_percent"), 100);
  EXPECT_NEAR(tally(found, "amplitude_codes").errors.mean(), 0, 10);
}

}  // namespace
}  // namespace daqloop::testbench::digitizer
