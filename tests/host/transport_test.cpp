#include <gtest/gtest.h>

#include <cstdlib>

#include "daqloop/core/files.hpp"
#include "daqloop/host/capture_transport.hpp"
#include "daqloop/host/memory_transport.hpp"
#include "daqloop/host/socket_transport.hpp"
#include "daqloop/host/tcspc/pipeline.hpp"
#include "daqloop/reference/network.hpp"
#include "daqloop/reference/tcspc/counting.hpp"
#include "host/stream_fixture.hpp"
#include "support/errors.hpp"

namespace daqloop::test {
namespace {

using namespace std::chrono_literals;

constexpr reference::tcspc::BoardSettings kBoard{.readings_per_frame = 10'000};

TEST(SocketTransport, TakesSeveralPortsAndAnswersTheSender) {
  const Stream stream(kBoard, 2);
  host::SocketTransport transport({host::Endpoint{}, host::Endpoint{}});
  RecordingSink sink(30'000);
  host::Receiver receiver(receiver_settings(kBoard), transport, sink);
  host::UdpSocket board;
  for (std::size_t i = 0; i < stream.datagrams.size(); ++i) {
    board.send({.port = transport.port(i % 2)}, stream.datagrams[i]);
  }
  while (sink.delivered.size() < 2) ASSERT_GT(receiver.poll({}, 10s).count, 0U);

  EXPECT_EQ(sink.delivered[0].memory, stream.frames[0]);
  EXPECT_EQ(sink.delivered[1].memory, stream.frames[1]);
  for (int frame = 0; frame < 2; ++frame) EXPECT_EQ(board.receive(10s).value_or(Bytes(4)).at(3), 3);
  EXPECT_EQ(receiver.poll({}, 1ms).count, 0U);
}

TEST(SocketTransport, TheKernelsDropsAreCounted) {
  host::UdpSocket receiver;
  receiver.request_buffer(16'000);
  host::UdpSocket sender;
  constexpr std::uint64_t kSent = 40;
  for (std::uint64_t i = 0; i < kSent; ++i) sender.send({.port = receiver.port()}, Bytes(9000));
  std::uint64_t received = 0;
  while (receiver.receive(200ms)) ++received;
  EXPECT_LT(received, kSent);
  EXPECT_EQ(receiver.overflows(), kSent - received);
}

TEST(SocketTransport, NamesABadAddressOrATakenPort) {
  EXPECT_NE(input_error([] { host::UdpSocket({"no address"}); }).find("'no address'"),
            std::string::npos);
  const host::UdpSocket first;
  EXPECT_THROW(host::UdpSocket({.port = first.port()}), MachineError);
}

TEST(CaptureTransport, GivesOurPortsSoundDatagramsAndCountsTheRest) {
  const reference::Station board{1, 0xc000'0201, 5000};
  const reference::Station ours{2, 0xc000'0202, 6000};
  const reference::Station other{2, 0xc000'0202, 6001};
  const Stream stream(kBoard, 1);
  const TemporaryFolder folder;
  {
    formats::CaptureWriter writer(folder.path() / "a.pcap");
    Bytes damaged = reference::udp_frame(board, ours, stream.datagrams[0]);
    damaged[100] ^= 1;
    writer.write(1, damaged);
    writer.write(2, reference::arp_reply(board, ours));
    writer.write(3, reference::udp_frame(board, other, stream.datagrams[0]));
    for (const Bytes& datagram : stream.datagrams)
      writer.write(77, reference::udp_frame(board, ours, datagram));
    writer.flush();
  }
  host::CaptureTransport transport(folder.path() / "a.pcap", {ours.port});
  RecordingSink sink(30'000);
  host::Receiver receiver(receiver_settings(kBoard), transport, sink);
  while (!receiver.poll(transport.time(), 0ms).ended) {
  }
  ASSERT_EQ(sink.delivered.size(), 1U);
  EXPECT_EQ(sink.delivered[0].memory, stream.frames[0]);
  EXPECT_EQ(transport.packets().bad_fcs, 1U);
  EXPECT_EQ(transport.packets().not_udp, 1U);
  EXPECT_EQ(transport.for_other_ports(), 1U);
  EXPECT_EQ(transport.time(), 77ns);
}

class PipelineTest : public testing::TestWithParam<kernels::Backend> {};

TEST_P(PipelineTest, CountsWhatArrivedAndNothingOfTheFrameThatHadTheSlotBefore) {
  if (GetParam() == kernels::Backend::cuda && !kernels::probe_gpu().usable) {
    ASSERT_EQ(std::getenv("DAQLOOP_REQUIRE_GPU"), nullptr) << kernels::probe_gpu().description;
    GTEST_SKIP() << kernels::probe_gpu().description;
  }
  constexpr std::size_t kFrames = 14;  // Twice round the ring.
  Stream stream(kBoard, kFrames);
  for (const std::size_t frame : {12, 9}) {  // Their second datagram is lost.
    stream.datagrams.erase(stream.datagrams.begin() + 5 * frame + 1);
    stream.frames[frame].erase(stream.frames[frame].begin() + 9600,
                               stream.frames[frame].begin() + 19'200);
  }

  std::uint64_t next = 0;
  const auto check = [&](const host::Frame& frame, const kernels::tcspc::FrameResult& result) {
    ASSERT_EQ(frame.number, next++);
    EXPECT_EQ(frame.complete(), frame.number != 9 && frame.number != 12);
    std::vector<std::uint32_t> expected(reference::tcspc::kPixels * reference::tcspc::kBins);
    reference::tcspc::count_readings(stream.frames[frame.number], expected);
    EXPECT_TRUE(std::equal(expected.begin(), expected.end(), result.histograms.begin(),
                           result.histograms.end()))
        << "frame " << frame.number;
  };
  const host::ReceiverSettings settings = receiver_settings(kBoard);
  host::tcspc::Pipeline pipeline(
      GetParam(),
      {.fit = {.last_bin = 16383}, .max_frame_readings = 10'000, .keep_histograms = true},
      settings.assembly.open_frames, check);
  host::MemoryTransport transport;
  host::Receiver receiver(settings, transport, pipeline);
  for (const Bytes& datagram : stream.datagrams) {
    transport.push(datagram);
    receiver.poll({}, 0ms);
  }
  receiver.finish();
  pipeline.drain();
  EXPECT_EQ(next, kFrames);
}

INSTANTIATE_TEST_SUITE_P(Backends, PipelineTest,
                         testing::Values(kernels::Backend::cpu, kernels::Backend::cuda),
                         [](const auto& instance) { return std::string(to_text(instance.param)); });

}  // namespace
}  // namespace daqloop::test
