#include "daqloop/testbench/loop/host_end.hpp"

namespace daqloop::testbench {

HostEnd::HostEnd(const Parameters& parameters, const host::ReceiverSettings& settings,
                 host::FrameSink& sink)
    : feed_(make_feed(parameters.text("host.transport"))),
      receiver_(settings, feed_->transport(), sink),
      header_bytes_(settings.layout.size_bytes),
      malformed_probability_(parameters.number("link.malformed_percent") / 100),
      random_(parameters.integer("run.seed"), "malformed datagrams") {}

void HostEnd::put_frame(ByteView frame) {
  feed_->put_frame(frame);
  count_put();
}

void HostEnd::put_payload(ByteView payload) {
  feed_->put_payload(payload);
  count_put();
}

void HostEnd::maybe_put_malformed(ByteView payload) {
  if (payload.empty() || !random_.chance(malformed_probability_)) return;
  Bytes damaged(payload.begin(), payload.end());
  if (random_.chance(0.5)) {
    damaged.resize(random_.below(header_bytes_));
  } else {
    damaged[0] ^= static_cast<std::uint8_t>(1 + random_.below(255));  // The magic number.
  }
  put_payload(damaged);
  ++malformed_injected_;
}

void HostEnd::count_put() {
  constexpr std::size_t kMostUnsettled = 8;  // A socket's default buffer holds 12 jumbo datagrams.
  if (++unsettled_ == kMostUnsettled) settle();
}

void HostEnd::settle() {
  using std::chrono::milliseconds;
  const std::uint64_t due = feed_->flush();
  while (true) {
    const bool waits = receiver_.counters().datagrams + feed_->transport().overflows() < due;
    if (receiver_.poll(now_, milliseconds(waits ? 10'000 : 0)).count > 0) continue;
    if (!waits) break;
    throw MachineError("loopback UDP lost a datagram: is a firewall on?");
  }
  unsettled_ = 0;
  const std::uint64_t sent = receiver_.counters().acknowledgements;
  for (Bytes& reply : feed_->take_replies(sent - std::exchange(replies_taken_, sent))) {
    replies_.push_back(std::move(reply));
  }
}

std::vector<Bytes> HostEnd::advance_to(std::uint64_t now_ps) {
  settle();  // At the old time, so that no frame times out with its data already here.
  now_ = host::Time(now_ps / 1000);
  return std::exchange(replies_, {});
}

HostLedger HostEnd::finish() {
  settle();
  receiver_.finish();
  return {receiver_.counters(), feed_->network_card(), feed_->transport().overflows(),
          malformed_injected_};
}

}  // namespace daqloop::testbench
