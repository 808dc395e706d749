#include "daqloop/testbench/jungfrau/link_monitor.hpp"

#include <algorithm>

namespace daqloop::testbench::jungfrau {

using reference::jungfrau::Datagram;

std::optional<Datagram> LinkMonitor::observe(const sim::Departure& departure) {
  const std::string where =
      fmt::format("{}, cycle {}", name_, departure.start_ps / sim::kNetworkPeriodPs);
  const reference::Inspection frame = reference::inspect(departure.frame, ends_.board, ends_.host);
  if (!checks_.rules.expect(frame.violation.empty(), "{}: {}", where, frame.violation)) return {};
  if (frame.kind == reference::Inspection::Kind::arp_reply) {
    ledger_.arp_replies.add(departure.fate);
    owes_arp_reply_ = false;
    return {};
  }
  if (expected_.empty()) {
    checks_.bytes.differ("{}: a datagram, where the model has none", where);
    return {};
  }
  Datagram due = std::move(expected_.front());
  expected_.pop_front();
  if (!compare(frame.payload, due, where)) return {};

  if (ledger_.data.sent == 0) {
    first_frame_ = due.frame;
    start_ps_ = departure.start_ps;
  }
  ledger_.data.add(departure.fate);
  end_ps_ = departure.end_ps;
  latency_.sent(ledger_.data.sent, end_ps_);
  if (due.frame == first_frame_) {
    first_frame_end_ps_ = end_ps_;
    ++in_first_frame_;
  }
  return due;
}

bool LinkMonitor::compare(ByteView payload, const Datagram& due, const std::string& where) {
  const auto [found, wanted] =
      std::mismatch(payload.begin(), payload.end(), due.payload.begin(), due.payload.end());
  const auto offset = static_cast<std::size_t>(found - payload.begin());
  checks_.bytes.agree(offset);
  if (found == payload.end() && wanted == due.payload.end()) return true;
  if (found == payload.end() || wanted == due.payload.end()) {
    checks_.bytes.differ("{}: frame {}, packet {}: {} bytes, expected {}", where, due.frame,
                         due.packet, payload.size(), due.payload.size());
  } else {
    checks_.bytes.differ("{}: frame {}, packet {}: byte {} ({}) is {:#04x}, expected {:#04x}",
                         where, due.frame, due.packet, offset,
                         reference::jungfrau::name_of_byte(due.packet, offset), *found, *wanted);
  }
  return false;
}

void LinkMonitor::observe_arp_request(const sim::Fate& fate) {
  ledger_.arp_requests.add(fate);
  owes_arp_reply_ = owes_arp_reply_ || fate.intact();
}

double LinkMonitor::datagrams_per_s() const {
  return static_cast<double>(ledger_.data.sent - in_first_frame_) * 1e12 /
         static_cast<double>(end_ps_ - first_frame_end_ps_);
}

double LinkMonitor::payload_gbps() const {
  constexpr double kBits = 16 * daqloop::jungfrau::kPacketWords;
  return static_cast<double>(ledger_.data.sent) * kBits * 1000 /
         static_cast<double>(end_ps_ - start_ps_);
}

}  // namespace daqloop::testbench::jungfrau
