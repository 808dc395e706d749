#pragma once
#include "daqloop/testbench/jungfrau/buffer_watch.hpp"
#include "daqloop/testbench/jungfrau/link_monitor.hpp"
#include "daqloop/testbench/jungfrau/loop.hpp"
#include "daqloop/testbench/loop/high_water.hpp"

namespace daqloop::testbench::jungfrau {

/// Moves one module's board forward together with its model and its links' monitors, and hands the
/// host what arrives.
class ModuleSession : public BoardSession {
 public:
  ModuleSession(const Parameters& parameters, const std::filesystem::path& board_library,
                WireCapture& capture, const Rig& rig, std::size_t module, WireChecks& checks);

  /// Sets it up and starts it.
  void begin(BoardPlan plan);
  /// One quantum, with a look at the buffer and now and then an ARP request.
  void play(ByteView stimulus);
  [[nodiscard]] bool awaits_data() const override;
  /// The frame under way goes on.
  void request_stop();
  /// Once its data are out: waits for the stop, and abandons a frame that will never end.
  void await_stop();
  void restart();
  /// Holds its counters against what was seen at its pins, and enters its counts.
  void end(Comparison& counters);

  [[nodiscard]] const std::vector<LinkMonitor>& links() const { return links_; }
  [[nodiscard]] const HighWaterLog& high_water() const { return high_water_; }
  [[nodiscard]] const BufferWatch& buffer() const { return buffer_; }
  /// After end(), by the board's counter.
  [[nodiscard]] bool overflowed() const;

 private:
  void read_earlier_counts();
  /// What a register last read, less what earlier runs counted in it.
  [[nodiscard]] std::uint32_t counted(std::uint32_t address) const;
  void queue_arp_requests();
  void trigger_in_vain();
  void take(ByteView stimulus, const sim::QuantumReport& report) override;
  [[nodiscard]] std::uint64_t progress() const override;
  [[nodiscard]] bool wire_failed() const override {
    return checks_.rules.failed() || checks_.bytes.failed();
  }

  const Rig& rig_;
  std::size_t module_;
  WireChecks& checks_;
  Random random_;
  reference::jungfrau::ModuleModel model_;
  std::vector<LinkMonitor> links_;
  std::vector<std::uint32_t> asked_links_;  // Of the ARP requests with no fate yet.
  std::map<std::uint32_t, std::uint32_t> earlier_counts_;
  HighWaterLog high_water_;
  BufferWatch buffer_;
  bool is_triggering_in_vain_ = false;
  std::optional<std::uint64_t> stop_quantum_;
  std::uint64_t abandoned_frames_ = 0;
  std::uint64_t quanta_ = 0;
  std::uint64_t frames_before_quantum_ = 0;
};

}  // namespace daqloop::testbench::jungfrau
