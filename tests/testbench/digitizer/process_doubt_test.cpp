// Ordinary files on which plain settings go wrong: the result is right, or says that it is not.
#include <numbers>
#include <numeric>

#include "testbench/digitizer/process_run.hpp"

namespace daqloop::testbench::digitizer::processing {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;
using testing::SizeIs;
using testing::StartsWith;
using namespace std::string_literals;

const double kPulseArea = kPulseSigma * std::sqrt(2 * std::numbers::pi);  // For a height of 1.
const auto kNoWarning = Not(Contains(HasSubstr("Warning")));

struct Trains {
  double gate_period = 6000.5;
  int gates = 10;
  double first = 230;
  double period = 256.18;
  int pulses = 20;

  /// Of pulses 200 high, with a noise of 1.
  [[nodiscard]] Floats trace() const {
    Floats levels = noise(static_cast<std::size_t>(gates * gate_period), 500.0, 1.0);
    for (int gate = 0; gate < gates; ++gate) {
      const Floats centres = evenly(std::round(gate * gate_period) + first, period, pulses);
      levels = with_pulses(std::move(levels), centres, 200);
    }
    return in_steps(levels, 1);
  }
};

Floats tailed(std::size_t samples, double height, double decay) {
  Floats pulse(samples);
  for (std::size_t n = 0; n < samples; ++n)
    pulse[n] = std::exp(-static_cast<double>(n) / decay) - std::exp(-static_cast<double>(n) / 2);
  const double scale = height / *std::max_element(pulse.begin(), pulse.end());
  for (double& level : pulse) level *= scale;
  return pulse;
}

// Each trace's baseline is `step` above that of the one before.
Rows triggered(std::size_t lead, const Floats& pulse, double step = 0) {
  Rows rows;
  for (int trace = 0; trace < 40; ++trace) {
    const Floats quiet = noise(lead + pulse.size(), 1000 + step * trace, 2, trace);
    rows.push_back(in_steps(with(quiet, lead, pulse), 1));
  }
  return rows;
}

Floats with_slow_pulses(Floats trace, double height, double sigma) {
  for (std::size_t n = 0; n < trace.size(); ++n)
    trace[n] += height * std::exp(-std::pow((static_cast<double>(n % 2048) - 1024) / sigma, 2) / 2);
  return trace;
}

class ProcessDoubts : public ProcessDigitizer {
 protected:
  std::vector<std::string> failures(const Rows& rows, const Given& given) {
    return test::failures(Processed(file(rows), given).checks);
  }
};

TEST_F(ProcessDoubts, BurstsKeepTheirPulsesAndHeights) {
  // Longer blocks outlast the first kind of burst, and none the others.
  for (const int pulses : {60, 250, 395}) {
    SCOPED_TRACE(pulses);
    const Floats trace =
        Trains{.gate_period = 16'000, .gates = 3, .first = 100, .period = 40, .pulses = pulses}
            .trace();
    const Processed result = passing(file({trace}));
    EXPECT_THAT(result.column("/peaks/amplitude"),
                AllOf(SizeIs(3 * pulses), Each(DoubleNear(200, 7))));
    EXPECT_EQ(result.parameters.text("threshold.baseline"), pulses == 60 ? "tracked" : "fixed");
    EXPECT_THAT(result.notes, kNoWarning);
    EXPECT_THAT(failures({trace}, {{"threshold.block_samples", 32.0}}),
                Contains(AllOf(StartsWith("pulses_on_baseline"), HasSubstr("unset"))));
  }
}

TEST_F(ProcessDoubts, TailsInShortTracesAreMeasuredFromTheLevelBeforeTheTrigger) {
  for (const auto& [lead, samples, decay, height] : {std::tuple{50, 450, 100.0, 500.0},
                                                     {200, 800, 100.0, 500.0},
                                                     {40, 960, 3000.0, -500.0},
                                                     {500, 500, 3000.0, 500.0}}) {
    SCOPED_TRACE(lead);
    const Floats pulse = tailed(samples, height, decay);
    const double area = std::abs(std::accumulate(pulse.begin(), pulse.end(), 0.0));
    const Processed result = passing(file(triggered(lead, pulse)));
    EXPECT_NEAR(result.metrics.at("baseline"), 1000, 0.4);
    EXPECT_NEAR(result.metrics.at("noise"), 2, 0.25);
    EXPECT_THAT(result.column("/peaks/amplitude"), AllOf(SizeIs(40), Each(DoubleNear(500, 8))));
    EXPECT_THAT(result.column("/records/area"),
                AllOf(SizeIs(40), Each(DoubleNear(area, 0.015 * area))));
    EXPECT_EQ(result.metrics.at("incomplete_records"), decay > samples ? 40 : 0);
  }
  const Floats pulse = tailed(450, 500, 100);
  EXPECT_THAT(failures(triggered(50, pulse, 10), {}),
              ElementsAre(AllOf(StartsWith("pulses_on_baseline"), HasSubstr("not steady"))));
  EXPECT_THAT(failures(triggered(50, pulse),
                       {{"threshold.baseline", "fixed"s}, {"threshold.fixed_baseline", 1100.0}}),
              ElementsAre(HasSubstr("Check threshold.fixed_baseline")));
}

TEST_F(ProcessDoubts, ATailStaysInItsPulsesRecord) {
  const Floats pulse = tailed(3000, 60, 150);
  const double area = std::accumulate(pulse.begin(), pulse.end(), 0.0);
  const Processed result = passing(file(triggered(3000, pulse)));
  EXPECT_THAT(result.column("/records/area"),
              AllOf(SizeIs(40), Each(DoubleNear(area, 0.1 * area))));
}

TEST_F(ProcessDoubts, SmoothsNoMoreThanTheNoiseNeedsAndStatesTheLoss) {
  const auto path = file({with_slow_pulses(noise(40'960, 0, 1), 1000, 3.4)});
  EXPECT_THAT(passing(path).column("/peaks/amplitude"),
              AllOf(SizeIs(20), Each(DoubleNear(1000, 6))));
  double mean = 0;
  for (int n = -4; n <= 4; ++n) mean += std::exp(-n * n / (2 * 3.4 * 3.4)) / 9;
  const Processed wide = passing(path, {{"peaks.smoothing_samples", 9.0}});
  // Lining the pulses up at whole samples widens their mean shape by up to 2%.
  EXPECT_NEAR(wide.metrics.at("smoothing_loss_percent"), 100 * (1 - mean), 1);
  EXPECT_THAT(wide.notes, Contains(StartsWith("Warning: smoothing lowers")));
}

TEST_F(ProcessDoubts, NarrowPulsesAmongSlowOnesAreFoundOrMissedAloud) {
  const Floats spike{15, 44, 60, 44, 15};
  const Floats quiet = noise(40'960, 0, 2);
  const auto path = file({with(with(with_slow_pulses(quiet, 200, 85), 2048, spike), 8192, spike)});
  const Processed result = passing(path);
  EXPECT_EQ(result.metrics.at("peaks"), 22);
  EXPECT_EQ(result.metrics.at("records_without_peak"), 0);
  const Given wide{{"peaks.smoothing_samples", 63.0}};
  EXPECT_THAT(passing(path, wide).notes, Contains(HasSubstr("2 of 22 tall records hold no peak")));
  EXPECT_THAT(failures({with(quiet, 2048, spike)}, wide),
              ElementsAre(StartsWith("peaks_in_records")));
}

TEST_F(ProcessDoubts, FailsWhereTheWindowsLeaveThePulses) {
  const Floats trace = Trains{.gate_period = 1500.5, .gates = 1200, .pulses = 4}.trace();
  EXPECT_THAT(
      failures({trace}, {{"energy.find_windows", true}, {"input.gate_period_samples", 1500.48}}),
      ElementsAre(AllOf(StartsWith("windows_on_pulses"), HasSubstr("were 1500.50"))));

  const Rows trains{Trains{}.trace()};
  const Given right{{"input.gate_period_samples", 6000.5},
                    {"energy.delay_samples", 102.0},
                    {"energy.pulses", 20.0}};
  const Processed sound = passing(file(trains), right);
  EXPECT_EQ(sound.metrics.at("windows_missed"), 0);
  EXPECT_THAT(sound.notes, kNoWarning);
  for (Given wrong :
       {Given{{"energy.delay_samples", 117.0}},
        Given{{"energy.delay_samples", 5200.0}, {"energy.pulses", 2.0}},
        Given{{"energy.period_samples", 255.0}}, Given{{"input.gate_period_samples", 5900.0}}}) {
    wrong.insert(right.begin(), right.end());
    EXPECT_THAT(failures(trains, wrong), ElementsAre(StartsWith("windows_on_pulses")));
  }
  // Neither a part of each train nor empty places are a fault.
  Given part = right;
  part["energy.pulses"] = 5.0;
  passing(file(trains), part);
  passing(file({Trains{.pulses = 3}.trace()}), right);
}

TEST_F(ProcessDoubts, FindsATrainThatRunsPastTheNextGate) {
  for (const auto& [first, pulses] : {std::pair{400.0, 23}, {3000.0, 20}}) {
    SCOPED_TRACE(first);
    const Processed result =
        passing(file({Trains{.first = first, .pulses = pulses}.trace()}),
                {{"energy.find_windows", true}, {"input.gate_period_samples", 6000.5}});
    EXPECT_EQ(result.metrics.at("window_pulses"), pulses);
    EXPECT_NEAR(result.metrics.at("window_first_peak_samples"), first, 1);
    EXPECT_EQ(result.metrics.at("energies") + result.metrics.at("periods_cut"), 10 * pulses);
    EXPECT_THAT(result.column("/energies/energy"), Each(DoubleNear(200 * kPulseArea, 45)));
    EXPECT_THAT(result.text_files.at("windows.toml"), HasSubstr("\n# "));
  }
}

TEST_F(ProcessDoubts, CountsIgnoredGatesAndCutPeriods) {
  const Processed result = passing(file({Trains{.gates = 9, .first = 7000, .pulses = 10}.trace()}),
                                   {{"input.gate_period_samples", 6000.5},
                                    {"energy.pulses", 10.0},
                                    {"energy.delay_samples", 6872.0}});
  EXPECT_EQ(result.metrics.at("gates_ignored"), 4);
  EXPECT_EQ(result.metrics.at("periods_cut"), 10);
  EXPECT_EQ(result.metrics.at("energies"), 40);
  EXPECT_THAT(result.notes, AllOf(Contains(HasSubstr("4 of 9 gates are ignored")),
                                  Contains(HasSubstr("10 of 50 periods"))));
}

TEST_F(ProcessDoubts, RefusesBareSamplesOfTheOtherSign) {
  const Floats trace = in_steps(with_pulses(noise(2000, 30'000, 2), {1000}, 20'000), 1);
  const auto path = scratch_.write("a.raw", packed<std::uint16_t>({trace}));
  EXPECT_THAT(test::input_error([&] { passing(path); }), HasSubstr("Set input.format=uint16"));
  EXPECT_THAT(Processed(path, {{"input.format", "int16"s}}).notes,
              Contains(HasSubstr("Set input.format=uint16")));
  EXPECT_THAT(passing(path, {{"input.format", "uint16"s}}).column("/peaks/amplitude"),
              ElementsAre(DoubleNear(20'000, 20)));
  const auto signs = scratch_.write("a.u16", packed<std::int16_t>({in_steps(noise(99, 0, 2), 1)}));
  EXPECT_THAT(test::input_error([&] { passing(signs); }), HasSubstr("Set input.format=int16"));
}

TEST_F(ProcessDoubts, RemovesAnOffsetPatternWhosePhaseIsKnown) {
  constexpr std::size_t kSamples = 403;
  const Floats offsets{9, -6, 3, -12, 7, 0, -5, 4};
  const auto patterned = [&](auto phase_of_trace) {
    Rows rows;
    for (std::size_t trace = 0; trace < 64; ++trace) {
      Floats& row = rows.emplace_back(with_pulses(noise(kSamples, 900, 0.2, trace),
                                                  {200.0 + static_cast<double>(trace)}, -400));
      const std::size_t phase = phase_of_trace(trace);
      for (std::size_t n = 0; n < kSamples; ++n) row[n] += offsets[(phase + n) % 8];
    }
    return file(rows);
  };
  const Given given{{"input.pattern_samples", 8.0}};
  for (const std::size_t step : {std::size_t{0}, kSamples}) {
    const auto path = patterned([&](std::size_t trace) { return trace * step; });
    const Processed result = passing(path, given);
    EXPECT_NEAR(result.metrics.at("pattern_rms"), std::sqrt(45), 0.05);
    for (const char* column : {"/peaks/amplitude", "/records/amplitude"}) {
      EXPECT_THAT(result.column(column), Pointwise(DoubleNear(1.5), Floats(64, 400)));
      EXPECT_THAT(passing(path).column(column), Not(Each(DoubleNear(400, 1.5))));
    }
  }
  Random random(1, "pattern phase", 0);
  const auto unknown =
      patterned([&](std::size_t) { return static_cast<std::size_t>(8 * random.uniform()); });
  EXPECT_THAT(test::input_error([&] { passing(unknown, given); }), HasSubstr("phase neither"));
}

}  // namespace
}  // namespace daqloop::testbench::digitizer::processing
