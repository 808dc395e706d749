#include "daqloop/kernels/digitizer/processor.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <functional>
#include <map>

#include "daqloop/reference/digitizer/channel.hpp"
#include "kernels/digitizer/streams.hpp"
#include "kernels/each_backend.hpp"

namespace daqloop::test {
namespace {

using namespace kernels::digitizer;
using kernels::Backend;
using reference::digitizer::Output;

ON_EACH_BACKEND(DigitizerKernels);

template <class T>
void append(std::vector<T>& all, std::span<const T> more) {
  all.insert(all.end(), more.begin(), more.end());
}

// Feeds a stream in batches of random sizes, with the queue as full as `random` likes.
class Feeder {
 public:
  Feeder(Backend backend, const ProcessorSettings& settings, const Stream& stream)
      : processor_(make_processor(backend, settings)),
        largest_(settings.max_batch_samples),
        codes_(stream.codes),
        ends_(stream.trace_ends),
        gates_(stream.gates) {
    if (ends_.empty() || ends_.back() < codes_.size()) ends_.push_back(codes_.size());
  }

  // False once all is collected.
  bool step(Random& random) {
    if (ends_sent_ < ends_.size() && pending_ < processor_->depth() && random.chance(0.8)) {
      submit(random);
    } else if (pending_ > 0) {
      collect();
    }
    return ends_sent_ < ends_.size() || pending_ > 0;
  }

  Output output;

 private:
  void submit(Random& random) {
    const std::size_t wish = random.chance(0.3) ? largest_ : draw(random, 0, largest_);
    std::size_t end = std::min(position_ + wish, codes_.size());
    if (random.chance(0.2)) end = std::min<std::size_t>(end, ends_[ends_sent_]);
    // An end on the border between two batches may come with either.
    const auto ends = std::span(ends_).subspan(ends_sent_);
    const auto later_end = std::ranges::lower_bound(ends, end + random.below(2));
    const auto later_gate = std::ranges::lower_bound(gates_, end, {}, &Gate::position);
    processor_->submit({codes_.subspan(position_, end - position_),
                        {ends.begin(), later_end},
                        {gates_.begin(), later_gate}});
    position_ = end;
    ends_sent_ += later_end - ends.begin();
    gates_ = {later_gate, gates_.end()};
    ++pending_;
  }

  void collect() {
    const Results results = processor_->collect();
    --pending_;
    std::size_t samples = 0;
    for (const Record& record : results.records) samples += record.samples;
    EXPECT_EQ(results.samples.size(), samples);
    append(output.records, results.records);
    append(output.samples, results.samples);
    append(output.peaks, results.peaks);
    append(output.energies, results.energies);
    append(output.levels, results.levels);
  }

