#pragma once
#include <cstdint>
#include <memory>
#include <optional>

#include "daqloop/formats/capture.hpp"

namespace daqloop::formats {

struct UdpDatagram {
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  ByteView payload;
};

/// Every packet given to the decoder lands in exactly one of the first eight.
struct DecoderCounters {
  std::uint64_t datagrams = 0;  ///< The packet gave a datagram, or completed one.
  std::uint64_t fragments = 0;  ///< A piece of a datagram that is not yet whole.
  std::uint64_t not_udp = 0;
  std::uint64_t cut = 0;  ///< Needed bytes are missing from the capture.
  std::uint64_t malformed = 0;
  std::uint64_t bad_fcs = 0;
  std::uint64_t bad_ip_checksum = 0;
  std::uint64_t bad_udp_checksum = 0;

  /// Of `datagrams`: sent with no UDP checksum, or captured before the card filled one in.
  std::uint64_t unverified_datagrams = 0;
  /// Of `fragments`: given up on, since the rest of their datagram never came.
  std::uint64_t abandoned_fragments = 0;
};

/// Does a network card's and a kernel's work on captured or simulated packets, in bounded memory.
///
/// A capture on the sending machine or on loopback sees packets before the card has filled in their
/// checksums. Two exact signs of that are accepted: a UDP checksum that equals the sum of the
/// pseudo-header alone, and an IPv4 header checksum of 0. A frame with its FCS has been on the
/// wire, so it gets no such allowance, and neither does a fragment's UDP checksum.
class UdpDecoder {
 public:
  UdpDecoder();
  ~UdpDecoder();
  /// The payload is valid as long as the packet, and until the next call. Never throws.
  std::optional<UdpDatagram> decode(const CapturedPacket& packet);
  [[nodiscard]] const DecoderCounters& counters() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace daqloop::formats
