#include "daqloop/testbench/jungfrau/host_end.hpp"

#include <cmath>
#include <numeric>

namespace daqloop::testbench::jungfrau {
namespace {

std::vector<std::uint16_t> udp_ports(const daqloop::jungfrau::Detector& detector) {
  std::vector<std::uint16_t> ports(detector.modules() * detector.links);
  std::iota(ports.begin(), ports.end(), kFirstUdpPort);
  return ports;
}

}  // namespace

DetectorHost::DetectorHost(const Parameters& parameters,
                           const daqloop::jungfrau::Detector& detector,
                           host::jungfrau::FrameSink& sink)
    : first_frame_(parameters.integer_as<std::uint64_t>("board.first_frame")),
      feed_(make_feed(parameters.text("host.transport"), udp_ports(detector))),
      receiver_({detector, parameters.integer_as<std::size_t>("host.open_frames"),
                 std::chrono::nanoseconds(std::llround(parameters.number("host.timeout_us") * 1e3)),
                 first_frame_},
                feed_->transport(), sink),
      malformed_probability_(parameters.number("link.malformed_percent") / 100),
      random_(parameters.integer("run.seed"), "malformed datagrams") {}

void DetectorHost::put_frame(ByteView frame) {
  feed_->put_frame(frame);
  if (feed_->count_put()) settle();
}

void DetectorHost::put_payload(ByteView payload, std::size_t port) {
  feed_->put_payload(payload, port);
  if (feed_->count_put()) settle();
}

void DetectorHost::maybe_put_malformed(ByteView payload, std::size_t port) {
  constexpr std::size_t kPacketNumberTop = 15;
  constexpr std::size_t kDetectorType = 46;
  if (!random_.chance(malformed_probability_)) return;
  Bytes damaged(payload.begin(), payload.end());
  switch (random_.below(4)) {
    case 0: damaged.resize(random_.below(damaged.size())); break;
    case 1: damaged.resize(damaged.size() + 1 + random_.below(100)); break;
    case 2: damaged[kPacketNumberTop] = static_cast<std::uint8_t>(1 + random_.below(255)); break;
    default: damaged[kDetectorType] ^= static_cast<std::uint8_t>(1 + random_.below(255));
  }
  put_payload(damaged, port);
  ++malformed_injected_;
}

void DetectorHost::settle() {
  feed_->settle([&](std::chrono::milliseconds wait) { return receiver_.poll(now_, wait).count; });
}

void DetectorHost::advance_to(std::uint64_t now_ps) {
  settle();  // At the old time, so that no frame times out with its data already here.
  now_ = std::chrono::nanoseconds(now_ps / 1000);
}

void DetectorHost::finish(DetectorLedger& ledger) {
  settle();
  receiver_.finish(first_frame_ + ledger.frames - 1);
  ledger.receiver = receiver_.counters();
  ledger.network_card = feed_->network_card();
  ledger.overflows = feed_->transport().overflows();
  ledger.malformed_injected = malformed_injected_;
}

}  // namespace daqloop::testbench::jungfrau
