#pragma once
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "daqloop/core/bytes.hpp"

namespace daqloop::kernels {

enum class Backend { cpu, cuda };
std::string_view to_text(Backend backend);

struct GpuStatus {
  bool built_with_cuda = false;
  bool usable = false;
  std::string description;  ///< The card, driver and runtime; or what is missing and its remedy.
};
/// Never throws, with or without a driver.
GpuStatus probe_gpu();

/// `request` is "auto", "cuda" or "cpu". Throws MachineError for "cuda" without a usable GPU.
Backend choose_backend(std::string_view request);

/// The best rate of a dozen large copies from a HostBuffer to the GPU: the ceiling for any CUDA
/// processor. Throws MachineError without a usable GPU.
double measure_host_to_device_bytes_per_s();

/// The instruction set that the CPU back end chose on this machine, such as "AVX2".
std::string cpu_instruction_set();

/// Page-aligned host memory that a back end reads at its best rate: pinned, for CUDA.
class HostBuffer {
 public:
  /// Throws MachineError if there is not enough.
  HostBuffer(Backend backend, std::size_t size_bytes);
  [[nodiscard]] MutableBytes bytes() const { return {data_.get(), size_bytes_}; }

 private:
  std::unique_ptr<std::uint8_t, void (*)(void*)> data_;
  std::size_t size_bytes_;
};

}  // namespace daqloop::kernels
