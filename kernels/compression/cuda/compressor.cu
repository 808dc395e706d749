#include <algorithm>

#include "daqloop/kernels/compression/cuda/compressor.hpp"
#include "daqloop/kernels/compression/cuda/lz4.cuh"
#include "daqloop/kernels/cuda/runtime.hpp"

namespace daqloop::kernels::compression {
namespace gpu {
namespace {

// A piece is a block with its header. A chunk's last piece also has the leftover elements, and is
// nothing else if the chunk has no block. Each waits in a slot until its place is known.
constexpr std::size_t kSlotBytes = 8320;
constexpr std::size_t kMostLeftoverBytes = 7 * 4;
static_assert(kSlotBytes >= kBlockHeaderBytes + lz4_bound_bytes(kBlockBytes) + kMostLeftoverBytes +
                                sizeof(uint4));

struct Job {
  std::size_t plain_bytes, shuffled_bytes;
  unsigned chunk_pieces;
  uint4* slots;
  unsigned* piece_bytes;
  unsigned long long* chunk_bytes;  // Of its pieces.

  DAQLOOP_LANES uint4* slot(std::size_t piece) const {
    return slots + piece * (kSlotBytes / sizeof(uint4));
  }
};

DAQLOOP_LANES void put_big_endian(std::uint64_t value, int size, std::uint8_t* field) {
  for (int i = size - 1; i >= 0; --i, value >>= 8) field[i] = static_cast<std::uint8_t>(value);
}

// Swaps the bits of `mask` with those `distance` above them.
DAQLOOP_LANES unsigned swap_bits(unsigned word, unsigned mask, int distance) {
  const unsigned change = (word ^ word >> distance) & mask;
  return word ^ change ^ change << distance;
}

// Takes one byte of each of 8 elements, and gives one to each of 8 planes.
DAQLOOP_LANES void put_square(unsigned low, unsigned high, std::uint8_t* planes, int plane_bytes) {
  low = swap_bits(swap_bits(low, 0x00aa'00aa, 7), 0x0000'cccc, 14);
  high = swap_bits(swap_bits(high, 0x00aa'00aa, 7), 0x0000'cccc, 14);
  const unsigned first = (low & 0x0f0f'0f0f) | (high << 4 & 0xf0f0'f0f0);
  const unsigned second = (low >> 4 & 0x0f0f'0f0f) | (high & 0xf0f0'f0f0);
  DAQLOOP_UNROLL
  for (int bit = 0; bit < 8; ++bit) {
    planes[bit * plane_bytes] = (bit < 4 ? first : second) >> bit % 4 * 8;
  }
}

// One byte of each of the four elements in `words`.
DAQLOOP_LANES unsigned bytes_of(uint2 words, int byte) {
  return __byte_perm(words.x, words.y, 0x6420 + 0x1111 * byte);
}
DAQLOOP_LANES unsigned bytes_of(uint4 words, int byte) {
  const unsigned pair = 0x40 + 0x11 * byte;
  return __byte_perm(__byte_perm(words.x, words.y, pair), __byte_perm(words.z, words.w, pair),
                     0x5410);
}

// A Quad is four elements.
template <class Quad>
DAQLOOP_LANES void to_planes(const std::uint8_t* elements, int plane_bytes, std::uint8_t* planes) {
  struct alignas(16) Octet {
    Quad low, high;
  };
  constexpr int kRounds = kSegmentBytes / sizeof(Octet);
  Octet octets[kRounds] = {};
  DAQLOOP_UNROLL
  for (int round = 0; round < kRounds; ++round) {
    const int at = round * kTeamThreads + threadIdx.x;
    if (at < plane_bytes) octets[round] = reinterpret_cast<const Octet*>(elements)[at];
  }
  DAQLOOP_UNROLL
  for (int round = 0; round < kRounds; ++round) {
    const int at = round * kTeamThreads + threadIdx.x;
    if (at >= plane_bytes) break;
    DAQLOOP_UNROLL
    for (int byte = 0; byte < static_cast<int>(sizeof(Quad) / 4); ++byte) {
      put_square(bytes_of(octets[round].low, byte), bytes_of(octets[round].high, byte),
                 planes + 8 * byte * plane_bytes + at, plane_bytes);
    }
  }
}

template <class Quad>
__global__ void __launch_bounds__(kTeamThreads)
    make_pieces(Job job, const std::uint8_t* __restrict__ plain, std::size_t stride_bytes) {
  __shared__ alignas(16) std::uint8_t planes[kBlockBytes];
  __shared__ alignas(16) std::uint8_t piece[kSlotBytes];
  __shared__ EncoderShared shared;
  const unsigned chunk = blockIdx.x / job.chunk_pieces, index = blockIdx.x % job.chunk_pieces;
  const std::size_t start = index * kBlockBytes;
  const std::uint8_t* elements = plain + chunk * stride_bytes + start;
  const auto size = static_cast<int>(min(kBlockBytes, job.shuffled_bytes - start));

  unsigned used = 0;
  if (size > 0) {
    const int plane_bytes = size / (2 * sizeof(Quad));
    to_planes<Quad>(elements, plane_bytes, planes);
    __syncthreads();
    const int encoded = encode_lz4(planes, size, plane_bytes, piece + kBlockHeaderBytes, shared);
    if (threadIdx.x == 0) put_big_endian(encoded, kBlockHeaderBytes, piece);
    used = kBlockHeaderBytes + encoded;
  }
  if (index == job.chunk_pieces - 1) {
    const auto leftover = static_cast<unsigned>(job.plain_bytes - job.shuffled_bytes);
    if (threadIdx.x < leftover) piece[used + threadIdx.x] = elements[size + threadIdx.x];
    used += leftover;
  }
  if (threadIdx.x < sizeof(uint4)) piece[used + threadIdx.x] = 0;  // Padding is copied too.
  __syncthreads();

  for (unsigned i = threadIdx.x; i <= used / sizeof(uint4); i += kTeamThreads) {
    job.slot(blockIdx.x)[i] = reinterpret_cast<const uint4*>(piece)[i];
  }
  if (threadIdx.x == 0) {
    job.piece_bytes[blockIdx.x] = used;
    atomicAdd(job.chunk_bytes + chunk, used);
  }
}

// A warp's copy in whole words, to any address. It may read the word that holds byte `size`.
DAQLOOP_LANES void copy_piece(const uint4* __restrict__ slot, int size,
                              std::uint8_t* __restrict__ to) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(slot);
  const auto* words = reinterpret_cast<const unsigned*>(slot);
  const int head = min(size, static_cast<int>(-reinterpret_cast<std::uintptr_t>(to) % 4));
  const int whole_words = (size - head) / 4, tail = head + 4 * whole_words;
  if (lane() < head) to[lane()] = bytes[lane()];
  if (tail + lane() < size) to[tail + lane()] = bytes[tail + lane()];
#pragma unroll 8
  for (int i = lane(); i < whole_words; i += kLanes) {
    reinterpret_cast<unsigned*>(to + head)[i] = __funnelshift_r(words[i], words[i + 1], 8 * head);
  }
}

template <class T>
DAQLOOP_LANES std::uint64_t sum_by_warp(const T* values, unsigned count) {
  std::uint64_t sum = 0;
  for (unsigned i = lane(); i < count; i += kLanes) sum += values[i];
  return cuda::lanes::sum_of_lanes(sum);
}

// A warp for each piece.
__global__ void __launch_bounds__(kTeamThreads)
    pack_pieces(Job job, unsigned pieces, std::uint8_t* packed, std::uint64_t* offsets) {
  const unsigned piece = blockIdx.x * kTeamWarps + warp();
  if (piece >= pieces) return;
  const unsigned chunk = piece / job.chunk_pieces, index = piece % job.chunk_pieces;
  const std::uint64_t chunk_start = chunk * kChunkHeaderBytes + sum_by_warp(job.chunk_bytes, chunk);
  const std::uint64_t start =
      chunk_start + kChunkHeaderBytes + sum_by_warp(job.piece_bytes + piece - index, index);
  const unsigned size = job.piece_bytes[piece];
  copy_piece(job.slot(piece), static_cast<int>(size), packed + start);
  if (lane() != 0) return;
  if (index == 0) {
    offsets[chunk] = chunk_start;
    put_big_endian(job.plain_bytes, 8, packed + chunk_start);
    put_big_endian(kBlockBytes, 4, packed + chunk_start + 8);
  }
  if (piece == pieces - 1) offsets[chunk + 1] = start + size;
}

}  // namespace
}  // namespace gpu

struct DeviceCompressor::State {
  State(std::size_t plain, std::size_t element, std::size_t most_chunks)
      : plain_bytes(plain),
        element_bytes(element),
        shuffled(shuffled_bytes(plain, element)),
        chunk_pieces(std::max<std::size_t>((shuffled + kBlockBytes - 1) / kBlockBytes, 1)),
        slots(most_chunks * chunk_pieces * gpu::kSlotBytes / sizeof(uint4)),
        piece_bytes(most_chunks * chunk_pieces),
        chunk_bytes(most_chunks) {}

