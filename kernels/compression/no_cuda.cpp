// Takes the place of cuda/ in a build without nvcc.
#include "daqloop/core/error.hpp"
#include "daqloop/kernels/backend.hpp"
#include "daqloop/kernels/compression/via_gpu.hpp"

namespace daqloop::kernels::compression {

std::vector<Bytes> compress_via_gpu(std::span<const Bytes> /*images*/,
                                    std::size_t /*element_bytes*/, std::size_t /*batch*/) {
  throw MachineError("{}", probe_gpu().description);
}

}  // namespace daqloop::kernels::compression
