#include "daqloop/kernels/optical/filter.hpp"

#include <fmt/core.h>
#include <hwy/targets.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <numbers>
#include <stdexcept>
#include <vector>

#include "daqloop/core/random.hpp"
#include "daqloop/reference/optical/filter.hpp"
#include "kernels/each_backend.hpp"

namespace daqloop::kernels::optical {
namespace {

namespace model = reference::optical;
ON_EACH_BACKEND(OpticalFilter);

struct Video {
  /// `level(frame, row, column)` is rounded and clipped to the samples' range.
  template <class Level>
  Video(BlockShape size, Level level)
      : shape(size),
        mask(size.rows * size.columns, 1),
        correlated{0, size.frames},
        output(correlated) {
    for (std::size_t i = 0; i < shape.frames * mask.size(); ++i) {
      const double value =
          level(i / mask.size(), i % mask.size() / shape.columns, i % shape.columns);
      codes.push_back(static_cast<float>(std::clamp(std::round(value), 0.0, full_scale())));
    }
  }
  [[nodiscard]] double full_scale() const { return shape.sample_bytes == 1 ? 255 : 65535; }
  [[nodiscard]] model::Clip clip() const { return {shape.rows, shape.columns, codes, mask}; }
  [[nodiscard]] Bytes samples() const {
    Bytes bytes;
    for (const float code : codes) {
      bytes.push_back(static_cast<std::uint8_t>(static_cast<int>(code)));
      if (shape.sample_bytes == 2) bytes.push_back(static_cast<std::uint8_t>(code / 256));
    }
    return bytes;
  }

  BlockShape shape;
  std::vector<float> codes;
  std::vector<std::uint8_t> mask;
  Span correlated;
  Span output;
};

struct Wave {
  double level = 100;
  double height = 60;
  double noise = 5;
  double drift_per_frame = 0;
  double frames_per_column = 0.73;
  double frames_per_row = -1.2;
};

// A beat every 90 frames, 30 long.
Video film(BlockShape shape, const Wave& wave = {}) {
  Random random(1, "noise");
  return {shape, [&](std::size_t frame, std::size_t row, std::size_t column) {
            const double t = static_cast<double>(frame) -
                             wave.frames_per_row * static_cast<double>(row) -
                             wave.frames_per_column * static_cast<double>(column);
            const double beat =
                1 / (1 + std::exp(12 * std::cos(2 * std::numbers::pi * t / 90) + 6));
            return wave.level + wave.height * beat + wave.noise * random.normal() +
                   wave.drift_per_frame * static_cast<double>(frame);
          }};
}

struct Result {
  std::vector<float> video;
  Delays delays;
};

Result run(Filter& filter, const Video& in) {
  Result result{std::vector<float>(in.output.count * in.mask.size(), NAN), {{7}, {7}}};
  filter.run({in.shape, in.samples(), in.mask, in.correlated, in.output}, result.video,
             result.delays);
  return result;
}

// Up to 50 products and sums, and weights that were rounded 4 times, each by 2^-24.
constexpr double kVideoRounding = 64 * 0x1p-24;

Result check(Filter& filter, const FilterSettings& settings, const Video& in) {
  SCOPED_TRACE(fmt::format("{} x {} x {} of {} bytes, lag {}, smoothing {}, sigma {}, median {}",
                           in.shape.frames, in.shape.rows, in.shape.columns, in.shape.sample_bytes,
                           settings.max_delay_steps, settings.smoothing_frames,
                           settings.sigma_pixels, settings.median_frames));
  Result result = run(filter, in);
  const auto verdict = model::judge_delays(in.clip(), in.correlated, settings, result.delays);
  EXPECT_EQ(verdict.wrong, 0u) << "the first is " << verdict.first_wrong.found_steps << ", not "
                               << verdict.first_wrong.expected_steps;
  // In double precision only exact ties can differ, and it takes a few frames alone to make one.
  EXPECT_TRUE(verdict.differing == 0 || in.correlated.count < 16) << verdict.differing;
  const std::vector<double> expected = model::filter(in.clip(), in.output, settings, result.delays);
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!(std::abs(result.video[i] - expected[i]) <= kVideoRounding * in.full_scale())) ++wrong;
  }
  EXPECT_EQ(wrong, 0u) << "of " << expected.size() << " samples";
  return result;
}

Result check(Backend backend, const FilterSettings& settings, const Video& in) {
  return check(*make_filter(backend, settings, 2), settings, in);
}

