#include <gmock/gmock.h>

#include "daqloop/core/files.hpp"
#include "daqloop/formats/capture.hpp"
#include "daqloop/host/jungfrau/capture.hpp"
#include "daqloop/host/jungfrau/pipeline.hpp"
#include "daqloop/reference/network.hpp"
#include "host/jungfrau/detector_fixture.hpp"
#include "kernels/each_backend.hpp"
#include "support/errors.hpp"

namespace daqloop::test {
namespace {

using namespace host::jungfrau;
using testing::HasSubstr;

class JungfrauCapture : public testing::Test {
 protected:
  /// With other traffic among the datagrams.
  CaptureSurvey survey(const Traffic& traffic, std::int64_t step_ns = 4000) {
    const reference::Station board{1, 0xc000'0201, 32410};
    reference::Station computer{2, 0xc000'0202, 53};
    formats::CaptureWriter writer(file_);
    std::uint64_t time_ns = 1'000'000'000'000'000;
    writer.write(time_ns, reference::arp_reply(board, computer));
    writer.write(time_ns, reference::udp_frame(board, computer, Bytes(8240)));
    for (const Sent& sent : traffic) {
      computer.port = static_cast<std::uint16_t>(50001 + sent.row % 2);
      writer.write(time_ns += step_ns, reference::udp_frame(board, computer, sent.bytes()));
    }
    writer.flush();
    return survey_capture(file_);
  }

  CaptureCounters play(const CaptureSurvey& found, const Traffic& expected) {
    CheckingSink sink(found.detector);
    CaptureCounters counters =
        play_capture(file_, found.udp_ports, {found.detector, found.open_frames}, sink);
    EXPECT_TRUE(sink.holds(expected));
    return counters;
  }

  static auto shape(const CaptureSurvey& found) {
    return std::tuple(found.detector.module_rows, found.detector.module_columns,
                      found.detector.links);
  }

 private:
  TemporaryFolder folder_;
  std::filesystem::path file_ = folder_.path() / "a.pcap";
};

TEST_F(JungfrauCapture, FindsTheDetectorAmongOtherTrafficAndStrays) {
  for (const std::size_t links : {1, 2}) {
    const Traffic traffic = frames_of(grid(2, 1, links), 7, 1);
    const Traffic strays{{999'999, 0, 0, 5}, {7, 60'000, 0, 0}, {7, 0, 9, 100}};
    const CaptureSurvey found = survey(strays + traffic);
    ASSERT_EQ(shape(found), std::tuple(2U, 1U, links));
    EXPECT_THAT(found.udp_ports, testing::ElementsAre(50001, 50002));
    EXPECT_EQ(found.first.number, 7U);
    EXPECT_EQ(found.datagrams, 259U);
    EXPECT_EQ(std::pair(found.first_row, found.last_row), std::pair(0UL, 511UL));
    const CaptureCounters counters = play(found, traffic);
    EXPECT_EQ(counters.receiver.frames, 1U);
    EXPECT_EQ(counters.packets.not_udp, 1U);
  }
}

TEST_F(JungfrauCapture, NeitherSkewNorTheTimestampsLoseAnything) {
  for (const auto& [skew, step_ns] : {std::pair{7, 0}, {3, -4000}, {1, 1'000'000'000}}) {
    const Traffic traffic = skewed(frames_of(grid(1, 1, 2), 1, skew + 1), 0, skew);
    EXPECT_EQ(play(survey(traffic, step_ns), traffic).receiver.incomplete_frames, 0U) << skew;
  }
}

TEST_F(JungfrauCapture, APartOfADetectorKeepsItsPlace) {
  Traffic traffic = frames_of(grid(2, 2, 2), 1, 1);
  std::erase_if(traffic, [](const Sent& sent) { return sent.row != 3 || sent.column != 1; });
  const CaptureSurvey found = survey(traffic);
  ASSERT_EQ(shape(found), std::tuple(2U, 2U, 2U));
  EXPECT_THAT(found.heard_modules, testing::ElementsAre(3));
  EXPECT_EQ(std::pair(found.first_row, found.last_row), std::pair(256UL, 511UL));
  EXPECT_EQ(play(found, traffic).receiver.ports.at(7).missing, 0U);
}

TEST_F(JungfrauCapture, ShowsAPartialReadout) {
  for (const std::size_t links : {1, 2}) {
    Traffic traffic = frames_of(grid(1, 1, links), 1, 1);
    traffic.resize(2);
    const CaptureSurvey found = survey(traffic);
    EXPECT_EQ(std::pair(found.first_row, found.last_row), std::pair(252UL, 259UL));
  }
}

TEST_F(JungfrauCapture, NamesWhatItCannotUse) {
  EXPECT_THAT(input_error([&] { survey({}); }), HasSubstr("a.pcap: no JUNGFRAU datagram"));
  EXPECT_THAT(input_error([&] { survey({{1, 128}}); }), HasSubstr("row 128, column 0"));
  EXPECT_THAT(input_error([&] {
                survey({{.module_id = 4}, {.module_id = 5}});
              }),
              HasSubstr("modules 4 and 5 both claim"));
}

ON_EACH_BACKEND(JungfrauPipeline);

// Each word of module m in frame n is 10 n + m.
void fill_and_deliver(Pipeline& pipeline, std::uint64_t number, MutableWords words) {
  for (std::size_t module = 0; module < words.size() / kPixels; ++module) {
    std::ranges::fill(words.subspan(module * kPixels, kPixels), 10 * number + module);
  }
  pipeline.deliver({.number = number}, words);
}

template <class Value>
bool is_all(const Tile& tile, std::uint64_t value) {
  const std::vector<Value> expected(kPixels, static_cast<Value>(value));
  return tile.bytes.size() == kPixels * sizeof(Value) &&
         std::memcmp(tile.bytes.data(), expected.data(), tile.bytes.size()) == 0;
}

TEST_P(JungfrauPipeline, LendsInRingOrderAndGivesFramesInOrder) {
  std::uint64_t next = 0;
  Pipeline pipeline(backend(), {{.unit = Unit::words, .compress = false}, 2, 3}, {}, 2,
                    [&](const Image& image) {
                      ASSERT_EQ(image.frames.size(), 1U);
                      EXPECT_EQ(image.frames[0].number, next);
                      EXPECT_TRUE(is_all<std::uint16_t>(image.tiles[0], 10 * next));
                      EXPECT_TRUE(is_all<std::uint16_t>(image.tiles[1], 10 * next++ + 1));
                    });
  MutableWords words = pipeline.acquire();
  for (std::uint64_t number = 0; number < 34; ++number) {  // Twice round the ring, or more.
    const MutableWords following = pipeline.acquire();
    EXPECT_TRUE(number % 3 == 2 || following.data() == words.data() + words.size()) << number;
    EXPECT_THROW(pipeline.acquire(), std::logic_error);
    fill_and_deliver(pipeline, number, std::exchange(words, following));
  }
  pipeline.release(words);
  EXPECT_THROW(pipeline.release(words), std::logic_error);
  pipeline.finish();
  EXPECT_EQ(next, 34U);
}

TEST_P(JungfrauPipeline, SumsAcrossBatchesFromMemoryThatComesBackInAnyOrder) {
  std::vector<Calibration> calibration(1);
  calibration[0].gain_adu_per_kev.fill(std::vector(kPixels, 1.0));
  calibration[0].pedestal_adu.fill(std::vector(kPixels, 0.0F));
  calibration[0].noise_adu.fill(std::vector(kPixels, 1.0F));
  calibration[0].mask.resize(kPixels);
  for (const auto& [summed, batch] : {std::pair{5UL, 2UL}, {2UL, 7UL}, {4UL, 1UL}}) {
    std::vector<std::uint64_t> numbers;
    const Processing processing{
        .photon_energy_kev = 1, .frames_per_image = summed, .compress = false};
    Pipeline pipeline(backend(), {processing, 1, batch}, calibration, 3, [&](const Image& image) {
      EXPECT_EQ(image.frames.size(), std::min(processing.frames_per_image, 21 - numbers.size()));
      std::uint64_t sum = 0;
      for (const FrameInfo& frame : image.frames) sum += 10 * numbers.emplace_back(frame.number);
      EXPECT_TRUE(is_all<std::int16_t>(image.tiles[0], sum));
    });
    const MutableWords kept = pipeline.acquire();  // While the ring goes round.
    for (std::uint64_t number = 0; number < 20; number += 2) {
      pipeline.release(pipeline.acquire());
      const MutableWords earlier = pipeline.acquire();
      fill_and_deliver(pipeline, number, pipeline.acquire());
      fill_and_deliver(pipeline, number + 1, earlier);
    }
    fill_and_deliver(pipeline, 20, kept);
    pipeline.finish();
    EXPECT_EQ(numbers, counting(0, 21));
  }
}

TEST(JungfrauBatch, IsAbout32MiBOnAGpuAndNeverEmpty) {
  EXPECT_EQ(usual_batch_frames(kernels::Backend::cuda, 1), 64U);
  EXPECT_EQ(usual_batch_frames(kernels::Backend::cuda, 6), 10U);
  EXPECT_EQ(usual_batch_frames(kernels::Backend::cuda, 64), 1U);
  EXPECT_EQ(usual_batch_frames(kernels::Backend::cpu, 1), 4U);
  EXPECT_EQ(usual_batch_frames(kernels::Backend::cpu, 2, 16), 8U);
  EXPECT_EQ(usual_batch_frames(kernels::Backend::cpu, 64), 1U);
}

}  // namespace
}  // namespace daqloop::test
