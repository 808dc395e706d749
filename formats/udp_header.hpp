#pragma once
#include "daqloop/formats/capture.hpp"

namespace daqloop::formats {

struct UdpHeader {
  std::uint16_t destination_port = 0;
  std::size_t payload_bytes = 0;  ///< As it declares.
};

/// What a packet's UDP header says, even if the packet is cut or a checksum is wrong.
std::optional<UdpHeader> find_udp_header(const CapturedPacket& packet);

/// The IP source and destination, joined, of any fragment too. Empty if the packet has none.
ByteView find_addresses(const CapturedPacket& packet);

}  // namespace daqloop::formats
