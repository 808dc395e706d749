#pragma once
#include <functional>
#include <memory>

#include "daqloop/host/jungfrau/frame_sink.hpp"
#include "daqloop/kernels/jungfrau/processor.hpp"

namespace daqloop::host::jungfrau {

/// The pinned ring, and the kernels behind it. Its memory does not depend on the run's length.
class Pipeline : public FrameSink {
 public:
  /// Images come in order, from within acquire(), deliver() and finish().
  using Consumer = std::function<void(const Image&)>;

  /// At most `open_frames` may be acquired and not yet given back.
  Pipeline(kernels::Backend backend, const kernels::jungfrau::ProcessorSettings& settings,
           std::span<const Calibration> calibration, std::size_t open_frames, Consumer consumer);
  ~Pipeline() override;

  MutableWords acquire() override;
  void deliver(FrameInfo frame, MutableWords words) override;
  void release(MutableWords words) override;
  /// Gives the consumer all that is left, a sum of too few frames included.
  void finish();
  /// After finish(). `module` counts the taken ones.
  std::vector<float> tracked_pedestals_adu(std::size_t module);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A batch that keeps the back end busy, with a ring of moderate size for any number of modules.
std::size_t usual_batch_frames(kernels::Backend backend, std::size_t modules, int threads = 1);

}  // namespace daqloop::host::jungfrau
