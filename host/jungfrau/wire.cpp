#include "daqloop/host/jungfrau/wire.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace daqloop::host::jungfrau {
namespace {

static_assert(std::endian::native == std::endian::little, "bodies are used as they come");

constexpr std::uint8_t kDetectorType = 3;
constexpr std::uint8_t kVersion = 2;

template <class Number>
Number read(ByteView bytes, std::size_t offset_bytes) {
  Number number;
  std::memcpy(&number, bytes.data() + offset_bytes, sizeof number);
  return number;
}

}  // namespace

std::optional<DatagramHeader> parse_header(ByteView start, std::size_t datagram_bytes) {
  if (datagram_bytes != kHeaderBytes + kBodyBytes || start[46] != kDetectorType ||
      start[47] != kVersion || read<std::uint32_t>(start, 12) >= kPackets) {
    return std::nullopt;
  }
  return DatagramHeader{.frame = FrameInfo{.number = read<std::uint64_t>(start, 0),
                                           .bunch_id = read<std::uint64_t>(start, 16),
                                           .time_100ns = read<std::uint64_t>(start, 24),
                                           .exposure_100ns = read<std::uint32_t>(start, 8),
                                           .daq_info = read<std::uint32_t>(start, 40)},
                        .packet = read<std::uint32_t>(start, 12),
                        .module_id = read<std::uint16_t>(start, 32),
                        .row = read<std::uint16_t>(start, 34),
                        .column = read<std::uint16_t>(start, 36)};
}

std::uint32_t fingerprint_of(ByteView header, ByteView body) {
  // Fletcher's sums, in lanes that the compiler vectorises: a hash would cost more than the copy.
  constexpr std::size_t kLanes = 8;
  std::array<std::uint64_t, kLanes> sums{};
  std::array<std::uint64_t, kLanes> sums_of_sums{};
  for (std::size_t at = 0; at < kBodyBytes; at += sizeof sums) {
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      sums[lane] += read<std::uint64_t>(body, at + 8 * lane);
      sums_of_sums[lane] += sums[lane];
    }
  }
  std::uint64_t hash = 0;
  const auto stir = [&](std::uint64_t value) {
    hash = (hash ^ value) * 0x9e37'79b9'7f4a'7c15;
    hash ^= hash >> 32;
  };
  for (const std::uint64_t sum : sums) stir(sum);
  for (const std::uint64_t sum : sums_of_sums) stir(sum);
  for (std::size_t at = 0; at < kHeaderBytes; at += 8) stir(read<std::uint64_t>(header, at));
  return static_cast<std::uint32_t>(hash) | 1;
}

}  // namespace daqloop::host::jungfrau
