#pragma once
#include "daqloop/testbench/loop/bench.hpp"
#include "daqloop/testbench/loop/expectation.hpp"
#include "daqloop/testbench/loop/host_end.hpp"
#include "daqloop/testbench/loop/session.hpp"
#include "daqloop/testbench/loop/wire_monitor.hpp"

namespace daqloop::testbench {

/// Moves a board with our header forward together with its model, its monitor and the host.
class Lockstep : public BoardSession {
 public:
  Lockstep(const Parameters& parameters, const std::filesystem::path& board_library,
           WireCapture& capture, Bench& bench, FrameBook& frames, HostEnd& host);

  /// Unless one is still unanswered, so that a reply to a later one cannot hide that.
  void queue_arp_request(std::size_t copies = 1);
  void play_model_alone(ByteView stimulus) { monitor_.expect(expectation_.play(stimulus)); }
  /// Stimulus that comes after this must have no effect.
  void stop_model() {
    monitor_.expect(expectation_.stop());
    monitor_.latency().made(expectation_.made_items(), now_ps());
    model_runs_ = false;
  }

  [[nodiscard]] const WireMonitor& monitor() const { return monitor_; }
  [[nodiscard]] bool awaits_data() const override { return monitor_.awaits_data(); }
  [[nodiscard]] std::string awaited_data() const override { return monitor_.awaited_data(); }
  [[nodiscard]] std::vector<Check> checks() const override;

 private:
  void post(HostFrame frame);
  void take(ByteView stimulus, const sim::QuantumReport& report) override;
  [[nodiscard]] std::uint64_t progress() const override { return monitor_.progress(); }
  [[nodiscard]] bool wire_failed() const override { return monitor_.failed(); }

  Uplink uplink_;
  Expectation expectation_;
  WireMonitor monitor_;
  HostEnd& host_;
  bool model_runs_ = true;
  std::vector<HostFrame> host_frames_;  // On their way, with no fate yet.
};

}  // namespace daqloop::testbench
