#include "daqloop/reference/optical/filter.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>

namespace daqloop::reference::optical {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

struct Video {
  Video(std::size_t frames, std::size_t height, std::size_t width,
        const std::function<double(double frame, double row, double column)>& value)
      : rows(height), columns(width), mask(height * width, 1) {
    for (std::size_t sample = 0; sample < frames * mask.size(); ++sample) {
      const std::size_t frame = sample / mask.size();
      const std::size_t row = sample % mask.size() / width;
      samples.push_back(
          static_cast<float>(value(static_cast<double>(frame), static_cast<double>(row),
                                   static_cast<double>(sample % width))));
    }
  }
  [[nodiscard]] Clip clip() const { return {rows, columns, samples, mask}; }
  [[nodiscard]] Span all() const { return {0, clip().frames()}; }
  [[nodiscard]] Delays uniform_delays(std::int16_t right, std::int16_t down) const {
    return {std::vector(mask.size(), right), std::vector(mask.size(), down)};
  }

  std::size_t rows;
  std::size_t columns;
  std::vector<std::uint8_t> mask;
  std::vector<float> samples;
};

double beat(double frame) {
  return 1 / (1 + std::exp(-(frame - 40) / 1.2)) / (1 + std::exp((frame - 120) / 8));
}

TEST(OpticalReference, FindsDelaysOfEitherSignToTheStepWhateverTheLevelAndGain) {
  const Video video(200, 2, 2, [](double frame, double row, double column) {
    return 30000 + 900 * row - 1500 * (1 + column) * beat(frame - 1.3 * column + 2.7 * row);
  });
  const Delays delays = find_delays(video.clip(), video.all(), {});
  EXPECT_THAT(delays.right, ElementsAre(13, 0, 13, 0));
  EXPECT_THAT(delays.down, ElementsAre(-27, -27, 0, 0));
  EXPECT_EQ(find_delays(video.clip(), video.all(), {.max_delay_steps = 20}).down[0], -20);
}

TEST(OpticalReference, TheDelayIsNotPulledTowardsZeroByTracesThatEndAtAnotherLevel) {
  const Video video(200, 1, 2,
                    [](double frame, double, double column) { return beat(frame - 2 * column); });
  EXPECT_EQ(find_delays(video.clip(), {0, 80}, {}).right[0], 20);
}

TEST(OpticalReference, AnImpulseGivesTheGaussianAndTheEdgeIsRenormalised) {
  const Video video(1, 9, 9,
                    [](double, double row, double column) { return row == 4 && column == 4; });
  const std::vector<double> image =
      filter(video.clip(), video.all(), {}, video.uniform_delays(0, 0));
  const double one = std::exp(-0.5 / 1.179 / 1.179);
  const double centre = 1 / std::pow(1 + 2 * one + 2 * std::pow(one, 4), 2);
  EXPECT_NEAR(image[4 * 9 + 4], centre, 1e-15);
  EXPECT_NEAR(image[3 * 9 + 6], centre * std::pow(one, 5), 1e-15);
  EXPECT_EQ(image[4 * 9 + 7], 0);

  const Video flat(1, 3, 4, [](double, double, double) { return 7; });
  EXPECT_THAT(filter(flat.clip(), flat.all(), {}, flat.uniform_delays(3, -9)),
              testing::Each(DoubleNear(7, 1e-14)));
}

TEST(OpticalReference, TrueDelaysGiveBackEachPixelsOwnTrace) {
  // Whole frames align any wave. Between frames, interpolation is exact for a ramp.
  const Video wave(200, 6, 7,
                   [](double t, double row, double column) { return beat(t + row - 2 * column); });
  const Video ramp(
      200, 6, 7, [](double t, double row, double column) { return 10 * t + 7 * row - 3 * column; });
  for (const auto& [video, delays] : {std::pair{&wave, wave.uniform_delays(20, -10)},
                                      std::pair{&ramp, ramp.uniform_delays(3, -7)}}) {
    const auto own = std::span(video->samples).subspan(10UL * 42, 180UL * 42);
    EXPECT_THAT(filter(video->clip(), {10, 180}, {.median_frames = 1}, delays),
                Pointwise(DoubleNear(1e-9), std::vector<double>(own.begin(), own.end())));
  }
}

TEST(OpticalReference, TwoPathsAreAveragedTowardsZeroAndAMaskedPixelClosesOne) {
  Video ramp(40, 2, 2, [](double frame, double, double) { return 10 * frame; });
  const Delays delays{.right = {-1, 0, -10, 0}, .down = {-4, -8, 0, 0}};
  const FilterSettings even{.sigma_pixels = 1e9, .median_frames = 1};
  // To the far corner: -1 - 8 and -4 - 10, so -11.5.
  EXPECT_NEAR(filter(ramp.clip(), {20, 1}, even, delays)[0], 200 + (0 - 1 - 4 - 11) / 4.0, 1e-9);
  ramp.mask[1] = 0;
  EXPECT_NEAR(filter(ramp.clip(), {20, 1}, even, delays)[0], 200 + (0 - 4 - 14) / 3.0, 1e-9);
  ramp.mask[2] = 0;
  EXPECT_THAT(filter(ramp.clip(), {20, 1}, even, delays), testing::Each(200));
}

TEST(OpticalReference, TheMedianHoldsTheEnds) {
  const std::vector<double> trace = {9, 1, 5, 100, 3, 2};
  const Video video(6, 1, 1, [&](double frame, double, double) {
    return trace[static_cast<std::size_t>(frame)];
  });
  EXPECT_THAT(filter(video.clip(), video.all(), {}, video.uniform_delays(0, 0)),
              ElementsAre(9, 9, 5, 3, 3, 2));
}

TEST(OpticalReference, AShortLastWindowCorrelatesAFullOne) {
  const std::vector<Window> three = windows(230, {.window_frames = 100});
  ASSERT_EQ(three.size(), 3);
  EXPECT_EQ(three[1].correlated, (Span{100, 100}));
  EXPECT_EQ(three[2].output, (Span{200, 30}));
  EXPECT_EQ(three[2].correlated, (Span{130, 100}));
  EXPECT_EQ(windows(30, {}).at(0).correlated, (Span{0, 30}));
}

TEST(OpticalReference, OnlyATieExcusesAnotherDelay) {
  // The first two peak 1.25 frames apart: half way between two steps. The last is constant.
  const Video video(300, 1, 4, [](double frame, double, double column) {
    const double peak = std::vector{148.0, 149.25, 151.25, 1e9}[static_cast<std::size_t>(column)];
    return std::exp(-std::pow((frame - peak) / 6, 2));
  });
  const auto judge = [&](std::vector<std::int16_t> right) {
    return judge_delays(video.clip(), video.all(), {}, {std::move(right), {0, 0, 0, 0}});
  };
  const DelayVerdict low = judge({12, 20, 0, 0});
  const DelayVerdict high = judge({13, 20, 0, 0});
  EXPECT_EQ(low.links, 3);
  EXPECT_EQ(low.near_ties, 1);
  EXPECT_EQ(low.wrong + high.wrong, 0);
  EXPECT_EQ(low.differing + high.differing, 1);

  const DelayVerdict off = judge({14, 21, 1, 1});
  EXPECT_EQ(off.wrong, 4);
  EXPECT_EQ(off.first_wrong.found_steps, 14);
}

}  // namespace
}  // namespace daqloop::reference::optical
