#pragma once
#include <cstddef>

namespace daqloop::kernels::cuda {

/// Locks whole pages in memory, so that the GPU can copy them by itself. Throws MachineError.
void pin(void* pages, std::size_t size_bytes);
void unpin(void* pages) noexcept;

}  // namespace daqloop::kernels::cuda
