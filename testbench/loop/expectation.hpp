#pragma once
#include <functional>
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

  /// `dropped_cycles` are in order, and count from the start of `stimulus`. `made_more` is called
  /// after each cycle in which made_items() rose.
  std::vector<Bytes> play(ByteView stimulus, std::span<const std::uint64_t> dropped_cycles = {},
                          const std::function<void(std::size_t cycle)>& made_more = {}) {
    std::vector<Bytes> payloads;
    for (std::size_t cycle = 0; cycle < stimulus.size() / cycle_bytes_; ++cycle) {
      const bool dropped = !dropped_cycles.empty() && dropped_cycles.front() == cycle;
      if (dropped) dropped_cycles = dropped_cycles.subspan(1);
      const std::size_t booked = payloads.size();
      model_.take(stimulus.subspan(cycle * cycle_bytes_, cycle_bytes_), dropped, payloads);
      const std::uint64_t before = made_items_;
      book(std::span(payloads).subspan(booked));
      if (made_items_ > before && made_more) made_more(cycle);
    }
    return payloads;
  }

  std::vector<Bytes> stop() {
    std::vector<Bytes> payloads;
    model_.stop(payloads);
    book(payloads);
    return payloads;
  }

  /// In payloads; or, of a model that follows its board, in what waits to be sent too.
  [[nodiscard]] std::uint64_t made_items() const { return made_items_; }

 private:
  void book(std::span<const Bytes> payloads) {
    for (const Bytes& bytes : payloads) {
      const reference::Payload payload = model_.read(bytes).value();
      frames_.add(payload);
      items_in_payloads_ += payload.items;
    }
    made_items_ = items_in_payloads_ > 0 ? items_in_payloads_ : model_.made_items(0);
  }

  reference::BoardModel& model_;
  std::size_t cycle_bytes_;
  FrameBook& frames_;
  std::uint64_t items_in_payloads_ = 0;
  std::uint64_t made_items_ = 0;
};

}  // namespace daqloop::testbench
