#include "daqloop/formats/datagram_file.hpp"

#include <arpa/inet.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "daqloop/core/error.hpp"
#include "daqloop/formats/udp_header.hpp"

namespace daqloop::formats {
namespace {

std::uint64_t damaged_packets(const DecoderCounters& packets) {
  return packets.cut + packets.malformed + packets.bad_fcs + packets.bad_ip_checksum +
         packets.bad_udp_checksum;
}

// IPv4's and UDP's, in the order of the wire.
std::array<std::uint16_t, 14> headers(std::uint16_t port, std::size_t payload_bytes) {
  const auto length = [&](std::size_t more) {
    return static_cast<std::uint16_t>(payload_bytes + more);
  };
  std::array<std::uint16_t, 14> words{0x4500, length(28), 0, 0x4000, 0x4011, 0,         0x7f00,
                                      1,      0x7f00,     1, port,   port,   length(8), 0};
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < 10; ++i) sum += words[i];
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  words[5] = static_cast<std::uint16_t>(~sum);
  for (std::uint16_t& word : words) word = htons(word);
  return words;
}

}  // namespace

std::optional<UdpDatagram> DatagramReader::next() {
  while (const std::optional<CapturedPacket> packet = reader_.next()) {
    ++counts_.packets;
    time_ns_ = packet->time_ns;
    const DecoderCounters before = packets();
    if (const std::optional<UdpDatagram> datagram = decoder_.decode(*packet)) {
      ++counts_.udp_datagrams;
      counts_.declared_payload_bytes += datagram->payload.size();
      addresses_ = find_addresses(*packet);
      if (before.fragments > 0 && !find_udp_header(*packet)) {
        std::uint64_t& damaged = counts_.damaged[datagram->destination_port];
        if (damaged > 0) --damaged;  // Its first fragment had been counted.
      }
      if (ports_.empty() || std::ranges::count(ports_, datagram->destination_port) > 0)
        return datagram;
    } else if (packets().fragments > before.fragments) {
      if (const std::optional<UdpHeader> header = find_udp_header(*packet))
        ++counts_.damaged[header->destination_port];
    } else if (damaged_packets(packets()) > damaged_packets(before)) {
      const std::optional<UdpHeader> header = find_udp_header(*packet);
      // The fragment that completes a corrupted datagram need not have its header.
      if (header || packets().bad_udp_checksum > before.bad_udp_checksum) ++counts_.udp_datagrams;
      if (!header) continue;
      counts_.declared_payload_bytes += header->payload_bytes;
      ++counts_.damaged[header->destination_port];
    }
  }
  return std::nullopt;
}

DatagramWriter::DatagramWriter(const std::filesystem::path& path)
    : name_(path.string()), file_(path), buffer_(1 << 20) {
  constexpr std::uint32_t kRawIp = 101;
  stream_.rdbuf()->pubsetbuf(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
  stream_.open(file_.temporary_path(), std::ios::binary);
  const pcap_file_header header{.magic = 0xa1b23c4d,  // Times are in nanoseconds.
                                .version_major = PCAP_VERSION_MAJOR,
                                .version_minor = PCAP_VERSION_MINOR,
                                .snaplen = 65535,
                                .linktype = kRawIp};
  put(&header, sizeof header);
}

void DatagramWriter::write(std::uint64_t time_ns, std::uint16_t port,
                           std::span<const ByteView> parts, std::size_t size_bytes) {
  constexpr std::uint64_t kNsPerSecond = 1'000'000'000;
  const auto words = headers(port, size_bytes);
  const auto length = static_cast<std::uint32_t>(sizeof words + size_bytes);
  const std::array<std::uint32_t, 4> record{static_cast<std::uint32_t>(time_ns / kNsPerSecond),
                                            static_cast<std::uint32_t>(time_ns % kNsPerSecond),
                                            length, length};
  put(record.data(), sizeof record);
  put(words.data(), sizeof words);
  for (const ByteView part : parts) {
    const std::size_t count = std::min(part.size(), size_bytes);
    put(part.data(), count);
    size_bytes -= count;
  }
}

void DatagramWriter::commit() {
  stream_.close();
  check();
  file_.commit();
}

void DatagramWriter::put(const void* data, std::size_t size_bytes) {
  stream_.write(static_cast<const char*>(data), static_cast<std::streamsize>(size_bytes));
  check();
}

void DatagramWriter::check() const {
  if (!stream_) throw MachineError("{}: cannot write: {}", name_, std::strerror(errno));
}

}  // namespace daqloop::formats
