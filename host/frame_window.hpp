#pragma once
#include <chrono>
#include <deque>

#include "daqloop/host/counters.hpp"
#include "daqloop/host/frame.hpp"
#include "daqloop/host/header.hpp"

namespace daqloop::host {

using Time = std::chrono::nanoseconds;

/// The run of consecutive frames that are being filled. They close in order: when complete, a
/// timeout after their end or a later frame was seen, or to make room.
class FrameWindow {
 public:
  FrameWindow(Field counter, std::size_t capacity, Time timeout, FrameSink& sink,
              AssemblyCounters& counters)
      : counter_(counter),
        capacity_(capacity),
        timeout_(timeout),
        sink_(sink),
        counters_(counters) {}

  /// Closes every frame, and goes on from `number`. Unless `from_its_start`, that frame is
  /// discarded if its first bytes never come.
  void restart(std::uint64_t number, bool from_its_start);
  /// Opens frames up to `number`, which must not have been closed.
  void reach(std::uint64_t number, Time now);
  /// Into an open frame. Bytes that are already in their place are not copied.
  void add_data(const Header& header, ByteView body);
  void add_end(const Header& header, Time now);
  void close_due(Time now);
  void close_all();

  /// Negative for a closed frame, 0 for the oldest that is not.
  [[nodiscard]] std::int64_t position(std::uint64_t number) const {
    return counter_.distance(oldest_, number);
  }
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(open_.size()); }

  /// The unfilled memory after the newest data; empty if no more is expected there.
  [[nodiscard]] MutableBytes frontier() const;
  [[nodiscard]] bool is_at_frontier(const Header& header) const;

 private:
  struct OpenFrame {
    Frame frame;
    MutableBytes memory;
    std::uint64_t datagrams = 0;
    std::optional<Time> deadline;

    [[nodiscard]] std::size_t filled_end() const {
      return frame.received.empty() ? 0 : frame.received.back().end;
    }
  };
  void close_oldest();

  Field counter_;
  std::size_t capacity_;
  Time timeout_;
  FrameSink& sink_;
  AssemblyCounters& counters_;
  std::deque<OpenFrame> open_;
  std::uint64_t oldest_ = 0;
  bool oldest_may_be_partial_ = false;
};

}  // namespace daqloop::host
