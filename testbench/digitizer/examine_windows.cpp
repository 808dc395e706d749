#include <algorithm>

#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/digitizer/examiners.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using host::digitizer::WindowSetup;

constexpr std::size_t kMostCaptures = 8;
constexpr std::size_t kMostGates = 65536 * kMostCaptures;
constexpr std::size_t kMostTruePulses = 4096;

class WindowExaminer : public Examiner {
 public:
  WindowExaminer(std::size_t channel, std::size_t capture_samples, Units units)
      : channel_(channel), capture_samples_(capture_samples), units_(std::move(units)) {}

  void expect(const sim::digitizer::Stretch& stretch) override {
    for (const Gate& gate : stretch.gates) {
      if (gates_.size() < kMostGates) gates_.push_back(gate.position);
    }
    if (stretch.pulses.empty()) return;
    for (const sim::digitizer::TruePulse& pulse : stretch.pulses[channel_]) {
      if (!pulse.is_stray && truth_.size() < kMostTruePulses) truth_.push_back(pulse);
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
      if (!truth_.empty()) findings.checks.push_back(against_truth(*setup));
    } else {
      outcome.differ("{}", std::get<std::string>(found));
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

  [[nodiscard]] Check against_truth(const WindowSetup& setup) const {
    Comparison windows("windows_hold_pulses", CheckKind::physics,
                       "each true pulse lies in a pulse window");
    for (const sim::digitizer::TruePulse& pulse : truth_) {
      const double since_start =
          pulse.position - static_cast<double>(gates_.at(pulse.train_number)) - setup.delay_samples;
      const double period = std::floor(since_start / setup.period_samples);
      const double offset = since_start - std::round(period * setup.period_samples);
      const double half_width = pulse.area_code_samples / pulse.amplitude_codes / 2;
      const bool is_inside =
          offset - half_width >= setup.pulse.start && offset + half_width <= setup.pulse.stop;
      windows.expect(
          period >= 0 && period < setup.pulses && is_inside,
          "pulse {} lies {:.1f} samples into period {} of {}; the pulse window is {} to {}",
          pulse.pulse_number, offset, period, setup.pulses, setup.pulse.start, setup.pulse.stop);
    }
    return windows.check();
  }

  static constexpr std::uint64_t kLongestTail = 255;

  std::size_t channel_;
  std::size_t capture_samples_;
  Units units_;
  std::vector<std::uint64_t> gates_;
  std::vector<sim::digitizer::TruePulse> truth_;
  std::vector<std::vector<std::uint16_t>> captures_;
  std::uint64_t next_position_ = 0;
};

}  // namespace

std::unique_ptr<Examiner> window_examiner(std::size_t channel, std::size_t capture_samples,
                                          const Units& units) {
  return std::make_unique<WindowExaminer>(channel, capture_samples, units);
}

}  // namespace daqloop::testbench::digitizer
