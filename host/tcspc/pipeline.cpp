#include "daqloop/host/tcspc/pipeline.hpp"

#include <cstring>

namespace daqloop::host::tcspc {
namespace {

// Readings stand alone, so closing the gaps loses nothing and keeps stale bytes from the kernels.
ByteView close_gaps(const Frame& frame, MutableBytes memory) {
  std::size_t size_bytes = 0;
  for (const auto [begin, end] : frame.received) {
    if (begin != size_bytes) std::memmove(&memory[size_bytes], &memory[begin], end - begin);
    size_bytes += end - begin;
  }
  return memory.first(size_bytes);
}

}  // namespace

Pipeline::Pipeline(kernels::Backend backend, const kernels::tcspc::ProcessorSettings& settings,
                   std::size_t open_frames, Consumer consumer)
    : processor_(kernels::tcspc::make_processor(backend, settings)),
      ring_(backend, open_frames + processor_->depth(),
            settings.max_frame_readings * kernels::tcspc::kReadingBytes),
      consumer_(std::move(consumer)) {}

void Pipeline::deliver(Frame frame, MutableBytes memory) {
  if (in_flight_.size() == processor_->depth()) collect_oldest();
  processor_->submit(close_gaps(frame, memory));
  in_flight_.push_back({std::move(frame), memory});
}

void Pipeline::drain() {
  while (!in_flight_.empty()) collect_oldest();
}

void Pipeline::collect_oldest() {
  const kernels::tcspc::FrameResult result = processor_->collect();
  const InFlight done = std::move(in_flight_.front());
  in_flight_.pop_front();
  ring_.put_back(done.memory);
  consumer_(done.frame, result);
}

}  // namespace daqloop::host::tcspc
