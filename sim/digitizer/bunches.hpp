#pragma once
#include <deque>
#include <optional>

#include "daqloop/core/random.hpp"
#include "daqloop/sim/digitizer/beamline_plan.hpp"
#include "daqloop/sim/digitizer/pulse_shape.hpp"
#include "daqloop/sim/digitizer/signal.hpp"

namespace daqloop::sim::digitizer {

/// Jitter is cut off here, which one draw in 10^15 notices.
inline constexpr double kMostJitterSigmas = 8;

/// One place in a train, filled or not.
struct Bunch {
  std::uint64_t train = 0;
  std::uint32_t place = 0;
  std::uint64_t number = 0;
};

/// When the gates and bunches come. A run has whole trains only.
class Timetable {
 public:
  explicit Timetable(const BeamlinePlan& plan);

  [[nodiscard]] std::uint64_t trains() const { return trains_; }
  [[nodiscard]] std::uint32_t pulses(std::uint64_t train) const;
  [[nodiscard]] std::uint64_t gate(std::uint64_t train) const;
  /// The last one at or before `position`.
  [[nodiscard]] std::optional<std::uint64_t> gate_before(std::uint64_t position) const;
  /// No pulse has its maximum nearer than this to an end of the run, but by jitter.
  [[nodiscard]] double quiet_samples() const { return quiet_samples_; }
  /// The shortest run that has a train.
  [[nodiscard]] double least_samples() const { return least_samples_; }

  [[nodiscard]] bool holds(const Bunch& bunch) const { return bunch.train < trains_; }
  [[nodiscard]] Bunch after(const Bunch& bunch) const;
  /// Of its pulse's maximum, without jitter.
  [[nodiscard]] double position(const Bunch& bunch) const;

 private:
  BeamlinePlan plan_;
  double quiet_samples_;
  double least_samples_;
  std::uint64_t trains_ = 0;
};

/// One channel's pulses, in the order of their maxima. Every instance gives the same ones.
class PulseSequence {
 public:
  PulseSequence(const BeamlinePlan& plan, std::size_t channel);

  /// Empty after the last.
  std::optional<TruePulse> next();

 private:
  void draw_bunch();
  void draw_stray();
  void wait_for_stray();
  void queue(TruePulse pulse, Random& random);

  BeamlinePlan plan_;
  Illumination light_;
  Timetable timetable_;
  double area_samples_;
  Random bunch_random_;
  Random stray_random_;
  Bunch bunch_;
  double stray_position_;
  std::deque<TruePulse> drawn_;  ///< In order.
};

}  // namespace daqloop::sim::digitizer
