#include "daqloop/sim/tcspc/camera.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "daqloop/sim/tcspc/replay.hpp"

namespace daqloop::sim::tcspc {
namespace {

// Each test makes at most a few thousand comparisons, and one in 10^9 lies further out than this.
constexpr double kSigmas = 6.2;

struct Reading {
  std::uint64_t cycle;
  std::size_t lane;
  std::size_t pixel;
  std::size_t bin;

  [[nodiscard]] double delay_ns() const { return (static_cast<double>(bin) + 0.5) * 12.5 / kBins; }
  bool operator==(const Reading&) const = default;
};

std::vector<Reading> record(Source&& source, std::size_t cycles_per_call = 1000) {
  std::vector<Reading> readings;
  Bytes bus(16 * cycles_per_call);
  std::uint64_t cycle = 0;
  for (std::size_t count = source.fill(bus); count > 0; count = source.fill(bus)) {
    for (std::size_t i = 0; i < count; ++i, ++cycle) {
      for (std::size_t lane = 0; lane < 5; ++lane) {
        const std::uint8_t* word = &bus[16 * i + 3 * lane];
        const std::size_t bits = word[0] | word[1] << 8 | word[2] << 16;
        if ((bus[16 * i + 15] >> lane & 1) != 0)
          readings.push_back({cycle, lane, bits >> 14, bits & 0x3fff});
      }
    }
  }
  EXPECT_EQ(source.items_produced(), readings.size());
  return readings;
}

Scene uniform_scene(double photons_per_cycle, double lifetime_ns) {
  return {.pixels = std::vector<PixelTruth>(kPixels,
                                            {{lifetime_ns, 1}, {photons_per_cycle / kPixels, 0}}),
          .pile_up = false};
}

Scene one_pixel(double photons_per_cycle, double lifetime_ns) {
  Scene scene = uniform_scene(0, lifetime_ns);
  scene.pixels[33].photons_per_cycle[0] = photons_per_cycle;
  return scene;
}

void expect_share(double count, double all, double probability) {
  EXPECT_NEAR(count, all * probability,
              kSigmas * std::sqrt(all * probability * (1 - probability)) + 1e-6);
}

template <class Cumulative>
void expect_delays(const std::vector<Reading>& readings, Cumulative cumulative) {
  constexpr std::size_t kGroups = 32;
  std::array<double, kGroups> counts{};
  for (const Reading& reading : readings) ++counts[reading.bin * kGroups / kBins];
  for (std::size_t group = 0; group < kGroups; ++group) {
    SCOPED_TRACE(testing::Message() << "group " << group);
    const double start_ns = 12.5 * static_cast<double>(group) / kGroups;
    expect_share(counts[group], static_cast<double>(readings.size()),
                 cumulative(start_ns + 12.5 / kGroups) - cumulative(start_ns));
  }
}

double wrapped_decay(double time_ns, double lifetime_ns) {
  return std::expm1(-time_ns / lifetime_ns) / std::expm1(-12.5 / lifetime_ns);
}

TEST(Camera, ALongDecayWrapsIntoTheTimeBeforeThePulse) {
  Scene scene = uniform_scene(3, 8);
  scene.pulse_ns = 3;
  expect_delays(record(Camera(scene, 500'000, 1)), [](double t) {
    return t < 3 ? wrapped_decay(t + 9.5, 8) - 1 : wrapped_decay(t - 3, 8);
  });
}

TEST(Camera, TwoComponentsAndDarkCountsMixInTheirShares) {
  Scene scene = uniform_scene(1, 4);
  scene.pixels.assign(kPixels, {{4, 0.5}, {0.5 / kPixels, 0.3 / kPixels}});
  scene.dark_per_cycle = 0.2 / kPixels;
  expect_delays(record(Camera(scene, 500'000, 2)), [](double t) {
    return 0.5 * wrapped_decay(t, 4) + 0.3 * wrapped_decay(t, 0.5) + 0.2 * t / 12.5;
  });
}

TEST(Camera, TheResponseIsAGaussianAroundThePulse) {
  Scene scene = uniform_scene(3, 1e-6);
  scene.pulse_ns = 6;
  scene.response_sigma_ns = 1.5;
  expect_delays(record(Camera(scene, 500'000, 3)), [](double t) {
    double sum = 0;
    for (const double centre : {-6.5, 6.0, 18.5})
      sum += std::erf((t - centre) / 1.5 / std::numbers::sqrt2) / 2;
    return sum;
  });
}

TEST(Camera, PileUpKeepsTheFirstPhoton) {
  Scene scene = one_pixel(1.5, 3);
  expect_delays(record(Camera(scene, 200'000, 4)), [](double t) { return wrapped_decay(t, 3); });
  scene.pile_up = true;
  expect_delays(record(Camera(scene, 200'000, 4)),
                [](double t) { return std::expm1(-1.5 * wrapped_decay(t, 3)) / std::expm1(-1.5); });
}

TEST(Camera, APixelFiresAtItsPoissonRate) {
  const std::vector<Reading> readings = record(Camera(one_pixel(0.2, 1), 100'000, 5));
  expect_share(100'000, static_cast<double>(readings.back().cycle + 1), -std::expm1(-0.2));
}

TEST(Camera, APixelIsBlindForItsDeadTimeAndNoLonger) {
  Scene scene = one_pixel(2, 20);
  scene.dead_time_ns = 31;
  const std::vector<Reading> readings = record(Camera(scene, 50'000, 6));
  double shortest_ns = 1e9;
  for (std::size_t i = 1; i < readings.size(); ++i) {
    shortest_ns = std::min(shortest_ns,
                           12.5 * static_cast<double>(readings[i].cycle - readings[i - 1].cycle) +
                               readings[i].delay_ns() - readings[i - 1].delay_ns());
  }
  EXPECT_NEAR(shortest_ns, 31, 0.02);  // A bin, and a wait that about 100 of the gaps are under.
}

TEST(Camera, AfterpulsesComeInTheirShareAndDelay) {
  // Light comes in the first bin alone, and rarely, so every other reading is an afterpulse.
  Scene scene = uniform_scene(0.05, 1e-6);
  scene.afterpulse_probability = 0.2;
  scene.afterpulse_ns = 60;
  scene.dead_time_ns = 25;
  std::vector<double> last_ns(kPixels);
  double afterpulses = 0;
  double waited_ns = 0;
  for (const Reading& reading : record(Camera(scene, 100'000, 7))) {
    const double now_ns = 12.5 * static_cast<double>(reading.cycle) + reading.delay_ns();
    if (reading.bin > 0) waited_ns += now_ns - last_ns[reading.pixel];
    if (reading.bin > 0) ++afterpulses;
    last_ns[reading.pixel] = now_ns;
  }
  expect_share(afterpulses, 100'000, 0.2);
  EXPECT_NEAR(waited_ns / afterpulses, 85, kSigmas * 60 / std::sqrt(afterpulses));
}

TEST(Camera, PixelsShareTheReadingsByBrightness) {
  Scene scene = uniform_scene(0, 1);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    scene.pixels[pixel].photons_per_cycle[0] = 4e-4 * static_cast<double>(pixel % 4);
  }
  std::vector<double> counts(kPixels);
  for (const Reading& reading : record(Camera(scene, 1'000'000, 8))) ++counts[reading.pixel];
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    expect_share(counts[pixel], 1e6, static_cast<double>(pixel % 4) / 1536);
  }
}

TEST(Camera, AFullRouterGivesFiveDifferentPixelsInEveryCycle) {
  Scene scene = uniform_scene(1, 1);
  scene.fill_router = true;
  const std::vector<Reading> readings = record(Camera(scene, 50'003, 9));
  ASSERT_EQ(readings.size(), 50'003U);
  std::set<std::pair<std::uint64_t, std::size_t>> seen;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    ASSERT_EQ(readings[i].cycle, i / 5);
    ASSERT_TRUE(seen.emplace(readings[i].cycle, readings[i].pixel).second);
  }
}

TEST(Camera, TheSeedAloneDecidesTheReadings) {
  const Scene scene = uniform_scene(3, 2);
  EXPECT_EQ(record(Camera(scene, 5000, 1), 1), record(Camera(scene, 5000, 1), 777));
  EXPECT_NE(record(Camera(scene, 5000, 1)), record(Camera(scene, 5000, 2)));
}

TEST(Router, FavoursNoHitAndUsesEveryLaneMask) {
  constexpr int kCycles = 200'000;
  Router router(1);
  std::array<double, 12> taken{};
  std::set<int> masks;
  Bytes cycle(16);
  for (int i = 0; i < kCycles; ++i) {
    std::array<Hit, 12> hits;
    for (std::uint16_t pixel = 0; pixel < 12; ++pixel) hits[pixel] = {pixel, 0};
    ASSERT_EQ(router.route(hits, 99, cycle), 5U);
    for (std::size_t lane = 0; lane < 5; ++lane)
      ++taken.at((cycle[3 * lane + 2] << 8 | cycle[3 * lane + 1]) >> 6);
    router.route(std::span(hits).first(i % 6), 99, cycle);
    ASSERT_EQ(std::popcount(cycle[15]), i % 6);
    masks.insert(cycle[15]);
  }
  for (const double count : taken) expect_share(count, kCycles, 5.0 / 12);
  EXPECT_EQ(masks.size(), 32U);
}

TEST(Converter, BinWidthsSpreadAndBowAsAsked) {
  constexpr int kSteps = 256;
  const Converter uneven(1, 0.1, 0);
  std::vector<double> widths(kBins);
  for (std::size_t step = 0; step < kBins * kSteps; ++step) {
    widths[uneven.code((static_cast<double>(step) + 0.5) / kSteps)] += 1.0 / kSteps;
  }
  double squares = 0;
  for (const double width : widths) squares += (width - 1) * (width - 1);
  // Neighbours share an edge, which makes the variance of the estimate 1.5 times that of white
  // noise.
  EXPECT_NEAR(std::sqrt(squares / kBins), 0.1, 0.1 * kSigmas * std::sqrt(1.5 / (2 * kBins)));

  const Converter bowed(1, 0, 100);
  EXPECT_EQ(bowed.code(4096 + 100.5), 4096);
  EXPECT_EQ(bowed.code(12288 - 99.5), 12288);
  EXPECT_EQ(bowed.code(16383.99), 16383);
}

TEST(Replay, PlaysEveryPhotonOnceInItsOwnPlace) {
  constexpr std::size_t kRows = 64;
  constexpr std::size_t kColumns = 16;
  constexpr std::size_t kFileBins = 128;
  using Cell = std::array<std::size_t, 3>;
  Random random(1, "image");
  std::vector<std::uint32_t> counts(kRows * kColumns * kFileBins);
  std::map<Cell, int> expected;
  for (int photon = 0; photon < 20'000; ++photon) {
    // Half are in one pixel, so that many must wait for their cycle.
    const Cell cell = photon % 2 == 0 ? Cell{63, 15, 127}
                                      : Cell{random.below(kRows), random.below(kColumns),
                                             random.below(kFileBins)};
    ++counts[(cell[0] * kColumns + cell[1]) * kFileBins + cell[2]];
    ++expected[{cell[0] / 2, cell[1], cell[2]}];
  }
  std::map<Cell, int> found;
  std::set<std::pair<std::uint64_t, std::size_t>> seen;
  for (const Reading& reading : record(Replay({kRows, kColumns, kFileBins, counts}, 4, 1))) {
    ++found[{reading.pixel / 32, reading.pixel % 32 / 2, reading.bin / 128}];
    ASSERT_TRUE(seen.emplace(reading.cycle, reading.pixel).second);
  }
  EXPECT_EQ(found, expected);
}

TEST(Replay, SpreadsOneFlatCurveEvenly) {
  const std::vector<std::uint32_t> counts(133, 2000);
  const std::vector<Reading> readings = record(Replay({1, 1, counts.size(), counts}, 3, 1));
  expect_delays(readings, [](double t) { return t / 12.5; });
  std::vector<double> by_pixel(kPixels);
  for (const Reading& reading : readings) ++by_pixel[reading.pixel];
  for (const double count : by_pixel) expect_share(count, 266'000, 1.0 / kPixels);
}

}  // namespace
}  // namespace daqloop::sim::tcspc
