#pragma once
#include <span>
#include <vector>

#include "daqloop/reference/board_model.hpp"
#include "daqloop/testbench/loop/frame_book.hpp"

namespace daqloop::testbench {

/// Runs the board model over stimulus, and enters what it sends in the frame book.
class Expectation {
 public:
  Expectation(reference::BoardModel& model, std::size_t cycle_bytes, FrameBook& frames)
      : model_(model), cycle_bytes_(cycle_bytes), frames_(frames) {}

  /// `dropped_cycles` are in order, and count from the start of `stimulus`.
  std::vector<Bytes> play(ByteView stimulus, std::span<const std::uint64_t> dropped_cycles = {}) {
    std::vector<Bytes> payloads;
    for (std::size_t cycle = 0; cycle < stimulus.size() / cycle_bytes_; ++cycle) {
      const bool dropped = !dropped_cycles.empty() && dropped_cycles.front() == cycle;
      if (dropped) dropped_cycles = dropped_cycles.subspan(1);
      model_.take(stimulus.subspan(cycle * cycle_bytes_, cycle_bytes_), dropped, payloads);
    }
    return booked(std::move(payloads));
  }

  std::vector<Bytes> stop() {
    std::vector<Bytes> payloads;
    model_.stop(payloads);
    return booked(std::move(payloads));
  }

 private:
  std::vector<Bytes> booked(std::vector<Bytes> payloads) {
    for (const Bytes& payload : payloads) frames_.add(model_.read(payload).value());
    return payloads;
  }

  reference::BoardModel& model_;
  std::size_t cycle_bytes_;
  FrameBook& frames_;
};

}  // namespace daqloop::testbench
