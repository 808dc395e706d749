// Takes the place of cuda/ in a build without nvcc.
#include "daqloop/core/error.hpp"
#include "daqloop/kernels/jungfrau/backends.hpp"

namespace daqloop::kernels::jungfrau {

std::unique_ptr<Processor> make_cuda_processor(const ProcessorSettings& /*settings*/,
                                               std::span<const Calibration> /*calibration*/) {
  throw MachineError("{}", probe_gpu().description);
}

std::unique_ptr<DarkRun> make_cuda_dark_run() { throw MachineError("{}", probe_gpu().description); }

}  // namespace daqloop::kernels::jungfrau
