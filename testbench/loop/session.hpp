#pragma once
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "daqloop/core/files.hpp"
#include "daqloop/core/random.hpp"
#include "daqloop/formats/capture.hpp"
#include "daqloop/reference/network.hpp"
#include "daqloop/sim/simulator.hpp"
#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/loop/board_plan.hpp"

namespace daqloop::testbench {

/// The run cannot go on.
struct CutShort {
  std::string cause;
};

/// A pcap file of the frames on the links, which appears when it is closed.
class WireCapture {
 public:
  /// With an empty path it writes nothing.
  explicit WireCapture(const std::filesystem::path& path);
  void write(std::uint64_t time_ps, ByteView frame);
  void close();

 private:
  std::optional<PendingFile> file_;
  std::optional<formats::CaptureWriter> writer_;
};

struct LinkEnds {
  reference::Station board;
  reference::Station host;
};

/// One simulated board, moved forward a quantum at a time, with its registers. A derived class
/// knows its wire format. Whatever steps throws CutShort on a fault at the pins.
class BoardSession {
 public:
  /// About one jumbo frame, so that the host's answers wait little longer than on a real link.
  static constexpr std::uint64_t kQuantumPs = 10'000'000;
  static constexpr std::uint64_t kQuantaPerArpRequest = 16;

  BoardSession(const Parameters& parameters, const sim::PlatformSetup& setup, WireCapture& capture);
  virtual ~BoardSession();

  /// The board has ended a run since its reset, so its counters go on from there.
  [[nodiscard]] static bool follows_a_run();
  /// Sets the board up and starts it, with a check that its settings are then locked.
  void start(const BoardPlan& plan, const std::vector<LinkEnds>& links);

  [[nodiscard]] std::size_t quantum_cycles() const { return quantum_cycles_; }
  void step(ByteView stimulus = {});
  /// Steps until `done`, and throws CutShort if nothing moves for the stall limit.
  void step_until(const std::function<bool()>& done, std::string_view awaited);
  /// Steps until the board has sent all that it owes.
  void drain();
  /// Throws CutShort if the model's payloads have waited for the stall limit.
  void watch_data();

  /// A write is read back, and must have taken. With `refused` set, the board must refuse it.
  void queue(const sim::RegisterAccess& access);
  void write(std::uint32_t address, std::uint64_t value);
  /// A write that is not read back.
  void write_blind(std::uint32_t address, std::uint32_t value) {
    post({.address = address, .value = value, .is_write = true}, {});
  }
  /// A read that must give this value.
  void queue_expected(std::uint32_t address, std::uint32_t value);
  /// The last answer for this address, once all queued accesses are done.
  std::uint32_t read(std::uint32_t address);
  [[nodiscard]] std::uint32_t last_read(std::uint32_t address) const;

  /// For how long the links have carried nothing.
  [[nodiscard]] std::uint64_t quiet_ps() const { return now_ps_ - last_traffic_ps_; }
  [[nodiscard]] std::uint64_t now_ps() const { return now_ps_; }
  [[nodiscard]] double board_cpu_s() const { return board_cpu_s_; }
  /// The model has data that the board has yet to send.
  [[nodiscard]] virtual bool awaits_data() const = 0;
  /// The first of them, for the message of a stall.
  [[nodiscard]] virtual std::string awaited_data() const { return "the next datagram"; }
  [[nodiscard]] virtual std::vector<Check> checks() const;

 protected:
  /// It enters the link as the next quantum starts, whose report has its fate.
  void send(Bytes frame, std::uint32_t link = 0) { outbox_.push_back({std::move(frame), link}); }
  Comparison& register_checks() { return registers_; }
  /// When a cycle of the quantum that take() is given began.
  [[nodiscard]] std::uint64_t time_of_ps(std::size_t cycle) const {
    return now_ps_ - (quantum_cycles_ - cycle) * setup_.stimulus_period_ps;
  }
  virtual void take(ByteView stimulus, const sim::QuantumReport& report) = 0;
  /// Rises with each payload that is sent, or acknowledged, for the first time.
  [[nodiscard]] virtual std::uint64_t progress() const = 0;
  [[nodiscard]] virtual bool wire_failed() const = 0;

 private:
  struct Due {
    std::optional<bool> refusal = false;      ///< Nothing if it may go either way.
    std::optional<std::uint32_t> value = {};  ///< Of a read, if it is known.
    bool is_last_value =
        false;              ///< A read gives what was last read there, or written with success.
    const char* when = "";  ///< For the message.
  };
  void post(const sim::RegisterAccess& access, const Due& due);
  void expect_reset_values(const BoardPlan& plan, std::uint32_t links);
  void write_at_random(std::vector<std::uint32_t> addresses);
  void access_at_random();
  /// Throws Resets::Due if the time for a reset has come.
  void await_reset(ByteView stimulus);
  void take_replies(const std::vector<sim::RegisterAccess>& replies);
  void watch(std::string_view awaited);
  [[nodiscard]] std::uint64_t cycle() const { return now_ps_ / sim::kNetworkPeriodPs; }
  /// Tells the probe where, and throws CutShort.
  [[noreturn]] void fail(std::string cause, std::optional<std::uint64_t> stalled_since_ps = {});

  std::size_t board_;  // Among those of its case.
  sim::PlatformSetup setup_;
  std::size_t quantum_cycles_;
  std::uint64_t stall_limit_ps_;
  std::unique_ptr<sim::Simulator> simulator_;
  std::int64_t random_accesses_;
  Random random_;
  bool is_running_ = false;  // As last written to CONTROL, after start().
  bool has_started_ = false;
  std::optional<std::uint64_t> first_progress_ps_;
  Bytes stimulus_at_reset_;
  WireCapture& capture_;
  Comparison assertions_{"board_assertions", CheckKind::protocol,
                         "no assertion or handshake rule was broken in any cycle"};
  Comparison registers_{
      "registers", CheckKind::protocol,
      "each access was accepted or refused as it should be, and each setting read back"};

  std::vector<sim::RegisterAccess> accesses_;
  std::deque<Due> due_;  // One for each access that is not yet answered.
  std::map<std::uint32_t, std::uint32_t> read_values_;
  std::vector<sim::LinkFrame> outbox_;
  std::uint64_t now_ps_ = 0;
  std::uint64_t last_traffic_ps_ = 0;
  std::uint64_t last_progress_ps_ = 0;
  double board_cpu_s_ = 0;
};

// Checks that every board gets, whatever its wire format.
Comparison network_rules();
Comparison board_counter_comparison();

struct Throughput {
  std::uint64_t datagrams = 0;
  double payload_gbps = 0;
  std::uint32_t high_water_entries = 0;
  std::uint64_t simulated_ps = 0;
  double board_cpu_s = 0;  ///< Of one board.
};
/// Adds the metrics, and the check of check.minimum_payload_gbps.
void note_throughput(const Throughput& seen, const Parameters& parameters, Findings& findings);

/// Adds a run's checks. If it was cut short, one says why, and those that it never reached are left
/// out: they would only distract from the cause.
void add_checks(std::vector<Check> checks, const std::optional<std::string>& cut_short,
                Findings& findings);

}  // namespace daqloop::testbench
