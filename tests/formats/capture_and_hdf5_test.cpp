#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "daqloop/core/process.hpp"
#include "daqloop/formats/capture.hpp"
#include "daqloop/formats/datagram_file.hpp"
#include "daqloop/formats/udp_decoder.hpp"
#include "formats/hdf5_files.hpp"
#include "formats/packets.hpp"
#include "formats/scratch.hpp"
#include "support/errors.hpp"
#include "support/recordings.hpp"

namespace daqloop::formats {
namespace {

using namespace test;
using testing::HasSubstr;

Bytes frame_of(std::size_t payload_bytes) {
  return with_fcs(ethernet(ipv4(udp(Bytes(payload_bytes, 7)))));
}

struct Summary {
  std::uint64_t packets = 0;
  std::uint64_t datagrams = 0;
  std::uint64_t payload_bytes = 0;
  std::uint64_t first_time_ns = 0;
  bool operator==(const Summary&) const = default;
};

Summary summarize(const std::filesystem::path& path) {
  Summary summary;
  CaptureReader reader(path);
  UdpDecoder decoder;
  while (const std::optional<CapturedPacket> packet = reader.next()) {
    if (summary.packets++ == 0) summary.first_time_ns = packet->time_ns;
    if (const auto datagram = decoder.decode(*packet))
      summary.payload_bytes += datagram->payload.size();
  }
  summary.datagrams = decoder.counters().datagrams;
  return summary;
}

TEST(Capture, AReaderCanFollowAWriter) {
  const Scratch scratch;
  CaptureWriter writer(scratch.path("run.pcap"));
  CaptureReader reader(scratch.path("run.pcap"));
  for (const std::size_t length : {0, 9600, 1, 4000}) {
    const Bytes frame = frame_of(length);
    writer.write(5'000'000'001 + length, frame);
    writer.flush();
    const CapturedPacket packet = reader.next().value_or(CapturedPacket{});
    EXPECT_EQ(packet.time_ns, 5'000'000'001 + length);
    EXPECT_EQ(packet.link, LinkLayer::ethernet_with_fcs);
    EXPECT_EQ(Bytes(packet.bytes.begin(), packet.bytes.end()), frame);
    EXPECT_FALSE(reader.next());
  }
}

TEST(Capture, TsharkFindsTheFcsAndCanConvertTheFile) {
  if (!find_program("tshark")) GTEST_SKIP() << "no tshark";
  const Scratch scratch;
  const std::string path = scratch.path("run.pcap");
  CaptureWriter writer(path);
  Bytes frame = frame_of(9600);
  writer.write(1, frame);
  frame.back() ^= 1;
  writer.write(2, frame);
  writer.flush();
  const CommandResult fields =
      run_command({"tshark", "-n", "-r", path, "-o", "eth.check_fcs:TRUE", "-T", "fields", "-e",
                   "frame.number", "-e", "eth.fcs.status"});
  EXPECT_THAT(fields.output, HasSubstr("1\t1\n2\t0\n"));

  run_command(
      {"tshark", "-n", "-r", path, "-c", "1", "-F", "pcapng", "-w", scratch.path("run.pcapng")});
  EXPECT_EQ(summarize(scratch.path("run.pcapng")), (Summary{1, 1, 9600, 1}));
}

TEST(Capture, RefusesTruncatedAndForeignFiles) {
  const Scratch scratch;
  CaptureWriter(scratch.path("run.pcap")).write(1, frame_of(30));
  std::string whole = read_file(scratch.path("run.pcap"));
  const auto refusal = [&](const std::string& content) {
    return input_error([&] { summarize(scratch.write("bad.pcap", content)); });
  };
  for (std::size_t length = 0; length < whole.size(); ++length) {
    if (length == 24) continue;  // A whole file with no packet.
    ASSERT_THAT(refusal(whole.substr(0, length)),
                HasSubstr(length < 24 ? "bad.pcap: byte 0" : "bad.pcap: packet 1"));
  }
  EXPECT_THAT(refusal(std::string(100, 'x')), HasSubstr("not a usable pcap"));
  put<std::uint32_t>(whole, 20, 105);
  EXPECT_THAT(refusal(whole), HasSubstr("802.11"));
  EXPECT_THROW(CaptureWriter(scratch.path("none/run.pcap")), MachineError);
}

TEST(Capture, RealFilesGiveWhatTsharkCounts) {
  SKIP_WITHOUT_RECORDINGS();
  const std::filesystem::path folder = recordings() / "captures";
  EXPECT_EQ(summarize(folder / "same_ports.pcap"), (Summary{23, 4, 29344, 1718314861'030005000}));
  EXPECT_EQ(summarize(folder / "ldp-common-session.pcap"),
            (Summary{22, 9, 378, 1691670239'828062000}));
  EXPECT_EQ(summarize(folder / "sll.pcap"), (Summary{518, 28, 1934, 1465939067'790511000}));
  // Two link layers; four of the five are cut.
  const Summary mixed = summarize(folder / "test006.pcapng");
  EXPECT_EQ(mixed, (Summary{5, 1, mixed.payload_bytes, 1340954905'298858000}));
}

TEST(Capture, APcapngMayMixLinkLayersAndCutPackets) {
  const Scratch scratch;
  const std::string path = scratch.write("mixed.pcapng", test::mixed_pcapng());
  EXPECT_EQ(summarize(path), (Summary{4, 3, 303, 1'500'000'000}));
  DatagramReader reader(path);
  while (reader.next()) {
  }
  EXPECT_EQ(reader.counts().udp_datagrams, 4U);
  EXPECT_EQ(reader.counts().declared_payload_bytes, 404U);
  EXPECT_THAT(reader.counts().damaged, testing::ElementsAre(testing::Pair(22136, 1)));
  if (!find_program("tshark")) return;
  EXPECT_THAT(run_command({"tshark", "-n", "-r", path, "-T", "fields", "-e", "udp.length"}).output,
              HasSubstr("109\n109\n109\n109\n"));
}

TEST(Capture, ADamagedPcapngIsRefusedOrGivesNoMoreThanItHolds) {
  const Scratch scratch;
  const std::string whole = test::mixed_pcapng();
  std::size_t refused = 0;
  const auto read = [&](const std::string& content) {
    try {
      EXPECT_LE(summarize(scratch.write("bad.pcapng", content)).payload_bytes, 303U);
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("bad.pcapng: byte "));
      ++refused;
    }
  };
  for (std::size_t length = 0; length < whole.size(); ++length) read(whole.substr(0, length));
  EXPECT_EQ(refused, whole.size() - 7);  // It may end after any of its eight blocks.
  for (std::size_t at = 0; at < whole.size(); ++at) read(std::string(whole).replace(at, 1, "\xfc"));
}

TEST(Capture, TsharkReadsTheDatagramsThatWereStored) {
  if (!find_program("tshark")) GTEST_SKIP() << "no tshark";
  const Scratch scratch;
  const Bytes first{1, 2};
  const Bytes second{3, 4, 5};
  DatagramWriter writer(scratch.path("kept.pcap"));
  writer.write(7'000'000'009, 4660, std::array<ByteView, 2>{first, second}, 4);
  EXPECT_FALSE(std::filesystem::exists(scratch.path("kept.pcap")));
  writer.commit();
  EXPECT_THAT(run_command({"tshark", "-n", "-r", scratch.path("kept.pcap"), "-o",
                           "ip.check_checksum:TRUE", "-T", "fields", "-e", "frame.time_epoch", "-e",
                           "ip.checksum.status", "-e", "udp.dstport", "-e", "udp.payload"})
                  .output,
              HasSubstr("7.000000009\t1\t4660\t01020304\n"));
}

std::vector<Array> arrays() {
  return {{"/status", {2, 3}, std::vector<std::uint8_t>{0, 1, 2, 3, 4, 5}, "In µs"},
          {"/summed/decay", {2}, std::vector<std::uint64_t>{1ULL << 40, 7}},
          {"/lifetime_ns", {1, 2}, std::vector<double>{2.5, NAN}},
          {"/nothing", {0, 4}, std::vector<double>{}},
          {"/large", {3, 700, 1000}, std::vector<std::uint32_t>(2'100'000, 9)}};
}

TEST(Hdf5, H5dumpReadsBackTheArrays) {
  if (!find_program("h5dump")) GTEST_SKIP() << "no h5dump";
  const Scratch scratch;
  write_hdf5(scratch.path("data.h5"), arrays());
  const auto dump = [&](Command options) {
    options.insert(options.begin(), "h5dump");
    options.push_back(scratch.path("data.h5"));
    return run_command(options).output;
  };
  EXPECT_THAT(dump({"-a", "/format_version"}), HasSubstr("(0): 1\n"));
  EXPECT_THAT(dump({"-d", "/status"}),
              testing::AllOf(HasSubstr("(1,0): 3, 4, 5"), HasSubstr("\"In ")));
  EXPECT_THAT(dump({"-d", "/summed/decay"}), HasSubstr("1099511627776, 7"));
  EXPECT_THAT(dump({"-d", "/lifetime_ns"}), HasSubstr("2.5, nan"));
  EXPECT_THAT(dump({"-d", "/large", "-s", "2,699,999", "-c", "1,1,1"}),
              HasSubstr("(2,699,999): 9"));
}

TEST(Hdf5, IsCompressedAndTheSameEveryTime) {
  const Scratch scratch;
  write_hdf5(scratch.path("a.h5"), arrays());
  std::this_thread::sleep_for(std::chrono::milliseconds(1001));  // HDF5's times are in seconds.
  write_hdf5(scratch.path("b.h5"), arrays());
  EXPECT_LT(std::filesystem::file_size(scratch.path("a.h5")), 200'000u);
  EXPECT_TRUE(read_file(scratch.path("a.h5")) == read_file(scratch.path("b.h5")));
}

TEST(Hdf5, FailsQuietlyAndLeavesNoFile) {
  const Scratch scratch;
  const std::vector<Array> twice(2, arrays()[0]);
  testing::internal::CaptureStderr();
  EXPECT_THROW(write_hdf5(scratch.path("data.h5"), twice), MachineError);
  EXPECT_THROW(write_hdf5(scratch.path("none/data.h5"), {}), MachineError);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path("")));
}

}  // namespace
}  // namespace daqloop::formats
