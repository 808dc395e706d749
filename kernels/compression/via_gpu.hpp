#pragma once
#include <cstddef>

#include "daqloop/core/bytes.hpp"

namespace daqloop::kernels::compression {

/// The chunks that the GPU makes of one or more images of equal size, `batch` at a time. It needs
/// no CUDA header and waits for every copy, so it suits checks. Throws MachineError without a GPU.
std::vector<Bytes> compress_via_gpu(std::span<const Bytes> images, std::size_t element_bytes,
                                    std::size_t batch);

}  // namespace daqloop::kernels::compression
