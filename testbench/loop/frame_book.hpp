#pragma once
#include <deque>

#include "daqloop/host/frame.hpp"
#include "daqloop/reference/board_model.hpp"
#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench {

/// The frames that the model says were sent, kept until the host has shown its own.
class FrameBook {
 public:
  /// In the order of sending.
  void add(const reference::Payload& payload);
  /// The link lost or corrupted this data datagram.
  void lose(const reference::Payload& payload);

  /// The model's bytes for the parts of the frame that the host says it has, joined. Checks what
  /// the host says of the frame, too.
  Bytes take(const host::Frame& frame);

  /// Frames that the host never showed count against it.
  Check conclude();

 private:
  struct Entry {
    std::uint32_t number = 0;
    Bytes data;
    bool ended = false;
    std::uint64_t dropped_items = 0;
    std::vector<host::ByteRange> lost;
  };
  void compare(const host::Frame& frame, const Entry& entry);
  void skip_oldest();

  std::deque<Entry> entries_;
  Comparison flags_{"frames_flagged", CheckKind::accounting,
                    "each frame came once, in order, and complete only if nothing of it was lost"};
};

}  // namespace daqloop::testbench
