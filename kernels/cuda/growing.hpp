#pragma once
#include <optional>

#include "daqloop/kernels/cuda/runtime.hpp"

// Memory for sizes whose worst case is far above the usual one. Growing loses the contents and
// stalls the GPU, so it leaves a quarter to spare.
namespace daqloop::kernels::cuda {

template <class T>
class GrowingDevice {
 public:
  /// `user` is the stream that last used it, and that will next. New memory is cleared, since the
  /// padding in a structure is copied too.
  std::span<T> room_for(std::size_t size, const Stream& user) {
    if (size > span().size()) {
      user.synchronize();
      user.zero(array_.emplace(size + size / 4).span());
    }
    return span().first(size);
  }
  [[nodiscard]] std::span<T> span() const { return array_ ? array_->span() : std::span<T>(); }

 private:
  std::optional<DeviceArray<T>> array_;
};

template <class T>
class GrowingPinned {
 public:
  /// No copy may be using it.
  std::span<T> room_for(std::size_t size) {
    if (size == 0) return {};
    if (!array_ || size > array_->span().size()) array_.emplace(size + size / 4);
    return array_->span().first(size);
  }

 private:
  std::optional<PinnedArray<T>> array_;
};

}  // namespace daqloop::kernels::cuda
