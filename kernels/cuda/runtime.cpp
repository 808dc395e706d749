#include "daqloop/kernels/cuda/runtime.hpp"

#include "daqloop/core/error.hpp"
#include "daqloop/kernels/cuda/pinned.hpp"

namespace daqloop::kernels::cuda {

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  throw MachineError("CUDA could not {}: {}; --backend cpu needs no GPU", action,
                     cudaGetErrorString(status));
}

void require_gpu() { choose_backend("cuda"); }

void pin(void* pages, std::size_t size_bytes) {
  require_gpu();
  check(cudaHostRegister(pages, size_bytes, cudaHostRegisterDefault),
        fmt::format("pin {} bytes of host memory", size_bytes));
}

void unpin(void* pages) noexcept { cudaHostUnregister(pages); }

void* allocate_on_device(std::size_t size_bytes) {
  void* memory = nullptr;
  if (size_bytes == 0) return memory;
  check(cudaMalloc(&memory, size_bytes), fmt::format("allocate {} bytes on the GPU", size_bytes));
  return memory;
}

void* address_on_device(void* pinned) {
  void* address = nullptr;
  check(cudaHostGetDevicePointer(&address, pinned, 0), "map host memory");
  return address;
}

Event::Event(Timing timing) : event_(nullptr, &cudaEventDestroy) {
  cudaEvent_t event = nullptr;
  const unsigned flags = timing == Timing::on ? cudaEventDefault : cudaEventDisableTiming;
  check(cudaEventCreateWithFlags(&event, flags), "create an event");
  event_.reset(event);
}

void Event::wait() const { check(cudaEventSynchronize(get()), "finish its work"); }

double Event::seconds_since(const Event& earlier) const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, earlier.get(), get()), "time its work");
  return 1e-3 * milliseconds;
}

Stream::Stream()
    : stream_(nullptr, [](cudaStream_t stream) {
        cudaStreamSynchronize(stream);
        cudaStreamDestroy(stream);
      }) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  stream_.reset(stream);
}

void Stream::record(const Event& event) const {
  check(cudaEventRecord(event.get(), get()), "record an event");
}

void Stream::wait_for(const Event& event) const {
  check(cudaStreamWaitEvent(get(), event.get()), "order two streams");
}

void Stream::synchronize() const { check(cudaStreamSynchronize(get()), "finish its work"); }

void Stream::copy_bytes(const void* from, void* to, std::size_t size_bytes) const {
  if (size_bytes == 0) return;
  check(cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDefault, get()), "copy data");
}

void Stream::gather_bytes(const void* from, std::size_t stride_bytes, void* to,
                          std::size_t row_bytes, std::size_t rows) const {
  check(cudaMemcpy2DAsync(to, row_bytes, from, stride_bytes, row_bytes, rows, cudaMemcpyDefault,
                          get()),
        "copy data");
}

void Stream::zero_bytes(void* on_device, std::size_t size_bytes) const {
  if (size_bytes == 0) return;
  check(cudaMemsetAsync(on_device, 0, size_bytes, get()), "clear memory");
}

}  // namespace daqloop::kernels::cuda
