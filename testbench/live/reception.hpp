#pragma once
#include "daqloop/host/pinning.hpp"
#include "daqloop/testbench/live/intake.hpp"
#include "daqloop/testbench/live/meter.hpp"

namespace daqloop::testbench {

/// Polls a station until its stream ends, shows how it goes, and answers the sender's questions.
class Reception {
 public:
  struct Limits {
    std::optional<double> wait_s;  ///< For the first data. A capture has neither of these two.
    std::optional<double> idle_s;
    std::optional<std::uint64_t> frames;
  };
  struct Ending {
    enum class Cause { silence, enough_frames, interruption, question };
    Cause cause;
    Control question = {};  ///< `finish` or `ramp`, which waits for answer().
  };
  /// Returns the datagrams that a step of a ramp lost.
  using OnStep = std::function<std::uint64_t(const Control& step, double duration_s)>;

  Reception(Intake& intake, const host::Pinning& pinning) : intake_(intake), pinning_(pinning) {}

  Ending run(Station& station, const Limits& limits, const OnStep& on_step = {});
  /// Answers the question that ended run().
  void answer() { answer(open_question_, 0); }
  [[nodiscard]] const Meter& meter() const { return meter_; }

 private:
  Ending poll(Station& station, const Limits& limits, const OnStep& on_step);
  /// False if it ends the stream.
  bool take(const Intake::Question& question, const OnStep& on_step);
  void answer(const Intake::Question& question, std::uint64_t lost);
  void show(const StreamCounts& counts);

  Intake& intake_;
  const host::Pinning& pinning_;
  Meter meter_;
  Intake::Question open_question_{};
  Control last_answer_;  // To a question other than a probe. It is given again if asked again.
  Meter::Clock::time_point step_started_;
};

}  // namespace daqloop::testbench
