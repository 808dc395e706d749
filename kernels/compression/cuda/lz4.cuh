#pragma once
#include "daqloop/kernels/compression/cuda/matches.cuh"

// Writes an LZ4 block. Each sequence is a token, the rest of its count of literals, the literals,
// the match's offset and the rest of the match's length. The last one stops after its literals.
namespace daqloop::kernels::compression::gpu {

inline constexpr int kMostInToken = 15;

/// The bytes that a length takes beyond its half of the token.
DAQLOOP_LANES int length_bytes(int length) {
  return static_cast<int>(static_cast<unsigned>(length + 255 - kMostInToken) / 255);
}

DAQLOOP_LANES std::uint8_t* put_length(int length, std::uint8_t* out) {
#pragma unroll 1
  for (int left = length - kMostInToken; left >= 0; left -= 255) *out++ = min(left, 255);
  return out;
}

/// Returns the place for the literals.
DAQLOOP_LANES std::uint8_t* put_token(int literals, int match_code, std::uint8_t* out) {
  *out = min(literals, kMostInToken) << 4 | min(match_code, kMostInToken);
  return put_length(literals, out + 1);
}

/// Of the literals from `first` to `end`, copies those that no earlier thread owns.
DAQLOOP_LANES void put_own_literals(const std::uint8_t* __restrict__ planes, int first, int end,
                                    std::uint8_t* __restrict__ out) {
#pragma unroll 4
  for (int at = max(first, segment_start()); at < end; ++at) out[at - first] = planes[at];
}

struct EncoderShared {
  Matches::Shared matches;
  Exchange anchors, next_starts, places;
  int encoded_bytes;
};

/// All threads call this, and all get the block's size once it is complete.
DAQLOOP_LANES int encode_lz4(const std::uint8_t* planes, int size, int plane_bytes,
                             std::uint8_t* block, EncoderShared& shared) {
  const Matches matches(planes, size, plane_bytes, shared.matches);

  // The literals before a thread's first match begin where some earlier thread's last one ends.
  int first_start = size, last_end = 0, own_bytes = 0;
  matches.for_each([&](const Match& match) {
    if (last_end == 0) first_start = last_end = match.start;
    const int literals = match.start - last_end;
    own_bytes += 3 + length_bytes(literals) + literals +
                 length_bytes(match.end - match.start - kShortestMatch);
    last_end = match.end;
  });
  int anchor = shared.anchors.earlier_max(last_end);
  if (last_end != 0) own_bytes += length_bytes(first_start - anchor) + first_start - anchor;
  const int next_start = shared.next_starts.next(first_start, size);
  std::uint8_t* out = block + shared.places.earlier_sum(own_bytes);

  matches.for_each([&](const Match& match) {
    const int match_code = match.end - match.start - kShortestMatch;
    out = put_token(match.start - anchor, match_code, out);
    put_own_literals(planes, anchor, match.start, out);
    out += match.start - anchor;
    out[0] = match.offset;
    out[1] = match.offset >> 8;
    out = put_length(match_code, out + 2);
    anchor = match.end;
  });

  // What is left of the segment belongs to a sequence that a later thread completes.
  const int literals = next_start - anchor;
  std::uint8_t* const next_literals = out + 1 + length_bytes(literals);
  put_own_literals(planes, anchor, min(segment_start() + kSegmentBytes, size), next_literals);
  if (threadIdx.x == kTeamThreads - 1) {
    shared.encoded_bytes = static_cast<int>(put_token(literals, 0, out) + literals - block);
  }
  __syncthreads();
  return shared.encoded_bytes;
}

}  // namespace daqloop::kernels::compression::gpu
