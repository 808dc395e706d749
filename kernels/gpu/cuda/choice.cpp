#include "daqloop/kernels/gpu/choice.hpp"

#include <cuda_runtime_api.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "daqloop/core/error.hpp"

namespace daqloop::kernels {
namespace {

constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";

// CUDA reads kVisible once, at its first call, so a child must do the counting.
std::size_t count_gpus() {
  const pid_t child = fork();
  if (child == 0) {
    int count = 0;
    _exit(cudaGetDeviceCount(&count) == cudaSuccess ? std::min(count, 255) : 0);
  }
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
    throw MachineError("cannot count the GPUs: {}", std::strerror(errno));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

}  // namespace

// cudaSetDevice() would hold for the calling thread alone.
void keep_one_gpu(std::size_t index) {
  const std::size_t count = count_gpus();
  if (count < 2) return;
  std::string chosen = std::to_string(index % count);
  if (const char* visible = std::getenv(kVisible)) {
    std::istringstream names(visible);
    for (std::size_t at = 0; at <= index % count; ++at) std::getline(names, chosen, ',');
  }
  setenv(kVisible, chosen.c_str(), 1);
}

std::string gpu_address() {
  std::array<char, 32> address{};
  int device = 0;
  const bool is_known =
      cudaGetDevice(&device) == cudaSuccess &&
      cudaDeviceGetPCIBusId(address.data(), address.size(), device) == cudaSuccess;
  return is_known ? address.data() : "";
}

}  // namespace daqloop::kernels
