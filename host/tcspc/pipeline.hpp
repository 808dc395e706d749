#pragma once
#include <deque>
#include <functional>
#include <memory>

#include "daqloop/host/frame.hpp"
#include "daqloop/host/frame_ring.hpp"
#include "daqloop/kernels/tcspc/processor.hpp"

namespace daqloop::host::tcspc {

/// Takes assembled frames through the kernels, several at a time, so that one frame's copy overlaps
/// another's fits. An incomplete frame is processed with the readings that it has.
class Pipeline : public FrameSink {
 public:
  /// Called in frame order. The result is valid during the call.
  using Consumer = std::function<void(const Frame&, const kernels::tcspc::FrameResult&)>;

  /// `open_frames` is how many slots the assembler may hold.
  Pipeline(kernels::Backend backend, const kernels::tcspc::ProcessorSettings& settings,
           std::size_t open_frames, Consumer consumer);
  ~Pipeline() override { processor_.reset(); }  // Its copies must end before the ring goes.

  MutableBytes acquire() override { return ring_.take(); }
  void deliver(Frame frame, MutableBytes memory) override;
  void release(MutableBytes memory) override { ring_.put_back(memory); }
  /// Waits for every delivered frame.
  void drain();

 private:
  struct InFlight {
    Frame frame;
    MutableBytes memory;
  };
  void collect_oldest();

  std::unique_ptr<kernels::tcspc::Processor> processor_;
  FrameRing ring_;
  Consumer consumer_;
  std::deque<InFlight> in_flight_;
};

}  // namespace daqloop::host::tcspc
