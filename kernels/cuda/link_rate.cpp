#include <algorithm>

#include "daqloop/kernels/cuda/runtime.hpp"

namespace daqloop::kernels {

double measure_host_to_device_bytes_per_s() {
  // Large enough that starting a copy takes under a thousandth of its time.
  constexpr std::size_t kBytes = std::size_t{256} << 20;
  const HostBuffer host(Backend::cuda, kBytes);
  std::uint8_t pattern = 0;
  for (std::uint8_t& byte : host.bytes()) byte = pattern += 101;
  const cuda::DeviceArray<std::uint8_t> device(kBytes);
  const cuda::Event start;
  const cuda::Event end;
  const cuda::Stream stream;
  double best_bytes_per_s = 0;
  for (int i = 0; i < 12; ++i) {
    stream.record(start);
    stream.copy<std::uint8_t>(host.bytes(), device.data());
    stream.record(end);
    end.wait();
    best_bytes_per_s = std::max(best_bytes_per_s, kBytes / end.seconds_since(start));
  }
  return best_bytes_per_s;
}

}  // namespace daqloop::kernels
