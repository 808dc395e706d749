#include "daqloop/kernels/backend.hpp"

#include <cstdlib>

#include "daqloop/core/error.hpp"
#include "daqloop/kernels/cuda/pinned.hpp"

namespace daqloop::kernels {
namespace {

constexpr std::size_t kPageBytes = 4096;

using Block = std::unique_ptr<std::uint8_t, void (*)(void*)>;

Block allocate(Backend backend, std::size_t size_bytes) {
  const std::size_t whole_pages_bytes = (size_bytes / kPageBytes + 1) * kPageBytes;
  void* memory =
      whole_pages_bytes > size_bytes ? std::aligned_alloc(kPageBytes, whole_pages_bytes) : nullptr;
  if (memory == nullptr) throw MachineError("not enough memory for {} bytes", size_bytes);
  Block block(static_cast<std::uint8_t*>(memory), [](void* pages) { std::free(pages); });
  if (backend == Backend::cuda) {
    cuda::pin(memory, whole_pages_bytes);
    block.get_deleter() = [](void* pages) {
      cuda::unpin(pages);
      std::free(pages);
    };
  }
  return block;
}

}  // namespace

std::string_view to_text(Backend backend) { return backend == Backend::cuda ? "cuda" : "cpu"; }

Backend choose_backend(std::string_view request) {
  if (request == "cpu") return Backend::cpu;
  if (request != "auto" && request != "cuda") {
    throw InputError("--backend {}: must be auto, cuda or cpu", request);
  }
  const GpuStatus gpu = probe_gpu();
  if (gpu.usable) return Backend::cuda;
  if (request == "cuda") throw MachineError("the CUDA back end cannot run: {}", gpu.description);
  return Backend::cpu;
}

HostBuffer::HostBuffer(Backend backend, std::size_t size_bytes)
    : data_(allocate(backend, size_bytes)), size_bytes_(size_bytes) {}

}  // namespace daqloop::kernels
