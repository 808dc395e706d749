#pragma once
#include <span>
#include <vector>

namespace daqloop::kernels::digitizer::cpu {

/// A list that a loop fills through a plain pointer, with no test for room at each element.
template <class T>
class Pile {
 public:
  /// The end of the list, with room for `most` elements there.
  T* room_for(std::size_t most) {
    if (storage_.size() < size_ + most) storage_.resize(2 * size_ + most);
    return storage_.data() + size_;
  }
  void end_at(const T* end) { size_ = end - storage_.data(); }
  void push(const T& element) {
    *room_for(1) = element;
    ++size_;
  }
  void clear() { size_ = 0; }
  [[nodiscard]] std::span<const T> span() const { return {storage_.data(), size_}; }

 private:
  std::vector<T> storage_;
  std::size_t size_ = 0;
};

}  // namespace daqloop::kernels::digitizer::cpu
