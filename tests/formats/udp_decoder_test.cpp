#include "daqloop/formats/udp_decoder.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "daqloop/core/random.hpp"
#include "formats/packets.hpp"

namespace daqloop::formats {
namespace {

using namespace test;

class Decoding : public testing::Test {
 protected:
  std::optional<Bytes> decode(const Bytes& bytes, LinkLayer link = LinkLayer::ip,
                              bool cut = false) {
    const std::optional<UdpDatagram> datagram = decoder_.decode({time_ns_, link, bytes, cut});
    if (!datagram) return std::nullopt;
    return Bytes(datagram->payload.begin(), datagram->payload.end());
  }
  std::optional<Bytes> decode_from_wire(const Bytes& ip) {
    return decode(with_fcs(ethernet(ip)), LinkLayer::ethernet_with_fcs);
  }
  [[nodiscard]] const DecoderCounters& counters() const { return decoder_.counters(); }

  Bytes noise(std::size_t length) {
    Bytes bytes(length);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random_.bits());
    return bytes;
  }

  UdpDecoder decoder_;
  Random random_{1, "packets"};
  std::uint64_t time_ns_ = 0;
};

Bytes fragment(const Bytes& datagram, std::size_t begin, std::size_t end,
               std::size_t identification = 1) {
  return ipv4({datagram.begin() + begin, datagram.begin() + end}, identification,
              begin / 8 | (end < datagram.size() ? 0x2000 : 0));
}

TEST_F(Decoding, DeliversEveryPayloadLengthByteForByte) {
  const Bytes longest = noise(9600);
  for (std::size_t length = 0; length <= longest.size(); ++length) {
    const Bytes payload(longest.begin(), longest.begin() + length);
    ASSERT_TRUE(decode_from_wire(ipv4(udp(payload))) == payload) << length;
  }
  EXPECT_EQ(counters().unverified_datagrams, 0u);
}

TEST_F(Decoding, SumsRightWhateverTheCarries) {
  for (std::size_t word = 0; word <= 0xffff; ++word) {
    ASSERT_TRUE(decode(ipv4(udp(words({0xffff, 0xffff, word})), word))) << word;
  }
  EXPECT_EQ(counters().unverified_datagrams, 0u);
}

TEST_F(Decoding, ReadsEveryLinkLayer) {
  const Bytes payload = noise(21);
  const Bytes v4 = ipv4(udp(payload));
  const Bytes udp6 = udp(payload, UdpChecksum::right, ipv6_addresses());
  const std::vector<std::pair<LinkLayer, Bytes>> packets{
      {LinkLayer::ethernet, with_fcs(ethernet(v4))},  // An FCS that the file does not announce.
      {LinkLayer::ethernet, ethernet(join({words({5, 0x8100, 6, 0x0800}), v4}), 0x88a8)},
      {LinkLayer::ethernet, ethernet(ipv6(udp6), 0x86dd)},
      {LinkLayer::linux_cooked, join({Bytes(14), words({0x0800}), v4})},
      {LinkLayer::linux_cooked_v2, join({words({0x0800}), Bytes(18), v4})},
      {LinkLayer::loopback, join({{2, 0, 0, 0}, v4})},
      {LinkLayer::loopback, join({{0, 0, 0, 30}, ipv6(udp6)})},
      {LinkLayer::ip, ipv6(join({{17, 0, 1, 4, 0, 0, 0, 0}, udp6}), 0)},
  };
  for (const auto& [link, bytes] : packets)
    EXPECT_EQ(decode(bytes, link), payload) << counters().datagrams;
  const UdpDatagram datagram = decoder_.decode({0, LinkLayer::ip, v4}).value_or(UdpDatagram{});
  EXPECT_EQ(datagram.source_port, 4660);
  EXPECT_EQ(datagram.destination_port, 22136);
}

TEST_F(Decoding, CountsEachFaultAsWhatItIs) {
  const Bytes good = ipv4(udp(noise(100)));
  Bytes frame = with_fcs(ethernet(good));
  frame[50] ^= 1;
  EXPECT_FALSE(decode(frame, LinkLayer::ethernet_with_fcs));
  Bytes bad_header = good;
  bad_header[8] ^= 1;
  EXPECT_FALSE(decode(bad_header));
  EXPECT_FALSE(decode(ipv4(udp(noise(100), UdpChecksum::wrong))));
  EXPECT_FALSE(decode(ipv4(noise(20), 1, 0, 6)));
  const Bytes shortened(good.begin(), good.end() - 1);
  EXPECT_FALSE(decode(shortened));
  EXPECT_FALSE(decode(shortened, LinkLayer::ip, true));
  const DecoderCounters& seen = counters();
  EXPECT_EQ((std::vector{seen.bad_fcs, seen.bad_ip_checksum, seen.bad_udp_checksum, seen.not_udp,
                         seen.malformed, seen.cut}),
            std::vector<std::uint64_t>(6, 1));
}

TEST_F(Decoding, AllowsUnfinishedChecksumsOnlyBeforeTheWire) {
  const Bytes offloaded = ipv4(udp(noise(100), UdpChecksum::offloaded));
  Bytes no_header_sum = ipv4(udp(noise(100)));
  no_header_sum[10] = no_header_sum[11] = 0;
  EXPECT_TRUE(decode(offloaded));
  EXPECT_TRUE(decode(no_header_sum));
  EXPECT_TRUE(decode_from_wire(ipv4(udp(noise(100), UdpChecksum::absent))));
  EXPECT_EQ(counters().unverified_datagrams, 3u);

  EXPECT_FALSE(decode_from_wire(offloaded));
  EXPECT_FALSE(decode_from_wire(no_header_sum));
  EXPECT_FALSE(decode(ipv6(udp(noise(100), UdpChecksum::absent, ipv6_addresses()))));
  EXPECT_EQ(counters().bad_udp_checksum, 2u);
  EXPECT_EQ(counters().bad_ip_checksum, 1u);
}

TEST_F(Decoding, ReassemblesFragmentsInAnyOrderAndWithRepeats) {
  const Bytes payload = noise(2501);
  const Bytes whole = udp(payload);
  const std::array pieces{fragment(whole, 0, 1000), fragment(whole, 1000, 2000),
                          fragment(whole, 2000, 2509)};
  std::array order{0, 1, 2};
  do {
    EXPECT_FALSE(decode(pieces[order[0]]));
    EXPECT_FALSE(decode(pieces[order[1]]));
    EXPECT_FALSE(decode(pieces[order[0]]));
    EXPECT_EQ(decode(pieces[order[2]]), payload);
  } while (std::next_permutation(order.begin(), order.end()));
  EXPECT_EQ(counters().fragments, 18u);

  const Bytes udp6 = udp(payload, UdpChecksum::right, ipv6_addresses());
  EXPECT_FALSE(
      decode(ipv6(join({words({17 << 8, 1, 0, 7}), {udp6.begin(), udp6.begin() + 800}}), 44)));
  EXPECT_EQ(decode(ipv6(join({words({17 << 8, 800, 0, 7}), {udp6.begin() + 800, udp6.end()}}), 44)),
            payload);
}

TEST_F(Decoding, GivesUpOnFragmentsThatAreContradictedOldOrTooMany) {
  const Bytes payload = noise(24);
  const Bytes whole = udp(payload);
  decode(fragment(udp(noise(24)), 0, 16));
  decode(fragment(whole, 0, 16));
  EXPECT_EQ(decode(fragment(whole, 16, 32)), payload);
  EXPECT_EQ(counters().abandoned_fragments, 1u);

  decode(fragment(whole, 0, 16));
  time_ns_ += 31'000'000'000;
  EXPECT_FALSE(decode(fragment(whole, 16, 32)));
  EXPECT_EQ(counters().abandoned_fragments, 2u);

  for (std::size_t identification = 2; identification <= 1000; ++identification) {
    decode(fragment(whole, 0, 16, identification));
  }
  EXPECT_EQ(counters().abandoned_fragments, 2u + 1000 - 64);
  EXPECT_FALSE(decode(ipv4(noise(16), 1, 0x1fff)));  // It would end past 65535.
  EXPECT_EQ(counters().malformed, 1u);
}

TEST_F(Decoding, PutsEveryDamagedPacketInExactlyOneCounter) {
  constexpr std::uint64_t kPackets = 50'000;
  const std::array samples{ethernet(ipv4(udp(noise(30)))),
                           ethernet(ipv6(udp(noise(30)), 44), 0x86dd), ipv6(noise(30), 0),
                           ipv4(noise(32), 1, 0x2001)};
  for (std::uint64_t i = 0; i < kPackets; ++i) {
    Bytes bytes = samples[random_.below(samples.size())];
    bytes[random_.below(bytes.size())] = static_cast<std::uint8_t>(random_.bits());
    const std::size_t length = random_.chance(0.3) ? random_.below(bytes.size()) : bytes.size();
    decode({bytes.begin(), bytes.begin() + length}, static_cast<LinkLayer>(random_.below(6)),
           random_.chance(0.2));
  }
  const DecoderCounters& seen = counters();
  EXPECT_EQ(seen.datagrams + seen.fragments + seen.not_udp + seen.cut + seen.malformed +
                seen.bad_fcs + seen.bad_ip_checksum + seen.bad_udp_checksum,
            kPackets);
}

}  // namespace
}  // namespace daqloop::formats
