#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "daqloop/core/bytes.hpp"

namespace daqloop::formats {

enum class LinkLayer { ethernet, ethernet_with_fcs, linux_cooked, linux_cooked_v2, loopback, ip };

struct CapturedPacket {
  std::uint64_t time_ns = 0;
  LinkLayer link = LinkLayer::ethernet;
  ByteView bytes;
  bool cut = false;  ///< The capture kept less than the whole packet.
};

/// Reads a capture file packet by packet. It never reads ahead of the packet asked for, so it can
/// follow a CaptureWriter that has flushed that packet.
class CaptureReader {
 public:
  /// Throws InputError for a foreign file or an unknown link layer.
  explicit CaptureReader(const std::filesystem::path& path);
  ~CaptureReader();
  /// Nothing at the end; valid until the next call. Throws InputError for a damaged file.
  std::optional<CapturedPacket> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes Ethernet frames that end in their FCS to a pcap file with nanosecond times.
/// Throws MachineError if it cannot write.
class CaptureWriter {
 public:
  explicit CaptureWriter(const std::filesystem::path& path);
  ~CaptureWriter();
  void write(std::uint64_t time_ns, ByteView frame);
  void flush();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace daqloop::formats
