#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "rtl/bench.hpp"

namespace daqloop::test::jungfrau {

constexpr std::uint64_t kReadoutPs = 25'000;
constexpr int kGroupSamples = 256, kFrameSamples = 16'384;
constexpr std::size_t kCycleBytes = 73;
constexpr std::uint32_t kSecondLink = 0x080;  ///< Added to the first link's addresses.

enum OwnRegister : std::uint32_t {
  kLinks = 0x200,
  kModuleId = 0x204,
  kRow = 0x208,
  kColumn = 0x20C,
  kExposure = 0x210,
  kDaqInfo = 0x214,
  kNextFrameLow = 0x218,
  kNextFrameHigh = 0x21C,
  kAdcLatency = 0x220,
  kAdcInvert = 0x224,
  kStartsTaken = 0x240,
  kGroupsDropped = 0x244,
  kShortReadouts = 0x248,
  kStraySamples = 0x24C
};

constexpr std::array<Endpoint, 2> kBoards{kBoard, {0x02'66'77'88'99'AA, 0xC0'00'02'0B, 50'002}};
constexpr std::array<Endpoint, 2> kHosts{kHost, {0x06'0F'1E'2D'3C'4B, 0xC6'33'64'F8, 60'124}};

struct Settings {
  std::uint32_t links = 2, latency = 0, invert = 0;
  std::uint64_t next_frame = 1;
  std::uint32_t module_id = 0x8123, row = 0x4566, column = 0xF789;
  std::uint32_t exposure = 0x9ABC'DEF1, daq_info = 0x8055'3F21;

  /// With both links' addresses, and at last the start of the run.
  [[nodiscard]] std::vector<DaqloopRegisterAccess> writes() const;
};

/// One run's stimulus, made by scrambling random images, and the datagrams that those images give.
class Readout {
 public:
  explicit Readout(const Settings& settings, std::uint64_t seed = 1);

  Readout& idle(int cycles);
  /// A start that the board must take, and the frame's first samples.
  Readout& start(int samples = kFrameSamples);
  /// More samples of that frame.
  Readout& resume(int samples);
  /// Valid samples that belong to no frame.
  Readout& stray(int samples, bool with_start = false);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] std::size_t cycles() const { return cycles_; }
  /// It goes on until the last ADC values have come.
  [[nodiscard]] const Bytes& stimulus() const { return stimulus_; }
  /// Of every group that was begun.
  [[nodiscard]] std::vector<std::uint64_t> first_cycles() const;
  /// Empty if `sent` is exactly the finished groups whose first cycles are not among `dropped`.
  [[nodiscard]] std::string difference(const std::vector<SentFrame>& sent,
                                       const std::vector<std::uint64_t>& dropped = {}) const;

  int gap_cycles = 0;          ///< After each sample.
  double gap_probability = 0;  ///< Of one more, again and again.

 private:
  struct Frame {
    std::vector<std::uint16_t> image;
    std::uint64_t start_cycle, bunch;
  };
  struct Group {
    std::size_t frame;
    int number;
    std::uint64_t first_cycle;
    bool finished;
  };

  std::uint8_t* add_cycle(bool valid, bool start);
  void add_sample();
  [[nodiscard]] Bytes payload(std::size_t frame, int module_packet) const;

  Settings settings_;
  Random random_;
  Bytes stimulus_;
  std::size_t cycles_ = 0;
  int sample_ = 0;
  std::vector<Frame> frames_;
  std::vector<Group> groups_;
};

}  // namespace daqloop::test::jungfrau
