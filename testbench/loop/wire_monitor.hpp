#pragma once
#include <deque>
#include <optional>

#include "daqloop/reference/board_model.hpp"
#include "daqloop/sim/messages.hpp"
#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/loop/frame_book.hpp"
#include "daqloop/testbench/loop/handshakes.hpp"
#include "daqloop/testbench/loop/latency.hpp"
#include "daqloop/testbench/loop/ledger.hpp"
#include "daqloop/testbench/loop/session.hpp"

namespace daqloop::testbench {

/// "frame 3, sequence 7" or "frame 3, its end", for messages.
std::string name_of(const reference::Payload& payload);

/// Judges each frame that leaves the board: against the network's rules, against the order of the
/// stream, and bit for bit against the model.
class WireMonitor {
 public:
  WireMonitor(reference::BoardModel& model, FrameBook& frames, const reference::Station& board,
              std::uint64_t resend_ps)
      : model_(model), frames_(frames), board_(board), handshakes_(resend_ps) {}

  void expect(std::vector<Bytes> payloads);
  /// Returns the frame's UDP payload, if it has one.
  ByteView observe(const sim::Departure& departure);
  void observe(const HostFrame& sent, const sim::Fate& fate);

  [[nodiscard]] bool failed() const {
    return rules_.failed() || order_.failed() || bytes_.failed() ||
           handshakes_.intervals().failed();
  }
  /// The model has data that the board has yet to send.
  [[nodiscard]] bool awaits_data() const { return !expected_.empty() || model_.owes_data(); }
  [[nodiscard]] std::string awaited_data() const;
  /// Rises with each payload that is sent, or acknowledged, for the first time.
  [[nodiscard]] std::uint64_t progress() const { return progress_; }
  [[nodiscard]] const Handshakes& handshakes() const { return handshakes_; }
  /// A sound ARP request has had no reply yet.
  [[nodiscard]] bool owes_arp_reply() const { return owes_arp_reply_; }
  /// Over the time from the first data frame's start to the last one's end.
  [[nodiscard]] double payload_gbps() const;
  [[nodiscard]] std::size_t longest_frame_bytes() const { return longest_frame_bytes_; }
  LatencyLog& latency() { return latency_; }
  [[nodiscard]] const LatencyLog& latency() const { return latency_; }
  [[nodiscard]] const LinkLedger& ledger() const { return ledger_; }
  [[nodiscard]] std::vector<Check> checks() const;

 private:
  struct Position {
    std::uint32_t frame;
    std::uint32_t sequence;
    std::uint64_t offset_items;
  };
  void check_order(const reference::Payload& payload, const std::string& where);
  /// False if the model cannot have sent it.
  bool follow(ByteView payload, const std::string& where);
  void check_bytes(ByteView payload, const std::string& where);
  /// Where else the model has the bytes that were sent from `offset` on, as the end of a message.
  [[nodiscard]] std::string displacement(ByteView sent, ByteView expected,
                                         std::size_t offset) const;
  void enter(const reference::Payload& payload, const sim::Departure& departure);

  reference::BoardModel& model_;
  FrameBook& frames_;
  reference::Station board_;
  Handshakes handshakes_;
  Comparison rules_ = network_rules();
  Comparison order_{"datagram_order", CheckKind::protocol,
                    "frame, sequence and offset run on without a gap"};
  Comparison bytes_{"rtl_bytes", CheckKind::exact, "each payload byte equals the model's"};
  LinkLedger ledger_;
  LatencyLog latency_;
  bool follows_ = false;  // The model learns the order from the board.
  std::deque<Bytes> expected_;
  std::optional<Position> next_;
  bool owes_arp_reply_ = false;
  std::uint64_t progress_ = 0;
  std::uint64_t body_bytes_ = 0;
  std::uint64_t first_data_ps_ = 0;
  std::uint64_t last_data_ps_ = 0;
  std::size_t longest_frame_bytes_ = 0;
};

}  // namespace daqloop::testbench