TEST_P(OpticalFilter, TwoSmoothTracesTwoFramesApartGiveTwentyStepsAndAConstantOneGivesNone) {
  const Video in({200, 1, 4, 2}, [](std::size_t frame, std::size_t, std::size_t column) {
    const double t = static_cast<double>(frame) - (column == 1 ? 102 : 100);
    return column == 3 ? 50000 : 1000 + 40000 * std::exp(-t * t / 200);
  });
  const Delays expected{{20, -20, 0, 0}, {0, 0, 0, 0}};
  EXPECT_EQ(check(backend(), {}, in).delays, expected);
  EXPECT_EQ(model::find_delays(in.clip(), in.correlated, {}), expected);
}

TEST_P(OpticalFilter, EqualsTheReferenceOnSmallBeatsAndHeavyDrift) {
  check(backend(), {}, film({1024, 6, 7, 1}));
  for (const double noise : {0, 75}) {
    for (const double drift : {0, -40}) {
      check(backend(), {}, film({1024, 4, 5, 2}, {50000, -1500, noise, drift}));
    }
  }
  check(backend(), {}, film({1024, 3, 3, 2}, {65000, 1, 0}));
}

TEST_P(OpticalFilter, TakesTheSmallestAndTheLargestOfEverything) {
  const FilterSettings least{1, 0, 0, 1e-3, 1};
  const FilterSettings most{FilterSettings::kMostWindowFrames, 160, 10, 1e3, 15};
  for (const FilterSettings& settings : {least, FilterSettings{}, most}) {
    const auto filter = make_filter(backend(), settings, 3);  // Its memory has to grow.
    for (const BlockShape& shape : std::vector<BlockShape>{{1, 1, 1, 1},
                                                           {1, 6, 5, 2},
                                                           {2, 3, 3, 1},
                                                           {3, 2, 9, 2},
                                                           {300, 1, 1, 1},
                                                           {5, 1, 4096, 1},
                                                           {5, 4096, 1, 2},
                                                           {16384 + 142, 1, 2, 2}}) {
      check(*filter, settings, film(shape));
    }
  }
  for (const double frames : {-16, 16}) {  // Shifts of 64 frames at the corners.
    const Video in = film({400, 5, 5, 2}, {1000, 30000, 0, 0, frames, frames});
    EXPECT_EQ(check(backend(), {1024, 160, 1, 3, 15}, in).delays.down[0], 10 * frames);
  }
}

void check_random_cases(Backend backend, std::uint64_t count) {
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, "settings");
    const FilterSettings settings{
        .max_delay_steps = static_cast<int>(random.below(161)),
        .smoothing_frames = random.chance(0.2) ? 0 : 10 * std::pow(random.uniform(), 2),
        .sigma_pixels = 0.2 + 3 * random.uniform(),
        .median_frames = static_cast<int>(1 + 2 * random.below(8))};
    Video in = film({1 + random.below(seed % 2 == 0 ? 40 : 300), 1 + random.below(12),
                     1 + random.below(12), 1 + random.below(2)},
                    {120, 100 * random.normal(), 1 + 30 * random.uniform(), 0.1 * random.normal(),
                     4 * random.normal(), 4 * random.normal()});
    for (Span* span : {&in.correlated, &in.output}) {
      if (random.chance(0.3)) continue;
      span->first = random.below(in.shape.frames);
      span->count = 1 + random.below(in.shape.frames - span->first);
    }
    const double background = random.chance(0.5) ? 0 : 0.6 * random.uniform();
    for (std::uint8_t& kept : in.mask) kept = random.chance(background) ? 0 : 1;
    check(backend, settings, in);
  }
}

TEST_P(OpticalFilter, EqualsTheReferenceWithRandomSettings) { check_random_cases(backend(), 100); }

