#include <hwy/targets.h>

#include <fstream>
#include <numeric>

#include "daqloop/formats/jungfrau/maps.hpp"
#include "daqloop/kernels/jungfrau/darks.hpp"
#include "kernels/each_backend.hpp"
#include "kernels/jungfrau/runs.hpp"
#include "support/recordings.hpp"

namespace daqloop::kernels::jungfrau::test {
namespace {

ON_EACH_BACKEND(JungfrauKernels);

std::span<const Calibration> maps_of(std::size_t modules) {
  static const std::array maps = {awkward_maps(1), awkward_maps(2)};
  return std::span(maps).first(modules);
}

// The first three follow each other in memory, and the others do not.
std::vector<Words> frames_of(std::size_t modules, std::size_t count) {
  static const Frame words = [] {
    Frame all;
    for (int seed = 0; seed < 10; ++seed) {
      const Frame frame = awkward_frame(1, seed);
      all.insert(all.end(), frame.begin(), frame.end());
    }
    return all;
  }();
  std::vector<Words> frames;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = i < 3 ? i * modules : (i * 7 + 1) % 9;
    frames.push_back(Words(words).subspan(first * kPixels, modules * kPixels));
  }
  return frames;
}

// Against the reference; and for the GPU, bit for bit against the CPU too.
void check(Backend backend, const Processing& processing, const std::vector<std::size_t>& batches,
           std::size_t modules = 1) {
  SCOPED_TRACE(testing::Message() << "element " << static_cast<int>(processing.element())
                                  << ", sums of " << processing.frames_per_image);
  const std::vector<Words> frames = frames_of(modules, std::reduce(batches.begin(), batches.end()));
  const ProcessorSettings settings{.processing = processing, .modules = modules};
  const Output output = run(backend, settings, maps_of(modules), frames, batches);
  expect_reference(output, processing, maps_of(modules), frames);
  if (backend == Backend::cpu) return;
  EXPECT_TRUE(output == run(Backend::cpu, settings, maps_of(modules), frames, batches));
}

TEST_P(JungfrauKernels, ConvertEveryWordWithEveryKindOfCalibration) {
  check(backend(), {.compress = false}, {1});
  check(backend(), {.photon_energy_kev = 0.25, .high_gain = true, .count_bits = 32}, {1});
  check(backend(), {.unit = Unit::kev, .high_gain = true}, {1});
  check(backend(), {.unit = Unit::adc, .compress = false}, {1});
}

TEST_P(JungfrauKernels, SumAcrossBatchesAndEndWithAShortImage) {
  check(backend(), {.frames_per_image = 3}, {2, 0, 2, 0});
  check(backend(), {.frames_per_image = 2, .count_bits = 32, .compress = false}, {1, 2});
  check(backend(), {.unit = Unit::kev, .frames_per_image = 100, .compress = false}, {1, 2, 1});
}

TEST_P(JungfrauKernels, TrackPedestalsToTheBit) {
  check(backend(), {.high_gain = true, .tracking_frames = 2, .compress = false}, {1, 2});
  check(
      backend(),
      {.unit = Unit::adc, .frames_per_image = 3, .tracking_frames = 4096, .tracking_sigmas = 3000},
      {2, 1});
}

TEST_P(JungfrauKernels, LayOutDoublePixelsAndGaps) {
  using enum DoublePixels;
  check(backend(), {.double_pixels = split, .gap_rows = 1, .gap_columns = 3, .compress = false},
        {3, 1});
  check(backend(), {.count_bits = 32, .double_pixels = split}, {1});
  check(backend(), {.unit = Unit::kev, .double_pixels = split, .gap_columns = 300}, {1});
  check(backend(), {.double_pixels = mask, .gap_rows = 300, .compress = false}, {1});
  check(backend(), {.gap_rows = 1, .gap_columns = 1}, {2});
}

TEST_P(JungfrauKernels, KeepModulesApart) {
  check(backend(), {}, {2}, 2);
  check(backend(),
        {.frames_per_image = 2, .tracking_frames = 8, .double_pixels = DoublePixels::split}, {1, 2},
        2);
}

TEST_P(JungfrauKernels, GiveTheSameBitsForAnyBatchesAndThreads) {
  const std::vector<Words> frames = frames_of(1, 35);
  for (const Processing& processing :
       {Processing{.compress = false}, Processing{.tracking_frames = 16, .compress = false},
        Processing{.unit = Unit::kev, .frames_per_image = 8, .compress = false}}) {
    EXPECT_TRUE(
        run(backend(), {.processing = processing, .threads = 2}, maps_of(1), frames, {35}) ==
        run(backend(), {processing}, maps_of(1), frames, {1, 0, 7, 2, 17, 3, 5}));
  }
}

TEST(JungfrauKernelsOnTheCpu, GiveTheSameBitsWithEachInstructionSet) {
  const std::vector<Words> frames = frames_of(1, 2);
  for (Processing processing : {Processing{.tracking_frames = 2}, Processing{.count_bits = 32},
                                Processing{.frames_per_image = 2, .count_bits = 32},
                                Processing{.unit = Unit::kev, .frames_per_image = 2}}) {
    processing.compress = false;
    const Output best = run(Backend::cpu, {processing}, maps_of(1), frames, {2});
    const std::int64_t all = hwy::SupportedTargets();
    for (std::int64_t left = all & (all - 1); left != 0; left &= left - 1) {
      hwy::SetSupportedTargetsForTest(left);
      EXPECT_TRUE(best == run(Backend::cpu, {processing}, maps_of(1), frames, {2}))
          << cpu_instruction_set();
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST_P(JungfrauKernels, PassWordsAsTheyCame) {
  const std::vector<Words> frames = frames_of(2, 2);
  for (const Processing& processing :
       {Processing{.unit = Unit::words, .compress = false}, Processing{.unit = Unit::words},
        Processing{.unit = Unit::words, .double_pixels = DoublePixels::mask, .gap_columns = 9}}) {
    const Output output = run(backend(), {processing, 2}, {}, frames, {2});
    ASSERT_EQ(output.tiles.size(), 4U);
    for (const std::size_t i : {1, 2}) {
      const Words words = frames[i / 2].subspan(i % 2 * kPixels, kPixels);
      const std::vector<double> places = reference::jungfrau::tile_of(
          std::vector<double>(words.begin(), words.end()), processing, 0);
      Frame expected;
      for (const double word : places) {
        expected.push_back(std::isnan(word) ? kLostWord : static_cast<std::uint16_t>(word));
      }
      EXPECT_EQ(std::memcmp(output.tiles[i].bytes.data(), expected.data(), 2 * expected.size()), 0);
      EXPECT_EQ(output.tiles[i].saturated + output.tiles[i].invalid, 0U);
    }
  }
}

// A pixel of stage 0, whose value is (word - pedestal) * factor in each frame.
template <class Value>
struct Corner {
  std::vector<std::uint16_t> words;
  float pedestal_adu;
  double factor;
  Value expected;
};

// All corners have as many words, which make one image. The other pixels are masked, so frames
// can overlap in memory.
template <class Value>
void expect_corners(Backend backend, const std::vector<Corner<Value>>& corners) {
  const std::size_t count = corners[0].words.size();
  Calibration maps = even_maps(1, 0);
  Frame words(kPixels + count * corners.size());
  std::vector<Words> frames;
  for (std::size_t i = 0; i < corners.size(); ++i) {
    maps.pedestal_adu[0][i] = corners[i].pedestal_adu;
    maps.gain_adu_per_kev[0][i] = 1 / corners[i].factor;
    for (std::size_t k = 0; k < count; ++k) words[k * corners.size() + i] = corners[i].words[k];
  }
  std::ranges::fill(std::span(maps.mask).subspan(corners.size()), kDead);
  frames.reserve(count);
  for (std::size_t k = 0; k < count; ++k) frames.emplace_back(&words[k * corners.size()], kPixels);
  const Processing processing{.unit = std::is_integral_v<Value> ? Unit::photons : Unit::kev,
                              .photon_energy_kev = 1,
                              .frames_per_image = count,
                              .count_bits = 8 * sizeof(Value),
                              .compress = false};
  const PlainTile tile = run(backend, {processing}, {&maps, 1}, frames, {count}).tiles.at(0);
  const auto bits = [](Value value) {
    return std::bit_cast<std::array<char, sizeof(Value)>>(value);
  };
  std::size_t saturated = 0;
  std::size_t invalid = kPixels - corners.size();
  for (std::size_t i = 0; i < corners.size(); ++i) {
    EXPECT_EQ(bits(tile.at<Value>(i)), bits(corners[i].expected))
        << "corner " << i << " of " << count << " frames is " << tile.at<Value>(i);
    saturated += corners[i].expected == kSaturated<Value>;
    invalid += bits(corners[i].expected) == bits(kInvalid<Value>);
  }
  EXPECT_EQ(tile.saturated, saturated);
  EXPECT_EQ(tile.invalid, invalid);
}

TEST_P(JungfrauKernels, RoundHalvesAwayFromZeroAndNothingUnderThem) {
  const float under_half = std::nextafter(0.5F, 0.0F);
  // The last product is under a half until it is rounded to a float, which a fused step would skip.
  std::vector<Corner<std::int32_t>> corners = {{{1}, 0.5, 1, 1},
                                               {{0}, 0.5, 1, -1},
                                               {{3}, 0.5, 1, 3},
                                               {{0}, 2.5, 1, -3},
                                               {{0}, -under_half, 1, 0},
                                               {{0}, under_half, 1, 0},
                                               {{0}, -8388609, 1, 8388609},
                                               {{0}, -4194304.5, 1, 4194305},
                                               {{3}, 0, 0x1.555554p-3, 0},
                                               {{25}, 0, 0.02F, 1}};
  expect_corners(backend(), corners);
  for (auto& corner : corners) {
    corner.words.push_back(corner.words[0]);
    corner.expected *= 2;
  }
  expect_corners(backend(), corners);
}

TEST_P(JungfrauKernels, TurnWhatATypeCannotHoldIntoMarkers) {
  using Short = std::int16_t;
  using Long = std::int32_t;
  expect_corners<Short>(backend(), {{{0}, -32766.49F, 1, 32766},
                                    {{0}, -32766.5, 1, kSaturated<Short>},
                                    {{0}, 32767.49F, 1, -32767},
                                    {{0}, 32767.5, 1, kInvalid<Short>},
                                    {{1}, 0, 65536 + 5, kSaturated<Short>},
                                    {{9}, 0, 3e38, kSaturated<Short>},
                                    {{9}, 0, -3e38, kInvalid<Short>}});
  expect_corners<Short>(backend(), {{{16383, 16383}, 0, 1, 32766},
                                    {{16383, 16382}, -1, 1, kSaturated<Short>},
                                    {{16383, 16382}, -1, -1, -32767},
                                    {{16383, 16383}, -1, -1, kInvalid<Short>},
                                    {{201, 0}, 100, 1000, 1000}});
  expect_corners<Long>(backend(), {{{1}, 0, 0x1p31 - 128, 2147483520},
                                   {{1}, 0, 0x1p31, kSaturated<Long>},
                                   {{1}, 0, 128 - 0x1p31, -2147483520},
                                   {{1}, 0, -0x1p31, kInvalid<Long>}});
  // 256 frames of 2^23 - 1 make 2^31 - 256, and one word adds the rest.
  const auto ending = [](std::uint16_t word) {
    Frame words(256);
    words.back() = word;
    return words;
  };
  expect_corners<Long>(backend(), {{ending(254), 1 - 0x1p23, 1, 2147483646},
                                   {ending(255), 1 - 0x1p23, 1, kSaturated<Long>},
                                   {ending(255), 1 - 0x1p23, -1, -2147483647},
                                   {ending(256), 1 - 0x1p23, -1, kInvalid<Long>}});
  expect_corners<Long>(backend(), {{{1, 0}, -0x1p23 + 1, 128, 2147483520},
                                   {{1, 1}, 0, 0x1p30, kSaturated<Long>},
                                   {{1, 1}, 0, -0x1p30, kInvalid<Long>},
                                   {{3, 1}, 1.5, 0x1p31, kSaturated<Long>},
                                   {{0, 3}, 1.5, 0x1p31, kInvalid<Long>}});
  expect_corners<float>(backend(), {{{9, 0}, 0, 3e38, kSaturated<float>},
                                    {{1, 1}, 0, 3e38, kSaturated<float>},
                                    {{1, 1}, 0, -3e38, kInvalid<float>},
                                    {{0, 0}, 0, -1, -0.0F},
                                    {{1, 2}, 0, 0x1p-149, 0x3p-149F}});
}

template <class Value>
void expect_distinct_markers(Backend backend) {
  constexpr Value kHigh = kSaturated<Value>;
  constexpr Value kBad = kInvalid<Value>;
  expect_corners<Value>(backend,
                        {{{0xC000}, 0, 1, kHigh}, {{0xFFFF}, 0, 1, kBad}, {{0x8000}, 0, 1, kBad}});
  expect_corners<Value>(backend, {{{0xC000, 0}, 100, 1, kHigh},
                                  {{7, 0xFFFF}, 0, 1, kBad},
                                  {{0x8000, 7}, 0, 1, kBad},
                                  {{0xC000, 0xFFFF}, 0, 1, kBad},
                                  {{0x8000, 0xC000}, 0, 1, kBad},
                                  {{0xC000, 0xC000}, 0, 1, kHigh},
                                  {{0xFFFF, 0xFFFF}, 0, 1, kBad}});
}

TEST_P(JungfrauKernels, KeepSaturatedAndInvalidApartAloneAndInASum) {
  expect_distinct_markers<std::int16_t>(backend());
  expect_distinct_markers<std::int32_t>(backend());
  expect_distinct_markers<float>(backend());
}

TEST_P(JungfrauKernels, StartAfreshAfterARunsEnd) {
  const Processing processing{
      .frames_per_image = 2, .double_pixels = DoublePixels::split, .compress = false};
  const auto processor = make_processor(backend(), {processing}, maps_of(1));
  std::array<Output, 2> outputs;
  for (Output& output : outputs) {
    processor->submit(frames_of(1, 1), true);
    collect_into(*processor, processing, output);
  }
  EXPECT_EQ(outputs[0].tiles.size(), 1U);
  EXPECT_TRUE(outputs[0] == outputs[1]);
}

TEST_P(JungfrauKernels, RefuseWhatDoesNotGoTogether) {
  for (const Processing& processing :
       std::vector<Processing>{{.photon_energy_kev = 0},
                               {.photon_energy_kev = NAN},
                               {.frames_per_image = 0},
                               {.count_bits = 8},
                               {.tracking_frames = 1},
                               {.tracking_frames = 48},
                               {.tracking_frames = 8192},
                               {.tracking_frames = 2, .tracking_sigmas = NAN},
                               {.gap_rows = std::size_t{1} << 32},
                               {.unit = Unit::words, .frames_per_image = 2},
                               {.unit = Unit::words, .tracking_frames = 2},
                               {.unit = Unit::words, .double_pixels = DoublePixels::split}}) {
    EXPECT_THROW(make_processor(backend(), {processing}, maps_of(1)), std::invalid_argument);
  }
  EXPECT_THROW(make_processor(backend(), {.modules = 2}, maps_of(1)), std::invalid_argument);
  EXPECT_THROW(make_processor(backend(), {}, std::vector<Calibration>(1)), std::invalid_argument);

  const auto processor = make_processor(backend(), {.batch_frames = 1}, maps_of(1));
  EXPECT_THROW(processor->collect(), std::logic_error);
  EXPECT_THROW(processor->submit(frames_of(1, 2)), std::logic_error);
  EXPECT_THROW(processor->submit(frames_of(2, 1)), std::logic_error);
  EXPECT_THROW(processor->tracked_pedestals_adu(1), std::logic_error);
  for (std::size_t i = 0; i < Processor::kBatchesInFlight; ++i) processor->submit({});
  EXPECT_THROW(processor->submit({}), std::logic_error);
  EXPECT_THROW(processor->tracked_pedestals_adu(0), std::logic_error);
}

template <class T>
std::vector<T> read_recording(const char* name) {
  std::vector<T> values(kPixels);
  std::ifstream file(daqloop::test::recordings() / "jungfrau" / name, std::ios::binary);
  EXPECT_TRUE(file.read(reinterpret_cast<char*>(values.data()), kPixels * sizeof(T))) << name;
  return values;
}

TEST_P(JungfrauKernels, ConvertARealFrameAsPsiDid) {
  SKIP_WITHOUT_RECORDINGS();
  const auto gains = formats::jungfrau::open_gains(daqloop::test::recordings() /
                                                   "jungfrau/derived_gainMaps_mod5.bin.xz");
  const Calibration maps{.gain_adu_per_kev = {gains->plane(0), gains->plane(1), gains->plane(2)},
                         .pedestal_adu = {read_recording<float>("mod5_pedeG0.bin"),
                                          read_recording<float>("mod5_pedeG1.bin"),
                                          read_recording<float>("mod5_pedeG2.bin")},
                         .mask = Bytes(kPixels)};
  const Frame frame = read_recording<std::uint16_t>("mod5_raw0.bin");
  const std::vector<float> photons = read_recording<float>("mod5_conv0.bin");
  const std::vector<Words> frames = {frame};
  const PlainTile counts = run(backend(), {}, {&maps, 1}, frames, {1}).tiles.at(0);
  const PlainTile kev = run(backend(), {{.unit = Unit::kev}}, {&maps, 1}, frames, {1}).tiles.at(0);
  std::size_t compared = 0;
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const auto count = counts.at<std::int16_t>(pixel);
    ASSERT_EQ(count == kSaturated<std::int16_t>, frame[pixel] == 0xC000) << pixel;
    if (count == kSaturated<std::int16_t> || count == kInvalid<std::int16_t>) continue;
    ++compared;
    ASSERT_EQ(count, std::lround(photons[pixel])) << pixel;
    // The gains were fitted to PSI's results, and reproduce them to 2e-7.
    ASSERT_NEAR(kev.at<float>(pixel) / 12.4, photons[pixel],
                (2e-7 + 3 * 0x1p-24) * std::abs(photons[pixel]))
        << pixel;
  }
  EXPECT_EQ(compared, 524267U);  // Those that are not saturated, and have a gain.
  EXPECT_EQ(counts.saturated, 3U);
  EXPECT_EQ(counts.invalid, kPixels - 524267 - 3);
}

// Each of the first 4096 pixels has a fault, or just misses one. One frame lacks some rows.
Frame dark_frame(std::size_t index, std::size_t stage) {
  constexpr std::array<std::uint16_t, 3> kGainBits = {0, 0x4000, 0xC000};
  constexpr std::array<std::uint16_t, 8> kOddWords = {5,      0x3FFF, 0x4000, 0x4005,
                                                      0x8005, 0xC000, 0xC005, 0xFFFF};
  Random random(index, "dark frame");
  Frame frame(kPixels);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const std::size_t fault = pixel < 4096 ? pixel % 4 : 4;
    const std::uint64_t base = fault == 0 ? 2000 + 3 * pixel : 2000;
    const std::uint64_t spread = fault == 1 ? 1 + pixel / 8 : fault == 2 ? 1 : 40;
    frame[pixel] = static_cast<std::uint16_t>(kGainBits[stage] + base + random.below(spread));
    if (fault == 3 && random.below(16) == 0) frame[pixel] = kOddWords[pixel / 4 % 8];
    if (index == 3 && pixel / kColumns % 2 == 1) frame[pixel] = kLostWord;
  }
  return frame;
}

// The reference's running mean may round to the neighbouring float.
bool nearly_equal(float a, float b) {
  return std::isnan(b) ? std::isnan(a) : std::abs(a - b) <= 0x1p-23F * b;
}

TEST_P(JungfrauKernels, MakeTheReferencesMapsFromDarkFrames) {
  const auto darks = make_dark_run(backend());
  reference::jungfrau::DarkMaps model;
  for (std::size_t i = 0; i < 19; ++i) {  // 16 in stage 0, 2 in stage 1 and 1 in stage 2.
    const std::size_t stage = i == 5 || i == 18 ? 1 : i == 9 ? 2 : 0;
    const Frame frame = dark_frame(i, stage);
    EXPECT_EQ(usual_stage(frame), stage);
    darks->add(frame, stage);
    model.add(frame, stage);
  }
  const MaskRules rules{.noisy_ratio = 3, .hot_adu = 5000};
  const Calibration found = darks->maps(rules);
  const Calibration expected = model.maps(rules);
  EXPECT_TRUE(found.mask == expected.mask);
  for (const MaskBit bit : {kDead, kHot, kNoisy})
    EXPECT_GT(std::ranges::count(found.mask, bit), 99);
  for (std::size_t s = 0; s < kStages; ++s) {
    EXPECT_TRUE(std::ranges::equal(found.pedestal_adu[s], expected.pedestal_adu[s], nearly_equal));
    EXPECT_TRUE(std::ranges::equal(found.noise_adu[s], expected.noise_adu[s], nearly_equal));
  }
  EXPECT_THROW(darks->add(Frame(kPixels), 3), std::invalid_argument);
  EXPECT_THROW(darks->add(Frame(7), 0), std::invalid_argument);
}

TEST(JungfrauUsualStage, IgnoresInvalidWordsAndGivesATieToTheLowerStage) {
  EXPECT_EQ(usual_stage(Frame{0xFFFF, 0xFFFF, 0x8001, 0x8002, 0x4000, 0x4000, 0xC001}), 2U);
  EXPECT_EQ(usual_stage(Frame{0xC001, 0x4001}), 1U);
  EXPECT_EQ(usual_stage(Frame{0xC001, 0x4001, 1}), 0U);
  EXPECT_EQ(usual_stage(Frame{0xFFFF}), 0U);
}

}  // namespace
}  // namespace daqloop::kernels::jungfrau::test