  std::size_t plain_bytes, element_bytes, shuffled, chunk_pieces;
  cuda::DeviceArray<uint4> slots;
  cuda::DeviceArray<unsigned> piece_bytes;
  cuda::DeviceArray<unsigned long long> chunk_bytes;
};

DeviceCompressor::DeviceCompressor(std::size_t plain_bytes, std::size_t element_bytes,
                                   std::size_t most_chunks) {
  if (element_bytes != 2 && element_bytes != 4) {
    throw std::invalid_argument("the GPU compresses elements of 2 or 4 bytes");
  }
  state_ = std::make_unique<State>(plain_bytes, element_bytes, most_chunks);
}

DeviceCompressor::~DeviceCompressor() = default;

void DeviceCompressor::launch(const std::uint8_t* plain, std::size_t stride_bytes,
                              std::size_t chunks, std::uint8_t* packed, std::uint64_t* offsets,
                              cudaStream_t stream) {
  const State& state = *state_;
  if (chunks > state.chunk_bytes.span().size() ||
      (reinterpret_cast<std::uintptr_t>(plain) | stride_bytes) % 16 != 0) {
    throw std::invalid_argument("too many chunks to compress, or not at multiples of 16 bytes");
  }
  constexpr std::string_view kAction = "start compressing";
  if (chunks == 0) {
    cuda::check(cudaMemsetAsync(offsets, 0, sizeof *offsets, stream), kAction);
    return;
  }
  const gpu::Job job{.plain_bytes = state.plain_bytes,
                     .shuffled_bytes = state.shuffled,
                     .chunk_pieces = static_cast<unsigned>(state.chunk_pieces),
                     .slots = state.slots.data(),
                     .piece_bytes = state.piece_bytes.data(),
                     .chunk_bytes = state.chunk_bytes.data()};
  const auto pieces = static_cast<unsigned>(chunks * state.chunk_pieces);
  const auto make = state.element_bytes == 2 ? gpu::make_pieces<uint2> : gpu::make_pieces<uint4>;
  cuda::check(cudaMemsetAsync(job.chunk_bytes, 0, chunks * sizeof *job.chunk_bytes, stream),
              kAction);
  make<<<pieces, gpu::kTeamThreads, 0, stream>>>(job, plain, stride_bytes);
  gpu::pack_pieces<<<(pieces - 1) / gpu::kTeamWarps + 1, gpu::kTeamThreads, 0, stream>>>(
      job, pieces, packed, offsets);
  cuda::check(cudaGetLastError(), kAction);
}

}  // namespace daqloop::kernels::compression
