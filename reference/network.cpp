#include "daqloop/reference/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "daqloop/reference/big_endian.hpp"

namespace daqloop::reference {
namespace {

constexpr std::size_t kIpStart = 14;
constexpr std::size_t kUdpStart = 34;
constexpr std::size_t kPayloadStart = 42;
constexpr std::size_t kPaddedBytes = 60;
constexpr std::size_t kFcsBytes = 4;
constexpr std::size_t kBeatBytes = 8;  // Of a board's Ethernet stream.
constexpr std::uint64_t kBroadcast = 0xffff'ffff'ffff;
constexpr std::uint16_t kIpType = 0x0800;
constexpr std::uint16_t kArpType = 0x0806;
constexpr std::uint8_t kUdpProtocol = 17;

std::uint32_t crc32(ByteView bytes) {
  static const auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) {
        table[byte] = (table[byte] >> 1) ^ ((table[byte] & 1) != 0 ? 0xedb8'8320 : 0);
      }
    }
    return table;
  }();
  std::uint32_t crc = 0xffff'ffff;
  for (const std::uint8_t byte : bytes) crc = (crc >> 8) ^ kTable[(crc ^ byte) & 0xff];
  return ~crc;
}

// The FCS goes on the wire lowest byte first.
std::uint32_t fcs_as_big_endian(ByteView bytes) { return __builtin_bswap32(crc32(bytes)); }

// RFC 1071, over `bytes` without the checksum field at `field_offset`.
std::uint16_t internet_checksum(ByteView bytes, std::size_t field_offset, std::uint64_t sum) {
  for (std::size_t i = 0; i < bytes.size(); ++i) sum += bytes[i] << (i % 2 == 0 ? 8 : 0);
  sum -= read_big_endian(bytes, field_offset, 2);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(~sum);
}

std::uint16_t ip_checksum(ByteView frame) {
  return internet_checksum(frame.subspan(kIpStart, kUdpStart - kIpStart), 10, 0);
}

std::uint16_t udp_checksum(ByteView frame, std::size_t udp_bytes) {
  std::uint64_t pseudo_header = kUdpProtocol + udp_bytes;
  for (std::size_t address = kIpStart + 12; address < kUdpStart; address += 2) {
    pseudo_header += read_big_endian(frame, address, 2);
  }
  const std::uint16_t sum =
      internet_checksum(frame.subspan(kUdpStart, udp_bytes), 6, pseudo_header);
  return sum == 0 ? 0xffff : sum;  // Zero would mean "no checksum".
}

struct Word {
  std::uint64_t value;
  std::size_t width_bytes;
};

Bytes join(std::initializer_list<Word> words) {
  Bytes bytes;
  for (const auto [value, width_bytes] : words) append_big_endian(bytes, value, width_bytes);
  return bytes;
}

void store_checksum(Bytes& frame, std::size_t offset, std::uint16_t value) {
  frame[offset] = static_cast<std::uint8_t>(value >> 8);
  frame[offset + 1] = static_cast<std::uint8_t>(value);
}

Bytes sealed(Bytes frame) {
  frame.resize(std::max(frame.size(), kPaddedBytes));
  append_big_endian(frame, fcs_as_big_endian(frame), kFcsBytes);
  return frame;
}

Bytes arp_frame(std::uint16_t operation, const Station& from, const Station& to) {
  // clang-format off
  return sealed(join({{to.mac != 0 ? to.mac : kBroadcast, 6}, {from.mac, 6}, {kArpType, 2},
                      {1, 2}, {kIpType, 2}, {6, 1}, {4, 1}, {operation, 2},
                      {from.mac, 6}, {from.ip, 4}, {to.mac, 6}, {to.ip, 4}}));
  // clang-format on
}

// Keeps the first broken rule.
struct Rules {
  ByteView frame;
  std::string& violation;

  void require(const char* name, std::uint64_t found, std::uint64_t expected) const {
    if (found == expected || !violation.empty()) return;
    violation = fmt::format("{} is {:#x}, expected {:#x}", name, found, expected);
  }
  void field(const char* name, std::size_t offset, std::size_t width_bytes,
             std::uint64_t expected) const {
    require(name, read_big_endian(frame, offset, width_bytes), expected);
  }
  void checksum(const char* name, std::size_t offset, std::uint16_t expected) const {
    if (!violation.empty()) return;
    field(name, offset, 2, expected);
    // A sum that lacks a carry is one too small, in whichever byte order it was added up.
    const auto found = static_cast<std::uint16_t>(read_big_endian(frame, offset, 2));
    const auto one_more = [](std::uint16_t value) { return static_cast<std::uint16_t>(value + 1); };
    if (found == one_more(expected) ||
        __builtin_bswap16(found) == one_more(__builtin_bswap16(expected))) {
      violation += ", as if a carry had not been folded back into the sum";
    }
  }
  void length(std::size_t expected_bytes) const {
    if (frame.size() == expected_bytes || !violation.empty()) return;
    violation = fmt::format("Ethernet frame length is {} bytes, but its headers make it {}",
                            frame.size(), expected_bytes);
    const std::size_t before_last_beat = (frame.size() - 1) / kBeatBytes * kBeatBytes;
    if (before_last_beat != (expected_bytes - 1) / kBeatBytes * kBeatBytes) return;
    violation += fmt::format(": the last beat's tkeep enables {} bytes, expected {}",
                             frame.size() - before_last_beat, expected_bytes - before_last_beat);
  }
};

