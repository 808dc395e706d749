#pragma once
#include <deque>
#include <map>
#include <optional>

#include "daqloop/sim/messages.hpp"
#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/loop/uplink.hpp"

namespace daqloop::testbench {

/// Follows each end of frame, through its resends, to its acknowledgement.
class Handshakes {
 public:
  explicit Handshakes(std::uint64_t resend_ps) : resend_ps_(resend_ps) {}

  /// Call this for every frame that leaves the board, before either of the next two.
  void observe_departure(const sim::Departure& departure);
  /// Whether the frame that just left repeats an earlier end, byte for byte. If so, times it.
  bool observe_resend(ByteView payload);
  void observe_first_end(std::uint32_t frame, ByteView payload);
  /// True if this is the first sound acknowledgement of its end.
  bool observe_answer(const HostFrame& answer, const sim::Fate& fate);

  [[nodiscard]] std::uint64_t unacknowledged() const { return unacknowledged_.size(); }
  /// Which end that is, and what the board last heard of it; empty if there is none.
  [[nodiscard]] std::string first_unacknowledged() const;
  [[nodiscard]] const Comparison& intervals() const { return intervals_; }

 private:
  struct Sending {
    std::uint64_t start_ps = 0;
    bool waited = false;  ///< The link was not free, so it may have been due earlier.
  };
  struct End {
    Bytes payload;
    Sending last;
  };

  std::uint64_t resend_ps_;
  std::uint64_t link_free_ps_ = 0;
  Sending latest_;
  std::deque<End> recent_;
  std::map<std::uint32_t, const char*> unacknowledged_;  // With the last impostor's flaw.
  Comparison intervals_{"resend_interval", CheckKind::protocol,
                        "on a free link, resends are RESEND_CYCLES apart"};
};

}  // namespace daqloop::testbench
