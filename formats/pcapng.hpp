#pragma once
#include <vector>

#include "daqloop/formats/binary_file.hpp"
#include "daqloop/formats/capture.hpp"

namespace daqloop::formats {

/// Reads pcapng, whose interfaces may differ in link layer and snap length. libpcap refuses those.
class PcapngReader {
 public:
  static bool is_pcapng(const std::filesystem::path& path);

  explicit PcapngReader(const std::filesystem::path& path) : file_(path) {}
  /// As CaptureReader::next().
  std::optional<CapturedPacket> next();

 private:
  struct Interface {
    std::uint64_t link_type = 0;
    std::uint64_t snap_bytes = 0;
    long double ns_per_tick = 1000;
    std::uint64_t offset_s = 0;
    bool has_fcs = false;
  };
  /// Returns its type, and leaves what lies between its two lengths in `body_`.
  std::uint64_t read_block();
  [[nodiscard]] ByteView part(std::size_t offset, std::size_t size_bytes) const;
  [[nodiscard]] std::uint64_t number(ByteView bytes) const;
  /// Empty if the options from `offset` on lack it.
  [[nodiscard]] ByteView option(std::size_t offset, std::uint64_t code) const;
  void add_interface();
  [[nodiscard]] const Interface& interface_at(std::uint64_t index) const;
  [[nodiscard]] LinkLayer link_of(const Interface& interface, bool has_fcs) const;
  [[nodiscard]] CapturedPacket timed_packet(std::size_t interface_bytes) const;
  [[nodiscard]] CapturedPacket simple_packet() const;

  BinaryFile file_;
  std::uint64_t block_offset_ = 0;
  std::uint64_t next_offset_ = 0;
  bool is_big_endian_ = false;
  Bytes block_;
  ByteView body_;
  std::vector<Interface> interfaces_;
};

}  // namespace daqloop::formats
