// Frames as the standards describe them, written byte by byte.
#pragma once
#include <zlib.h>

#include <cstdint>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/random.hpp"

namespace daqloop::test {

struct Endpoint {
  std::uint64_t mac;
  std::uint32_t ip;
  std::uint16_t port;
};

constexpr Endpoint kBoard{0x02'11'22'33'44'55, 0xC0'00'02'0A, 50'001};
constexpr Endpoint kHost{0x06'A1'B2'C3'D4'E5, 0xC6'33'64'F7, 60'123};
constexpr std::uint64_t kBroadcast = 0xFFFF'FFFF'FFFF;

constexpr std::size_t kIpAt = 14, kIpChecksumAt = 24, kUdpAt = 34, kUdpChecksumAt = 40;
constexpr std::size_t kPayloadAt = 42;

inline void put(Bytes& bytes, std::uint64_t value, int size) {
  while (size-- > 0) bytes.push_back(static_cast<std::uint8_t>(value >> 8 * size));
}

inline void put16_at(Bytes& bytes, std::size_t at, std::uint32_t value) {
  bytes.at(at) = static_cast<std::uint8_t>(value >> 8);
  bytes.at(at + 1) = static_cast<std::uint8_t>(value);
}

inline std::uint32_t get(const Bytes& bytes, std::size_t at, int size) {
  std::uint32_t value = 0;
  for (int i = 0; i < size; ++i) value = value << 8 | bytes.at(at + i);
  return value;
}

inline Bytes random_bytes(Random& random, std::size_t size) {
  Bytes bytes(size);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
  return bytes;
}

inline std::uint32_t plain_sum(const Bytes& bytes, std::size_t begin, std::size_t end) {
  std::uint32_t sum = 0;
  for (std::size_t i = begin; i < end; ++i) sum += (i - begin) % 2 == 0 ? bytes[i] << 8 : bytes[i];
  return sum;
}

inline std::uint32_t internet_checksum(std::uint32_t sum) {
  while (sum > 0xFFFF) sum = (sum >> 16) + (sum & 0xFFFF);
  return 0xFFFF - sum;
}

/// Sets both checksums of an unpadded frame.
inline Bytes with_checksums(Bytes frame) {
  put16_at(frame, kIpChecksumAt, 0);
  put16_at(frame, kIpChecksumAt, internet_checksum(plain_sum(frame, kIpAt, kUdpAt)));
  put16_at(frame, kUdpChecksumAt, 0);
  const std::uint32_t pseudo_header = plain_sum(frame, 26, kUdpAt) + 17 + get(frame, 38, 2);
  const std::uint32_t udp =
      internet_checksum(pseudo_header + plain_sum(frame, kUdpAt, frame.size()));
  put16_at(frame, kUdpChecksumAt, udp == 0 ? 0xFFFF : udp);
  return frame;
}

inline Bytes with_fcs(Bytes frame) {
  const auto fcs = crc32_z(0, frame.data(), frame.size());
  for (int i = 0; i < 4; ++i) frame.push_back(static_cast<std::uint8_t>(fcs >> 8 * i));
  return frame;
}

inline Bytes finished(Bytes frame) {
  if (frame.size() < 60) frame.resize(60);
  return with_fcs(frame);
}

/// Without padding and FCS.
inline Bytes bare_udp(const Endpoint& from, const Endpoint& to, const Bytes& payload) {
  Bytes frame;
  put(frame, to.mac, 6);
  put(frame, from.mac, 6);
  put(frame, 0x0800'4500, 4);
  put(frame, 28 + payload.size(), 2);
  put(frame, 0x0000'4000'40'11'0000, 8);  // Identification, don't fragment, TTL, UDP, checksum.
  put(frame, from.ip, 4);
  put(frame, to.ip, 4);
  put(frame, from.port, 2);
  put(frame, to.port, 2);
  put(frame, 8 + payload.size(), 2);
  put(frame, 0, 2);
  frame.insert(frame.end(), payload.begin(), payload.end());
  return with_checksums(frame);
}

inline Bytes udp_frame(const Endpoint& from, const Endpoint& to, const Bytes& payload) {
  return finished(bare_udp(from, to, payload));
}

inline Bytes arp_frame(int operation, std::uint64_t destination, const Endpoint& sender,
                       const Endpoint& target) {
  Bytes frame;
  put(frame, destination, 6);
  put(frame, sender.mac, 6);
  put(frame, 0x0806'0001'0800'0604, 8);
  put(frame, operation, 2);
  for (const Endpoint& endpoint : {sender, target}) {
    put(frame, endpoint.mac, 6);
    put(frame, endpoint.ip, 4);
  }
  return finished(frame);
}

inline Bytes arp_request() { return arp_frame(1, kBroadcast, kHost, {0, kBoard.ip, 0}); }
inline Bytes arp_reply() { return arp_frame(2, kHost.mac, kBoard, kHost); }

}  // namespace daqloop::test
