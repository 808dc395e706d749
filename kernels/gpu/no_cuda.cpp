// Takes the place of cuda/ in a build without nvcc.
#include "daqloop/kernels/gpu/choice.hpp"

namespace daqloop::kernels {

void keep_one_gpu(std::size_t /*index*/) {}

std::string gpu_address() { return {}; }

}  // namespace daqloop::kernels
