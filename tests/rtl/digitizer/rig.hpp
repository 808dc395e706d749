#pragma once
#include <set>

#include "daqloop/reference/digitizer/wire.hpp"
#include "rtl/bench.hpp"

namespace daqloop::test::digitizer {

using namespace daqloop::digitizer;
using reference::digitizer::RawCapture;

constexpr std::uint64_t kSampleClockPs = 4'000;

enum OwnRegister : std::uint32_t {
  kBuild = 0x008,
  kDatagramBytes = 0x10C,
  kDatagramsPerFrame = 0x110,
  kBytesSent = 0x140,
  kBytesDropped = 0x148,
  kMode = 0x200,
  kPeriod = 0x284,
  kNoiseWindow = 0x28C,
  kPulseWindow = 0x290,
  kCalibration = 0x2C0,
  kGates = 0x300,
  kGatesIgnored = 0x304,
  kPeaksLeftOut = 0x308,
  kRecordsDropped = 0x340
};

/// The board's parameters.
struct Shape {
  std::uint32_t bits = 12, lanes = 8, converters = 4, interleaved = 0;
  std::uint32_t fifo_depth = 2048, payload_bytes = 9624;

  [[nodiscard]] std::uint32_t channels() const { return converters >> interleaved; }
  [[nodiscard]] std::uint32_t clock_samples() const { return lanes << interleaved; }
  [[nodiscard]] std::uint16_t full_scale() const {
    return static_cast<std::uint16_t>((1U << bits) - 1);
  }
  [[nodiscard]] sim::BoardRecipe recipe() const;
};

/// The board's registers. Channel c has a calibration of its own: c less than `settings.factor`.
struct Configuration {
  Mode mode = Mode::suppressed;
  Settings settings = {};
  RawCapture raw = {};
  std::uint32_t disabled = 0, negative = 0;  ///< A bit for each channel.
  std::uint64_t first_timestamp = 0;
  std::uint32_t datagram_bytes = 0;  ///< 0 for the largest.
  std::uint32_t datagrams_per_frame = 64;
};

struct Signal {
  std::vector<std::vector<std::uint16_t>> codes;  ///< For each channel.
  std::vector<std::uint64_t> trace_ends = {};     ///< The last trace ends with the codes.
  std::vector<Gate> gates = {};                   ///< In order, and one in a clock at most.

  /// These samples of a signal that is one trace.
  [[nodiscard]] Signal part(std::uint64_t begin, std::uint64_t end) const;
};

/// A board, and a host that checks its datagrams and sorts their records by channel.
class Rig {
 public:
  explicit Rig(const Shape& board_shape = {},
               DaqloopBoardConfig config = {.seed = 1, .stimulus_period_ps = kSampleClockPs});

  void configure(const Configuration& setup);
  void start();
  /// With the least pause between traces, and none after the last.
  void queue(const Signal& signal);
  void stop();
  /// Adds the reference's results for a run on this signal to those that are due.
  void expect(const Signal& signal);
  /// After stop(): every byte and counter since the last call. Gaps must match what they replace.
  void compare();
  /// All of these in turn.
  void run(const Configuration& setup, const Signal& signal);

  void await_status(std::uint32_t mask, std::uint32_t value);
  void reset(std::uint64_t cycles);

  /// Since the last reset.
  struct Totals {
    std::uint64_t records = 0, gaps = 0, bytes_sent = 0, bytes_dropped = 0, frames = 0;
    std::uint64_t gates = 0, gates_ignored = 0, peaks_left_out = 0;
    std::array<std::uint64_t, 8> records_dropped = {};
    std::uint32_t flags = 0;  ///< Of any record.
  };

  Shape shape;
  Bench bench;
  Totals totals;
  std::vector<std::uint32_t> order;  ///< The channel of each record and gap, since configure().

 private:
  void take(const SentFrame& frame);
  void take_records(const Bytes& payload);
  void compare_channel(std::uint32_t channel);
  [[nodiscard]] Settings settings_of(std::uint32_t channel) const;

  /// What the next header must say, and what the datagram before it left.
  struct Framing {
    std::uint32_t offset = 0, dropped = 0, datagrams = 0, room_bytes = 0;
  };

  Configuration setup_;
  Random random_;
  Framing framing_;
  std::uint32_t sequence_ = 0;
  std::uint32_t short_frames_ = 0, runs_ = 0;
  std::set<Bytes> ends_;
  std::array<std::vector<Bytes>, 8> received_, due_;
};

}  // namespace daqloop::test::digitizer
