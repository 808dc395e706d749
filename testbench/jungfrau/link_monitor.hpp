#pragma once
#include <deque>

#include "daqloop/reference/jungfrau/board_model.hpp"
#include "daqloop/testbench/jungfrau/ledger.hpp"
#include "daqloop/testbench/loop/latency.hpp"
#include "daqloop/testbench/loop/session.hpp"

namespace daqloop::testbench::jungfrau {

/// The checks on the wire, for all links together.
struct WireChecks {
  Comparison rules = network_rules();
  Comparison bytes{"rtl_bytes", CheckKind::exact,
                   "each datagram, in its link's order, equals the model's byte for byte"};
};

/// Judges each frame that leaves one link: against the network's rules, and against the model.
class LinkMonitor {
 public:
  LinkMonitor(std::string name, const LinkEnds& ends, WireChecks& checks)
      : name_(std::move(name)), ends_(ends), checks_(checks) {}

  void expect(reference::jungfrau::Datagram datagram, std::uint64_t made_ps) {
    expected_.push_back(std::move(datagram));
    latency_.made(ledger_.data.sent + expected_.size(), made_ps);
  }
  /// The model's datagram, if the frame carried it.
  std::optional<reference::jungfrau::Datagram> observe(const sim::Departure& departure);
  void observe_arp_request(const sim::Fate& fate);

  [[nodiscard]] std::size_t owed_datagrams() const { return expected_.size(); }
  /// A sound ARP request has had no reply yet.
  [[nodiscard]] bool owes_arp_reply() const { return owes_arp_reply_; }
  /// Since the end of its first frame, so that no buffer hides a slow link.
  [[nodiscard]] double datagrams_per_s() const;
  /// Of pixel words, from its first datagram's start to its last one's end.
  [[nodiscard]] double payload_gbps() const;
  [[nodiscard]] const PortLedger& ledger() const { return ledger_; }
  [[nodiscard]] const LatencyLog& latency() const { return latency_; }
  [[nodiscard]] const LinkEnds& ends() const { return ends_; }

 private:
  bool compare(ByteView payload, const reference::jungfrau::Datagram& due,
               const std::string& where);

  std::string name_;
  LinkEnds ends_;
  WireChecks& checks_;
  std::deque<reference::jungfrau::Datagram> expected_;
  PortLedger ledger_;
  LatencyLog latency_;
  bool owes_arp_reply_ = false;
  std::uint64_t first_frame_ = 0;
  std::uint64_t in_first_frame_ = 0;  // Datagrams.
  std::uint64_t start_ps_ = 0;
  std::uint64_t first_frame_end_ps_ = 0;
  std::uint64_t end_ps_ = 0;
};

}  // namespace daqloop::testbench::jungfrau
