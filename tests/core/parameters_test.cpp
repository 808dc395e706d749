#include "daqloop/core/parameters.hpp"

#include <gtest/gtest.h>

#include <limits>

#include "support/errors.hpp"

namespace daqloop {
namespace {

using namespace std::string_literals;
constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

Parameters example() {
  return Parameters({
      Parameter::flag("link.lossy", Owner::link, false, "Whether it loses."),
      Parameter::integer("source.lanes", Owner::source, 3, 1, 5, "Lanes."),
      Parameter::integer("run.seed", Owner::run, 1, 0, kLargest, "Seed."),
      Parameter::number("link.latency_us", Owner::link, 2, 0.5, 100, "Latency."),
      Parameter::map("source.lifetime_ns", Owner::source, 2.5, 0.1, 50, "Lifetime."),
      Parameter::choice("fit.estimator", Owner::kernel, {"mle", "phasor"}, "Estimator."),
      Parameter::path("source.file", Owner::input, "Recording."),
  });
}

std::string refusal(const std::string& name, const Value& value) {
  return test::input_error([&] { example().set(name, value, "a.toml:3:1"); });
}

TEST(Parameters, StartAtTheirDefaults) {
  const Parameters parameters = example();
  EXPECT_FALSE(parameters.flag("link.lossy"));
  EXPECT_EQ(parameters.integer("source.lanes"), 3);
  EXPECT_EQ(parameters.number("link.latency_us"), 2);
  EXPECT_EQ(parameters.map("source.lifetime_ns").at(31, 31, 32, 32), 2.5);
  EXPECT_EQ(parameters.text("fit.estimator"), "mle");
  EXPECT_EQ(parameters.text("source.file"), "");
  EXPECT_FALSE(parameters.is_set("source.lanes"));
}

TEST(Parameters, TakeBothLimitsInEitherKindOfNumber) {
  Parameters parameters = example();
  parameters.set("source.lanes", 5.0, "--set");
  parameters.set("link.latency_us", std::int64_t{100}, "--set");
  parameters.set("source.lifetime_ns", 0.1, "b.toml:1:1");
  EXPECT_EQ(parameters.integer("source.lanes"), 5);
  EXPECT_EQ(parameters.number("link.latency_us"), 100);
  EXPECT_EQ(parameters.map("source.lifetime_ns"), (Map{1, 1, {0.1}}));
  EXPECT_EQ(parameters.origin("source.lifetime_ns"), "b.toml:1:1");
}

TEST(Parameters, KeepEveryDigitOfALargeInteger) {
  Parameters parameters = example();
  for (const std::int64_t seed : {(std::int64_t{1} << 53) + 1, kLargest}) {
    parameters.set("run.seed", seed, "--seed");
    EXPECT_EQ(parameters.integer("run.seed"), seed);
  }
  EXPECT_NE(refusal("run.seed", 0x1p63), "");
}

TEST(Parameters, NameThePlaceTheValueAndWhatIsAccepted) {
  EXPECT_EQ(refusal("source.lanes", std::int64_t{6}),
            "a.toml:3:1: source.lanes = 6: must be a whole number from 1 to 5");
  EXPECT_EQ(refusal("link.latency_us", "2"s),
            "a.toml:3:1: link.latency_us = \"2\": must be a number from 0.5 to 100");
  EXPECT_EQ(refusal("fit.estimator", "MLE"s),
            "a.toml:3:1: fit.estimator = \"MLE\": must be one of mle, phasor");
  EXPECT_EQ(refusal("link.lossy", std::int64_t{0}),
            "a.toml:3:1: link.lossy = 0: must be true or false");
  EXPECT_EQ(refusal("source.file", true), "a.toml:3:1: source.file = true: must be a file name");
  EXPECT_STREQ(example().error("source.lanes", "too few").what(),
               "by default: source.lanes = 3: too few");
}

TEST(Parameters, RefuseFractionsNanAndBadMaps) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_NE(refusal("source.lanes", 2.5), "");
  EXPECT_NE(refusal("link.latency_us", kNan), "");
  EXPECT_NE(refusal("link.latency_us", std::numeric_limits<double>::infinity()), "");
  EXPECT_NE(refusal("source.lifetime_ns", Map{1, 2, {1, kNan}}), "");
  EXPECT_NE(refusal("source.lifetime_ns", Map{1, 2, {1, 51}}), "");
  EXPECT_NE(refusal("source.lifetime_ns", Map{0, 0, {}}), "");
  EXPECT_NE(refusal("source.lifetime_ns", Map{2, 2, {1, 2, 3}}), "");
}

TEST(Parameters, SuggestTheKeyThatWasMeant) {
  EXPECT_EQ(refusal("source.lane", 1.0),
            "a.toml:3:1: unknown key 'source.lane'. Did you mean 'source.lanes'?");
  EXPECT_EQ(refusal("kernel.estimator", 1.0),
            "a.toml:3:1: unknown key 'kernel.estimator'. Did you mean 'fit.estimator'?");
  EXPECT_EQ(refusal("colour", 1.0), "a.toml:3:1: unknown key 'colour'.");
}

TEST(Parameters, TellFaultsInTheProgramFromBadInput) {
  EXPECT_THROW((void)example().number("source.lanes"), std::logic_error);
  EXPECT_THROW((void)example().flag("missing"), std::logic_error);
  const Parameter row = Parameter::flag("a.b", Owner::run, true, "");
  EXPECT_THROW(Parameters({row, row}), std::logic_error);
}

TEST(Parameters, ReadTheUnitFromTheName) {
  const auto unit = [](const char* name) { return Parameter::flag(name, {}, true, "").unit(); };
  EXPECT_EQ(unit("source.lifetime_ns"), "ns");
  EXPECT_EQ(unit("source.rate_mhz"), "MHz");
  EXPECT_EQ(unit("source.counts_per_s"), "1/s");
  EXPECT_EQ(unit("source.lanes"), "");
}

TEST(Map, StretchesOverAnImageAndPrintsAsRows) {
  const Map map{2, 3, {1, 2, 3, 4, 5, 6.5}};
  EXPECT_EQ(map.at(1, 3, 4, 6), 2);
  EXPECT_EQ(map.at(2, 0, 4, 6), 4);
  EXPECT_EQ(map.at(3, 5, 4, 6), 6.5);
  EXPECT_EQ(to_text(map), "[[1, 2, 3], [4, 5, 6.5]]");
}

}  // namespace
}  // namespace daqloop
