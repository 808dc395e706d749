#include "daqloop/formats/pcapng.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "daqloop/core/files.hpp"

namespace daqloop::formats {
namespace {

constexpr std::uint64_t kSection = 0x0a0d'0d0a;
constexpr std::uint64_t kInterface = 1;
constexpr std::uint64_t kOldPacket = 2;
constexpr std::uint64_t kSimplePacket = 3;
constexpr std::uint64_t kPacket = 6;
constexpr std::uint64_t kByteOrderMark = 0x1a2b'3c4d;
constexpr std::size_t kEmptyBlockBytes = 12;
constexpr std::size_t kLongestBlockBytes = 16 << 20;
constexpr std::size_t kMostInterfaces = 65536;

std::size_t padded(std::size_t size_bytes) { return (size_bytes + 3) / 4 * 4; }

}  // namespace

bool PcapngReader::is_pcapng(const std::filesystem::path& path) {
  std::array<char, 4> start{};
  open_input(path).read(start.data(), start.size());
  return std::bit_cast<std::uint32_t>(start) == kSection;
}

std::optional<CapturedPacket> PcapngReader::next() {
  while (next_offset_ < file_.size_bytes()) {
    switch (read_block()) {
      case kSection:
        if (const std::uint64_t version = number(part(4, 2)); version != 1)
          throw file_.error(block_offset_, "version {} of pcapng is not supported", version);
        interfaces_.clear();
        break;
      case kInterface: add_interface(); break;
      case kOldPacket: return timed_packet(2);
      case kPacket: return timed_packet(4);
      case kSimplePacket: return simple_packet();
      default: break;
    }
  }
  return std::nullopt;
}

std::uint64_t PcapngReader::read_block() {
  block_offset_ = next_offset_;
  block_.resize(kEmptyBlockBytes);
  file_.read_into(block_offset_, block_, "a block's header");
  const auto word = [&](std::size_t offset) { return number(ByteView(block_).subspan(offset, 4)); };
  if (word(0) == kSection) {
    is_big_endian_ = block_[8] == kByteOrderMark >> 24;
    if (word(8) != kByteOrderMark)
      throw file_.error(block_offset_, "the section header has no byte-order mark");
  }
  const std::uint64_t size_bytes = word(4);
  if (size_bytes < kEmptyBlockBytes || size_bytes > kLongestBlockBytes || size_bytes % 4 != 0)
    throw file_.error(block_offset_, "a block cannot have {} bytes", size_bytes);
  block_.resize(size_bytes);
  file_.read_into(block_offset_ + kEmptyBlockBytes, MutableBytes(block_).subspan(kEmptyBlockBytes),
                  "a block");
  if (word(size_bytes - 4) != size_bytes)
    throw file_.error(block_offset_, "the lengths at a block's two ends differ");
  next_offset_ += size_bytes;
  body_ = ByteView(block_).subspan(8, size_bytes - kEmptyBlockBytes);
  return word(0);
}

ByteView PcapngReader::part(std::size_t offset, std::size_t size_bytes) const {
  if (offset + size_bytes > body_.size())
    throw file_.error(block_offset_, "a block is shorter than what it holds");
  return body_.subspan(offset, size_bytes);
}

std::uint64_t PcapngReader::number(ByteView bytes) const {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value = value << 8 | bytes[is_big_endian_ ? i : bytes.size() - 1 - i];
  return value;
}

ByteView PcapngReader::option(std::size_t offset, std::uint64_t code) const {
  while (offset < body_.size() && number(part(offset, 2)) != 0) {
    const ByteView value = part(offset + 4, number(part(offset + 2, 2)));
    if (number(part(offset, 2)) == code) return value;
    offset += 4 + padded(value.size());
  }
  return {};
}

void PcapngReader::add_interface() {
  constexpr std::size_t kOptions = 8;
  constexpr std::uint64_t kResolution = 9;
  constexpr std::uint64_t kFcsLength = 13;
  constexpr std::uint64_t kTimeOffset = 14;
  if (interfaces_.size() == kMostInterfaces)
    throw file_.error(block_offset_, "a section has over {} interfaces", kMostInterfaces);
  Interface interface {
    .link_type = number(part(0, 2)), .snap_bytes = number(part(4, 4)),
    .offset_s = number(option(kOptions, kTimeOffset)),
    .has_fcs = number(option(kOptions, kFcsLength)) != 0
  };
  if (const ByteView resolution = option(kOptions, kResolution); !resolution.empty()) {
    const long double base = (resolution[0] & 0x80) != 0 ? 2 : 10;
    interface.ns_per_tick = 1e9L / std::pow(base, resolution[0] & 0x7f);
  }
  interfaces_.push_back(interface);
}

const PcapngReader::Interface& PcapngReader::interface_at(std::uint64_t index) const {
  if (index >= interfaces_.size())
    throw file_.error(block_offset_, "a packet of interface {}, which is not described", index);
  return interfaces_[index];
}

LinkLayer PcapngReader::link_of(const Interface& interface, bool has_fcs) const {
  switch (interface.link_type) {
    case 1: return has_fcs ? LinkLayer::ethernet_with_fcs : LinkLayer::ethernet;
    case 113: return LinkLayer::linux_cooked;
    case 276: return LinkLayer::linux_cooked_v2;
    case 0:
    case 108: return LinkLayer::loopback;
    case 101:
    case 228:
    case 229: return LinkLayer::ip;
    default:
      throw file_.error(block_offset_,
                        "link type {} is not supported, only Ethernet, Linux cooked, loopback and "
                        "raw IP; keep one interface with: tshark -r FILE -Y frame.interface_id==N "
                        "-w one.pcapng",
                        interface.link_type);
  }
}

CapturedPacket PcapngReader::timed_packet(std::size_t interface_bytes) const {
  constexpr std::size_t kData = 20;
  constexpr std::uint64_t kFlags = 2;
  constexpr std::uint64_t kFcsLengthInFlags = 0x1e0;
  const Interface& interface = interface_at(number(part(0, interface_bytes)));
  const std::uint64_t ticks = number(part(4, 4)) << 32 | number(part(8, 4));
  const ByteView bytes = part(kData, number(part(12, 4)));
  const std::uint64_t flags = number(option(kData + padded(bytes.size()), kFlags));
  const long double time_ns = std::min(ticks * interface.ns_per_tick, 0x1p63L);
  return {.time_ns = static_cast<std::uint64_t>(time_ns) + interface.offset_s * 1'000'000'000,
          .link = link_of(interface, interface.has_fcs || (flags & kFcsLengthInFlags) != 0),
          .bytes = bytes,
          .cut = bytes.size() < number(part(16, 4))};
}

CapturedPacket PcapngReader::simple_packet() const {
  const Interface& interface = interface_at(0);
  const std::uint64_t whole_bytes = number(part(0, 4));
  const bool is_cut = interface.snap_bytes != 0 && interface.snap_bytes < whole_bytes;
  return {.link = link_of(interface, interface.has_fcs),
          .bytes = part(4, is_cut ? interface.snap_bytes : whole_bytes),
          .cut = is_cut};
}

}  // namespace daqloop::formats
