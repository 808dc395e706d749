// Takes the place of cuda/ in a build without nvcc.
#include "daqloop/core/error.hpp"
#include "daqloop/kernels/optical/backends.hpp"

namespace daqloop::kernels::optical {

std::unique_ptr<Filter> make_cuda_filter(const Plan& /*plan*/) {
  throw MachineError("{}", probe_gpu().description);
}

std::size_t cuda_working_bytes(const Plan& /*plan*/, const BlockShape& /*shape*/) { return 0; }

}  // namespace daqloop::kernels::optical
