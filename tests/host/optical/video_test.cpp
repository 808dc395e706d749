#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/core/random.hpp"
#include "daqloop/host/optical/recorder.hpp"
#include "daqloop/host/optical/video_filter.hpp"
#include "daqloop/reference/optical/filter.hpp"
#include "kernels/each_backend.hpp"

namespace daqloop::host::optical {
namespace {

using testing::ElementsAre;

std::vector<float> all_of(const VideoStore& video) {
  return video.read_floats(video.whole({0, video.frames()}));
}

TEST(VideoStore, RegionsKeepTheirPlaceInMemoryInAFileAndAcrossTheMove) {
  const TemporaryFolder scratch;
  for (const std::size_t memory_bytes : {0, 30, 1000}) {
    VideoStore video(3, 4, 1, {memory_bytes, scratch.path()});
    Bytes frame(12);
    for (const int first : {0, 20}) {
      std::iota(frame.begin(), frame.end(), first);
      video.append(frame);
    }
    video.write({{3, 1}, {1, 2}, {2, 1}}, Bytes{77, 88});
    EXPECT_EQ(video.frames(), 4);
    EXPECT_THAT(video.read_floats({{1, 3}, {1, 2}, {2, 2}}),
                ElementsAre(26, 27, 30, 31, 0, 0, 0, 0, 77, 0, 88, 0));
    EXPECT_THAT(video.read_floats({{0, 2}, {2, 1}, {0, 4}}),
                ElementsAre(8, 9, 10, 11, 28, 29, 30, 31));
    EXPECT_THROW((void)video.read_floats(video.whole({3, 2})), std::logic_error);
    EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
  }
  EXPECT_THROW(VideoStore(1, 1, 1, {0, scratch.path() / "missing"}).append(Bytes{1}), MachineError);
}

struct Filtered {
  std::vector<float> video;
  std::vector<Delays> delays;
  std::size_t tiles = 0;
};

Filtered filter_as_it_comes(const VideoFilter::Plan& plan, const VideoStore& video,
                            const Mask& mask) {
  VideoStore raw(video.rows(), video.columns(), video.sample_bytes(), {});
  VideoStore filtered(video.rows(), video.columns(), sizeof(float), {});
  Filtered result;
  VideoFilter filter(plan, raw, mask, filtered,
                     [&](Span, const Delays& delays) { result.delays.push_back(delays); });
  Bytes frame(video.pixels() * video.sample_bytes());
  for (std::size_t index = 0; index < video.frames(); ++index) {
    video.read(video.whole({index, 1}), frame);
    raw.append(frame);
    filter.advance();
  }
  filter.finish();
  result.video = all_of(filtered);
  result.tiles = filter.tiles_per_window();
  return result;
}

ON_EACH_BACKEND(OpticalTiles);

// Noise has delays up to the limit, so that shifts use all of the margins.
TEST_P(OpticalTiles, LeaveNoSeamInSpaceOrTime) {
  for (const std::size_t frames : {3, 64, 67, 150}) {
    SCOPED_TRACE(testing::Message() << frames << " frames");
    Random random(frames, "video");
    VideoStore video(21, 34, 1 + frames % 2, {});
    Bytes samples(frames * video.pixels() * video.sample_bytes());
    for (std::uint8_t& byte : samples) byte = static_cast<std::uint8_t>(random.bits());
    video.write(video.whole({0, frames}), samples);
    Mask mask(video.pixels());
    for (std::uint8_t& kept : mask) kept = random.chance(0.9) ? 1 : 0;

    VideoFilter::Plan plan{.settings = {.window_frames = 64, .max_delay_steps = 7},
                           .backend = backend()};
    const Filtered whole = filter_as_it_comes(plan, video, mask);
    EXPECT_EQ(whole.tiles, 1);
    for (const std::size_t side : {7, 16}) {
      const kernels::optical::BlockShape shape{std::min<std::size_t>(frames, 64) + 10, side, side,
                                               2};
      plan.memory_bytes =
          working_bytes(backend(), plan.settings, 1, shape) + 6 * shape.frames * side * side;
      const Filtered tiled = filter_as_it_comes(plan, video, mask);
      EXPECT_GT(tiled.tiles, 1);
      EXPECT_TRUE(tiled.delays == whole.delays);
      EXPECT_TRUE(tiled.video == whole.video);
    }

    // The reference sees the whole video at once.
    const std::vector<float> codes = all_of(video);
    const reference::optical::Clip clip{video.rows(), video.columns(), codes, mask};
    const auto windows = reference::optical::windows(frames, plan.settings);
    ASSERT_EQ(whole.delays.size(), windows.size());
    std::vector<double> expected;
    for (std::size_t index = 0; index < windows.size(); ++index) {
      EXPECT_EQ(
          judge_delays(clip, windows[index].correlated, plan.settings, whole.delays[index]).wrong,
          0);
      const std::vector<double> part =
          filter(clip, windows[index].output, plan.settings, whole.delays[index]);
      expected.insert(expected.end(), part.begin(), part.end());
    }
    const double full_scale = video.sample_bytes() == 1 ? 255 : 65535;
    EXPECT_THAT(std::vector<double>(whole.video.begin(), whole.video.end()),
                testing::Pointwise(testing::DoubleNear(4e-6 * full_scale), expected));

    plan.memory_bytes = 100;
    EXPECT_THROW(filter_as_it_comes(plan, video, mask), InputError);
  }
}

TEST(OpticalRecorder, AMissingPixelHoldsItsLastValueOrTakesItsFirst) {
  VideoStore video(1, 3, 2, {});
  Recorder recorder({.open_frames = 1, .unread_frames = 3}, video, [](const Frame&) {});
  std::uint8_t value = 0;
  for (const std::vector<ByteRange>& received :
       {std::vector<ByteRange>{{0, 2}}, {}, {{2, 4}}, {{0, 2}, {4, 6}}}) {
    const MutableBytes memory = recorder.acquire();
    std::fill(memory.begin(), memory.end(), ++value);
    recorder.deliver({.received = received}, memory);
  }
  EXPECT_THAT(all_of(video),
              ElementsAre(0x101, 0x303, 0, 0x101, 0x303, 0, 0x101, 0x303, 0, 0x404, 0x303, 0x404));
  EXPECT_EQ(recorder.missing_pixels(), 8);
}

}  // namespace
}  // namespace daqloop::host::optical