TEST(OpticalCpuFilter, EqualsTheReferenceWithEveryInstructionSet) {
  for (std::int64_t sets = hwy::SupportedTargets(); sets != 0; sets &= sets - 1) {
    hwy::SetSupportedTargetsForTest(sets);
    SCOPED_TRACE(hwy::TargetName(sets & -sets));
    check_random_cases(Backend::cpu, 12);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_P(OpticalFilter, ConstantSaturatedAndMaskedPixelsHaveNoDelay) {
  for (const std::size_t bytes : {1, 2}) {
    Video in = film({333, 5, 5, bytes});
    in.mask[18] = 0;
    for (std::size_t first = 0; first < in.codes.size(); first += 25) {
      in.codes[first + 6] = static_cast<float>(in.full_scale());
      in.codes[first + 8] = 0;
      in.codes[first + 16] = 77;
    }
    const auto [video, delays] = check(backend(), {.median_frames = 1}, in);
    for (const std::size_t pixel : {6, 8, 16, 18}) {
      EXPECT_EQ(std::vector({delays.right[pixel - 1], delays.right[pixel], delays.down[pixel - 5],
                             delays.down[pixel]}),
                std::vector<std::int16_t>(4))
          << "pixel " << pixel;
    }
    for (std::size_t i = 18; i < video.size(); i += 25) ASSERT_EQ(video[i], in.codes[i]);

    std::ranges::fill(in.codes, static_cast<float>(in.full_scale()));
    const Result flat = check(backend(), {}, in);
    for (std::size_t i = 25; i < video.size(); ++i) ASSERT_EQ(flat.video[i], flat.video[i - 25]);
    std::ranges::fill(in.mask, 0);
    EXPECT_EQ(check(backend(), {}, in).video, in.codes);
  }
}

// The whole is large enough for several strips on the CPU, and several bands on the GPU.
TEST_P(OpticalFilter, APixelIsTheSameInAnyTileAndOnAnyThreads) {
  Video whole = film({150, 41, 135, 1});
  Random random(1, "tiles");
  for (std::uint8_t& kept : whole.mask) kept = random.chance(0.1) ? 0 : 1;
  const Result expected = check(*make_filter(backend(), {}, 1), {}, whole);
  for (int threads = 2; threads < 12; ++threads) {
    const std::size_t top = random.below(20);
    const std::size_t left = random.below(40);
    const BlockShape shape{150, 5 + random.below(37 - top), 5 + random.below(131 - left), 1};
    const auto place = [&](std::size_t frame, std::size_t row, std::size_t column) {
      return (frame * 41 + top + row) * 135 + left + column;
    };
    Video tile(shape, [&](auto... at) { return whole.codes[place(at...)]; });
    for (std::size_t i = 0; i < tile.mask.size(); ++i) {
      tile.mask[i] = whole.mask[place(0, i / shape.columns, i % shape.columns)];
    }
    const Result found = run(*make_filter(backend(), {}, threads), tile);
    for (std::size_t row = 2; row + 2 < shape.rows; ++row) {
      for (std::size_t column = 2; column + 2 < shape.columns; ++column) {
        const std::size_t pixel = row * shape.columns + column;
        ASSERT_EQ(found.delays.right[pixel], expected.delays.right[place(0, row, column)]);
        ASSERT_EQ(found.delays.down[pixel], expected.delays.down[place(0, row, column)]);
        for (std::size_t frame = 0; frame < shape.frames; ++frame) {
          ASSERT_EQ(found.video[frame * tile.mask.size() + pixel],
                    expected.video[place(frame, row, column)]);
        }
      }
    }
  }
}

TEST_P(OpticalFilter, WorkingBytesHoldForEverySmallerBlock) {
  Random random(1, "shapes");
  for (int i = 0; i < 2000; ++i) {
    BlockShape shape{1 + random.below(2000), 1 + random.below(300), 1 + random.below(300), 1};
    const int threads = static_cast<int>(1 + random.below(64));
    const std::size_t smaller = working_bytes(backend(), {}, threads, shape);
    ++*std::array{&shape.frames, &shape.rows, &shape.columns, &shape.sample_bytes}[i % 4];
    ASSERT_LE(smaller, working_bytes(backend(), {}, threads, shape));
  }
}

TEST(OpticalCpuFilter, AllocatesNoMoreThanItsWorkingBytes) {
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const Video in = film({200, 20, 70, 1});
  run(*make_filter(Backend::cpu, {}, 3), in);  // Starts the threads.
  const std::size_t before = heap_bytes();
  if (before == 0) GTEST_SKIP() << "a sanitizer has replaced the allocator";
  const auto filter = make_filter(Backend::cpu, {}, 3);
  run(*filter, film({100, 9, 9, 1}));
  run(*filter, in);
  EXPECT_LE(heap_bytes(), before + working_bytes(Backend::cpu, {}, 3, in.shape));
}

TEST_P(OpticalFilter, RefusesSettingsAndSizesThatDoNotFit) {
  for (const FilterSettings& settings : std::vector<FilterSettings>{{.window_frames = 0},
                                                                    {.max_delay_steps = -1},
                                                                    {.max_delay_steps = 161},
                                                                    {.smoothing_frames = NAN},
                                                                    {.smoothing_frames = 10.1},
                                                                    {.sigma_pixels = 0},
                                                                    {.median_frames = -1},
                                                                    {.median_frames = 4},
                                                                    {.median_frames = 17}}) {
    EXPECT_THROW(make_filter(backend(), settings, 1), std::invalid_argument);
  }
  EXPECT_THROW(make_filter(backend(), {}, 0), std::invalid_argument);
  std::vector<Video> bad(5, film({10, 2, 2, 1}));
  bad[0].codes.pop_back();
  bad[1].mask.pop_back();
  bad[2].correlated = {1, 10};
  bad[3].output = {SIZE_MAX, 2};
  bad[4].correlated = {};
  const auto filter = make_filter(backend(), {}, 1);
  for (const Video& in : bad) EXPECT_THROW(run(*filter, in), std::invalid_argument);
}

}  // namespace
}  // namespace daqloop::kernels::optical
