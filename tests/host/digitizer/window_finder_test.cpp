#include "daqloop/host/digitizer/window_finder.hpp"

#include <gmock/gmock.h>

#include "host/digitizer/signal.hpp"

namespace daqloop::host::digitizer {
namespace {

using test::kGaussianOf5;
using test::PulseShape;
using test::Signal;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using Captures = std::vector<std::vector<std::uint16_t>>;

constexpr std::uint64_t kSeeds = 3;

struct Beam {
  PulseShape shape = kGaussianOf5;
  double first_peak = 328.4;
  double period = 256.18;
  std::vector<int> pulses{40};  // In turn.
  double gate_period = 15384.6;
  int captures = 4;
  std::size_t samples = 15'000;
  double amplitude = 500;
  double spread = 0;
  double noise = 5;
  double noise_memory = 0;
  double jitter = 0;
  double empty_share = 0;  // Never the first or last place in the first capture.
  int strays = 0;          // In each capture.
  double echo = 0;         // Of each pulse's amplitude, 100 samples after it.

  [[nodiscard]] Captures record(std::uint64_t seed) const {
    Random random(seed, "beam");
    Captures result;
    for (int capture = 0; capture < captures; ++capture) {
      Signal signal(samples, 300.3);
      const double rounding = captures > 1 ? random.uniform() - 0.5 : 0;
      for (int gate = -1; gate < 4; ++gate) {
        const int count = pulses[(capture + gate + pulses.size()) % pulses.size()];
        for (int place = 0; place < count; ++place) {
          const bool is_needed = capture == 0 && (place == 0 || place == count - 1);
          if (random.chance(empty_share) && !is_needed) continue;
          const double time = rounding + gate * gate_period + first_peak + place * period +
                              jitter * random.normal();
          const double height = amplitude * (1 + spread * (2 * random.uniform() - 1));
          signal.add_pulse(shape, time, height);
          if (echo != 0) signal.add_pulse(shape, time + 100, echo * height);
        }
      }
      for (int i = 0; i < strays; ++i) {
        signal.add_pulse(shape, random.uniform() * static_cast<double>(samples),
                         2 * amplitude * random.uniform());
      }
      signal.add_noise(random, noise, noise_memory);
      result.push_back(signal.codes());
    }
    return result;
  }

  // The share of the pulses' area in a window, placed as the board places it. Strays and jitter
  // aside.
  [[nodiscard]] double share_in(const WindowSetup& setup, Window window, int neighbour) const {
    double sum = 0;
    for (std::uint32_t place = 0; place < setup.pulses; ++place) {
      const double start = setup.delay_samples + std::round(place * setup.period_samples) - 0.5 -
                           (first_peak + (static_cast<int>(place) + neighbour) * period);
      sum += shape.share_before(start + window.stop) - shape.share_before(start + window.start);
    }
    return sum / setup.pulses;
  }
};

void expect_accepted_by_the_board(const WindowSetup& setup) {
  EXPECT_GE(setup.period_samples, 32);
  EXPECT_LT(setup.period_samples, 65536);
  for (const Window window : {setup.noise, setup.pulse}) {
    EXPECT_LT(window.start, window.stop);
    EXPECT_LE(window.length(), 4096U);
    EXPECT_LE(window.stop, std::floor(setup.period_samples));
  }
  EXPECT_TRUE(setup.noise.stop <= setup.pulse.start || setup.pulse.stop <= setup.noise.start);
}

struct Demands {
  double lost_share = 2e-4;
  std::uint32_t longest_pulse_window = 40;
  std::uint32_t shortest_noise_window = 200;
  double peak_error = 0.7;  // The gate's rounding alone gives up to 0.5.
  double end_error = 0.5;   // Of the last pulse's place.
  const char* remark = nullptr;
};

void expect_setup(const Beam& beam, const Demands& demands = {}) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const auto result = find_windows(beam.record(seed));
    const auto* setup = std::get_if<WindowSetup>(&result);
    EXPECT_NE(setup, nullptr) << std::get<std::string>(result);
    if (setup == nullptr) continue;
    expect_accepted_by_the_board(*setup);
    const int pulses = *std::max_element(beam.pulses.begin(), beam.pulses.end());
    EXPECT_EQ(setup->pulses, pulses);
    EXPECT_NEAR(setup->first_peak_samples, beam.first_peak, demands.peak_error);
    double in_noise_window = beam.share_in(*setup, setup->noise, 0);
    if (pulses > 1) {
      EXPECT_NEAR(setup->period_samples, beam.period, demands.end_error / pulses);
      EXPECT_NEAR(setup->period_samples, beam.period, 6 * setup->period_error_samples);
      EXPECT_LT(setup->period_error_samples, demands.end_error / pulses / 2);
      for (const int other : {-1, 1}) in_noise_window += beam.share_in(*setup, setup->noise, other);
    } else {
      EXPECT_TRUE(std::isnan(setup->period_error_samples));
      EXPECT_LE(setup->delay_samples + setup->period_samples, beam.samples);
    }
    EXPECT_LT(1 - beam.share_in(*setup, setup->pulse, 0), demands.lost_share);
    EXPECT_LT(in_noise_window, demands.lost_share);
    EXPECT_LE(setup->pulse.length(), demands.longest_pulse_window);
    EXPECT_GE(setup->noise.length(), demands.shortest_noise_window);
    if (demands.remark != nullptr) {
      EXPECT_THAT(setup->remarks, Contains(HasSubstr(demands.remark)));
    }
  }
}

