#include "daqloop/host/frame_ring.hpp"

#include <stdexcept>

namespace daqloop::host {
namespace {

std::size_t in_whole_pages(std::size_t size_bytes) {
  constexpr std::size_t kPageBytes = 4096;
  return (size_bytes / kPageBytes + 1) * kPageBytes;
}

}  // namespace

FrameRing::FrameRing(kernels::Backend backend, std::size_t slots, std::size_t slot_bytes)
    : memory_(backend, slots * in_whole_pages(slot_bytes)) {
  for (std::size_t slot = slots; slot-- > 0;) {
    free_.push_back(memory_.bytes().subspan(slot * in_whole_pages(slot_bytes), slot_bytes));
  }
}

MutableBytes FrameRing::take() {
  if (free_.empty()) throw std::logic_error("the frame ring has fewer slots than its users hold");
  const MutableBytes slot = free_.back();
  free_.pop_back();
  return slot;
}

}  // namespace daqloop::host
