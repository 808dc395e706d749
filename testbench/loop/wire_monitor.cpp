#include "daqloop/testbench/loop/wire_monitor.hpp"

#include <algorithm>

#include "daqloop/testbench/loop/stations.hpp"

namespace daqloop::testbench {
namespace {

constexpr std::size_t kRememberedEnds = 4096;  // More than any board can hold for resending.

}  // namespace

void WireMonitor::expect(std::vector<Bytes> payloads) {
  std::move(payloads.begin(), payloads.end(), std::back_inserter(expected_));
}

ByteView WireMonitor::observe(const sim::Departure& departure) {
  using Kind = reference::Inspection::Kind;
  const std::string where = fmt::format("cycle {}", departure.start_ps / sim::kNetworkPeriodPs);
  const reference::Inspection frame =
      reference::inspect(departure.frame, kBoardStation, kHostStation);
  longest_frame_bytes_ = std::max(longest_frame_bytes_, departure.frame.size());
  if (!rules_.expect(frame.violation.empty(), "{}: {}", where, frame.violation)) return {};
  if (frame.kind == Kind::arp_reply) {
    ledger_.arp_replies.add(departure.fate);
    return {};
  }

  const std::optional<reference::Payload> payload = model_.read(frame.payload);
  if (payload && payload->is_end && is_resend(frame.payload)) {
    ledger_.ends.add(departure.fate);
    return frame.payload;
  }
  check_bytes(frame.payload, where);
  if (!order_.expect(payload.has_value(), "{}: the payload breaks the wire format", where))
    return {};
  check_order(*payload, where);
  enter(*payload, departure);
  if (payload->is_end) {
    recent_ends_.emplace_back(frame.payload.begin(), frame.payload.end());
    if (recent_ends_.size() > kRememberedEnds) recent_ends_.pop_front();
  }
  return frame.payload;
}

void WireMonitor::observe_acknowledgement(std::uint32_t frame, const sim::Fate& fate) {
  ledger_.acknowledgements.add(fate);
  if (fate.intact()) progress_ += unacknowledged_.erase(frame);
}

bool WireMonitor::is_resend(ByteView payload) const {
  return std::any_of(recent_ends_.rbegin(), recent_ends_.rend(), [&](const Bytes& end) {
    return std::equal(end.begin(), end.end(), payload.begin(), payload.end());
  });
}

void WireMonitor::check_order(const reference::Payload& payload, const std::string& where) {
  const Position due = next_.value_or(Position{payload.frame, payload.sequence, 0});
  order_.expect_equal(where + ": frame number", payload.frame, due.frame);
  order_.expect_equal(where + ": sequence number", payload.sequence, due.sequence);
  order_.expect_equal(where + ": offset", payload.offset_items, due.offset_items);
  next_ = payload.is_end ? Position{due.frame + 1, due.sequence, 0}
                         : Position{due.frame, due.sequence + 1, due.offset_items + payload.items};
}

void WireMonitor::check_bytes(ByteView payload, const std::string& where) {
  if (expected_.empty()) {
    bytes_.differ("{}: a datagram of {} bytes, where the model has none", where, payload.size());
    return;
  }
  const Bytes expected = std::move(expected_.front());
  expected_.pop_front();
  ++progress_;
  const auto [found, wanted] =
      std::mismatch(payload.begin(), payload.end(), expected.begin(), expected.end());
  const auto offset = static_cast<std::size_t>(found - payload.begin());
  bytes_.agree(offset);
  if (found == payload.end() && wanted == expected.end()) return;

  const reference::Payload model = model_.read(expected).value();
  const std::string datagram =
      fmt::format("{}: frame {}, {}", where, model.frame,
                  model.is_end ? "its end" : fmt::format("sequence {}", model.sequence));
  if (found == payload.end() || wanted == expected.end()) {
    bytes_.differ("{}: {} bytes, expected {}", datagram, payload.size(), expected.size());
  } else {
    bytes_.differ("{}: byte {} ({}) is {:#04x}, expected {:#04x}", datagram, offset,
                  model_.name_of_byte(offset), *found, *wanted);
  }
}

void WireMonitor::enter(const reference::Payload& payload, const sim::Departure& departure) {
  if (payload.is_end) {
    ledger_.ends.add(departure.fate);
    ++ledger_.frames;
    unacknowledged_.insert(payload.frame);
    return;
  }
  if (ledger_.data.sent == 0) first_data_ps_ = departure.start_ps;
  last_data_ps_ = departure.end_ps;
  body_bytes_ += payload.body.size();
  ledger_.data.add(departure.fate);
  ledger_.items.add(departure.fate, payload.items);
  if (!departure.fate.intact()) frames_.lose(payload);
}

double WireMonitor::payload_gbps() const {
  return static_cast<double>(body_bytes_) * 8000 /
         static_cast<double>(last_data_ps_ - first_data_ps_);
}

}  // namespace daqloop::testbench
