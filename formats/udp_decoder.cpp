#include "daqloop/formats/udp_decoder.hpp"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "daqloop/formats/reassembler.hpp"
#include "daqloop/formats/udp_header.hpp"

namespace daqloop::formats {
namespace {

// The counter in which a packet lands.
using Outcome = std::uint64_t DecoderCounters::*;

constexpr std::uint16_t kIpv4 = 0x0800;
constexpr std::uint16_t kIpv6 = 0x86dd;
constexpr std::uint8_t kUdp = 17;
constexpr std::size_t kFcsBytes = 4;
constexpr std::size_t kUdpHeaderBytes = 8;

std::uint16_t word(ByteView bytes, std::size_t offset) {
  return static_cast<std::uint16_t>(bytes[offset] << 8 | bytes[offset + 1]);
}

std::uint16_t fold(std::uint64_t sum) {
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(sum);
}

// The one's-complement sum of big-endian words. It is the same in any word size and, but for a
// final swap, in either byte order, so it is taken eight bytes at a time.
std::uint16_t internet_sum(ByteView bytes) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t sum = 0;
  const auto add = [&](std::size_t offset, std::size_t length) {
    std::uint64_t chunk = 0;
    std::memcpy(&chunk, bytes.data() + offset, length);
    sum += (chunk & 0xffff'ffff) + (chunk >> 32);
  };
  const std::size_t whole = bytes.size() / 8 * 8;
  for (std::size_t offset = 0; offset < whole; offset += 8) add(offset, 8);
  add(whole, bytes.size() - whole);
  return __builtin_bswap16(fold(sum));
}

bool is_vlan_tag(std::uint16_t type) { return type == 0x8100 || type == 0x88a8 || type == 0x9100; }

// The address family is in the capturing machine's byte order, and IPv6's number differs by system.
std::uint16_t loopback_type(ByteView bytes) {
  const int family = bytes[0] | bytes[3];
  if (family == 2) return kIpv4;
  return family == 10 || family == 23 || family == 24 || family == 28 || family == 30 ? kIpv6 : 0;
}

// Takes one packet down through its layers.
class Descent {
 public:
  /// With no reassembler it minds no damage, and stops at the UDP header.
  Descent(const CapturedPacket& packet, Reassembler* reassembler)
      : packet_(packet),
        reassembler_(reassembler),
        may_be_offloaded_(packet.link != LinkLayer::ethernet_with_fcs) {}

  Outcome run() {
    ByteView bytes = packet_.bytes;
    switch (packet_.link) {
      case LinkLayer::ethernet: return link(bytes, 14, 12);
      case LinkLayer::linux_cooked: return link(bytes, 16, 14);
      case LinkLayer::linux_cooked_v2: return link(bytes, 20, 0);
      case LinkLayer::loopback:
        return bytes.size() < 4 ? too_short() : network(loopback_type(bytes), bytes.subspan(4));
      case LinkLayer::ip:
        return bytes.empty() ? too_short() : network(bytes[0] >> 4 == 6 ? kIpv6 : kIpv4, bytes);
      case LinkLayer::ethernet_with_fcs: break;
    }
    if (peeks()) return link(bytes, 14, 12);
    if (packet_.cut || bytes.size() < kFcsBytes) return too_short();
    std::uint32_t fcs = 0;
    std::memcpy(&fcs, bytes.last(kFcsBytes).data(), kFcsBytes);
    bytes = bytes.first(bytes.size() - kFcsBytes);
    if (crc32_z(0, bytes.data(), bytes.size()) != fcs) return &DecoderCounters::bad_fcs;
    return link(bytes, 14, 12);
  }

  UdpDatagram datagram;
  bool verified = true;
  std::optional<UdpHeader> peeked;
  ByteView ip_addresses;

 private:
  [[nodiscard]] bool peeks() const { return reassembler_ == nullptr; }

  Outcome peek(std::size_t fragment_offset, ByteView bytes) {
    if (fragment_offset == 0 && bytes.size() >= kUdpHeaderBytes) {
      const std::size_t length = std::max<std::size_t>(word(bytes, 4), kUdpHeaderBytes);
      peeked = {word(bytes, 2), length - kUdpHeaderBytes};
    }
    return &DecoderCounters::datagrams;
  }

  [[nodiscard]] Outcome too_short() const {
    return packet_.cut ? &DecoderCounters::cut : &DecoderCounters::malformed;
  }

  Outcome link(ByteView bytes, std::size_t header_bytes, std::size_t type_offset) {
    if (bytes.size() < header_bytes) return too_short();
    std::uint16_t type = word(bytes, type_offset);
    for (bytes = bytes.subspan(header_bytes); is_vlan_tag(type); bytes = bytes.subspan(4)) {
      if (bytes.size() < 4) return too_short();
      type = word(bytes, 2);
    }
    return network(type, bytes);
  }

  Outcome network(std::uint16_t type, ByteView bytes) {
    if (type == kIpv4) return ipv4(bytes);
    return type == kIpv6 ? ipv6(bytes) : &DecoderCounters::not_udp;
  }

