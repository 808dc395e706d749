#include "daqloop/reference/digitizer/channel.hpp"

#include <algorithm>

#include "daqloop/reference/digitizer/integrator.hpp"
#include "daqloop/reference/digitizer/level_tracker.hpp"
#include "daqloop/reference/digitizer/peak_finder.hpp"
#include "daqloop/reference/digitizer/suppressor.hpp"

namespace daqloop::reference::digitizer {
namespace {

// Made anew for each trace, so that nothing can leak into the next.
struct Trace {
  Trace(const Settings& settings, bool raw, Output& output)
      : tracker(settings, output.levels),
        suppressor(settings, raw, output),
        finder(settings, output.peaks),
        integrator(settings, output.energies) {}

  void pass_on_ready() {
    for (const Sample& sample : ready) {
      suppressor.take(sample);
      finder.take(sample);
    }
    ready.clear();
  }

  LevelTracker tracker;
  Suppressor suppressor;
  PeakFinder finder;
  Integrator integrator;
  std::vector<Sample> ready;
  std::optional<std::uint64_t> last_gate;
  std::uint64_t capture_end = 0;
};

}  // namespace

struct Channel::Stages {
  void take_gate(Trace& open, std::uint32_t announced) {
    const std::uint32_t pulses = announced > 0 ? announced : settings.pulses;
    if (!open.integrator.announce({position, trains, pulse_number, pulses})) ++gates_ignored;
    if (raw && trains % raw->every == 0) open.capture_end = position + raw->samples;
    open.last_gate = position;
    ++trains;
    pulse_number += pulses;
  }

  Settings settings;
  std::optional<RawCapture> raw;
  Output output = {};
  std::unique_ptr<Trace> trace = {};
  std::uint64_t position = 0;
  std::uint64_t trains = 0;
  std::uint64_t pulse_number = 0;
  std::uint64_t gates_ignored = 0;
};

Channel::Channel(const Settings& settings, std::optional<RawCapture> raw)
    : stages_(std::make_unique<Stages>(Stages{settings, raw})) {}
Channel::Channel(Channel&&) noexcept = default;
Channel::~Channel() = default;

void Channel::take(std::uint16_t code, std::optional<std::uint32_t> gate) {
  Stages& stages = *stages_;
  const Settings& settings = stages.settings;
  if (!stages.trace) {
    stages.trace = std::make_unique<Trace>(settings, stages.raw.has_value(), stages.output);
  }
  Trace& trace = *stages.trace;
  if (gate) stages.take_gate(trace, *gate);

  Sample sample{.position = stages.position++,
                .value = settings.negative ? settings.full_scale - code : code};
  sample.captured = sample.position < trace.capture_end;
  if (trace.last_gate) {
    sample.age = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(sample.position - *trace.last_gate, kNoGate));
  }
  trace.integrator.take(sample);
  trace.tracker.take(sample, trace.ready);
  trace.pass_on_ready();
}

void Channel::end_trace() {
  const std::unique_ptr<Trace> trace = std::move(stages_->trace);
  if (!trace) return;
  trace->tracker.end(trace->ready);
  trace->pass_on_ready();
  trace->suppressor.end();
  trace->finder.end();
}

std::uint64_t Channel::gates_ignored() const { return stages_->gates_ignored; }

Output& Channel::output() { return stages_->output; }

Output run_channel(const Settings& settings, std::span<const std::uint16_t> codes,
                   std::span<const std::uint64_t> trace_ends, std::span<const Gate> gates,
                   std::optional<RawCapture> raw) {
  Channel channel(settings, raw);
  for (std::uint64_t position = 0; position < codes.size(); ++position) {
    std::optional<std::uint32_t> gate;
    if (!gates.empty() && gates.front().position == position) {
      gate = gates.front().pulses;
      gates = gates.subspan(1);
    }
    channel.take(codes[position], gate);
    if (!trace_ends.empty() && trace_ends.front() == position + 1) {
      channel.end_trace();
      trace_ends = trace_ends.subspan(1);
    }
  }
  channel.end_trace();
  return std::move(channel.output());
}

}  // namespace daqloop::reference::digitizer