std::string reason_for(const Captures& captures) {
  const auto result = find_windows(captures);
  return std::holds_alternative<std::string>(result) ? std::get<std::string>(result) : "a set-up";
}

TEST(WindowFinder, FitsAPlainTrainInOneCapture) { expect_setup({.captures = 1}); }

TEST(WindowFinder, HasNothingToRemarkOnAPlainTrain) {
  const Beam beam{.first_peak = 240};
  EXPECT_THAT(std::get<WindowSetup>(find_windows(beam.record(1))).remarks, testing::IsEmpty());
}

TEST(WindowFinder, FitsATrainWithNoNoise) { expect_setup({.captures = 1, .noise = 0}); }

TEST(WindowFinder, TellsTheTrainFromThoseBeforeAndAfter) {
  for (const int captures : {1, 6}) {
    expect_setup({.pulses = {60}, .captures = captures, .samples = 16'000, .spread = 0.5},
                 {.remark = "left out"});
    expect_setup({.first_peak = 1500, .pulses = {60}, .captures = captures, .samples = 18'000});
  }
}

TEST(WindowFinder, TakesTheFirstOfSeveralTrainsInACapture) {
  expect_setup({.pulses = {60}, .captures = 1, .samples = 50'000});
  // The later train is the longer one here.
  const Captures one = Beam{.pulses = {40, 60}, .captures = 1, .samples = 31'000}.record(1);
  EXPECT_EQ(std::get<WindowSetup>(find_windows(one)).pulses, 40U);
}

TEST(WindowFinder, GivesTheLongestOfMixedTrains) {
  expect_setup({.pulses = {40, 60}, .captures = 2, .samples = 16'000}, {.remark = "40 to 60"});
  expect_setup({.pulses = {40, 60, 40, 40}, .captures = 8, .samples = 16'000},
               {.remark = "40 to 60"});
}

TEST(WindowFinder, BearsEmptyBunchesAndStrayPulses) {
  expect_setup({.captures = 1, .spread = 0.5, .empty_share = 0.3}, {.remark = "no pulse"});
  expect_setup({.captures = 16, .spread = 0.8, .empty_share = 0.3, .strays = 20},
               {.longest_pulse_window = 60, .shortest_noise_window = 100, .remark = "strays"});
}

TEST(WindowFinder, FindsAFirstBunchThatSomeCapturesLack) {
  const Beam beam{.pulses = {60}, .samples = 16'000};
  Captures captures = beam.record(1);
  for (const int capture : {0, 2})
    std::copy_n(&captures[capture][400], 60, &captures[capture][300]);
  const auto setup = std::get<WindowSetup>(find_windows(captures));
  EXPECT_EQ(setup.pulses, 60U);
  EXPECT_NEAR(setup.first_peak_samples, beam.first_peak, 0.7);
}

TEST(WindowFinder, SaysThatTheFirstBunchMayBeEmpty) {
  expect_setup({.first_peak = 584.6, .pulses = {39}}, {.remark = "a period earlier"});
}

TEST(WindowFinder, WorksAtASignalToNoiseRatioOfTen) {
  const Demands demands{.longest_pulse_window = 50, .peak_error = 1};
  expect_setup({.pulses = {60}, .captures = 1, .samples = 16'000, .amplitude = 50}, demands);
  expect_setup({.captures = 8, .amplitude = 50, .spread = 0.3, .noise_memory = 0.6}, demands);
}

TEST(WindowFinder, AllowsForJitter) {
  expect_setup({.captures = 16, .jitter = 2}, {.longest_pulse_window = 60,
                                               .shortest_noise_window = 190,
                                               .peak_error = 1.5,
                                               .end_error = 1.5});
}

TEST(WindowFinder, HoldsATail) {
  const PulseShape shape(2, 12);
  const Demands demands{
      .longest_pulse_window = 190, .shortest_noise_window = 60, .peak_error = 1.2};
  expect_setup({.shape = shape, .amplitude = 2000, .spread = 0.5}, demands);
  // Under the noise the tail is extrapolated, with a decay time that is itself uncertain.
  expect_setup({.shape = shape, .amplitude = 50}, {.lost_share = 2e-3,
                                                   .longest_pulse_window = 224,
                                                   .shortest_noise_window = 32,
                                                   .peak_error = 1.5,
                                                   .end_error = 1});
}

TEST(WindowFinder, SaysWhenATailFillsThePeriod) {
  expect_setup({.shape = PulseShape(2, 45)}, {.lost_share = 0.02,
                                              .longest_pulse_window = 224,
                                              .shortest_noise_window = 32,
                                              .peak_error = 2.5,
                                              .remark = "too long for its period"});
}

TEST(WindowFinder, BearsClipping) {
  expect_setup({.amplitude = 9000, .spread = 0.7},
               {.peak_error = 1.2, .end_error = 1.5, .remark = "clip at code 4095"});
}

TEST(WindowFinder, FitsShortAndLongPeriods) {
  expect_setup({.shape = PulseShape(1.5), .period = 32, .samples = 1700},
               {.longest_pulse_window = 28, .shortest_noise_window = 4});
  expect_setup({.period = 64.37, .samples = 3000}, {.shortest_noise_window = 24});
  expect_setup({.shape = PulseShape(30),
                .first_peak = 9000,
                .period = 10'000.5,
                .pulses = {5},
                .gate_period = 1e6,
                .samples = 60'000},
               {.longest_pulse_window = 400,
                .shortest_noise_window = 4096,
                .peak_error = 2,
                .end_error = 1});
}

TEST(WindowFinder, PutsTheNoiseWindowAfterAnEarlyPulse) {
  expect_setup({.first_peak = 25}, {.remark = "noise window follows"});
}

TEST(WindowFinder, KeepsTheNoiseWindowOffAnEchoOrAnUndershoot) {
  for (const double echo : {0.3, -0.1}) {
    const Beam beam{.echo = echo};
    expect_setup(beam, {.shortest_noise_window = 120, .remark = "not flat"});
    const auto setup = std::get<WindowSetup>(find_windows(beam.record(1)));
    EXPECT_LT(std::abs(echo) * Beam{.first_peak = 428.4}.share_in(setup, setup.noise, -1), 2e-3);
  }
}

TEST(WindowFinder, FitsOnePulseInATriggeredTrace) {
  Beam beam{.first_peak = 200, .pulses = {1}, .captures = 1, .samples = 500};
  expect_setup(beam, {.longest_pulse_window = 50, .shortest_noise_window = 170});
  beam.captures = 30;
  beam.strays = 1;
  beam.samples = 3000;
  expect_setup(beam, {.longest_pulse_window = 50, .shortest_noise_window = 100});
  expect_setup({.shape = PulseShape(100),
                .first_peak = 2500,
                .pulses = {1},
                .captures = 1,
                .samples = 6000,
                .amplitude = 50},
               {.longest_pulse_window = 2000, .shortest_noise_window = 1400, .peak_error = 20});
  expect_setup({.shape = PulseShape(400, 300),
                .first_peak = 9000,
                .pulses = {1},
                .gate_period = 1e6,
                .samples = 20'000},
               {.lost_share = 0.01,
                .longest_pulse_window = 4096,
                .shortest_noise_window = 4096,
                .peak_error = 20,
                .remark = "tail is cut"});
}

TEST(WindowFinder, TakesNoTrainFromTheRipplesOnATail) {
  Random random(1, "ripples");
  Captures captures;
  for (int capture = 0; capture < 30; ++capture) {
    Signal signal(6000, 100);
    for (int photon = 0; photon < 1500; ++photon) {
      signal.add_pulse(kGaussianOf5, 1700 + 250 * random.exponential(), 2);
    }
    signal.add_noise(random, 0.7);
    captures.push_back(signal.codes());
  }
  const auto setup = std::get<WindowSetup>(find_windows(captures));
  EXPECT_EQ(setup.pulses, 1U);
  EXPECT_LT(setup.delay_samples + setup.pulse.start, 1695U);
  EXPECT_GT(setup.delay_samples + setup.pulse.stop, 1700 + 250 * std::log(1000));
}

TEST(WindowFinder, GivesAReasonForNoiseAlone) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    for (const std::size_t samples : {64, 500, 16'000}) {
      for (const double noise : {0.0, 0.3, 0.7, 20.0}) {
        for (const double memory : {0.0, 0.8}) {
          const Beam beam{.captures = 1 + 3 * static_cast<int>(seed % 2),
                          .samples = samples,
                          .amplitude = 0,
                          .noise = noise,
                          .noise_memory = memory};
          EXPECT_THAT(reason_for(beam.record(seed)), HasSubstr("no pulse"))
              << samples << " samples, noise " << noise << ", memory " << memory;
        }
      }
    }
  }
}

TEST(WindowFinder, GivesAReasonForPulsesAtRandomTimes) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    for (const int captures : {1, 8}) {
      for (const int strays : {12, 150}) {
        const Beam beam{.pulses = {0}, .captures = captures, .strays = strays};
        EXPECT_THAT(reason_for(beam.record(seed)), HasSubstr("neither evenly spaced"))
            << captures << " captures of " << strays;
      }
    }
  }
}

TEST(WindowFinder, GivesAReasonForWhatTheBoardCannotDo) {
  EXPECT_THAT(reason_for({}), HasSubstr("no capture"));
  EXPECT_THAT(reason_for({{}, {1, 2, 3}}), HasSubstr("no capture"));
  EXPECT_THAT(reason_for(Beam{.period = 24}.record(1)), HasSubstr("24.00 samples apart"));
  EXPECT_THAT(reason_for(Beam{.shape = PulseShape(12), .period = 64}.record(1)),
              HasSubstr("no room"));
}

TEST(WindowFinder, GivesAReasonOrAValidSetUpForAnySamples) {
  for (std::uint64_t seed = 0; seed < 100 * kSeeds; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed, "steps");
    Captures captures(1 + random.below(3));
    const std::uint64_t longest_step = std::uint64_t{2} << random.below(9);
    const double busy = random.uniform();
    for (std::vector<std::uint16_t>& codes : captures) {
      for (const std::size_t size = random.below(1500); codes.size() < size;) {
        const auto code = static_cast<std::uint16_t>(random.chance(busy) ? random.bits() : 100);
        codes.insert(codes.end(), 1 + random.below(longest_step), code);
      }
    }
    const auto result = find_windows(captures);
    if (const auto* setup = std::get_if<WindowSetup>(&result)) {
      expect_accepted_by_the_board(*setup);
    } else {
      EXPECT_THAT(std::get<std::string>(result), Not(testing::IsEmpty()));
    }
  }
}

}  // namespace
}  // namespace daqloop::host::digitizer
