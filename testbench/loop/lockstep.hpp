#pragma once
#include <functional>
#include <optional>

#include "daqloop/core/files.hpp"
#include "daqloop/formats/capture.hpp"
#include "daqloop/sim/simulator.hpp"
#include "daqloop/testbench/loop/bench.hpp"
#include "daqloop/testbench/loop/expectation.hpp"
#include "daqloop/testbench/loop/host_end.hpp"
#include "daqloop/testbench/loop/wire_monitor.hpp"

namespace daqloop::testbench {

/// The run cannot go on.
struct CutShort {
  std::string cause;
};

/// Moves simulator, model, monitor and host forward together, one quantum at a time.
class Lockstep {
 public:
  /// `capture` is a pcap file to write, or empty.
  Lockstep(const Parameters& parameters, const std::filesystem::path& board_library,
           const std::filesystem::path& capture, Bench& bench, FrameBook& frames, HostEnd& host);

  [[nodiscard]] std::size_t quantum_cycles() const { return quantum_cycles_; }
  /// All of these throw CutShort on a fault at the pins.
  void step(ByteView stimulus = {});
  /// Steps until `done`, and throws CutShort if nothing moves for the stall limit.
  void step_until(const std::function<bool()>& done, std::string_view awaited);
  /// Throws CutShort if the model's payloads have waited for the stall limit.
  void watch_data();

  /// A write is read back, and must have taken. With `refused` set, the board must refuse it.
  void queue(const sim::RegisterAccess& access);
  /// A read that must give this value.
  void queue_expected(std::uint32_t address, std::uint32_t value);
  /// Unless one is still unanswered, so that a reply to a later one cannot hide that.
  void queue_arp_request();
  /// The last answer for this address, once all queued accesses are done.
  std::uint32_t read(std::uint32_t address);
  [[nodiscard]] std::uint32_t last_read(std::uint32_t address) const;
  void stop_model() { monitor_.expect(expectation_.stop()); }

  /// For how long the link has carried nothing.
  [[nodiscard]] std::uint64_t quiet_ps() const { return now_ps_ - last_traffic_ps_; }
  [[nodiscard]] std::uint64_t now_ps() const { return now_ps_; }
  [[nodiscard]] double board_cpu_s() const { return board_cpu_s_; }
  [[nodiscard]] const WireMonitor& monitor() const { return monitor_; }
  [[nodiscard]] std::vector<Check> checks() const;
  void close_capture();

 private:
  struct Due {
    bool refusal = false;
    std::optional<std::uint32_t> value;  ///< Of a read, if it is known.
  };
  sim::Quantum next_quantum(ByteView stimulus);
  void take_replies(const std::vector<sim::RegisterAccess>& replies);
  void take_frames(const sim::QuantumReport& report);
  void watch(std::string_view awaited);

  std::size_t quantum_cycles_;
  std::uint64_t stall_limit_ps_;
  Uplink uplink_;
  sim::Simulator simulator_;
  Expectation expectation_;
  WireMonitor monitor_;
  HostEnd& host_;
  std::optional<PendingFile> capture_file_;
  std::optional<formats::CaptureWriter> capture_;
  Comparison assertions_{"board_assertions", CheckKind::protocol,
                         "no assertion or handshake rule was broken in any cycle"};
  Comparison registers_{
      "registers", CheckKind::protocol,
      "each access was accepted or refused as it should be, and each setting read back"};

  std::vector<sim::RegisterAccess> accesses_;
  std::deque<Due> due_;  // One for each access that is not yet answered.
  std::map<std::uint32_t, std::uint32_t> read_values_;
  std::vector<HostFrame> host_frames_;
  std::uint64_t now_ps_ = 0;
  std::uint64_t last_traffic_ps_ = 0;
  std::uint64_t last_progress_ps_ = 0;
  double board_cpu_s_ = 0;
};

}  // namespace daqloop::testbench
