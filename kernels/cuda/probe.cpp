#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include "daqloop/kernels/backend.hpp"

namespace daqloop::kernels {
namespace {

constexpr int kOldestCapability = 75;  // The oldest code that kernels/CMakeLists.txt builds.

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

GpuStatus unusable(std::string reason) {
  cudaGetLastError();
  return {.built_with_cuda = true, .description = std::move(reason)};
}

GpuStatus ask_driver() {
  const std::string runtime = version_text(CUDART_VERSION);
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) {
    return unusable(fmt::format(
        "no NVIDIA driver found; on a machine with a GPU, install one for CUDA {}", runtime));
  }
  int device = 0;
  cudaDeviceProp card{};
  cudaError_t status = cudaGetDevice(&device);
  if (status == cudaSuccess) status = cudaGetDeviceProperties(&card, device);
  if (status == cudaSuccess) status = cudaSetDevice(device);  // Fails on a card that is taken.
  if (status == cudaErrorInsufficientDriver) {
    return unusable(fmt::format("the NVIDIA driver is for CUDA {}; install one for CUDA {}",
                                version_text(driver), runtime));
  }
  if (status != cudaSuccess) {
    return unusable(
        fmt::format("{}; check nvidia-smi and CUDA_VISIBLE_DEVICES", cudaGetErrorString(status)));
  }
  const std::string name =
      fmt::format("{} (compute capability {}.{})", card.name, card.major, card.minor);
  if (card.major * 10 + card.minor < kOldestCapability) {
    return unusable(fmt::format("{} is too old; use a card of 7.5 or newer", name));
  }
  return {.built_with_cuda = true,
          .usable = true,
          .description = fmt::format("{}, {} MiB, driver for CUDA {}, runtime {}", name,
                                     card.totalGlobalMem >> 20, version_text(driver), runtime)};
}

}  // namespace

GpuStatus probe_gpu() {
  static const GpuStatus status = ask_driver();
  return status;
}

}  // namespace daqloop::kernels
