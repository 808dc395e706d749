#pragma once
#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <vector>

#include "daqloop/core/random.hpp"
#include "daqloop/host/receiver.hpp"
#include "daqloop/host/tcspc/wire.hpp"
#include "daqloop/reference/tcspc/board_model.hpp"

namespace daqloop::test {

/// Random readings, and the datagrams that the board's model makes of them.
struct Stream {
  Stream(const reference::tcspc::BoardSettings& settings, std::size_t frame_count,
         std::uint64_t seed = 1) {
    Random random(seed, "stream");
    reference::tcspc::CameraBoardModel board(settings);
    frames.resize(frame_count);
    for (Bytes& frame : frames) {
      for (std::uint32_t reading = 0; reading < settings.readings_per_frame; ++reading) {
        Bytes cycle(16);
        for (int byte = 0; byte < 3; ++byte) cycle[byte] = static_cast<std::uint8_t>(random.bits());
        cycle[15] = 1;
        frame.insert(frame.end(), {cycle[2], cycle[1], cycle[0]});
        board.take(cycle, false, datagrams);
      }
    }
  }

  std::vector<Bytes> frames;
  std::vector<Bytes> datagrams;
};

/// Keeps a copy of each frame, and hands out memory full of stale bytes.
class RecordingSink : public host::FrameSink {
 public:
  struct Delivered {
    host::Frame frame;
    Bytes memory;
  };

  explicit RecordingSink(std::size_t slot_bytes) : slot_bytes_(slot_bytes) {}

  MutableBytes acquire() override {
    most_lent = std::max(most_lent, lent_.size() + 1);
    return lent_.emplace_back(slot_bytes_, 0xee);
  }
  void deliver(host::Frame frame, MutableBytes memory) override {
    delivered.push_back({std::move(frame), Bytes(memory.begin(), memory.end())});
    release(memory);
  }
  void release(MutableBytes memory) override {
    EXPECT_EQ(lent_.remove_if([&](const Bytes& slot) { return slot.data() == memory.data(); }), 1U);
  }

  std::vector<Delivered> delivered;
  std::size_t most_lent = 0;

 private:
  std::size_t slot_bytes_;
  std::list<Bytes> lent_;
};

inline host::ReceiverSettings receiver_settings(const reference::tcspc::BoardSettings& board) {
  return {.layout = host::tcspc::header_layout(),
          .stream = board.stream,
          .assembly =
              host::AssemblySettings{.max_frame_bytes = std::size_t{3} * board.readings_per_frame,
                                     .start = {{board.first_frame, board.first_sequence}}}};
}

}  // namespace daqloop::test
