#include "daqloop/kernels/digitizer/processor.hpp"

#include <fmt/core.h>

#include <bit>
#include <stdexcept>

#include "daqloop/kernels/digitizer/backends.hpp"
#include "daqloop/kernels/require.hpp"

namespace daqloop::kernels::digitizer {
namespace {

void validate_energy(const Settings& settings) {
  require_within("delay", settings.delay, 0, (1 << 24) - 1);
  require_within("period", settings.period, 32 << 16, UINT32_MAX);
  require_within("pulses", settings.pulses, 1, 65535);
  require_within("factor", settings.factor, 1, (1 << 20) - 1);
  require_within("shift", settings.shift, 1, 62);
  const std::uint64_t longest_period = (std::uint64_t{settings.period} + 65535) >> 16;
  require_within("noise.stop", settings.noise.stop, settings.noise.start + 1ULL, longest_period);
  require_within("pulse.stop", settings.pulse.stop, settings.pulse.start + 1ULL, longest_period);
  require_within("the length of noise", settings.noise.length(), 1, 4096);
  require_within("the length of pulse", settings.pulse.length(), 1, 4096);
  require(
      settings.noise.stop <= settings.pulse.start || settings.pulse.stop <= settings.noise.start,
      "noise and pulse overlap");
}

void validate(const Settings& settings) {
  require(std::has_single_bit(settings.full_scale + 1U), "full_scale is not 2^bits - 1");
  require_within("block_bits", settings.block_bits, 5, 10);
  require_within("gain", settings.gain, 0, 4095);
  require_within("minimum", settings.minimum, 0, 65535);
  require_within("fixed_baseline", settings.fixed_baseline, 0, (1 << 24) - 1);
  require_within("consecutive", settings.consecutive, 1, 16);
  require_within("pre", settings.pre, 0, 255);
  require_within("post", settings.post, 0, 255);
  require_within("merge_gap", settings.merge_gap, 0, 255);
  require_within("smoothing", settings.smoothing, 1, 63);
  require(settings.smoothing % 2 == 1, "smoothing is even");
  require_within("hysteresis", settings.hysteresis, 0, 65535);
  require_within("clock_samples", settings.clock_samples, 2, 32);
  require(std::has_single_bit(settings.clock_samples), "clock_samples is not a power of 2");
}

}  // namespace

std::unique_ptr<Processor> make_processor(Backend backend, const ProcessorSettings& settings) {
  require_within("max_batch_samples", settings.max_batch_samples, 1, kMaxBatchSamples);
  validate(settings.algorithms);
  if (settings.find_energies) validate_energy(settings.algorithms);
  return backend == Backend::cuda ? make_cuda_processor(settings) : make_cpu_processor(settings);
}

BatchQueue::Ticket BatchQueue::push(const Batch& batch) {
  require(pushed_ - popped_ < depth_, "submit() with depth() batches not yet collected");
  require(batch.codes.size() <= max_batch_samples_, "the batch has more than max_batch_samples");
  const Ticket ticket{pushed_ % depth_, position_};
  const std::uint64_t after = position_ + batch.codes.size();
  std::uint64_t trace_start = trace_start_;
  for (const std::uint64_t end : batch.trace_ends) {
    require(end >= position_ && end <= after, "a trace ends outside its batch");
    require(end > trace_start, "a trace is empty, or the ends do not rise");
    trace_start = end;
  }
  std::uint64_t earliest = position_;
  for (const Gate& gate : batch.gates) {
    require(gate.position >= earliest && gate.position < after,
            "a gate is outside its batch, or the gates do not rise");
    require(gate.pulses <= 65535, "a gate announces over 65535 pulses");
    earliest = gate.position + 1;
  }
  ++pushed_;
  position_ = after;
  trace_start_ = trace_start;
  return ticket;
}

std::size_t BatchQueue::pop() {
  require(popped_ < pushed_, "collect() with no batch submitted");
  return popped_++ % depth_;
}

}  // namespace daqloop::kernels::digitizer
