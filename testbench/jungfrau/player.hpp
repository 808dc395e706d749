#pragma once
#include "daqloop/sim/jungfrau/bus.hpp"
#include "daqloop/testbench/jungfrau/examine_frames.hpp"
#include "daqloop/testbench/jungfrau/subject.hpp"

namespace daqloop::testbench::jungfrau {

/// Puts the subject's frames on every module's stimulus bus, and enters them with the examiner.
class DetectorPlayer {
 public:
  /// `header` is the first frame's, apart from the bunch id and the time.
  DetectorPlayer(const Parameters& parameters, Subject& subject, FrameExaminer& frames,
                 FrameInfo header);

  /// False if no frame is left.
  bool begin_acquisition();
  /// Makes the next cycles. False, with none made, after the acquisition's last ADC value.
  bool play(std::size_t cycles);
  [[nodiscard]] ByteView stimulus(std::size_t module) const { return stimulus_[module]; }
  /// The acquisition's last frame has begun.
  [[nodiscard]] bool is_ending() const { return played_ == end_; }
  [[nodiscard]] std::uint64_t frames_played() const { return played_; }

 private:
  void begin_frame();
  std::size_t samples_of_next_frame();

  Subject& subject_;
  FrameExaminer& frames_;
  FrameInfo header_;
  sim::jungfrau::BusSettings settings_;
  std::uint64_t short_every_;
  std::uint64_t per_acquisition_;
  Random random_;
  std::vector<sim::jungfrau::Bus> buses_;
  std::vector<std::uint16_t> words_;
  std::vector<Bytes> stimulus_;
  std::uint64_t played_ = 0;
  std::uint64_t first_ = 0;  // This and `end_`: the acquisition's frames.
  std::uint64_t end_ = 0;
  std::uint64_t idle_cycles_ = 0;  // After the last period.
};

}  // namespace daqloop::testbench::jungfrau
