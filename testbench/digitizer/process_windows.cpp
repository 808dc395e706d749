#include "daqloop/testbench/digitizer/process_windows.hpp"

#include <algorithm>

#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/digitizer/recording_scale.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using Captures = std::vector<std::vector<std::uint16_t>>;

constexpr std::uint64_t kCapturedSamples = 1 << 21;
constexpr std::size_t kMostCaptures = 256;

// From each of the first gates to the next, or to the end of its trace.
Captures capture(Recording& recording, const ChannelSurvey& channel, const Coding& coding) {
  std::vector<std::uint16_t> codes;
  std::vector<Gate> gates;
  recording.rewind(channel);
  while (codes.size() < kCapturedSamples && gates.size() <= kMostCaptures &&
         recording.next() != nullptr) {
    encode(recording.levels(), coding, codes);
    recording.add_gates(gates);
  }
  if (coding.negative) {
    for (std::uint16_t& code : codes)
      code = static_cast<std::uint16_t>((1U << coding.bits) - 1 - code);
  }
  gates.push_back({codes.size()});
  Captures captures;
  for (std::size_t i = 0; i + 1 < gates.size() && i < kMostCaptures; ++i) {
    captures.emplace_back(codes.begin() + gates[i].position, codes.begin() + gates[i + 1].position);
  }
  // One that was cut short would hide the train's end.
  if (captures.size() > 1 && captures.back().size() + 1 < captures.front().size())
    captures.pop_back();
  return captures;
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
    const Captures captures = capture(recording, channel, plans[index].units.coding);
    const auto found = host::digitizer::find_windows(captures);
    const auto* setup = std::get_if<host::digitizer::WindowSetup>(&found);
    if (setup == nullptr) {
      outcome.differ("channel {}: {}", channel.number, std::get<std::string>(found));
      continue;
    }
    findings.checks.push_back(
        {"windows_found", CheckKind::physics, captures.size(), 0, 0,
         fmt::format("channel {} shows a regular train: see windows.toml", channel.number)});
    add_window_setup(*setup, captures.front(), plans[index].units, findings);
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