  std::unique_ptr<Processor> processor_;
  std::size_t largest_;
  std::span<const std::uint16_t> codes_;
  std::vector<std::uint64_t> ends_;
  std::span<const Gate> gates_;
  std::size_t position_ = 0;
  std::size_t ends_sent_ = 0;
  std::size_t pending_ = 0;
};

template <class T>
void expect_same(const char* name, const std::vector<T>& actual, const std::vector<T>& expected) {
  EXPECT_EQ(actual.size(), expected.size()) << name;
  const auto [ours, theirs] = std::ranges::mismatch(actual, expected);
  if (ours == actual.end() || theirs == expected.end()) return;
  EXPECT_EQ(*ours, *theirs) << name << " " << ours - actual.begin();
}

void expect_same(const Output& actual, const Output& expected) {
  expect_same("levels", actual.levels, expected.levels);
  expect_same("records", actual.records, expected.records);
  expect_same("samples", actual.samples, expected.samples);
  expect_same("peaks", actual.peaks, expected.peaks);
  expect_same("energies", actual.energies, expected.energies);
}

Output run_reference(const Settings& settings, const Stream& stream) {
  return reference::digitizer::run_channel(settings, stream.codes, stream.trace_ends, stream.gates);
}

Output run_kernels(Backend backend, const ProcessorSettings& settings, const Stream& stream) {
  Random random(settings.max_batch_samples, "batches", stream.codes.size());
  Feeder feeder(backend, settings, stream);
  while (feeder.step(random)) continue;
  return std::move(feeder.output);
}

// Returns the reference's output, for the caller to check that its input did what was meant.
Output expect_exact(Backend backend, const Settings& settings, const Stream& stream,
                    std::initializer_list<std::size_t> batch_sizes = {1500, 1 << 20}) {
  Output expected = run_reference(settings, stream);
  for (const std::size_t size : batch_sizes) {
    SCOPED_TRACE(testing::Message() << "batches of up to " << size);
    expect_same(run_kernels(backend, {settings, size, true, true, true, true}, stream), expected);
  }
  return expected;
}

// Returns how often the reference gave each kind of result.
std::map<std::string, std::size_t> expect_exact_on_random_streams(Backend backend,
                                                                  std::size_t total_samples) {
  std::map<std::string, std::size_t> seen;
  for (std::size_t index = 0; seen["samples"] < total_samples; ++index) {
    SCOPED_TRACE(testing::Message() << "stream " << index);
    Random random(1, "digitizer stream", index);
    const Settings settings = draw_settings(random);
    const std::size_t samples = 1 + random.below(index % 8 == 0 ? 200'000 : 20'000);
    const Output output = expect_exact(backend, settings, draw_stream(random, settings, samples),
                                       {draw(random, 1 + samples / 100, 2 * samples)});
    if (testing::Test::HasFailure()) break;
    seen["samples"] += samples;
    const auto count = [&](const std::string& name, const auto& results) {
      seen[name] += results.size();
      for (int bit = 0; bit < 5; ++bit) {
        const auto has_it = [&](const auto& result) { return (result.flags >> bit & 1) != 0; };
        const auto flagged = std::ranges::count_if(results, has_it);
        if (flagged > 0) seen[fmt::format("{} with flag {}", name, 1 << bit)] += flagged;
      }
    };
    count("records", output.records);
    count("peaks", output.peaks);
    count("energies", output.energies);
    for (const Peak& peak : output.peaks) seen["peaks left out"] += peak.left_out;
  }
  return seen;
}

Stream stream_of(std::size_t samples, const std::function<std::size_t(std::size_t)>& code) {
  Stream stream;
  for (std::size_t n = 0; n < samples; ++n) {
    stream.codes.push_back(static_cast<std::uint16_t>(code(n)));
  }
  return stream;
}

constexpr Settings kFixedAtZero{.baseline_is_fixed = true};

Settings with_fixed_threshold(std::uint32_t threshold) {
  return {.gain = 0, .minimum = threshold, .baseline_is_fixed = true};
}

// DAQLOOP_RANDOM_SAMPLES=1e8 makes it a long run.
TEST_P(DigitizerKernels, EqualTheReferenceOnRandomStreams) {
  const char* wish = std::getenv("DAQLOOP_RANDOM_SAMPLES");
  const double samples = std::max(wish == nullptr ? 0 : std::atof(wish), 6e6);
  const auto seen = expect_exact_on_random_streams(backend(), static_cast<std::size_t>(samples));
  EXPECT_EQ(seen.size(), 13U) << "the streams must raise every flag";
  for (const auto& [name, count] : seen) {
    EXPECT_GT(count, 100U) << name;
    if (wish != nullptr) fmt::print("{}: {}\n", name, count);
  }
}

TEST(DigitizerCpuKernels, EqualTheReferenceWithEveryInstructionSet) {
  // Lower bits are better targets; each pass takes the best one away.
  for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    SCOPED_TRACE(hwy::TargetName(left & -left));
    expect_exact_on_random_streams(Backend::cpu, 1'000'000);
  }
  hwy::SetSupportedTargetsForTest(0);
}

// A network of comparisons that finds the median of any zeros and ones finds every median.
TEST_P(DigitizerKernels, FindTheMedianOfEveryPatternOfHighAndLowBlocks) {
  std::uint32_t shifter = 1;  // Runs through every pattern of 15 bits but all zeros.
  const Stream stream = stream_of(32 * (32767 + 15), [&](std::size_t n) {
    if (n % 32 == 0) shifter = (shifter << 1 | ((shifter >> 14 ^ shifter >> 13) & 1)) & 0x7fff;
    return shifter & 1;
  });
  expect_exact(backend(), {}, stream, {1 << 20});
}

TEST_P(DigitizerKernels, FindPointedAndFlatPulsesInEveryLane) {
  for (const std::size_t flat_samples : {1, 2, 3, 9}) {
    SCOPED_TRACE(testing::Message() << "top of " << flat_samples);
    const Stream stream = stream_of(64 * 257, [&](std::size_t n) {
      const std::size_t i = n % 257 - 100;
      return i > flat_samples + 1 ? 200 : i == 0 || i == flat_samples + 1 ? 500 : 900;
    });
    for (const Settings& settings : {Settings{}, Settings{.smoothing = 3, .hysteresis = 50}}) {
      const Output output = expect_exact(backend(), settings, stream);
      EXPECT_EQ(output.records.size(), 64U);
      EXPECT_EQ(output.peaks.size(), 64U);
    }
  }
}

TEST_P(DigitizerKernels, MergeAndCutRangesAtTheExactSample) {
  for (const std::uint32_t margin : {0, 5, 255}) {
    Settings settings = with_fixed_threshold(10);
    settings.consecutive = margin == 0 ? 1 : 16;
    settings.pre = settings.post = settings.merge_gap = margin;
    Stream stream;
    const auto add = [&](std::size_t count, std::uint16_t code) {
      stream.codes.insert(stream.codes.end(), count, code);
    };
    for (std::size_t i = 0; i < 33 * 70; ++i) {
      add(i % 11 == 0 ? 470 + i / 33 - std::min(2 * margin, 10U) : settings.consecutive, 100);
      add(std::max(3 * margin, 1U) - 1 + i % 3, 0);
    }
    const Output output = expect_exact(backend(), settings, stream, {20'000});
    EXPECT_GT(std::ranges::count(output.records, kContinues, &Record::flags), 50);
  }
}

TEST_P(DigitizerKernels, KeepEverySampleAndThePeaksOfTheFastestZigzag) {
  // A zigzag of period 2 has no turn, so this one climbs and falls by a code as it goes.
  Stream stream = stream_of(300'000, [](std::size_t n) {
    return n % 2 == 0 ? 40'000 + n / 2 % 20'000 : 30'000 - n / 2 % 20'000;
  });
  stream.gates = {{0, 65535}};
  Settings settings = with_fixed_threshold(0);
  settings.full_scale = 65535;
  settings.delay = 0;
  settings.period = 32 << 16;
  settings.noise = {0, 16};
  settings.pulse = {16, 32};
  for (const std::uint32_t clock_samples : {2, 32}) {
    for (const std::uint32_t hysteresis : {0, 1}) {
      settings.clock_samples = clock_samples;
      settings.hysteresis = hysteresis;
      const Output output = expect_exact(backend(), settings, stream, {65536});
      std::size_t peaks = 0;
      for (const Peak& peak : output.peaks) peaks += 1 + peak.left_out;
      EXPECT_GT(peaks, 149'900U);
      EXPECT_EQ(output.samples, stream.codes);
      EXPECT_EQ(output.energies.size(), 300'000U / 32);
    }
  }
}

TEST_P(DigitizerKernels, HoldAPeakOverManyBatchesFarAboveAFixedBaseline) {
  Random random(1, "slow wave");
  const Stream stream = stream_of(300'000, [&](std::size_t n) {
    return 1000 + std::min(n % 80'000, 80'000 - n % 80'000) / 20 + random.below(30);
  });
  Settings settings = kFixedAtZero;
  settings.smoothing = 5;
  settings.hysteresis = 1500;
  const Output output = expect_exact(backend(), settings, stream);
  ASSERT_EQ(output.peaks.size(), 4U);
  EXPECT_EQ(output.peaks[2].flags, kCutAtStart);
  EXPECT_EQ(output.peaks[3].flags, kCutAtStart | kCutAtEnd);
}

TEST_P(DigitizerKernels, DoNotOverflowAtFullScaleWithTheLargestSettings) {
  Stream stream = stream_of(140'000, [](std::size_t n) {
    return n < 40'000 ? n % 2 * 65535 : n % 65536 < 61'440 && n / 9000 % 2 == 0 ? 0 : 65535;
  });
  stream.gates = {{0, 2}};
  Settings settings{.full_scale = 65535, .block_bits = 10, .gain = 4095, .smoothing = 63};
  settings.delay = 0;
  settings.period = UINT32_MAX;
  settings.noise = {54'000, 58'096};
  settings.pulse = {61'439, 65'535};
  settings.factor = (1 << 20) - 1;
  settings.shift = 1;
  for (const bool negative : {false, true}) {
    settings.negative = negative;
    const Output output = expect_exact(backend(), settings, stream);
    EXPECT_EQ(output.levels[0].threshold, 65535U);
    EXPECT_GT(std::abs(output.energies.at(0).value), std::int64_t{1} << 58);
  }
}

// Up to 12 bits, the CPU adds samples in 16 bits.
TEST_P(DigitizerKernels, SumBlocksOfTheLargestCodesAndStepsAtEveryWidth) {
  for (int bits = 8; bits <= 16; ++bits) {
    const auto full_scale = static_cast<std::uint16_t>((1 << bits) - 1);
    const Stream stream =
        stream_of(2048, [&](std::size_t n) { return n < 1024 || n % 2 == 0 ? full_scale : 0; });
    const Output output = expect_exact(backend(), {.full_scale = full_scale}, stream, {2048});
    EXPECT_EQ(output.levels.front().baseline, 256U * full_scale);
    EXPECT_EQ(output.levels.back().spread, 16U * full_scale);
  }
}

TEST_P(DigitizerKernels, TakeTracesOfEveryShortLength) {
  Random random(1, "short traces");
  Stream stream;
  for (std::size_t length = 1; length <= 17 * 32; ++length) {
    stream.gates.push_back({stream.codes.size() + random.below(length), 0});
    draw_stretch(random, {}, length, stream.codes);
    stream.trace_ends.push_back(stream.codes.size());
  }
  expect_exact(backend(), {.delay = 0}, stream);
  expect_exact(backend(), {.gain = 20, .smoothing = 63, .hysteresis = 1}, stream);
}

TEST_P(DigitizerKernels, TakeHundredsOfThousandsOfTinyTracesInOneBatch) {
  Random random(1, "tiny traces");
  Stream stream = stream_of(400'000, [&](std::size_t) { return random.below(4096); });
  for (std::uint64_t end = 1; end < 400'000; end += 1 + random.below(3)) {
    stream.trace_ends.push_back(end);
  }
  const Output output =
      expect_exact(backend(), {.consecutive = 1, .smoothing = 3}, stream, {400'000});
  EXPECT_GT(output.records.size(), 190'000U);
  EXPECT_GT(output.peaks.size(), 10'000U);
}

TEST_P(DigitizerKernels, TakeBatchesOfOneSampleOrNone) {
  Random random(1, "single samples");
  const Settings settings{.gain = 30, .smoothing = 3, .hysteresis = 4, .delay = 3};
  Stream stream = stream_of(2500, [&](std::size_t) { return 100 + random.below(30); });
  stream.trace_ends = {1, 2200};
  stream.gates = {{0, 0}, {1, 3}, {900, 0}, {2199, 0}, {2200, 0}};
  EXPECT_EQ(expect_exact(backend(), settings, stream, {1}).energies.size(), 3U + 5 + 1);
}

// Too long for the reference, so the expected values are written out.
TEST_P(DigitizerKernels, CountPastTwoToThe32SamplesInOneTrace) {
  constexpr std::uint64_t kLong = std::uint64_t{1} << 32;
  std::vector<std::uint16_t> codes(1 << 18, 100);
  const auto processor = make_processor(backend(), {{.block_bits = 10, .consecutive = 1}});
  const std::vector<Gate> first_gate{{1000, 1}};
  for (std::uint64_t n = 0; n < kLong; n += codes.size()) {
    processor->submit({codes, {}, std::span(first_gate).first(n == 0 ? 1 : 0)});
    processor->collect();
  }
  codes[990] = codes[1100] = codes[5000 + 200 + 120] = 132;
  processor->submit(
      {codes, std::vector{kLong + codes.size()}, std::vector<Gate>{{kLong + 5000, 1}}});
  const Results results = processor->collect();
  const std::uint32_t baseline = 256 * 100;
  expect_same<Record>("records", {results.records.begin(), results.records.end()},
                      {{kLong + 986, kNoGate - 13, baseline, 11},
                       {kLong + 1096, kNoGate, baseline, 11},
                       {kLong + 5316, 316, baseline, 11}});
  ASSERT_EQ(results.peaks.size(), 3U);
  EXPECT_EQ(results.peaks[0], (Peak{kLong + 990, kNoGate - 9, baseline, {100, 100, 132, 100}}));
  EXPECT_EQ(results.peaks[1].age, kNoGate);
  ASSERT_EQ(results.energies.size(), 1U);
  EXPECT_EQ(results.energies[0], (Energy{kLong + 5200, 256L * 32, 200, 1, 1}));
}

TEST_P(DigitizerKernels, RunSideBySideAndGiveOnlyWhatIsAskedFor) {
  Random random(1, "side by side");
  const Settings settings{.gain = 60, .hysteresis = 3};
  Stream stream = stream_of(200'000, [&](std::size_t) { return 100 + random.below(30); });
  stream.gates = {{5, 700}};
  std::vector<Feeder> feeders;
  feeders.reserve(4);
  for (int i = 0; i < 4; ++i) {
    feeders.emplace_back(
        backend(), ProcessorSettings{settings, 65536, i == 0, i == 1, i == 2, i == 3}, stream);
  }
  for (bool busy = true; busy;) {
    busy = false;
    for (Feeder& feeder : feeders) busy = feeder.step(random) || busy;
  }
  const Output all = run_reference(settings, stream);
  ASSERT_FALSE(all.records.empty() || all.peaks.empty() || all.energies.empty());
  expect_same(feeders[0].output, {.records = all.records, .samples = all.samples});
  expect_same(feeders[1].output, {.peaks = all.peaks});
  expect_same(feeders[2].output, {.energies = all.energies});
  expect_same(feeders[3].output, {.levels = all.levels});
}

TEST_P(DigitizerKernels, RefuseABadBatchAndGoOn) {
  const std::vector<std::uint16_t> codes(11, 100);
  const auto ten = std::span(codes).first(10);
  const auto processor = make_processor(backend(), {kFixedAtZero, 10});
  EXPECT_THROW(processor->collect(), std::logic_error);
  EXPECT_THROW(processor->submit({codes}), std::logic_error);
  processor->submit({ten});
  processor->collect();
  for (const std::vector<std::uint64_t>& ends :
       {std::vector<std::uint64_t>{9}, {21}, {12, 12}, {15, 12}}) {
    EXPECT_THROW(processor->submit({ten, ends}), std::logic_error);
  }
  for (const std::vector<Gate>& gates :
       {std::vector<Gate>{{9, 0}}, {{20, 0}}, {{12, 0}, {12, 0}}, {{12, 65536}}}) {
    EXPECT_THROW(processor->submit({ten, {}, gates}), std::logic_error);
  }
  const std::uint64_t end = 20;
  processor->submit({ten, {&end, 1}});
  EXPECT_EQ(processor->collect().samples.size(), 20U);
  EXPECT_THROW(processor->submit({ten, {&end, 1}}), std::logic_error);
  for (std::size_t i = 0; i < processor->depth(); ++i) processor->submit({ten});
  EXPECT_THROW(processor->submit({ten}), std::logic_error);
}

TEST_P(DigitizerKernels, RefuseSettingsOutOfRange) {
  const Settings wrong[] = {
      {.full_scale = 4000}, {.block_bits = 4},     {.block_bits = 11},
      {.gain = 4096},       {.minimum = 65536},    {.fixed_baseline = 1 << 24},
      {.consecutive = 0},   {.consecutive = 17},   {.pre = 256},
      {.post = 256},        {.merge_gap = 256},    {.smoothing = 2},
      {.smoothing = 65},    {.clock_samples = 6},  {.hysteresis = 65536},
      {.delay = 1 << 24},   {.period = 100 << 16}, {.pulses = 0},
      {.noise = {5, 5}},    {.noise = {100, 113}}, {.factor = 1 << 20},
      {.shift = 0}};
  for (const Settings& settings : wrong) {
    EXPECT_THROW(make_processor(backend(), {settings}), std::logic_error) << &settings - wrong;
  }
  EXPECT_THROW(make_processor(backend(), {{}, 0}), std::logic_error);
}

}  // namespace
}  // namespace daqloop::test