  Outcome ipv4(ByteView bytes) {
    if (bytes.size() < 20) return too_short();
    const std::size_t header_bytes = (bytes[0] & 15) * 4;
    if (bytes[0] >> 4 != 4 || header_bytes < 20) return &DecoderCounters::malformed;
    if (bytes.size() < header_bytes) return too_short();
    ip_addresses = bytes.subspan(12, 8);
    if (peeks() && bytes[9] == kUdp)
      return peek(word(bytes, 6) & 0x1fffU, bytes.subspan(header_bytes));
    if (internet_sum(bytes.first(header_bytes)) != 0xffff) {
      if (!may_be_offloaded_ || word(bytes, 10) != 0) return &DecoderCounters::bad_ip_checksum;
      verified = false;
    }
    if (bytes[9] != kUdp) return &DecoderCounters::not_udp;
    const std::size_t length = word(bytes, 2);
    if (length < header_bytes) return &DecoderCounters::malformed;
    if (length > bytes.size()) return too_short();
    const std::uint16_t place = word(bytes, 6);
    return transport(ip_addresses, word(bytes, 4),
                     {.offset = (place & 0x1fffU) * 8U,
                      .more = (place & 0x2000) != 0,
                      .bytes = bytes.subspan(header_bytes, length - header_bytes)});
  }

  Outcome ipv6(ByteView bytes) {
    constexpr std::uint8_t kHopOptions = 0;
    constexpr std::uint8_t kFragment = 44;
    constexpr std::uint8_t kDestinationOptions = 60;
    if (bytes.size() < 40) return too_short();
    if (bytes[0] >> 4 != 6) return &DecoderCounters::malformed;
    ip_addresses = bytes.subspan(8, 32);
    Reassembler::Fragment fragment;
    std::uint32_t identification = 0;
    std::uint8_t next = bytes[6];
    std::size_t start = 40;
    while (next == kHopOptions || next == kDestinationOptions || next == kFragment) {
      if (bytes.size() < start + 8) return too_short();
      const ByteView header = bytes.subspan(start);
      if (std::exchange(next, header[0]) != kFragment) {
        start += (header[1] + 1) * 8;
        continue;
      }
      fragment = {.offset = word(header, 2) & 0xfff8U, .more = (header[3] & 1) != 0};
      std::memcpy(&identification, &header[4], sizeof identification);
      start += 8;
      break;
    }
    if (next != kUdp) return &DecoderCounters::not_udp;
    if (peeks()) return peek(fragment.offset, bytes.subspan(std::min(start, bytes.size())));
    const std::size_t end = 40 + word(bytes, 4);
    if (end < start) return &DecoderCounters::malformed;
    if (end > bytes.size()) return too_short();
    fragment.bytes = bytes.subspan(start, end - start);
    return transport(ip_addresses, identification, fragment);
  }

  Outcome transport(ByteView addresses, std::uint32_t identification,
                    const Reassembler::Fragment& fragment) {
    if (fragment.offset == 0 && !fragment.more) return udp(addresses, fragment.bytes);
    if (!fragment.valid()) return &DecoderCounters::malformed;
    Reassembler::Key key{.identification = identification};
    std::copy(addresses.begin(), addresses.end(), key.addresses.begin());
    const std::optional<ByteView> whole = reassembler_->add(key, fragment, packet_.time_ns);
    may_be_offloaded_ = false;  // A sender finishes the checksum before it splits a datagram.
    return whole ? udp(addresses, *whole) : &DecoderCounters::fragments;
  }

  Outcome udp(ByteView addresses, ByteView bytes) {
    if (bytes.size() < kUdpHeaderBytes) return &DecoderCounters::malformed;
    const std::size_t length = word(bytes, 4);
    if (length < kUdpHeaderBytes || length > bytes.size()) return &DecoderCounters::malformed;
    bytes = bytes.first(length);
    const std::uint16_t stated = word(bytes, 6);
    const std::uint16_t pseudo_header = fold(internet_sum(addresses) + kUdp + length);
    if (stated == 0 || fold(pseudo_header + internet_sum(bytes)) != 0xffff) {
      const bool left_out = stated == 0 && addresses.size() == 8;  // Allowed in IPv4 only.
      const bool offloaded = may_be_offloaded_ && stated == pseudo_header;
      if (!left_out && !offloaded) return &DecoderCounters::bad_udp_checksum;
      verified = false;
    }
    datagram = {word(bytes, 0), word(bytes, 2), bytes.subspan(kUdpHeaderBytes)};
    return &DecoderCounters::datagrams;
  }

  const CapturedPacket& packet_;
  Reassembler* reassembler_;
  bool may_be_offloaded_;
};

}  // namespace

struct UdpDecoder::State {
  DecoderCounters counters;
  Reassembler reassembler;
};

UdpDecoder::UdpDecoder() : state_(std::make_unique<State>()) {}
UdpDecoder::~UdpDecoder() = default;

std::optional<UdpDatagram> UdpDecoder::decode(const CapturedPacket& packet) {
  DecoderCounters& counters = state_->counters;
  Descent descent(packet, &state_->reassembler);
  const Outcome outcome = descent.run();
  ++(counters.*outcome);
  counters.abandoned_fragments = state_->reassembler.abandoned();
  if (outcome != &DecoderCounters::datagrams) return std::nullopt;
  if (!descent.verified) ++counters.unverified_datagrams;
  return descent.datagram;
}

const DecoderCounters& UdpDecoder::counters() const { return state_->counters; }

std::optional<UdpHeader> find_udp_header(const CapturedPacket& packet) {
  Descent descent(packet, nullptr);
  descent.run();
  return descent.peeked;
}

ByteView find_addresses(const CapturedPacket& packet) {
  Descent descent(packet, nullptr);
  descent.run();
  return descent.ip_addresses;
}

}  // namespace daqloop::formats
