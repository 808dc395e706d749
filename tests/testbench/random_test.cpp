#include <gmock/gmock.h>

#include <cmath>

#include "daqloop/testbench/loop/latency.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/resets.hpp"
#include "daqloop/testbench/range.hpp"

namespace daqloop::testbench {
namespace {

using Kind = Range::Kind;
constexpr std::uint64_t kSeeds = 20'000;

void expect_share(const Range& range, const Parameter& parameter, bool (*counts)(const Value&),
                  double probability) {
  double count = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed)
    count += counts(range.draw(seed, parameter)) ? 1 : 0;
  EXPECT_NEAR(count, kSeeds * probability,
              5.33 * std::sqrt(kSeeds * probability * (1 - probability)));
}

TEST(Range, DrawsEvenlyOnItsScaleWithBothEnds) {
  const Parameter whole = Parameter::integer("a.whole", Owner::run, 1, 0, 1000, "");
  const Parameter number = Parameter::number("a.number", Owner::run, 1, 0, 1000, "");
  const Range three{Kind::linear, {std::int64_t{4}, std::int64_t{6}}};
  expect_share(
      three, whole, [](const Value& v) { return std::get<std::int64_t>(v) <= 4; }, 1.0 / 3);
  expect_share(
      three, whole, [](const Value& v) { return std::get<std::int64_t>(v) == 6; }, 1.0 / 3);
  expect_share(
      three, number, [](const Value& v) { return std::get<double>(v) < 4.5; }, 0.25);
  expect_share(
      {Kind::logarithmic, {0.1, 1000.0}}, number,
      [](const Value& v) { return std::get<double>(v) < 1; }, 0.25);
  expect_share(
      {Kind::one_of, {1.0, 5.0, 5.0}}, number,
      [](const Value& v) { return std::get<double>(v) == 5; }, 2.0 / 3);
}

TEST(Resets, ARunThatNoResetCutOffOrThatKeptNoBoardDoesNotPass) {
  for (const std::string name : {"resets", "earlier_runs"}) {
    Parameters parameters(loop_parameters());
    parameters.set("board." + name, std::int64_t{2}, "the test");
    Result result;
    Resets::run(parameters, result, [](Parameters&, Result& found) {
      found.findings.checks.push_back({.name = "sound", .compared = 1});
    });
    EXPECT_FALSE(result.passed());
    EXPECT_EQ(result.findings.checks.back().name, name + "_happened");
  }
}

TEST(LatencyLog, TimesEachDatagramFromItsLastItem) {
  LatencyLog log;
  for (std::uint64_t items = 1; items <= 9; ++items) log.made(items, items * 1'000'000);
  log.sent(3, 3'500'000);
  log.sent(6, 8'000'000);
  log.sent(9, 9'700'000);
  Findings findings;
  log.add_metrics(findings);
  EXPECT_EQ(findings.metrics["latency_median_us"], 0.7);
  EXPECT_EQ(findings.metrics["latency_max_us"], 2);
}

}  // namespace
}  // namespace daqloop::testbench
