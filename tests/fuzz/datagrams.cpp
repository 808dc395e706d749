// What comes over the network, live or captured.
#include <list>

#include "daqloop/formats/datagram_file.hpp"
#include "daqloop/host/digitizer/wire.hpp"
#include "daqloop/host/jungfrau/receiver.hpp"
#include "daqloop/host/memory_transport.hpp"
#include "daqloop/host/receiver.hpp"
#include "formats/packets.hpp"
#include "formats/scratch.hpp"
#include "fuzz/target.hpp"
#include "host/digitizer/records.hpp"
#include "host/jungfrau/detector_fixture.hpp"

namespace daqloop::fuzz {
namespace {

namespace fs = std::filesystem;
namespace records = host::digitizer;
using namespace std::chrono_literals;

std::string text_of(const Bytes& bytes) { return {bytes.begin(), bytes.end()}; }

// Takes each frame's bytes for the digitizer's records, the only bodies that have a structure.
class DecodingSink : public host::FrameSink {
 public:
  static constexpr std::size_t kFrameBytes = 256;
  explicit DecodingSink(const records::WireSettings& wire) : wire_(wire), decoder_(wire) {}

  MutableBytes acquire() override { return lent.emplace_back(kFrameBytes); }
  void release(MutableBytes memory) override {
    require(lent.remove_if([&](const Bytes& slot) { return slot.data() == memory.data(); }) == 1,
            "memory comes back once");
  }
  void deliver(host::Frame frame, MutableBytes memory) override {
    std::size_t free_from = 0;
    for (const auto [begin, end] : frame.received) {
      require(begin >= free_from && begin < end && end <= kFrameBytes,
              "a frame's ranges are apart, in order and inside it");
      free_from = end + 1;
      decode({&memory[begin], &memory[begin] + (end - begin)});
    }
    delivered_bytes += frame.received_bytes();
    release(memory);
  }

  std::list<Bytes> lent;
  std::size_t delivered_bytes = 0;

 private:
  void decode(const Bytes& bodies) {
    std::vector<records::ChannelRecords> channels(wire_.channels);
    require(decoder_.decode(bodies, channels) <= bodies.size(), "decoding stays inside its input");
    for (const records::ChannelRecords& channel : channels) {
      std::size_t samples = 0;
      for (const auto& record : channel.records) samples += record.samples;
      require(samples == channel.samples.size(), "each record has its samples");
      for (const std::uint16_t code : channel.samples)
        require(code >> wire_.adc_bits == 0, "codes fit the ADC");
    }
  }

  records::WireSettings wire_;
  records::Decoder decoder_;
};

void receive_framed(std::string_view input, const fs::path&) {
  const std::size_t choice = take_choice(input);
  DecodingSink sink(
      {static_cast<records::Mode>(1 + choice % 4), static_cast<std::uint32_t>(8 + choice / 4 % 9)});
  host::MemoryTransport transport;
  host::Receiver receiver(
      {.layout = records::header_layout(),
       .assembly = host::AssemblySettings{.max_frame_bytes = DecodingSink::kFrameBytes},
       .batch_datagrams = 3},
      transport, sink);
  const std::vector<std::string_view> datagrams = parts_of(input);
  for (const std::string_view datagram : datagrams) {
    const std::string_view fitting = datagram.substr(0, host::kMaxDatagramBytes);
    transport.push(Bytes(fitting.begin(), fitting.end()));
  }
  for (host::Time now{}; receiver.poll(now, 0ms).count > 0;) now += 400us;
  receiver.finish();
  const host::ReceiverCounters counted = receiver.counters();
  const host::AssemblyCounters& assembly = counted.assembly;
  require(counted.malformed + counted.other_stream + assembly.delivered.datagrams +
                  assembly.ends.datagrams + assembly.duplicates.datagrams +
                  assembly.discarded().datagrams ==
              datagrams.size(),
          "each datagram is counted once");
  require(assembly.delivered.body_bytes == sink.delivered_bytes, "frames hold what is counted");
  require(sink.lent.empty(), "all memory comes back");
}

std::vector<std::string> framed_seeds() {
  const std::size_t magic = records::header_layout().constants[0].value;
  std::vector<std::string> seeds;
  for (const Bytes& record : {records::kRecord, records::kPeak, records::kEnergy, records::kGap}) {
    std::vector<std::string> datagrams;
    for (std::size_t frame = 0; frame < 3; ++frame) {
      for (std::size_t part = 0; part < 3; ++part) {
        const bool is_end = part == 2;
        datagrams.push_back(
            text_of(test::join({test::words({magic, is_end ? 0x102U : 0x101U, 0, 0, 0, frame, 0,
                                             2 * frame + part, 0, part * record.size(), 0, 0}),
                                is_end ? Bytes() : record})));
      }
    }
    const int mode = ((record[0] >> 4) - 1) % 4;
    seeds.push_back(static_cast<char>(16 + mode) + joined(datagrams));  // 12 bits.
  }
  return seeds;
}

// One frame's memory serves all frames: only the counts are judged.
class CountingSink : public host::jungfrau::FrameSink {
 public:
  jungfrau::MutableWords acquire() override {
    static std::list<std::vector<std::uint16_t>> all;
    if (free_.empty()) {
      if (all.size() == made_) all.emplace_back(jungfrau::kPixels);
      free_.emplace_back(*std::next(all.begin(), static_cast<std::ptrdiff_t>(made_++)));
    }
    require(made_ <= 8, "memory is bounded");
    const jungfrau::MutableWords words = free_.back();
    free_.pop_back();
    return words;
  }
  void release(jungfrau::MutableWords words) override { free_.push_back(words); }
  void deliver(jungfrau::FrameInfo frame, jungfrau::MutableWords words) override {
    packets += frame.caught.at(0).count();
    release(words);
  }
  [[nodiscard]] bool has_all_back() const { return free_.size() == made_; }

