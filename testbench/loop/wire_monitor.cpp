#include "daqloop/testbench/loop/wire_monitor.hpp"

#include <algorithm>

#include "daqloop/testbench/loop/stations.hpp"

namespace daqloop::testbench {

std::string name_of(const reference::Payload& payload) {
  return fmt::format("frame {}, {}", payload.frame,
                     payload.is_end ? "its end" : fmt::format("sequence {}", payload.sequence));
}

void WireMonitor::expect(std::vector<Bytes> payloads) {
  std::move(payloads.begin(), payloads.end(), std::back_inserter(expected_));
}

ByteView WireMonitor::observe(const sim::Departure& departure) {
  using Kind = reference::Inspection::Kind;
  const std::string where = fmt::format("cycle {}", departure.start_ps / sim::kNetworkPeriodPs);
  const reference::Inspection frame = reference::inspect(departure.frame, board_, kHostStation);
  handshakes_.observe_departure(departure);
  longest_frame_bytes_ = std::max(longest_frame_bytes_, departure.frame.size());
  if (!rules_.expect(frame.violation.empty(), "{}: {}", where, frame.violation)) return {};
  if (frame.kind == Kind::arp_reply) {
    ledger_.arp_replies.add(departure.fate);
    owes_arp_reply_ = false;
    return {};
  }

  const std::optional<reference::Payload> payload = model_.read(frame.payload);
  if (payload && payload->is_end && handshakes_.observe_resend(frame.payload)) {
    ledger_.ends.add(departure.fate);
    return frame.payload;
  }
  check_bytes(frame.payload, where);
  if (!order_.expect(payload.has_value(), "{}: the payload breaks the wire format", where))
    return {};
  check_order(*payload, where);
  enter(*payload, departure);
  if (payload->is_end) handshakes_.observe_first_end(payload->frame, frame.payload);
  return frame.payload;
}

void WireMonitor::observe(const HostFrame& sent, const sim::Fate& fate) {
  switch (sent.role) {
    case HostFrame::Role::acknowledgement: ledger_.acknowledgements.add(fate); break;
    case HostFrame::Role::ignored: ledger_.impostors_to_ignore.add(fate); break;
    case HostFrame::Role::dropped: ledger_.impostors_to_drop.add(fate); break;
    case HostFrame::Role::arp_request:
      ledger_.arp_requests.add(fate);
      owes_arp_reply_ = owes_arp_reply_ || fate.intact();
      return;
  }
  if (handshakes_.observe_answer(sent, fate)) ++progress_;
}

std::string WireMonitor::awaited_data() const {
  return "the next datagram, with " +
         (expected_.empty() ? model_.owed_data() : name_of(model_.read(expected_.front()).value()));
}

std::vector<Check> WireMonitor::checks() const {
  std::vector<Check> checks{rules_.check(), order_.check(), bytes_.check()};
  // Most runs have no resend to time.
  if (const Check& intervals = handshakes_.intervals().check(); intervals.compared > 0) {
    checks.push_back(intervals);
  }
  return checks;
}

void WireMonitor::check_order(const reference::Payload& payload, const std::string& where) {
  const Position due = next_.value_or(Position{payload.frame, payload.sequence, 0});
  order_.expect_equal(where + ": frame number", payload.frame, due.frame);
  order_.expect_equal(where + ": sequence number", payload.sequence, due.sequence);
  order_.expect_equal(where + ": offset", payload.offset_items, due.offset_items);
  next_ = payload.is_end ? Position{due.frame + 1, due.sequence, 0}
                         : Position{due.frame, due.sequence + 1, due.offset_items + payload.items};
}

bool WireMonitor::follow(ByteView payload, const std::string& where) {
  const std::optional<reference::Payload> sent = model_.read(payload);
  std::vector<Bytes> payloads;
  const std::string fault = sent ? model_.follow(*sent, payloads) : "its header is wrong";
  if (!fault.empty()) {
    bytes_.differ("{}: a datagram of {} bytes: {}", where, payload.size(), fault);
    return false;
  }
  for (const Bytes& each : payloads) frames_.add(model_.read(each).value());
  expect(std::move(payloads));
  follows_ = true;
  return true;
}

void WireMonitor::check_bytes(ByteView payload, const std::string& where) {
  if (expected_.empty() && !follow(payload, where)) return;
  const Bytes expected = std::move(expected_.front());
  expected_.pop_front();
  ++progress_;
  const auto [found, wanted] =
      std::mismatch(payload.begin(), payload.end(), expected.begin(), expected.end());
  const auto offset = static_cast<std::size_t>(found - payload.begin());
  bytes_.agree(offset);
  if (found == payload.end() && wanted == expected.end()) return;

  const std::string datagram = where + ": " + name_of(model_.read(expected).value());
  if (found == payload.end() || wanted == expected.end()) {
    bytes_.differ("{}: {} bytes, expected {}", datagram, payload.size(), expected.size());
  } else {
    bytes_.differ("{}: byte {} ({}) is {:#04x}, expected {:#04x}{}", datagram, offset,
                  model_.name_of_byte(offset), *found, *wanted,
                  bytes_.failed() ? "" : displacement(payload, expected, offset));
  }
}

std::string WireMonitor::displacement(ByteView sent, ByteView expected, std::size_t offset) const {
  constexpr std::size_t kTellingBytes = 12;  // Less than a FIFO's entry, and too many for chance.
  const ByteView body = model_.read(expected).value().body;
  const std::size_t header_bytes = expected.size() - body.size();
  if (offset < header_bytes || offset + kTellingBytes > sent.size()) return {};

  Bytes due(body.begin(), body.end());
  for (const Bytes& later : expected_) {
    const ByteView more = model_.read(later).value().body;
    due.insert(due.end(), more.begin(), more.end());
  }
  const auto find_from = [&, wrong = sent.subspan(offset, kTellingBytes)](Bytes::iterator start) {
    return std::search(start, due.end(), wrong.begin(), wrong.end());
  };
  const auto place = find_from(due.begin());
  // In data that repeat, a match says nothing.
  if (place == due.end() || find_from(place + 1) != due.end()) return {};
  const std::ptrdiff_t ahead =
      place - due.begin() - static_cast<std::ptrdiff_t>(offset - header_bytes);
  if (ahead < 0) return fmt::format("; these data were due {} bytes earlier", -ahead);
  return fmt::format(
      "; these data are due {} bytes later, as if some had been skipped, or overwritten in a full "
      "FIFO",
      ahead);
}

void WireMonitor::enter(const reference::Payload& payload, const sim::Departure& departure) {
  if (payload.is_end) {
    ledger_.ends.add(departure.fate);
    ++ledger_.frames;
    return;
  }
  if (ledger_.data.sent == 0) first_data_ps_ = departure.start_ps;
  last_data_ps_ = departure.end_ps;
  body_bytes_ += payload.body.size();
  ledger_.data.add(departure.fate);
  ledger_.items.add(departure.fate, payload.items);
  latency_.sent(ledger_.items.sent + (follows_ ? model_.dropped_items() : 0), departure.end_ps);
  if (!departure.fate.intact()) frames_.lose(payload);
}

double WireMonitor::payload_gbps() const {
  return static_cast<double>(body_bytes_) * 8000 /
         static_cast<double>(last_data_ps_ - first_data_ps_);
}

}  // namespace daqloop::testbench