void inspect_arp(const Rules& rules, const Station& from, const Station& to) {
  rules.field("ARP address types", 14, 6, 0x0001'0800'0604);
  rules.field("ARP operation", 20, 2, 2);
  rules.field("ARP sender MAC", 22, 6, from.mac);
  rules.field("ARP sender IP", 28, 4, from.ip);
  rules.field("ARP target MAC", 32, 6, to.mac);
  rules.field("ARP target IP", 38, 4, to.ip);
}

// Returns the payload, or nothing if the UDP length does not fit the frame.
ByteView inspect_udp(const Rules& rules, const Station& from, const Station& to,
                     bool needs_checksum) {
  const ByteView frame = rules.frame;
  const std::size_t udp_bytes = read_big_endian(frame, kUdpStart + 4, 2);
  rules.field("Ethernet type", 12, 2, kIpType);
  rules.field("IP version and header length", kIpStart, 1, 0x45);
  rules.field("IP total length", kIpStart + 2, 2, kUdpStart - kIpStart + udp_bytes);
  rules.require("IP fragment field", read_big_endian(frame, kIpStart + 6, 2) & 0xbfff, 0);
  rules.require("IP time to live above 0", frame[kIpStart + 8] > 0 ? 1 : 0, 1);
  rules.field("IP protocol", kIpStart + 9, 1, kUdpProtocol);
  rules.field("IP source", kIpStart + 12, 4, from.ip);
  rules.field("IP destination", kIpStart + 16, 4, to.ip);
  rules.checksum("IP checksum", kIpStart + 10, ip_checksum(frame));
  rules.field("UDP source port", kUdpStart, 2, from.port);
  rules.field("UDP destination port", kUdpStart + 2, 2, to.port);
  rules.require("UDP length of 8 or more", udp_bytes >= 8 ? 1 : 0, 1);
  rules.length(std::max(kUdpStart + udp_bytes, kPaddedBytes) + kFcsBytes);
  if (udp_bytes < 8 || kUdpStart + udp_bytes > frame.size()) return {};
  if (needs_checksum || read_big_endian(frame, kUdpStart + 6, 2) != 0)
    rules.checksum("UDP checksum", kUdpStart + 6, udp_checksum(frame, udp_bytes));
  return frame.subspan(kPayloadStart, udp_bytes - 8);
}

}  // namespace

Bytes udp_frame(const Station& from, const Station& to, ByteView payload, Defect defect) {
  const std::uint64_t flags = defect == Defect::fragment ? 0x2000 : 0x4000;  // More, or never.
  const std::size_t udp_bytes = 8 + payload.size();
  // clang-format off
  Bytes frame = join({{to.mac, 6}, {from.mac, 6}, {kIpType, 2},
                      {0x4500, 2}, {20 + udp_bytes, 2}, {0, 2}, {flags, 2}, {64, 1},
                      {kUdpProtocol, 1}, {0, 2}, {from.ip, 4}, {to.ip, 4},
                      {from.port, 2}, {to.port, 2}, {udp_bytes, 2}, {0, 2}});
  // clang-format on
  frame.insert(frame.end(), payload.begin(), payload.end());
  store_checksum(frame, kIpStart + 10, ip_checksum(frame));
  store_checksum(frame, kUdpStart + 6, udp_checksum(frame, udp_bytes));
  if (defect == Defect::ip_checksum) frame[kIpStart + 10] ^= 1;
  // Never to zero, which would mean that there is no checksum.
  if (defect == Defect::udp_checksum) frame[kUdpStart + 6] = frame[kUdpStart + 6] == 1 ? 2 : 1;
  return sealed(std::move(frame));
}

Bytes arp_request(const Station& from, std::uint32_t wanted_ip) {
  return arp_frame(1, from, {.ip = wanted_ip});
}

Bytes arp_reply(const Station& from, const Station& to) { return arp_frame(2, from, to); }

Inspection inspect(ByteView frame, const Station& from, const Station& to,
                   bool needs_udp_checksum) {
  Inspection result;
  if (frame.size() < kPaddedBytes + kFcsBytes) {
    result.violation = fmt::format("Ethernet frame length is {}, under 64 bytes", frame.size());
    return result;
  }
  const Rules rules{frame, result.violation};
  rules.field("destination MAC", 0, 6, to.mac);
  rules.field("source MAC", 6, 6, from.mac);
  if (read_big_endian(frame, 12, 2) == kArpType) {
    result.kind = Inspection::Kind::arp_reply;
    inspect_arp(rules, from, to);
  } else {
    result.kind = Inspection::Kind::udp;
    result.payload = inspect_udp(rules, from, to, needs_udp_checksum);
  }
  const std::size_t covered_bytes = frame.size() - kFcsBytes;
  rules.field("FCS", covered_bytes, kFcsBytes, fcs_as_big_endian(frame.first(covered_bytes)));
  return result;
}

}  // namespace daqloop::reference
