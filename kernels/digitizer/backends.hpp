#pragma once
#include "daqloop/kernels/digitizer/processor.hpp"

// What each back end provides behind processor.hpp. The settings have been checked.
namespace daqloop::kernels::digitizer {

std::unique_ptr<Processor> make_cpu_processor(const ProcessorSettings& settings);
std::unique_ptr<Processor> make_cuda_processor(const ProcessorSettings& settings);

/// The rules of submit() and collect(). Breaking one throws std::logic_error, and changes nothing.
class BatchQueue {
 public:
  BatchQueue(std::size_t max_batch_samples, std::size_t depth)
      : max_batch_samples_(max_batch_samples), depth_(depth) {}

  struct Ticket {
    std::size_t slot;        ///< Under the depth.
    std::uint64_t position;  ///< Of the batch's first sample.
  };
  Ticket push(const Batch& batch);
  /// The oldest batch's slot.
  std::size_t pop();

 private:
  std::size_t max_batch_samples_;
  std::size_t depth_;
  std::uint64_t pushed_ = 0;
  std::uint64_t popped_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t trace_start_ = 0;
};

/// Cuts a batch at its traces' ends: calls `take(codes, gates, ends_trace)` for each part.
template <class Take>
void for_each_part(const Batch& batch, std::uint64_t position, Take take) {
  std::span<const std::uint16_t> codes = batch.codes;
  std::span<const Gate> gates = batch.gates;
  for (const std::uint64_t end : batch.trace_ends) {
    std::size_t inside = 0;
    while (inside < gates.size() && gates[inside].position < end) ++inside;
    take(codes.first(end - position), gates.first(inside), true);
    codes = codes.subspan(end - position);
    gates = gates.subspan(inside);
    position = end;
  }
  if (!codes.empty()) take(codes, gates, false);
}

}  // namespace daqloop::kernels::digitizer
