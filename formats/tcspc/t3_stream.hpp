#pragma once
#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "daqloop/formats/tcspc/picoquant_header.hpp"

namespace daqloop::formats::tcspc {

/// Where a .ptu file's records are, and how their bits are laid out.
struct T3Records {
  enum class Layout { picoharp, hydraharp_v1, hydraharp_v2 };

  Layout layout;
  std::string_view device;
  std::uint64_t offset;
  std::uint64_t count;

  /// How many values the delay field has.
  [[nodiscard]] std::size_t delays() const { return layout == Layout::picoharp ? 4096 : 32768; }
};

/// Throws InputError for T2 and unknown records, and for fewer than the header promises.
T3Records locate_records(const BinaryFile& file, const PicoQuantHeader& header,
                         std::vector<std::string>& warnings);

struct T3Event {
  enum class Kind { photon, marker, overflow, invalid };
  static constexpr std::size_t kChannels = 64;

  Kind kind;
  std::uint64_t sync;     ///< Laser periods since the start.
  std::uint32_t channel;  ///< A photon's detector, from 0; or a marker's mask.
  std::uint32_t delay;
};

/// One pass over the records, through a buffer of fixed size. Several may share a file.
class T3Stream {
 public:
  T3Stream(BinaryFile& file, const T3Records& records) : file_(file), records_(records) {}

  /// False at the end.
  [[gnu::always_inline]] bool next(T3Event& event) {
    if (position_ == buffer_.size() && !refill()) return false;
    const std::uint32_t word = buffer_[position_++];
    event = records_.layout == T3Records::Layout::picoharp ? picoharp(word) : hydraharp(word);
    return true;
  }

 private:
  using Kind = T3Event::Kind;

  bool refill();

  T3Event picoharp(std::uint32_t word) {
    const std::uint32_t channel = word >> 28;
    const std::uint32_t delay = (word >> 16) & 0xfff;
    const std::uint64_t sync = wrapped_syncs_ + (word & 0xffff);
    if (channel != 15)
      return {channel == 0 ? Kind::invalid : Kind::photon, sync, channel - 1, delay};
    if (delay != 0) return {Kind::marker, sync, delay & 15, 0};
    wrapped_syncs_ += 65536;
    return {Kind::overflow};
  }

  T3Event hydraharp(std::uint32_t word) {
    const std::uint32_t channel = (word >> 25) & 63;
    const std::uint64_t ticks = word & 1023;
    const std::uint64_t sync = wrapped_syncs_ + ticks;
    if (word >> 31 == 0) return {Kind::photon, sync, channel, (word >> 10) & 0x7fff};
    if (channel >= 1 && channel <= 15) return {Kind::marker, sync, channel, 0};
    if (channel != 63) return {Kind::invalid};
    const bool counts_wraps = records_.layout == T3Records::Layout::hydraharp_v2;
    wrapped_syncs_ += 1024 * (counts_wraps ? std::max<std::uint64_t>(ticks, 1) : 1);
    return {Kind::overflow};
  }

  BinaryFile& file_;
  T3Records records_;
  std::vector<std::uint32_t> buffer_;
  std::size_t position_ = 0;
  std::uint64_t loaded_ = 0;
  std::uint64_t wrapped_syncs_ = 0;
};

}  // namespace daqloop::formats::tcspc
