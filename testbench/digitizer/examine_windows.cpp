#include <algorithm>

#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/digitizer/examiners.hpp"
#include "daqloop/testbench/statistics.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using host::digitizer::WindowSetup;

constexpr std::size_t kMostCaptures = 8;
constexpr std::size_t kMostGates = 65536 * kMostCaptures;
constexpr std::size_t kMostTruePulses = 4096;

class WindowExaminer : public Examiner {
 public:
  WindowExaminer(std::size_t channel, std::size_t capture_samples, Units units,
                 const std::optional<WindowTruth>& truth)
      : channel_(channel),
        capture_samples_(capture_samples),
        units_(std::move(units)),
        truth_(truth) {}

  void expect(const sim::digitizer::Stretch& stretch) override {
    for (const Gate& gate : stretch.gates) {
      if (gates_.size() < kMostGates) gates_.push_back(gate.position);
    }
    if (stretch.pulses.empty()) return;
    for (const sim::digitizer::TruePulse& pulse : stretch.pulses[channel_]) {
      if (!pulse.is_stray && pulses_.size() < kMostTruePulses) pulses_.push_back(pulse);
    }
  }

  void examine(const host::digitizer::FrameResult& frame) override {
    const host::digitizer::ChannelRecords& found = frame.records[channel_];
    auto sample = found.samples.begin();
    for (const Record& record : found.records) {
      for (std::size_t i = 0; i < record.samples; ++i) take(record.position + i, *sample++);
    }
  }

  void conclude(Findings& findings) override {
    Comparison outcome("windows_found", CheckKind::physics, "the captures show a regular train");
    const auto found = host::digitizer::find_windows(captures_);
    if (const auto* setup = std::get_if<WindowSetup>(&found)) {
      outcome.agree(captures_.size());
      add_window_setup(*setup, captures_.at(0), units_, findings);
      if (truth_) findings.checks.push_back(against_truth(*setup, *truth_));
    } else {
      outcome.differ("{}", std::get<std::string>(found));
      add_no_window_setup(findings);
    }
    findings.checks.push_back(outcome.check());
  }

 private:
  // A capture ends at its length, or at a missing sample.
  void take(std::uint64_t position, std::uint16_t sample) {
    const bool continues = !captures_.empty() && position == next_position_ &&
                           captures_.back().size() < capture_samples_;
    if (!continues) {
      // Those kept after a capture can hold a gate too, but no train.
      const bool is_tail = !captures_.empty() && position < next_position_ + kLongestTail;
      if (is_tail || captures_.size() == kMostCaptures ||
          !std::binary_search(gates_.begin(), gates_.end(), position)) {
        return;
      }
      captures_.emplace_back();
    }
    captures_.back().push_back(sample);
    next_position_ = position + 1;
  }

  // What the board would report for a pulse of height 1 at `offset` in its period, between two
  // others.
  static double energy_at(double offset, const WindowSetup& setup, const WindowTruth& truth) {
    const auto sum = [&](Window window) {
      double total = 0;
      for (std::uint32_t n = window.start; n < window.stop; ++n) {
        total += truth.shape.at(n - offset);
        if (setup.pulses == 1) continue;
        for (const double apart : {-truth.period_samples, truth.period_samples})
          total += truth.shape.at(n - offset + apart);
      }
      return total;
    };
    return sum(setup.pulse) - sum(setup.noise) * setup.pulse.length() / setup.noise.length();
  }

  [[nodiscard]] Check against_truth(const WindowSetup& setup, const WindowTruth& truth) const {
    Moments shares;
    for (const sim::digitizer::TruePulse& pulse : pulses_) {
      const double since_start =
          pulse.position - static_cast<double>(gates_.at(pulse.train_number)) - setup.delay_samples;
      const double period = std::floor(since_start / setup.period_samples);
      const double offset = since_start - std::round(period * setup.period_samples);
      const bool is_reported = period >= 0 && period < setup.pulses;
      shares.add(is_reported ? energy_at(offset, setup, truth) / truth.shape.area_samples() : 0);
    }
    return {"windows_hold_pulses",
            CheckKind::physics,
            shares.count(),
            100 * std::abs(shares.mean() - 1),
            truth.allowed_area_percent,
            fmt::format("the windows give {:.3f}% of the true pulses' area; off by, in percent",
                        100 * shares.mean())};
  }

  static constexpr std::uint64_t kLongestTail = 255;

  std::size_t channel_;
  std::size_t capture_samples_;
  Units units_;
  std::optional<WindowTruth> truth_;
  std::vector<std::uint64_t> gates_;
  std::vector<sim::digitizer::TruePulse> pulses_;
  std::vector<std::vector<std::uint16_t>> captures_;
  std::uint64_t next_position_ = 0;
};

}  // namespace

std::unique_ptr<Examiner> window_examiner(std::size_t channel, std::size_t capture_samples,
                                          const Units& units,
                                          const std::optional<WindowTruth>& truth) {
  return std::make_unique<WindowExaminer>(channel, capture_samples, units, truth);
}

}  // namespace daqloop::testbench::digitizer
