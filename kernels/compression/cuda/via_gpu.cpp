#include "daqloop/kernels/compression/via_gpu.hpp"

#include <algorithm>

#include "daqloop/kernels/compression/chunk.hpp"
#include "daqloop/kernels/compression/cuda/compressor.hpp"
#include "daqloop/kernels/cuda/runtime.hpp"

namespace daqloop::kernels::compression {

std::vector<Bytes> compress_via_gpu(std::span<const Bytes> images, std::size_t element_bytes,
                                    std::size_t batch) {
  cuda::require_gpu();
  const std::size_t plain_bytes = images.front().size();
  const std::size_t stride_bytes = (plain_bytes + 15) / 16 * 16;
  DeviceCompressor compressor(plain_bytes, element_bytes, batch);
  const cuda::DeviceArray<std::uint8_t> plain(batch * stride_bytes);
  const cuda::DeviceArray<std::uint8_t> packed(batch * chunk_bound_bytes(plain_bytes));
  const cuda::DeviceArray<std::uint64_t> device_offsets(batch + 1);
  std::vector<std::uint64_t> offsets(batch + 1);
  std::vector<Bytes> chunks;
  const cuda::Stream stream;
  for (std::size_t first = 0; first < images.size(); first += batch) {
    const std::size_t count = std::min(batch, images.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      stream.copy<std::uint8_t>(images[first + i], plain.data() + i * stride_bytes);
    }
    compressor.launch(plain.data(), stride_bytes, count, packed.data(), device_offsets.data(),
                      stream.get());
    stream.copy<std::uint64_t>(device_offsets.span().first(count + 1), offsets.data());
    stream.synchronize();
    for (std::size_t i = 0; i < count; ++i) {
      Bytes& chunk = chunks.emplace_back(offsets[i + 1] - offsets[i]);
      stream.copy<std::uint8_t>(packed.span().subspan(offsets[i], chunk.size()), chunk.data());
    }
    stream.synchronize();
  }
  return chunks;
}

}  // namespace daqloop::kernels::compression
