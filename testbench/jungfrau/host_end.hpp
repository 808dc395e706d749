#pragma once
#include "daqloop/core/random.hpp"
#include "daqloop/testbench/jungfrau/ledger.hpp"
#include "daqloop/testbench/loop/feed.hpp"

namespace daqloop::testbench::jungfrau {

/// The host's UDP ports in the simulated frames count on from this one.
inline constexpr std::uint16_t kFirstUdpPort = 50'001;

/// The production receiver, kept in lockstep with simulated time over any transport.
class DetectorHost {
 public:
  DetectorHost(const Parameters& parameters, const daqloop::jungfrau::Detector& detector,
               host::jungfrau::FrameSink& sink);

  void put_frame(ByteView frame);
  void put_payload(ByteView payload, std::size_t port);
  /// By chance, puts a damaged copy of a sound payload.
  void maybe_put_malformed(ByteView payload, std::size_t port);
  /// Returns once the receiver has taken all that was put.
  void advance_to(std::uint64_t now_ps);
  /// Closes the frames, of which the source made `ledger.frames`, and enters the host's counts.
  void finish(DetectorLedger& ledger);

 private:
  void settle();

  std::uint64_t first_frame_;
  std::unique_ptr<Feed> feed_;
  host::jungfrau::Receiver receiver_;
  double malformed_probability_;
  Random random_;
  std::chrono::nanoseconds now_{0};
  std::uint64_t malformed_injected_ = 0;
};

}  // namespace daqloop::testbench::jungfrau
