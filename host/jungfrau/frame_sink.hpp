#pragma once
#include "daqloop/core/jungfrau/detector.hpp"

namespace daqloop::host::jungfrau {

using namespace daqloop::jungfrau;

/// Lends memory for frames, and takes it back filled. One thread only.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  /// Room for one frame of the taken modules. May wait for earlier frames to be processed.
  virtual MutableWords acquire() = 0;
  /// Every word is the frame's own, or kLostWord. Memory may come back in another order than it
  /// was lent in.
  virtual void deliver(FrameInfo frame, MutableWords words) = 0;
  /// Gives memory back without a frame.
  virtual void release(MutableWords words) = 0;
};

}  // namespace daqloop::host::jungfrau
