#include "daqloop/host/capture_transport.hpp"

#include <algorithm>

namespace daqloop::host {

Transport::Batch CaptureTransport::receive(std::span<Landing> landings, std::chrono::milliseconds) {
  Batch batch;
  while (batch.count < landings.size() && packets_read_ < packet_limit_) {
    const std::optional<formats::CapturedPacket> packet = reader_.next();
    if (!packet) {
      batch.ended = true;
      break;
    }
    ++packets_read_;
    time_ = std::chrono::nanoseconds(packet->time_ns);
    const std::optional<formats::UdpDatagram> datagram = decoder_.decode(*packet);
    if (!datagram) continue;
    if (std::find(ports_.begin(), ports_.end(), datagram->destination_port) == ports_.end()) {
      ++for_other_ports_;
    } else {
      landings[batch.count++].fill(datagram->payload);
    }
  }
  return batch;
}

}  // namespace daqloop::host
