#include "daqloop/testbench/digitizer/examine_exact.hpp"

namespace daqloop::testbench::digitizer {
namespace {

// A multiple of no block, so that batches end everywhere.
constexpr std::size_t kBatchSamples = 100'003;

}  // namespace

KernelExaminer::KernelExaminer(kernels::Backend backend, const Digitizer& digitizer,
                               std::span<const host::digitizer::ChannelSetup> channels)
    : is_raw_(digitizer.mode == Mode::raw) {
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    inputs_.push_back({ResultMatcher(channel, results_), nullptr});
    if (!digitizer.is_enabled(channel)) continue;
    inputs_.back().processor =
        kernels::digitizer::make_processor(backend, {.algorithms = channels[channel].settings,
                                                     .max_batch_samples = kBatchSamples,
                                                     .find_records = !is_raw_,
                                                     .keep_levels = true});
  }
}

void KernelExaminer::expect(const sim::digitizer::Stretch& stretch) {
  std::span<const Gate> gates = stretch.gates;
  for (std::size_t begin = 0; begin < stretch.samples();) {
    const std::size_t count = std::min(stretch.samples() - begin, kBatchSamples - batch_samples_);
    for (std::size_t channel = 0; channel < inputs_.size(); ++channel) {
      Input& input = inputs_[channel];
      if (!input.processor) continue;
      const std::span part = std::span(stretch.codes[channel]).subspan(begin, count);
      input.codes.insert(input.codes.end(), part.begin(), part.end());
      samples_ += count;
    }
    begin += count;
    batch_samples_ += count;
    const std::uint64_t end = stretch.position + begin;
    for (; !gates.empty() && gates[0].position < end; gates = gates.subspan(1)) {
      gates_.push_back(gates[0]);
    }
    if (stretch.ends_trace && begin == stretch.samples()) trace_ends_.push_back(end);
    if (batch_samples_ == kBatchSamples) run_batch();
  }
}

void KernelExaminer::run_batch() {
  for (Input& input : inputs_) {
    if (input.processor) input.processor->submit({input.codes, trace_ends_, gates_});
  }
  for (Input& input : inputs_) {
    if (input.processor) input.matcher.add(input.processor->collect());
    input.codes.clear();
  }
  trace_ends_.clear();
  gates_.clear();
  batch_samples_ = 0;
}

void KernelExaminer::see_reference(std::size_t channel,
                                   const reference::digitizer::Output& output) {
  if (!is_raw_) return inputs_.at(channel).matcher.add(output);
  // The kernels have no raw capture: they are given every sample.
  inputs_.at(channel).matcher.add(reference::digitizer::Output{
      .levels = output.levels, .peaks = output.peaks, .energies = output.energies});
}

void KernelExaminer::conclude(Findings& findings) {
  run_batch();
  for (Input& input : inputs_) input.matcher.conclude();
  findings.checks.push_back(results_.check());
  findings.metrics["samples"] = static_cast<double>(samples_);
}

}  // namespace daqloop::testbench::digitizer
