// Takes the place of cuda/ in a build without nvcc.
#include "daqloop/core/error.hpp"
#include "daqloop/kernels/digitizer/backends.hpp"

namespace daqloop::kernels::digitizer {

std::unique_ptr<Processor> make_cuda_processor(const ProcessorSettings& /*settings*/) {
  throw MachineError("{}", probe_gpu().description);
}

}  // namespace daqloop::kernels::digitizer
