#pragma once
#include <memory>
#include <span>
#include <vector>

#include "daqloop/host/digitizer/pipeline.hpp"
#include "daqloop/sim/digitizer/signal.hpp"
#include "daqloop/testbench/digitizer/figures.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench::digitizer {

/// The board as a scenario builds and sets it.
struct Digitizer {
  Mode mode = Mode::suppressed;
  std::uint32_t bits = 12;
  std::uint32_t channels = 4;       ///< Half the converters, if they are interleaved.
  std::uint32_t clock_samples = 8;  ///< Of one channel.
  bool interleaved = false;
  double sample_period_ns = 0.5;  ///< Of one channel.
  std::uint32_t enabled = 0xF;    ///< A bit for each channel.

  [[nodiscard]] bool is_enabled(std::size_t channel) const { return (enabled >> channel & 1) != 0; }
};

/// Looks at a run from one angle, in memory that does not grow with its length.
class Examiner {
 public:
  virtual ~Examiner() = default;
  /// Each stretch, before the board gets it. Results follow up to a few frames later.
  virtual void expect(const sim::digitizer::Stretch& /*stretch*/) {}
  /// Each frame, as the host decoded and measured it.
  virtual void examine(const host::digitizer::FrameResult& /*frame*/) {}
  virtual void conclude(Findings& findings) = 0;
};

/// What the digitizer looks at, with what can be checked about it.
struct Subject {
  std::unique_ptr<sim::digitizer::Signal> signal;
  std::vector<host::digitizer::ChannelSetup> channels;
  Units units;
  std::vector<std::unique_ptr<Examiner>> examiners;
};

}  // namespace daqloop::testbench::digitizer
