#include "daqloop/testbench/loop/handshakes.hpp"

#include <algorithm>

namespace daqloop::testbench {
namespace {

constexpr std::size_t kRememberedEnds = 4096;  // More than any board can hold for resending.
// For a board's pipeline, and for the stalls that can hold up a short frame: 470 cycles.
constexpr std::uint64_t kSlackPs = 3'000'000;

}  // namespace

void Handshakes::observe_departure(const sim::Departure& departure) {
  latest_ = {departure.start_ps, departure.start_ps < link_free_ps_ + kSlackPs};
  link_free_ps_ = departure.free_ps;
}

bool Handshakes::observe_resend(ByteView payload) {
  const auto end = std::find_if(recent_.rbegin(), recent_.rend(), [&](const End& earlier) {
    return std::equal(earlier.payload.begin(), earlier.payload.end(), payload.begin(),
                      payload.end());
  });
  if (end == recent_.rend()) return false;

  const Sending before = std::exchange(end->last, latest_);
  if (before.waited && latest_.waited) return true;
  const std::uint64_t gap_ps = latest_.start_ps - before.start_ps;
  intervals_.expect((before.waited || gap_ps + kSlackPs >= resend_ps_) &&
                        (latest_.waited || gap_ps <= resend_ps_ + kSlackPs),
                    "cycle {}: an end of frame was resent after {} cycles, expected {}",
                    latest_.start_ps / sim::kNetworkPeriodPs, gap_ps / sim::kNetworkPeriodPs,
                    resend_ps_ / sim::kNetworkPeriodPs);
  return true;
}

void Handshakes::observe_first_end(std::uint32_t frame, ByteView payload) {
  recent_.push_back({{payload.begin(), payload.end()}, latest_});
  if (recent_.size() > kRememberedEnds) recent_.pop_front();
  unacknowledged_[frame] = nullptr;
}

bool Handshakes::observe_answer(const HostFrame& answer, const sim::Fate& fate) {
  const auto end = unacknowledged_.find(answer.frame);
  if (end == unacknowledged_.end() || !fate.intact()) return false;
  if (answer.flaw != nullptr) {
    end->second = answer.flaw;
    return false;
  }
  unacknowledged_.erase(end);
  return true;
}

std::string Handshakes::first_unacknowledged() const {
  if (unacknowledged_.empty()) return {};
  const auto [frame, flaw] = *unacknowledged_.begin();
  if (flaw == nullptr) return fmt::format("frame {}", frame);
  return fmt::format("frame {}, last answered with {}", frame, flaw);
}

}  // namespace daqloop::testbench
