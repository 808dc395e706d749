#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "daqloop/core/bytes.hpp"

namespace daqloop::host {

struct ByteRange {
  std::size_t begin = 0;
  std::size_t end = 0;
  bool operator==(const ByteRange&) const = default;
};

/// What is known of a frame, apart from its bytes.
struct Frame {
  std::uint64_t number = 0;
  std::vector<ByteRange> received;        ///< In order, and not touching.
  std::optional<std::size_t> size_bytes;  ///< Absent if its end never came.
  std::uint64_t items_dropped_by_board = 0;

  [[nodiscard]] std::size_t received_bytes() const {
    std::size_t total = 0;
    for (const ByteRange& range : received) total += range.end - range.begin;
    return total;
  }
  /// Everything that the board sent is here.
  [[nodiscard]] bool complete() const { return size_bytes == received_bytes(); }
};

/// Lends the assembler memory, and takes it back filled. One thread only.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  /// Room for the largest frame. May wait for earlier frames to be processed.
  virtual MutableBytes acquire() = 0;
  /// Frames come in order. Outside `frame.received`, the memory holds stale bytes.
  virtual void deliver(Frame frame, MutableBytes memory) = 0;
  /// Gives memory back without a frame.
  virtual void release(MutableBytes memory) = 0;
};

}  // namespace daqloop::host
