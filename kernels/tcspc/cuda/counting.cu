#include "daqloop/kernels/tcspc/cuda/launch.hpp"
#include "daqloop/kernels/tcspc/processor.hpp"

namespace daqloop::kernels::tcspc::gpu {
namespace {

constexpr unsigned kBlockThreads = 256;
constexpr std::size_t kThreadReadings = 4;  // They fill three aligned words.

// The coarse counters, half a megabyte, stay in the L2 cache, where atomic additions are done.
__global__ void __launch_bounds__(kBlockThreads)
    count_readings(const std::uint8_t* __restrict__ bytes, std::size_t readings,
                   const std::uint8_t* __restrict__ counter_of_delay,
                   std::uint32_t* __restrict__ counters) {
  const auto count = [&](std::uint32_t word) {
    const std::size_t reading = word & 0xff'ffff;
    const std::size_t counter = counter_of_delay == nullptr ? reading
                                                            : reading / kBins * kCoarseCounters +
                                                                  counter_of_delay[reading % kBins];
    atomicAdd(counters + counter, 1);
  };
  const std::size_t first =
      (std::size_t{blockIdx.x} * kBlockThreads + threadIdx.x) * kThreadReadings;
  if (first + kThreadReadings <= readings) {
    const auto* words = reinterpret_cast<const std::uint32_t*>(bytes + first * kReadingBytes);
    const std::uint32_t a = words[0], b = words[1], c = words[2];
    count(__byte_perm(a, b, 0x012));
    count(__byte_perm(a, b, 0x345));
    count(__byte_perm(b, c, 0x234));
    count(__byte_perm(b, c, 0x567));
    return;
  }
  for (std::size_t i = first; i < readings; ++i) {
    const std::uint8_t* reading = bytes + i * kReadingBytes;
    count(reading[0] << 16 | reading[1] << 8 | reading[2]);
  }
}

}  // namespace

void launch_count(const cuda::Stream& stream, ByteView readings,
                  const std::uint8_t* counter_of_delay, std::uint32_t* counters) {
  const std::size_t size = readings.size() / kReadingBytes;
  if (size == 0) return;
  const auto blocks = static_cast<unsigned>((size - 1) / (kBlockThreads * kThreadReadings) + 1);
  count_readings<<<blocks, kBlockThreads, 0, stream.get()>>>(readings.data(), size,
                                                             counter_of_delay, counters);
  cuda::check(cudaGetLastError(), "start counting");
}

}  // namespace daqloop::kernels::tcspc::gpu
