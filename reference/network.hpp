#pragma once
#include <cstdint>
#include <string>

#include "daqloop/core/bytes.hpp"

namespace daqloop::reference {

struct Station {
  std::uint64_t mac = 0;
  std::uint32_t ip = 0;
  std::uint16_t port = 0;
};

enum class Defect { none, ip_checksum, udp_checksum, fragment };

// Frames run from the destination address to the FCS, padded to Ethernet's 64 bytes.
Bytes udp_frame(const Station& from, const Station& to, ByteView payload,
                Defect defect = Defect::none);
Bytes arp_request(const Station& from, std::uint32_t wanted_ip);
Bytes arp_reply(const Station& from, const Station& to);

struct Inspection {
  enum class Kind { unreadable, udp, arp_reply };
  Kind kind = Kind::unreadable;
  ByteView payload;       ///< Of a UDP frame, if its length can be told, even with a violation.
  std::string violation;  ///< The first field that is wrong, with the value found and expected.
};

/// Holds a frame against the Ethernet, ARP, IPv4 and UDP rules, for these two stations. Unless
/// `needs_udp_checksum`, that field may be 0 for none.
Inspection inspect(ByteView frame, const Station& from, const Station& to,
                   bool needs_udp_checksum = true);

}  // namespace daqloop::reference
