#pragma once
#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace daqloop::kernels::compression {

/// Makes chunks like those of chunk.hpp on the GPU. It owns scratch memory, so launches of one
/// compressor must not overlap: give each stream its own.
class DeviceCompressor {
 public:
  /// For up to `most_chunks` at a time, of `plain_bytes` each. Elements have 2 or 4 bytes.
  DeviceCompressor(std::size_t plain_bytes, std::size_t element_bytes, std::size_t most_chunks);
  ~DeviceCompressor();

  /// Queues the work. All pointers are the device's. Chunk i is read from `plain + i *
  /// stride_bytes`, which must be a multiple of 16, and written to `packed + offsets[i]`. The
  /// chunks follow each other with no gap, and `offsets[chunks]` is their end, so `packed` must
  /// hold `chunks * chunk_bound_bytes(plain_bytes)`.
  void launch(const std::uint8_t* plain, std::size_t stride_bytes, std::size_t chunks,
              std::uint8_t* packed, std::uint64_t* offsets, cudaStream_t stream);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace daqloop::kernels::compression
