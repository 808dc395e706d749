#pragma once
#include "daqloop/core/random.hpp"
#include "daqloop/host/receiver.hpp"
#include "daqloop/testbench/loop/feed.hpp"
#include "daqloop/testbench/loop/ledger.hpp"

namespace daqloop::testbench {

/// The production receiver, kept in lockstep with simulated time over any transport.
class HostEnd {
 public:
  HostEnd(const Parameters& parameters, const host::ReceiverSettings& settings,
          host::FrameSink& sink);

  void put_frame(ByteView frame);
  void put_payload(ByteView payload);
  /// By chance, puts a damaged copy of a sound payload.
  void maybe_put_malformed(ByteView payload);

  /// Returns once the receiver has taken all that was put. Gives its answers.
  std::vector<Bytes> advance_to(std::uint64_t now_ps);
  /// Closes the last frames.
  HostLedger finish();

 private:
  void settle();

  std::unique_ptr<Feed> feed_;
  host::Receiver receiver_;
  std::size_t header_bytes_;
  double malformed_probability_;
  Random random_;
  host::Time now_{0};

  std::vector<Bytes> replies_;
  std::uint64_t replies_taken_ = 0;
  std::uint64_t malformed_injected_ = 0;
};

}  // namespace daqloop::testbench