  std::size_t packets = 0;

 private:
  std::vector<jungfrau::MutableWords> free_;
  std::size_t made_ = 0;
};

constexpr std::size_t kJungfrauHeaderBytes = 48;

// A header alone stands for a whole datagram.
void receive_jungfrau(std::string_view input, const fs::path&) {
  CountingSink sink;
  host::MemoryTransport transport;
  host::jungfrau::Receiver receiver(
      {.detector = {.module_rows = 2, .links = 1 + take_choice(input) % 2}}, transport, sink);
  const std::vector<std::string_view> headers = parts_of(input);
  for (const std::string_view header : headers) {
    Bytes datagram(header.begin(), header.end());
    if (datagram.size() >= kJungfrauHeaderBytes) datagram.resize(kJungfrauHeaderBytes + 8192);
    transport.push(datagram);
  }
  for (std::chrono::nanoseconds now{}; receiver.poll(now, 0ms).count > 0;) now += 400us;
  receiver.finish();
  const host::jungfrau::ReceiverCounters& counted = receiver.counters();
  require(counted.delivered + counted.duplicates + counted.malformed + counted.other_modules +
                  counted.other_ports + counted.late + counted.out_of_step ==
              headers.size(),
          "each datagram is counted once");
  require(counted.delivered == sink.packets, "frames hold what is counted");
  require(sink.has_all_back(), "all memory comes back");
}

std::vector<std::string> jungfrau_seeds() {
  std::vector<std::string> headers;
  for (const std::uint64_t frame : {7, 8, 5000}) {
    for (std::size_t i = 0; i < 8; ++i)
      headers.push_back(
          text_of(test::Sent{frame, i % 2, 0, i / 2}.bytes()).substr(0, kJungfrauHeaderBytes));
  }
  return {'\0' + joined(headers), '\1' + joined(headers)};
}

void read_capture(std::string_view input, const fs::path& folder) {
  formats::DatagramReader reader(saved(folder / "capture", input));
  std::size_t payload_bytes = 0;
  while (const auto datagram = reader.next())
    payload_bytes += text_of({datagram->payload.begin(), datagram->payload.end()}).size();
  require(payload_bytes <= input.size(), "a capture gives no more than it holds");
  const formats::DecoderCounters& counted = reader.packets();
  require(counted.datagrams + counted.fragments + counted.not_udp + counted.cut +
                  counted.malformed + counted.bad_fcs + counted.bad_ip_checksum +
                  counted.bad_udp_checksum ==
              reader.counts().packets,
          "each packet is counted once");
}

std::string pcap(std::uint32_t link, const std::vector<Bytes>& packets) {
  std::string file;
  for (const std::uint32_t word : {0xA1B2'C3D4U, 0x4'0002U, 0U, 0U, 65535U, link})
    test::append(file, word);
  for (const Bytes& packet : packets) {
    for (const std::size_t word : {1UL, 2UL, packet.size(), packet.size()})
      test::append(file, static_cast<std::uint32_t>(word));
    file += text_of(packet);
  }
  return file;
}

std::vector<std::string> capture_seeds() {
  using namespace test;
  const Bytes whole = udp(Bytes(24, 7), UdpChecksum::absent);
  const Bytes head(whole.begin(), whole.begin() + 16);
  const Bytes tail(whole.begin() + 16, whole.end());
  const Bytes six = udp({1, 2, 3}, UdpChecksum::right, ipv6_addresses());
  // Without the IP checksum, which a changed header would seldom meet.
  const auto unchecked = [](Bytes packet) {
    packet[10] = packet[11] = 0;
    return packet;
  };
  return {mixed_pcapng(),
          pcap(1, {ethernet(ipv4(whole)), ethernet(ipv6(six), 0x86DD),
                   ethernet(join({words({5, 0x0800}), ipv4(whole)}), 0x8100)}),
          pcap(101, {unchecked(ipv4(head, 9, 0x2000)), unchecked(ipv4(tail, 9, 2)),
                     ipv6(join({words({17 << 8, 1, 0, 9}), head}), 44),
                     ipv6(join({words({17 << 8, 16, 0, 9}), tail}), 44)}),
          pcap(113, {join({Bytes(14), words({0x0800}), ipv4(whole)})})};
}

}  // namespace

std::vector<Target> datagram_targets() {
  return {{"framed_datagrams", framed_seeds, receive_framed},
          {"jungfrau_datagrams", jungfrau_seeds, receive_jungfrau},
          {"captures", capture_seeds, read_capture}};
}

}  // namespace daqloop::fuzz
