#pragma once
#include <fstream>
#include <map>
#include <vector>

#include "daqloop/core/files.hpp"
#include "daqloop/formats/udp_decoder.hpp"

namespace daqloop::formats {

/// The sound UDP datagrams of a capture. Throws InputError as CaptureReader does.
class DatagramReader {
 public:
  struct Counts {
    std::uint64_t packets = 0;
    std::uint64_t udp_datagrams = 0;  ///< To any port; cut and corrupted ones too.
    std::uint64_t declared_payload_bytes = 0;
    /// By destination port: cut, corrupted, of a wrong length, or still short of a fragment.
    std::map<std::uint16_t, std::uint64_t> damaged;
  };

  /// It gives those to `ports`, or all if there are none.
  explicit DatagramReader(const std::filesystem::path& path, std::vector<std::uint16_t> ports = {})
      : reader_(path), ports_(std::move(ports)) {}

  /// Nothing at the end; valid until the next call.
  std::optional<UdpDatagram> next();
  /// Of the last packet.
  [[nodiscard]] std::uint64_t time_ns() const { return time_ns_; }
  /// Those of the last datagram, as find_addresses() gives them. Valid as long as it is.
  [[nodiscard]] ByteView addresses() const { return addresses_; }
  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] const DecoderCounters& packets() const { return decoder_.counters(); }

 private:
  CaptureReader reader_;
  UdpDecoder decoder_;
  std::vector<std::uint16_t> ports_;
  Counts counts_;
  std::uint64_t time_ns_ = 0;
  ByteView addresses_;
};

/// Stores payloads as a pcap file of IPv4 packets from and to 127.0.0.1, with no UDP checksum. The
/// file appears whole or not at all. Throws MachineError if it cannot write.
class DatagramWriter {
 public:
  explicit DatagramWriter(const std::filesystem::path& path);

  /// The payload is the first `size_bytes` of the parts, joined.
  void write(std::uint64_t time_ns, std::uint16_t port, std::span<const ByteView> parts,
             std::size_t size_bytes);
  void commit();

 private:
  void put(const void* data, std::size_t size_bytes);
  void check() const;

  std::string name_;
  PendingFile file_;
  std::vector<char> buffer_;
  std::ofstream stream_;
};

}  // namespace daqloop::formats
