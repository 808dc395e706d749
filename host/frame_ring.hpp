#pragma once
#include <cstddef>
#include <vector>

#include "daqloop/kernels/backend.hpp"

namespace daqloop::host {

/// A fixed set of frame-sized slots that circle between receiver and kernels, in memory that is
/// pinned for the CUDA back end. One thread only.
class FrameRing {
 public:
  FrameRing(kernels::Backend backend, std::size_t slots, std::size_t slot_bytes);

  /// Throws std::logic_error if every slot is out: the ring was made too small.
  MutableBytes take();
  void put_back(MutableBytes slot) { free_.push_back(slot); }

 private:
  kernels::HostBuffer memory_;
  std::vector<MutableBytes> free_;  // Last in, first out: that slot is the likeliest to be cached.
};

}  // namespace daqloop::host
