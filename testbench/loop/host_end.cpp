#include "daqloop/testbench/loop/host_end.hpp"

#include "daqloop/testbench/loop/stations.hpp"

namespace daqloop::testbench {

HostEnd::HostEnd(const Parameters& parameters, const host::ReceiverSettings& settings,
                 host::FrameSink& sink)
    : feed_(make_feed(parameters.text("host.transport"), {kHostStation.port})),
      receiver_(settings, feed_->transport(), sink),
      header_bytes_(settings.layout.size_bytes),
      malformed_probability_(parameters.number("link.malformed_percent") / 100),
      random_(parameters.integer("run.seed"), "malformed datagrams") {}

void HostEnd::put_frame(ByteView frame) {
  feed_->put_frame(frame);
  if (feed_->count_put()) settle();
}

void HostEnd::put_payload(ByteView payload) {
  feed_->put_payload(payload, 0);
  if (feed_->count_put()) settle();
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

void HostEnd::settle() {
  feed_->settle([&](std::chrono::milliseconds wait) { return receiver_.poll(now_, wait).count; });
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
