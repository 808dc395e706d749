#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "daqloop/core/bytes.hpp"
#include "daqloop/sim/link.hpp"

// What passes between a worker and its simulator process: one PlatformSetup, then a QuantumReport
// for each Quantum.
namespace daqloop::sim {

inline constexpr std::uint64_t kNetworkPeriodPs = 6400;  ///< 156.25 MHz.

/// For a traced board.
struct WaveformRequest {
  std::string file;  ///< Empty for none.
  std::uint64_t first_cycle = 0;
  std::uint64_t last_cycle = 0;
};

struct PlatformSetup {
  std::string board_library;
  std::uint64_t seed = 0;
  std::uint64_t stimulus_period_ps = 0;
  std::uint64_t stimulus_cycle_bytes = 0;
  std::vector<LinkSettings> links = {
      {}};                     ///< One for each of the board's. All stall as the first does.
  std::uint64_t power_up = 0;  ///< Which draw of the flip-flops' first values.
  WaveformRequest waveform = {};
  std::uint32_t mutant = 0;  ///< See DaqloopBoardConfig.
};

struct RegisterAccess {
  std::uint32_t address = 0;
  std::uint32_t value = 0;
  bool is_write = false;
  bool refused = false;
};

struct LinkFrame {
  Bytes bytes;
  std::uint32_t link = 0;
};

struct Quantum {
  std::uint64_t stimulus_cycles = 0;  ///< Its length. Beyond `stimulus`, the bus is idle.
  Bytes stimulus;
  std::vector<RegisterAccess> accesses;
  std::vector<LinkFrame> host_frames;  ///< They enter the link as the quantum starts.
  bool ends_waveform = false;          ///< And does nothing else.
  std::string coverage_file = {};      ///< If not empty, it is written, and nothing else is done.
  std::uint64_t reset_ps = 0;          ///< Both resets are high for this long from its start.
  bool finishes = false;               ///< Runs the RTL's final blocks, and does nothing else.
};

struct Departure {
  Bytes frame;  ///< As it left the board's pins.
  std::uint64_t start_ps = 0;
  std::uint64_t end_ps = 0;
  std::uint64_t free_ps = 0;  ///< When the link could take another.
  Fate fate;
  std::uint32_t link = 0;
};

struct QuantumReport {
  std::uint64_t now_ps = 0;
  std::vector<Departure> departures;  ///< In the order of their ends.
  std::vector<Bytes> arrivals;        ///< At the host, in order, with the link's faults.
  std::vector<Fate> host_frame_fates;
  std::vector<RegisterAccess> replies;
  std::vector<std::uint64_t> dropped_cycles;  ///< Counted from the start of this quantum.
  std::vector<std::string> faults;            ///< After one, the board has stopped.
  bool link_busy = false;                     ///< A frame is under way, or a pause.
  double cpu_s = 0;                           ///< Spent inside the board, so far.
};

Bytes encode(const PlatformSetup& setup);
Bytes encode(const Quantum& quantum);
Bytes encode(const QuantumReport& report);
PlatformSetup decode_setup(ByteView bytes);
Quantum decode_quantum(ByteView bytes);
QuantumReport decode_report(ByteView bytes);

}  // namespace daqloop::sim
