#pragma once
#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "daqloop/kernels/backend.hpp"

// Owners for what the CUDA runtime hands out. Every failure throws MachineError.
namespace daqloop::kernels::cuda {

/// `action` completes "CUDA could not ...".
void check(cudaError_t status, std::string_view action);
/// Throws, with the remedy, unless there is a usable GPU.
void require_gpu();

enum class Timing { on, off };

/// A mark in a stream, with the time at which the GPU passed it.
class Event {
 public:
  /// It costs less without the time.
  Event(Timing timing = Timing::on);
  [[nodiscard]] cudaEvent_t get() const { return event_.get(); }
  /// Blocks the caller until the GPU has passed it.
  void wait() const;
  /// Both must have been passed.
  [[nodiscard]] double seconds_since(const Event& earlier) const;

 private:
  std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)> event_;
};

/// A queue of GPU work. Its destructor waits for that work: declare it after the memory it uses.
class Stream {
 public:
  Stream();
  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  void record(const Event& event) const;
  /// Holds back later work in this stream, not the caller.
  void wait_for(const Event& event) const;
  void synchronize() const;

  /// Between any two of host and device. Empty spans are fine.
  template <class T>
  void copy(std::span<const T> from, T* to) const {
    copy_bytes(from.data(), to, from.size_bytes());
  }
  /// Copies `rows` runs of `row_size` elements, which start `stride` apart, next to each other.
  template <class T>
  void gather_rows(const T* from, std::size_t stride, std::size_t row_size, std::size_t rows,
                   T* to) const {
    gather_bytes(from, stride * sizeof(T), to, row_size * sizeof(T), rows);
  }
  template <class T>
  void zero(std::span<T> on_device) const {
    zero_bytes(on_device.data(), on_device.size_bytes());
  }

 private:
  void copy_bytes(const void* from, void* to, std::size_t size_bytes) const;
  void gather_bytes(const void* from, std::size_t stride_bytes, void* to, std::size_t row_bytes,
                    std::size_t rows) const;
  void zero_bytes(void* on_device, std::size_t size_bytes) const;

  std::unique_ptr<CUstream_st, void (*)(cudaStream_t)> stream_;
};

/// Null for a size of 0.
void* allocate_on_device(std::size_t size_bytes);
/// The address at which kernels reach pinned host memory.
void* address_on_device(void* pinned);

/// Not initialised.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t size)
      : data_(allocate_on_device(size * sizeof(T)), &cudaFree), size_(size) {}
  [[nodiscard]] T* data() const { return static_cast<T*>(data_.get()); }
  [[nodiscard]] std::span<T> span() const { return {data(), size_}; }

 private:
  std::unique_ptr<void, cudaError_t (*)(void*)> data_;
  std::size_t size_;
};

/// Host memory for results, which the GPU fills while the caller goes on. Not initialised.
template <class T>
class PinnedArray {
 public:
  explicit PinnedArray(std::size_t size) : buffer_(Backend::cuda, size * sizeof(T)), size_(size) {}
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(buffer_.bytes().data()); }
  [[nodiscard]] std::span<T> span() const { return {data(), size_}; }
  [[nodiscard]] T* on_device() const { return static_cast<T*>(address_on_device(data())); }

 private:
  HostBuffer buffer_;
  std::size_t size_;
};

}  // namespace daqloop::kernels::cuda
