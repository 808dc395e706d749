#pragma once
#include "daqloop/host/udp_socket.hpp"
#include "daqloop/testbench/live/control.hpp"
#include "daqloop/testbench/live/meter.hpp"

namespace daqloop::testbench {

/// Sends payloads at a set rate, and talks to `receive`. Throws Interrupted after Ctrl-C.
class Sender {
 public:
  /// It gives up on an answer after `wait_s`, with a MachineError.
  Sender(std::vector<host::Endpoint> targets, double wait_s);

  /// Starts the counts anew. In lockstep it never has more under way than a socket's buffer holds.
  void begin(std::optional<double> rate_gbps, bool lockstep);
  /// `port` counts the targets, and goes round them.
  void send(std::size_t port, ByteView payload);
  /// What was sent since begin().
  [[nodiscard]] Control sent() const;

  /// Returns once the receiver has taken all that was sent.
  void settle();
  /// Tells the receiver what was sent since begin(), and returns its answer.
  Control report(Control::Kind kind);
  /// Likewise, but the receiver may be gone before an answer gets through.
  void finish();

 private:
  struct Target {
    host::Endpoint endpoint;
    std::size_t unsettled_bytes = 0;
  };
  void pace();
  void settle(Target& target);
  std::optional<Control> try_asking(const Target& target, Control question, double wait_s);
  Control ask(const Target& target, const Control& question);

  std::vector<Target> targets_;
  double wait_s_;
  host::UdpSocket data_;
  host::UdpSocket control_;  // The other one fills up with acknowledgements.
  std::uint64_t questions_ = 0;
  std::optional<double> rate_gbps_;
  bool lockstep_ = false;
  Control sent_;
  Meter::Clock::time_point started_;
  Meter::Clock::time_point due_;  // When the link is free again, at the set rate.
};

}  // namespace daqloop::testbench
