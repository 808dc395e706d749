#pragma once
#include <cstddef>
#include <string>

namespace daqloop::kernels {

/// Leaves this process, and all its threads, with one of the GPUs that it sees: number `index`,
/// counted round and round. Call it before any thread starts and before any use of CUDA.
void keep_one_gpu(std::size_t index);

/// The PCI address of the GPU in use, which tells it from others of its kind. Empty if there is
/// none.
std::string gpu_address();

}  // namespace daqloop::kernels
