#include <gmock/gmock.h>

#include <numeric>
#include <utility>

#include "daqloop/host/digitizer/spectra.hpp"
#include "daqloop/reference/digitizer/channel.hpp"
#include "host/digitizer/signal.hpp"

namespace daqloop::host::digitizer {
namespace {

using reference::digitizer::run_channel;
using test::kGaussianOf5;
using test::kTailedOf5;
using test::PulseShape;
using test::Signal;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Pointwise;
using Codes = std::vector<std::uint16_t>;
using Measurements = std::vector<Measurement>;

const std::vector<double> kPattern8{6, -3, 1, -7, 4, 0, -2, 1};
const std::vector<double> kPattern16{2.5, -1.25, 0.3, -3, 1,  0.7,  -0.2, 0.4,
                                     -2,  1.25,  0,   2,  -1, -0.6, 0.1,  -0.2};

template <class Results>
Measurements measure(const Results& results, const Settings& settings = {},
                     const std::vector<double>& pattern = {}) {
  Measurements measurements;
  Analyzer(settings, {pattern}).measure(results, measurements);
  return measurements;
}

Measurements measure(const std::vector<Record>& records, const Codes& samples,
                     const Settings& settings = {}, const std::vector<double>& pattern = {}) {
  Measurements measurements;
  Analyzer analyzer(settings, {pattern});
  analyzer.measure(records, samples, measurements);
  analyzer.finish(measurements);
  return measurements;
}

// Both on a baseline of 100.
Measurement of_record(const Codes& codes) {
  return measure({{.baseline = 25600, .samples = static_cast<std::uint16_t>(codes.size())}}, codes)
      .at(0);
}
Measurement of_peak(std::array<std::uint32_t, 4> sums, std::uint16_t flags = 0) {
  return measure(std::vector<Peak>{{.baseline = 25600, .sums = sums, .flags = flags}}).at(0);
}

struct Errors {
  double time_mean = 0;
  double time_rms = 0;  // Around the mean.
  double amplitude_mean = 0;
};

// Over 4000 pulses at all phases, found by the reference. Amplitude errors are relative.
Errors errors_of(const PulseShape& shape, Mode mode, double noise, std::uint32_t smoothing = 1,
                 const std::vector<double>& pattern = {0}) {
  constexpr int kPulses = 4000;
  constexpr double kAmplitude = 20'000;
  const auto time_of = [](int pulse) { return 40 + pulse * (101 + 1.0 / kPulses); };
  Signal signal(101 * kPulses + 100, 5000);
  for (int i = 0; i < kPulses; ++i) signal.add_pulse(shape, time_of(i), kAmplitude);
  Random random(1, "noise");
  signal.add_noise(random, noise * kAmplitude);
  signal.add_pattern(pattern);
  const Settings settings{.full_scale = 65535,
                          .gain = 0,
                          .minimum = 10'000,
                          .baseline_is_fixed = true,
                          .fixed_baseline = 5000 * 256,
                          .smoothing = smoothing};
  const auto output = run_channel(settings, signal.codes(65535), {}, std::vector<Gate>{{7}});
  const Measurements measurements =
      mode == Mode::peaks ? measure(output.peaks, settings, pattern)
                          : measure(output.records, output.samples, settings, pattern);
  EXPECT_EQ(measurements.size(), kPulses);
  Errors errors;
  for (int i = 0; i < kPulses; ++i) {
    const Measurement& found = measurements.at(i);
    const double time = static_cast<double>(found.position) + found.time_samples;
    EXPECT_NEAR(found.flight_samples, time - 7, 1e-9);
    errors.time_mean += (time - time_of(i)) / kPulses;
    errors.time_rms += std::pow(time - time_of(i), 2) / kPulses;
    errors.amplitude_mean += (found.amplitude_codes / kAmplitude - 1) / kPulses;
  }
  errors.time_rms = std::sqrt(errors.time_rms - errors.time_mean * errors.time_mean);
  return errors;
}

TEST(Analyzer, TimesPulsesToUnderATenthOfASample) {
  for (const Mode mode : {Mode::peaks, Mode::suppressed}) {
    for (const PulseShape* shape : {&kGaussianOf5, &kTailedOf5}) {
      const std::string name = std::string(mode == Mode::peaks ? "peak" : "record") +
                               (shape == &kGaussianOf5 ? "_gaussian" : "_tailed");
      SCOPED_TRACE(name);
      const Errors clean = errors_of(*shape, mode, 0);
      const Errors noisy = errors_of(*shape, mode, 0.01);
      // A parabola through three samples of the Gaussian gives 0.048, from the noise alone.
      EXPECT_LT(noisy.time_rms, 0.048);
      EXPECT_LT(clean.time_rms, shape == &kGaussianOf5 ? 0.01 : 0.03);
      EXPECT_NEAR(clean.time_mean, 0, shape == &kGaussianOf5 ? 0.005 : 0.12);
      EXPECT_NEAR(noisy.amplitude_mean, 0, 0.004);
      RecordProperty(name, (testing::Message() << "rms " << noisy.time_rms << ", without noise "
                                               << clean.time_rms << ", mean " << clean.time_mean
                                               << ", amplitude " << clean.amplitude_mean)
                               .GetString());
    }
  }
}

TEST(Analyzer, DividesSmoothedSumsAndRemovesThePattern) {
  std::vector<double> pattern = kPattern8;
  for (double& offset : pattern) offset *= 30;  // 1% of the pulse: 0.03 samples if it stayed.
  for (const int width : {1, 3, 5}) {
    SCOPED_TRACE(width);
    double height = 0;
    for (int n = -width / 2; n <= width / 2; ++n) height += kGaussianOf5(n) / width;
    const Errors errors = errors_of(kGaussianOf5, Mode::peaks, 0, width, pattern);
    EXPECT_LT(errors.time_rms, 0.005);
    EXPECT_NEAR(errors.amplitude_mean, height - 1, 0.002);
  }
  EXPECT_LT(errors_of(kGaussianOf5, Mode::suppressed, 0, 1, pattern).time_rms, 0.005);
}

MATCHER_P2(IsAt, time, amplitude, "") {
  *result_listener << "time " << arg.time_samples << ", amplitude " << arg.amplitude_codes;
  return std::abs(arg.time_samples - time) < 1e-9 &&
         std::abs(arg.amplitude_codes - amplitude) < 1e-9;
}

TEST(Analyzer, TakesTheMiddleOfAFlatTop) {
  EXPECT_THAT(of_record({100, 300, 900, 900, 900, 900, 700, 100}), IsAt(3.5, 800));
  EXPECT_THAT(of_record({100, 100, 100}), IsAt(1, 0));
  EXPECT_THAT(of_peak({100, 100, 900, 900}), IsAt(0.5, 800));
  EXPECT_THAT(of_peak({900, 900, 900, 900}), IsAt(0, 800));
}

TEST(Analyzer, FlagsClippedPulsesAndDoesNotInterpolateThem) {
  const Measurement record = of_record({100, 3000, 4095, 4095, 2000});
  EXPECT_THAT(record, IsAt(2.5, 3995));
  EXPECT_EQ(record.flags, kClipped);
  const Measurement peak = of_peak({500, 3000, 4095, 4095}, kClipped);
  EXPECT_THAT(peak, IsAt(0, 3995));
  EXPECT_EQ(peak.flags, kClipped);
  EXPECT_EQ(of_peak({500, 3000, 4094, 4000}).flags, 0);
  EXPECT_EQ(of_record({100, 4094, 100}).flags, 0);
  // The offsets make the unclipped sample look the higher.
  EXPECT_THAT(measure({{.samples = 3}}, {4095, 4094, 0}, {}, kPattern8).at(0), IsAt(0, 4095));
}

TEST(Analyzer, TakesTheSampleItselfWhereItCannotInterpolate) {
  EXPECT_THAT(of_record({900, 500, 200}), IsAt(0, 800));
  EXPECT_THAT(of_record({200, 500, 900}), IsAt(2, 800));
  EXPECT_THAT(of_record({900}), IsAt(0, 800));
  EXPECT_THAT(of_record({90, 95, 80}), IsAt(1, -5));
  EXPECT_THAT(of_peak({100, 100, 900, 100}), IsAt(0, 800));
  EXPECT_THAT(of_peak({3000, 700, 900, 700}), IsAt(0, 800));
}

TEST(Analyzer, StaysNearThePeakForAnySums) {
  Random random(1, "sums");
  for (int i = 0; i < 100'000; ++i) {
    std::array<std::uint32_t, 4> sums{};
    for (std::uint32_t& sum : sums) {
      sum = static_cast<std::uint32_t>(90 + random.below(i % 2 == 0 ? 20 : 4000));
    }
    const Measurement found = of_peak(sums);
    ASSERT_LE(std::abs(found.time_samples), 1) << testing::PrintToString(sums);
    ASSERT_LE(std::abs(found.amplitude_codes), 1.3 * *std::max_element(sums.begin(), sums.end()));
    ASSERT_TRUE(std::isnan(found.flight_samples));
  }
}

TEST(Analyzer, DoesNotApplyThePolarityAgain) {
  Signal signal(2000, 3000);
  signal.add_pulse(kGaussianOf5, 1000, -800);
  const Settings settings{.negative = true};
  const auto output = run_channel(settings, signal.codes());
  EXPECT_NEAR(measure(output.peaks, settings).at(0).amplitude_codes, 800, 0.004 * 800);
  EXPECT_NEAR(measure(output.records, output.samples, settings).at(0).energy,
              800 * kGaussianOf5.area(), 8);  // Half a code for each of 16 samples.
}

TEST(Analyzer, GivesTheAreaTimesTheCalibration) {
  EXPECT_EQ(of_record({100, 102, 106, 120, 106, 102, 100}).energy, 36);
  // 3000 * 10 / 2^4 / 256, and a baseline of 100.5.
  const Settings settings{.noise = {0, 10}, .factor = 3000, .shift = 4};
  EXPECT_EQ(measure({{.baseline = 25728, .samples = 3}}, {100, 121, 101}, settings).at(0).energy,
            20.5 * 7.32421875);
}

TEST(Analyzer, MeasuresTheSameWhereverARecordIsSplit) {
  for (const Codes& codes : {Codes{100, 101, 300, 700, 900, 800, 400, 150, 101},
                             Codes{100, 500, 4095, 4095, 4095, 4095, 400, 150, 101}}) {
    const Record whole{.position = 21, .age = 50, .baseline = 25728, .samples = 9};
    const Measurement expected = measure({whole}, codes, {}, kPattern8).at(0);
    for (std::uint16_t split = 1; split < 8; ++split) {
      SCOPED_TRACE(split);
      const auto rest = static_cast<std::uint16_t>(8 - split);
      const std::array<Record, 3> parts{
          {{21, 50, 25728, split, kContinues},
           {21U + split, 50U + split, 30000, 1, kContinued | kContinues},
           {22U + split, 51U + split, 20000, rest, kContinued}}};
      Analyzer analyzer({}, {kPattern8});
      Measurements found;
      for (const Record& part : parts) {
        EXPECT_TRUE(found.empty());
        analyzer.measure({&part, 1}, std::span(codes).subspan(part.position - 21, part.samples),
                         found);
      }
      ASSERT_THAT(found, ElementsAre(IsAt(expected.time_samples, expected.amplitude_codes)));
      EXPECT_EQ(found[0].energy, expected.energy);
      EXPECT_EQ(found[0].flight_samples, 50 + expected.time_samples);
      EXPECT_EQ(found[0].samples, 9U);
      EXPECT_EQ(found[0].flags, expected.flags);
    }
  }
}

TEST(Analyzer, MeasuresTheSameForAnySplitOfRoughRecords) {
  Random random(1, "splits");
  for (int round = 0; round < 3000; ++round) {
    Codes codes(12);
    for (std::uint16_t& code : codes)
      code = static_cast<std::uint16_t>(round % 2 * 4093 + random.below(3));
    std::vector<Record> parts;
    for (std::uint32_t n = 0; n < 12; ++n) {
      if (n == 0 || random.chance(0.4)) parts.push_back({n, n, 0, 0, kContinued | kContinues});
      ++parts.back().samples;
    }
    const std::vector<double> pattern = round % 3 == 0 ? kPattern16 : std::vector<double>{};
    const Measurement whole = measure({{0, 0, 0, 12}}, codes, {}, pattern).at(0);
    const Measurements found = measure(parts, codes, {}, pattern);
    ASSERT_THAT(found, ElementsAre(IsAt(whole.time_samples, whole.amplitude_codes))) << round;
    ASSERT_EQ(found[0].energy, whole.energy);
  }
}

TEST(Analyzer, CountsFlightFromAGateThatAContinuationShows) {
  const Measurements found =
      measure({{10, kNoGate, 0, 2, kContinues}, {12, 1, 0, 3, kContinued}}, {0, 0, 0, 9, 0});
  EXPECT_EQ(found.at(0).flight_samples, 2);
  EXPECT_TRUE(std::isnan(of_record({100, 900, 100}).flight_samples));
}

TEST(Analyzer, FlagsRecordsThatLostAPart) {
  const std::vector<Record> records{{0, 0, 0, 1, kContinues},
                                    {2, 0, 0, 1, kContinued},
                                    {10, 0, 0, 1, kContinues},
                                    {11, 0, 0, 1, 0},
                                    {20, 0, 0, 1, kCutAtStart | kContinues},
                                    {21, 0, 0, 1, kContinued | kContinues}};
  std::vector<int> flags;
  for (const Measurement& found : measure(records, Codes(6))) flags.push_back(found.flags);
  EXPECT_THAT(flags, ElementsAre(kContinues, kContinued, kContinues, 0, kCutAtStart | kContinues));
  EXPECT_THROW(measure(records, Codes(5)), std::invalid_argument);
}

TEST(Analyzer, RemovesThePatternFromEnergies) {
  // The calibration is 2.5. The period's fraction takes the windows through every phase.
  const Settings settings{.noise = {3, 16}, .pulse = {110, 147}, .factor = 806'597, .shift = 14};
  Signal signal(11'000, 500);
  signal.add_pattern(kPattern8);
  for (int pulse = 0; pulse < 40; ++pulse) signal.levels[330 + 256 * pulse] += 100;
  const auto energies = run_channel(settings, signal.codes(), {}, std::vector<Gate>{{5}}).energies;
  const Measurements found = measure(energies, settings, kPattern8);
  ASSERT_EQ(found.size(), 40U);
  for (std::uint32_t i = 0; i < 40; ++i) {
    EXPECT_NEAR(found[i].energy, 250, 1 / kEnergySteps);
    EXPECT_EQ(found[i].pulse_number, i);
  }
  EXPECT_GT(std::abs(measure(energies, settings).at(0).energy - 250), 5);
}

struct Disturbance {
  const char* name;
  double pulse_period = 0;
  double amplitude = 0;
  PulseShape shape = kGaussianOf5;
  double drift = 0;  // Codes per sample.
  double noise = 2;
  double memory = 0;
};

PatternEstimator estimate(const std::vector<double>& pattern, const Disturbance& disturbance,
                          std::size_t samples, std::uint64_t seed = 1) {
  Signal signal(samples, 300.3);
  for (int i = 0;
       i * disturbance.pulse_period < static_cast<double>(samples) && disturbance.pulse_period > 0;
       ++i) {
    signal.add_pulse(disturbance.shape, 3 + i * disturbance.pulse_period, disturbance.amplitude);
  }
  for (std::size_t n = 0; n < samples; ++n) {
    signal.levels[n] += disturbance.drift * static_cast<double>(n % 5000);
  }
  signal.add_pattern(pattern);
  Random random(seed, "noise");
  signal.add_noise(random, disturbance.noise, disturbance.memory);
  const Codes codes = signal.codes();
  PatternEstimator estimator(pattern.size());
  for (std::size_t first = 0; first < samples; first += 509) {
    estimator.add(first,
                  std::span(codes).subspan(first, std::min<std::size_t>(509, samples - first)));
  }
  return estimator;
}

TEST(PatternEstimator, IsNotBiasedByPulsesDriftOrClipping) {
  const std::vector<Disturbance> disturbances{{"none"},
                                              {"locked pulses", 256, 1000},
                                              {"dense locked pulses", 64, 1000},
                                              {"locked pulses of 4 sigma", 256, 8},
                                              {"locked tails", 256, 2000, PulseShape(2, 15)},
                                              {"mostly clipped", 2000, 1e6, PulseShape(200)},
                                              {.name = "drift", .drift = 0.3},
                                              {.name = "little noise", .noise = 0.6},
                                              {.name = "correlated noise", .memory = 0.8}};
  for (const Disturbance& disturbance : disturbances) {
    for (const std::vector<double>& pattern : {kPattern8, kPattern16}) {
      SCOPED_TRACE(testing::Message() << disturbance.name << ", period " << pattern.size());
      const PatternEstimator estimator = estimate(pattern, disturbance, 400'000);
      EXPECT_LT(estimator.error_codes(), 0.05);
      EXPECT_THAT(estimator.pattern().offsets_codes,
                  Pointwise(DoubleNear(6 * estimator.error_codes()), pattern));
    }
  }
}

TEST(PatternEstimator, StatesItsRealError) {
  for (const double memory : {0.0, 0.8}) {
    double squares = 0;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      const PatternEstimator estimator =
          estimate(kPattern16, {"", 256, 500, kGaussianOf5, 0, 2, memory}, 16'000, seed);
      const std::vector<double> offsets = estimator.pattern().offsets_codes;
      for (std::size_t i = 0; i < 16; ++i) {
        squares += std::pow((offsets.at(i) - kPattern16[i]) / estimator.error_codes(), 2);
      }
    }
    // Correlation leaves about 5 of each run's 16 offsets free: a sigma of 0.022.
    EXPECT_NEAR(std::sqrt(squares / 3200), 1, 0.12) << memory;
  }
}

TEST(PatternEstimator, GivesNothingWithoutEnoughQuietSamples) {
  for (const PatternEstimator& estimator :
       {PatternEstimator(8), estimate(kPattern16, {""}, 500),
        estimate(kPattern16, {"no gap between locked pulses", 32, 500}, 100'000)}) {
    EXPECT_TRUE(estimator.pattern().offsets_codes.empty());
    EXPECT_TRUE(std::isnan(estimator.error_codes()));
  }
  EXPECT_THROW(PatternEstimator(17), std::invalid_argument);
}

TEST(PatternEstimator, BearsTheLargestSteps) {
  Codes codes(4000);
  for (std::size_t n = 0; n < codes.size(); ++n) codes[n] = (n + n / 8) % 2 == 0 ? 65535 : 0;
  PatternEstimator estimator(8);
  estimator.add(UINT64_MAX - 100, codes);
  EXPECT_THAT(estimator.pattern().offsets_codes, Each(DoubleNear(0, 1)));
}

TEST(Spectrum, HasTheFinestBinsThatHoldItsValues) {
  Spectrum spectrum(4, 0.3);
  EXPECT_TRUE(spectrum.counts().empty());
  for (const double value : {1.0, -0.25, 1.49, double{NAN}, HUGE_VAL}) spectrum.add(value);
  EXPECT_EQ(spectrum.bin_width(), 0.5);
  EXPECT_EQ(spectrum.first_edge(), -0.5);
  EXPECT_THAT(spectrum.counts(), ElementsAre(1, 0, 0, 2));
  spectrum.add(1.5);
  EXPECT_EQ(spectrum.bin_width(), 1);
  EXPECT_EQ(spectrum.first_edge(), -1);
  EXPECT_THAT(spectrum.counts(), ElementsAre(1, 0, 3));
  EXPECT_THROW(Spectrum(1, 1), std::invalid_argument);
  EXPECT_THROW(Spectrum(8, 0), std::invalid_argument);
}

TEST(Spectrum, DoesNotDependOnOrderOrMagnitude) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, "values");
    const std::size_t bins = 2 + random.below(40);
    const double scale = std::ldexp(1.0, static_cast<int>(random.below(990)) - 10);
    std::vector<double> values(30);
    for (double& value : values) value = scale * (random.normal() * (seed % 3 != 0) - 1);
    if (seed % 5 == 0) values.push_back(-5e-324);
    Spectrum spectrum(bins, 1.0 / 64);
    for (const double value : values) spectrum.add(value);
    std::sort(values.begin(), values.end());
    Spectrum sorted(bins, 1.0 / 64);
    for (const double value : values) sorted.add(value);
    EXPECT_EQ(spectrum.bin_width(), sorted.bin_width());
    EXPECT_EQ(spectrum.first_edge(), sorted.first_edge());

    std::vector<std::uint64_t> expected;
    for (auto from = values.begin(); from != values.end() && expected.size() < bins;) {
      const double edge =
          spectrum.first_edge() + static_cast<double>(expected.size() + 1) * spectrum.bin_width();
      const auto to = std::lower_bound(from, values.end(), edge);
      expected.push_back(to - std::exchange(from, to));
    }
    EXPECT_LE(spectrum.first_edge(), values.front());
    EXPECT_EQ(std::accumulate(expected.begin(), expected.end(), std::size_t{0}), values.size());
    EXPECT_EQ(spectrum.counts(), expected);
    EXPECT_EQ(sorted.counts(), expected);
  }
}

TEST(Spectrum, HoldsTheLargestNumbers) {
  Spectrum spectrum(2, 1);
  spectrum.add(std::numeric_limits<double>::max());
  spectrum.add(std::numeric_limits<double>::lowest());
  EXPECT_THAT(spectrum.counts(), ElementsAre(1, 1));
  EXPECT_TRUE(std::isfinite(spectrum.first_edge() + 2 * spectrum.bin_width()));
}

}  // namespace
}  // namespace daqloop::host::digitizer
