#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "daqloop/core/bytes.hpp"

namespace daqloop::host {

/// An unsigned number in a datagram's header.
struct Field {
  std::size_t offset_bytes = 0;
  std::size_t width_bytes = 0;  ///< Up to 8. A field of no width reads as 0.

  /// `count` steps on from `value`, for a counter that wraps at this width.
  [[nodiscard]] std::uint64_t advance(std::uint64_t value, std::int64_t count) const;
  /// The shortest way from `from` to `to`, for such a counter.
  [[nodiscard]] std::int64_t distance(std::uint64_t from, std::uint64_t to) const;
};

struct Header {
  bool is_end = false;  ///< An end of frame, which has no body.
  std::uint64_t stream = 0;
  std::uint64_t frame = 0;
  std::uint64_t sequence = 0;      ///< In an end: that of the next data datagram.
  std::uint64_t offset_bytes = 0;  ///< Of the body in its frame. In an end: the frame's size.
  std::uint64_t dropped_items = 0;
};

/// Where a chain's wire format keeps what the receiver needs.
struct HeaderLayout {
  struct Constant {
    Field field;
    std::uint64_t value = 0;
  };

  std::size_t size_bytes = 0;
  std::endian order = std::endian::big;
  std::vector<Constant> constants;  ///< Magic numbers and versions.
  Field type;
  std::uint64_t data_type = 0;
  std::uint64_t end_type = 0;
  std::optional<std::uint64_t> acknowledgement_type;  ///< Absent if ends need no answer.
  Field stream;
  Field frame;
  Field sequence;
  Field offset;  ///< In items.
  Field dropped;
  std::size_t item_bytes = 1;

  [[nodiscard]] std::uint64_t read(const Field& field, ByteView header) const;
  /// Nothing if a datagram of `datagram_bytes` that starts with `start` is malformed.
  [[nodiscard]] std::optional<Header> parse(ByteView start, std::size_t datagram_bytes) const;
  /// The answer to an end of frame: its header, with another type. Empty if none is due.
  [[nodiscard]] Bytes acknowledgement(ByteView end) const;
};

}  // namespace daqloop::host
