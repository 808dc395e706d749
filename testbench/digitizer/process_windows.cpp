#include "daqloop/testbench/digitizer/process_windows.hpp"

#include <algorithm>

#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/digitizer/recording_scale.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using host::digitizer::WindowSetup;
using Captures = std::vector<std::vector<std::uint16_t>>;

constexpr std::uint64_t kCapturedSamples = 1 << 21;
constexpr std::size_t kMostCaptures = 256;
constexpr double kLatestStart = 1 << 22;  // Leaves room in energy.delay_samples.

// The start of a channel, with the polarity applied.
class Head {
 public:
  Head(Recording& recording, const ChannelSurvey& channel, const Coding& coding) {
    recording.rewind(channel);
    while (codes_.size() < kCapturedSamples && gates_.size() <= kMostCaptures + 1) {
      const Piece* piece = recording.next();
      if (piece == nullptr) break;
      encode(recording.levels(), coding, codes_);
      recording.add_gates(gates_);
      if (piece->ends_trace()) trace_ends_.push_back(codes_.size());
    }
    trace_ends_.push_back(codes_.size());
    turn_upright(codes_, coding);
  }

  // From `late` samples after each gate to `beyond` after the next, or to the end of its trace.
  [[nodiscard]] Captures captures(std::uint64_t late, std::uint64_t beyond) const {
    Captures captures;
    for (std::size_t i = 0; i < std::min(gates_.size(), kMostCaptures); ++i) {
      const std::uint64_t gate = gates_[i].position;
      std::uint64_t end = *std::upper_bound(trace_ends_.begin(), trace_ends_.end(), gate);
      if (i + 1 < gates_.size()) end = std::min(end, gates_[i + 1].position + beyond);
      if (gate + late < end) captures.emplace_back(&codes_[gate + late], codes_.data() + end);
    }
    // One that was cut short would hide the train's end.
    if (captures.size() > 1 && captures.back().size() + 1 < captures.front().size())
      captures.pop_back();
    return captures;
  }

 private:
  std::vector<std::uint16_t> codes_;
  std::vector<Gate> gates_;
  std::vector<std::uint64_t> trace_ends_;
};

// A gate may come within a train, of which `setup` then has only the start or only the end. Gives
// how far the captures had to run past the next gate.
std::uint64_t complete_train(const Head& head, double gate_period_samples, WindowSetup& setup) {
  const double period = setup.period_samples;
  const double before_train = setup.first_peak_samples - period / 2;
  const double after_train = before_train + setup.pulses * period;
  const bool may_be_end = before_train < period;
  const bool may_be_start = after_train + period > gate_period_samples;
  if (gate_period_samples == 0 || setup.pulses == 1) return 0;
  std::uint64_t used_beyond = 0;
  const auto try_captures = [&](std::uint32_t late, std::uint64_t beyond) {
    auto found = host::digitizer::find_windows(head.captures(late, beyond));
    auto* longer = std::get_if<WindowSetup>(&found);
    if (longer == nullptr || longer->pulses <= setup.pulses ||
        std::abs(longer->period_samples - period) > 0.01 * period) {
      return;
    }
    setup = std::move(*longer);
    setup.delay_samples += late;
    setup.first_peak_samples += late;
    used_beyond = beyond;
  };
  // Each stops short of the next train, which might lie on this one's grid.
  if (may_be_start && before_train > 0) try_captures(0, std::llround(before_train));
  if (may_be_end && !may_be_start && after_train < kLatestStart)
    try_captures(static_cast<std::uint32_t>(std::llround(after_train)), std::llround(after_train));
  return used_beyond;
}

}  // namespace

bool has_given_windows(const Parameters& parameters) {
  for (const Parameter& row : algorithm_parameters(Owner::kernel)) {
    const bool is_window = row.name.starts_with("energy.") && row.name != "energy.calibration";
    if (!is_window || !is_given(parameters, row.name)) continue;
    if (parameters.flag("energy.find_windows")) {
      throw parameters.error(row.name, "energy.find_windows would replace it");
    }
    return true;
  }
  return false;
}

bool set_up_windows(Recording& recording, std::span<ChannelPlan> plans, Findings& findings) {
  Comparison outcome("windows_found", CheckKind::physics, "");
  for (std::size_t index = 0; index < plans.size(); ++index) {
    const ChannelSurvey& channel = recording.channels()[index];
    const Head head(recording, channel, plans[index].units.coding);
    const Captures captures = head.captures(0, 0);
    auto found = host::digitizer::find_windows(captures);
    auto* setup = std::get_if<WindowSetup>(&found);
    if (setup == nullptr) {
      outcome.differ("channel {}: {}", channel.number, std::get<std::string>(found));
      continue;
    }
    findings.checks.push_back(
        {"windows_found", CheckKind::physics, captures.size(), 0, 0,
         fmt::format("channel {} shows a regular train: see windows.toml", channel.number)});
    const std::uint64_t beyond =
        complete_train(head, plans[index].parameters.number("input.gate_period_samples"), *setup);
    add_window_setup(*setup, head.captures(0, beyond).front(), plans[index].units, findings);
    for (ChannelPlan& plan : plans) {
      for (const auto& [key, value] : window_parameters(*setup))
        choose(plan.parameters, "energy." + key, value);
    }
    return true;
  }
  findings.checks.push_back(outcome.check());
  add_no_window_setup(findings);
  return false;
}

}  // namespace daqloop::testbench::digitizer
