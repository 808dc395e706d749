#pragma once
#include <filesystem>
#include <vector>

#include "daqloop/formats/capture.hpp"
#include "daqloop/formats/udp_decoder.hpp"
#include "daqloop/host/transport.hpp"

namespace daqloop::host {

/// The datagrams that a pcap file holds for the given ports. Replies go nowhere.
class CaptureTransport : public Transport {
 public:
  CaptureTransport(const std::filesystem::path& file, std::vector<std::uint16_t> ports)
      : reader_(file), ports_(std::move(ports)) {}

  Batch receive(std::span<Landing> landings, std::chrono::milliseconds timeout) override;
  void reply(std::size_t, ByteView) override {}

  /// For a file that is still being written: read no further than this many packets in all.
  void limit_to(std::uint64_t packets) { packet_limit_ = packets; }

  /// When the last packet read was captured.
  [[nodiscard]] std::chrono::nanoseconds time() const { return time_; }
  [[nodiscard]] const formats::DecoderCounters& packets() const { return decoder_.counters(); }
  [[nodiscard]] std::uint64_t for_other_ports() const { return for_other_ports_; }

 private:
  formats::CaptureReader reader_;
  formats::UdpDecoder decoder_;
  std::vector<std::uint16_t> ports_;
  std::uint64_t packets_read_ = 0;
  std::uint64_t packet_limit_ = UINT64_MAX;
  std::uint64_t for_other_ports_ = 0;
  std::chrono::nanoseconds time_{0};
};

}  // namespace daqloop::host
