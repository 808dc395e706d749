#include "daqloop/kernels/backend.hpp"
#include "daqloop/kernels/cpu/targets.hpp"

// After targets.hpp.
#include <hwy/highway.h>

namespace daqloop::kernels {

std::string cpu_instruction_set() {
  const std::int64_t best = hwy::SupportedAndGeneratedTargets().front();
  return best == HWY_AVX3 ? "AVX-512" : hwy::TargetName(best);
}

}  // namespace daqloop::kernels
