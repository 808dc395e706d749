#include "daqloop/sim/digitizer/beamline.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace daqloop::sim::digitizer {
namespace {

constexpr double kRareSigmas = 6;
constexpr double kSigma = 5 / 2.3548200450309493;  // Of the default width.

Stretch whole_run(Beamline beamline) {
  Stretch whole;
  for (Stretch stretch; beamline.next(stretch);) {
    whole.codes.resize(stretch.codes.size());
    whole.pulses.resize(stretch.codes.size());
    EXPECT_FALSE(whole.ends_trace);
    EXPECT_EQ(stretch.position, whole.samples());
    for (std::size_t channel = 0; channel < stretch.codes.size(); ++channel) {
      std::ranges::copy(stretch.codes[channel], std::back_inserter(whole.codes[channel]));
      std::ranges::copy(stretch.pulses[channel], std::back_inserter(whole.pulses[channel]));
    }
    std::ranges::copy(stretch.gates, std::back_inserter(whole.gates));
    whole.ends_trace = stretch.ends_trace;
  }
  EXPECT_TRUE(whole.ends_trace);
  return whole;
}

std::vector<double> positions_of(const std::vector<TruePulse>& pulses) {
  std::vector<double> positions(pulses.size());
  std::ranges::transform(pulses, positions.begin(), &TruePulse::position);
  return positions;
}

BeamlinePlan troubled_plan() {
  return {.seed = 3,
          .samples = 150'001,
          .channels = {{300, 0.7, 0.002}, {5000, 1, 0}},
          .amplitude_spread = 0.3,
          .jitter = 100,
          .drift_codes_per_sample = -1e-4,
          .step_codes = 25,
          .step_position = 70'003,
          .hum_codes = 7,
          .hum_radians_per_sample = 0.013,
          .noise_correlation = 0.5,
          .pattern_codes = 3,
          .pattern_samples = 16,
          .gain_mismatch = 0.04,
          .skew = 0.2};
}

TEST(Beamline, GivesTheSameRunWithAnyLengthOfStretch) {
  BeamlinePlan plan = troubled_plan();
  plan.tail = 9;
  const Stretch expected = whole_run(Beamline(plan));
  EXPECT_EQ(expected.samples(), plan.samples);
  for (const std::size_t samples : {32, 4128}) {
    const Stretch found = whole_run(Beamline(plan, samples));
    EXPECT_EQ(found.codes, expected.codes);
    EXPECT_EQ(found.gates, expected.gates);
    EXPECT_EQ(positions_of(found.pulses[0]), positions_of(expected.pulses[0]));
  }
  EXPECT_TRUE(std::ranges::is_sorted(positions_of(expected.pulses[0])));
  ++plan.seed;
  EXPECT_NE(whole_run(Beamline(plan)).codes, expected.codes);
}

TEST(Beamline, WithoutNoiseEachSampleIsTheTruthRoundedAndClipped) {
  BeamlinePlan plan = troubled_plan();
  plan.noise_codes = 0;
  plan.baseline_codes = 10.3;
  plan.negative = true;
  const Stretch run = whole_run(Beamline(plan));
  for (std::size_t channel = 0; channel < 2; ++channel) {
    const std::vector<double> pattern = true_pattern(plan, channel);
    std::vector<double> levels(plan.samples);
    for (const TruePulse& pulse : run.pulses[channel]) {
      for (auto n = std::lround(pulse.position) - 20; n < std::lround(pulse.position) + 20; ++n) {
        const double side = n % 2 == 1 ? 1 : -1;
        const double x = (static_cast<double>(n) + 0.1 * side - pulse.position) / kSigma;
        levels.at(n) += pulse.amplitude_codes * (1 + 0.02 * side) * std::exp(-x * x / 2);
      }
    }
    for (std::size_t n = 0; n < plan.samples; ++n) {
      const auto time = static_cast<double>(n);
      const double baseline =
          10.3 - 1e-4 * time + (n >= 70'003 ? 25 : 0) + 7 * std::sin(0.013 * time);
      ASSERT_NEAR(true_baseline(plan, n), baseline, 1e-9);
      ASSERT_NEAR(4095 - run.codes[channel][n],
                  std::clamp(baseline + levels[n] + pattern[n % 16], 0.0, 4095.0), 0.501)
          << "channel " << channel << ", sample " << n;
    }
    EXPECT_NEAR(std::reduce(pattern.begin(), pattern.end()), 0, 1e-9);
    EXPECT_NEAR(std::inner_product(pattern.begin(), pattern.end(), pattern.begin(), 0.0), 16 * 9,
                1e-9);
  }
  EXPECT_EQ(std::ranges::min(run.codes[1]), 0);
  EXPECT_EQ(std::ranges::max(run.codes[1]), 4095);
}

TEST(Beamline, TrainsOf40And60And40StartAtPulses0And40And100) {
  BeamlinePlan plan{.samples = 66'000, .channels = {{}}, .train_pulses = {40, 60, 40}};
  const Stretch run = whole_run(Beamline(plan));
  EXPECT_EQ(run.gates, (std::vector<Gate>{{2000, 40}, {17'384, 60}, {32'769, 40}, {48'153, 40}}));
  ASSERT_EQ(run.pulses[0].size(), 180);
  for (const auto& [train, number] : {std::pair{0U, 0U}, {1, 40}, {2, 100}, {3, 140}}) {
    const TruePulse& first = run.pulses[0][number];
    const auto gate = static_cast<double>(run.gates[train].position);
    EXPECT_EQ(first.train_number, train);
    EXPECT_EQ(first.pulse_number, number);
    EXPECT_EQ(first.position, gate + 328);
    EXPECT_NEAR(run.pulses[0][number + 39].position, gate + 328 + 39 * 256.18, 1e-9);
  }
  const Timetable timetable(plan);
  EXPECT_EQ(timetable.gate_before(1999), std::nullopt);
  EXPECT_EQ(timetable.gate_before(17'383), 2000);
  EXPECT_EQ(timetable.gate_before(17'384), 17'384);
  EXPECT_EQ(timetable.gate_before(1'000'000), 48'153);

  plan.gates_announce = false;
  EXPECT_EQ(whole_run(Beamline(plan)).gates.at(1).pulses, 0);
}

TEST(Beamline, PulsesHaveTheGivenRatesAndSpreads) {
  const BeamlinePlan plan{.samples = 30'000'000,
                          .channels = {{200, 0.3, 1e-3}},
                          .amplitude_spread = 0.1,
                          .jitter = 0.7};
  const Timetable timetable(plan);
  PulseSequence sequence(plan, 0);
  double filled = 0;
  double strays = 0;
  double time_squares = 0;
  double amplitude_squares = 0;
  while (const auto pulse = sequence.next()) {
    ++(pulse->is_stray ? strays : filled);
    if (pulse->is_stray) continue;
    const auto place = static_cast<std::uint32_t>(pulse->pulse_number % 40);
    time_squares += std::pow(pulse->position - timetable.position({pulse->train_number, place}), 2);
    amplitude_squares += std::pow(pulse->amplitude_codes - 200, 2);
  }
  const double bunches = 40.0 * static_cast<double>(timetable.trains());
  EXPECT_NEAR(filled, 0.3 * bunches, kRareSigmas * std::sqrt(0.21 * bunches));
  EXPECT_NEAR(strays, 29'996, kRareSigmas * std::sqrt(29'996));
  EXPECT_NEAR(std::sqrt(time_squares / filled) / 0.7, 1, kRareSigmas / std::sqrt(2 * filled));
  EXPECT_NEAR(std::sqrt(amplitude_squares / filled) / 20, 1, kRareSigmas / std::sqrt(2 * filled));
}

TEST(Beamline, NoiseHasTheGivenSizeAndCorrelationAndIsItsOwnInEachChannelAndInTheDark) {
  constexpr std::size_t kSamples = 500'000;
  const BeamlinePlan plan{.samples = kSamples,
                          .channels = {{.filled = 0}, {.filled = 0}},
                          .noise_codes = 5,
                          .noise_correlation = 0.5};
  const Stretch run = whole_run(Beamline(plan));
  const Stretch dark = whole_run(Beamline::dark(plan, kSamples));
  const auto covariance = [&](const std::vector<std::uint16_t>& other, std::size_t lag) {
    double sum = 0;
    for (std::size_t n = lag; n < kSamples; ++n) {
      sum += (run.codes[0][n] - 200.3) * (other[n - lag] - 200.3);
    }
    return sum / kSamples;
  };
  const double tolerance = kRareSigmas * 25 * std::sqrt(2 * (1.25 / 0.75) / kSamples);
  EXPECT_NEAR(covariance(run.codes[0], 0), 25 + 1.0 / 12, tolerance);
  EXPECT_NEAR(covariance(run.codes[0], 2), 25 * 0.25, tolerance);
  EXPECT_NEAR(covariance(run.codes[1], 0), 0, tolerance);
  EXPECT_NEAR(covariance(dark.codes[0], 0), 0, tolerance);
}

TEST(PulseShape, IsTheConvolutionOfAGaussianWithItsTail) {
  for (const double tail : {0.02, 0.5, 6.0, 300.0}) {
    SCOPED_TRACE(testing::Message() << "tail " << tail);
    // The filter's equation, integrated in small steps.
    constexpr double kStep = 1.0 / 4096;
    std::vector<double> output{0};
    for (int i = 0; i < 80 / kStep; ++i) {
      const double x = ((i + 0.5) * kStep - 20) / kSigma;
      output.push_back(std::lerp(std::exp(-x * x / 2), output.back(), std::exp(-kStep / tail)));
    }
    const auto top = std::ranges::max_element(output);
    const PulseShape shape(5, tail);
    for (int time = -12; time <= 40; ++time) {
      EXPECT_NEAR(shape.at(time), top[time * 4096] / *top, kStep / kSigma) << "time " << time;
    }
    EXPECT_NEAR(shape.area_samples() * *top, kSigma * std::sqrt(2 * std::numbers::pi), 1e-5);
    EXPECT_NEAR(shape.at(-shape.reach(0.3).before), 0.25, 1e-9);
    EXPECT_NEAR(shape.at(shape.reach(0.3).after), 0.25, 1e-9);
  }
}

TEST(Ziggurat, IsNormalFromTheMiddleToFiveSigmasOnEachSide) {
  constexpr int kDraws = 100'000'000;
  constexpr int kBins = 64;  // Of a quarter of a sigma.
  const Ziggurat ziggurat;
  Random random(1, "test");
  std::array<int, kBins> counts{};
  for (int i = 0; i < kDraws; ++i) ++counts.at(static_cast<int>(32 + 4 * ziggurat.normal(random)));
  const auto above = [](int edge) {
    return std::erfc((edge - 32) / 4.0 / std::numbers::sqrt2) / 2;
  };
  for (int bin = 0; bin < kBins; ++bin) {
    const double expected = kDraws * (above(bin) - above(bin + 1));
    // The root of a Poisson count has a spread of a half.
    EXPECT_NEAR(std::sqrt(counts.at(bin)), std::sqrt(expected), kRareSigmas / 2) << "bin " << bin;
  }
}

}  // namespace
}  // namespace daqloop::sim::digitizer
