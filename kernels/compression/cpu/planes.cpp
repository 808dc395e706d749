#include "daqloop/kernels/compression/cpu/planes.hpp"

#include <cstring>

#include "daqloop/kernels/cpu/targets.hpp"

// Compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "daqloop/kernels/compression/cpu/planes.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace daqloop::kernels::compression::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
#if HWY_TARGET != HWY_SCALAR
constexpr hn::ScalableTag<std::uint8_t> kOctets;
constexpr std::size_t kLanes = hn::MaxLanes(kOctets);
#endif

// Even bytes go to the first half and odd ones to the second. Done log2(n) times, this sorts the
// bytes of n-byte elements by their significance.
HWY_INLINE void deal(const std::uint8_t* from, std::size_t half, std::uint8_t* to) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; i + kLanes <= half; i += kLanes) {
    const auto low = hn::LoadU(kOctets, from + 2 * i);
    const auto high = hn::LoadU(kOctets, from + 2 * i + kLanes);
    hn::StoreU(hn::ConcatEven(kOctets, high, low), kOctets, to + i);
    hn::StoreU(hn::ConcatOdd(kOctets, high, low), kOctets, to + half + i);
  }
#endif
  for (; i < half; ++i) {
    to[i] = from[2 * i];
    to[half + i] = from[2 * i + 1];
  }
}

HWY_INLINE void undo_deal(const std::uint8_t* from, std::size_t half, std::uint8_t* to) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; i + kLanes <= half; i += kLanes) {
    hn::StoreInterleaved2(hn::LoadU(kOctets, from + i), hn::LoadU(kOctets, from + half + i),
                          kOctets, to + 2 * i);
  }
#endif
  for (; i < half; ++i) {
    to[2 * i] = from[i];
    to[2 * i + 1] = from[half + i];
  }
}

// Transposes 8 x 8 bits, for what does not fill a vector.
HWY_INLINE void transpose_square(const std::uint8_t* from, std::size_t from_step, std::uint8_t* to,
                                 std::size_t to_step) {
  for (std::size_t bit = 0; bit < 8; ++bit) {
    unsigned column = 0;
    for (std::size_t row = 0; row < 8; ++row) column |= (from[row * from_step] >> bit & 1U) << row;
    to[bit * to_step] = static_cast<std::uint8_t>(column);
  }
}

HWY_INLINE void split_bits(const std::uint8_t* bytes, std::size_t size, std::uint8_t* planes) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; i + kLanes <= size; i += kLanes) {
    const auto values = hn::LoadU(kOctets, bytes + i);
#pragma GCC unroll 8
    for (std::size_t bit = 0; bit < 8; ++bit) {
      const auto weight = hn::Set(kOctets, static_cast<std::uint8_t>(1 << bit));
      std::uint8_t bits[8];
      hn::StoreMaskBits(kOctets, hn::TestBit(values, weight), bits);
      std::memcpy(planes + bit * (size / 8) + i / 8, bits, kLanes / 8);
    }
  }
#endif
  for (; i < size; i += 8) transpose_square(bytes + i, 1, planes + i / 8, size / 8);
}

HWY_INLINE void join_bits(const std::uint8_t* planes, std::size_t size, std::uint8_t* bytes) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; i + kLanes <= size; i += kLanes) {
    auto values = hn::Zero(kOctets);
#pragma GCC unroll 8
    for (std::size_t bit = 0; bit < 8; ++bit) {
      const auto weight = hn::Set(kOctets, static_cast<std::uint8_t>(1 << bit));
      std::uint8_t bits[8] = {};
      std::memcpy(bits, planes + bit * (size / 8) + i / 8, kLanes / 8);
      values = hn::Or(values, hn::IfThenElseZero(hn::LoadMaskBits(kOctets, bits), weight));
    }
    hn::StoreU(values, kOctets, bytes + i);
  }
#endif
  for (; i < size; i += 8) transpose_square(planes + i / 8, size / 8, bytes + i, 1);
}

void to_planes(ByteView elements, std::size_t element_bytes, std::uint8_t* planes,
               std::uint8_t* scratch) {
  const std::size_t size = elements.size();
  const std::uint8_t* sorted = elements.data();
  for (std::size_t left = element_bytes; left > 1; left /= 2) {
    std::uint8_t* next = sorted == scratch ? scratch + size : scratch;
    deal(sorted, size / 2, next);
    sorted = next;
  }
  const std::size_t count = size / element_bytes;
  for (std::size_t at = 0; at < size; at += count) split_bits(sorted + at, count, planes + at);
}

void from_planes(ByteView planes, std::size_t element_bytes, std::uint8_t* elements,
                 std::uint8_t* scratch) {
  const std::size_t size = planes.size();
  const std::size_t count = size / element_bytes;
  std::uint8_t* sorted = element_bytes == 1 ? elements : scratch;
  for (std::size_t at = 0; at < size; at += count) join_bits(&planes[at], count, sorted + at);
  for (std::size_t left = element_bytes; left > 1; left /= 2) {
    std::uint8_t* next = sorted == scratch ? scratch + size : scratch;
    undo_deal(sorted, size / 2, left == 2 ? elements : next);
    sorted = next;
  }
}

}  // namespace daqloop::kernels::compression::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace daqloop::kernels::compression::cpu {

HWY_EXPORT(to_planes);
void to_planes(ByteView elements, std::size_t element_bytes, std::uint8_t* planes,
               std::uint8_t* scratch) {
  HWY_DYNAMIC_DISPATCH(to_planes)(elements, element_bytes, planes, scratch);
}

HWY_EXPORT(from_planes);
void from_planes(ByteView planes, std::size_t element_bytes, std::uint8_t* elements,
                 std::uint8_t* scratch) {
  HWY_DYNAMIC_DISPATCH(from_planes)(planes, element_bytes, elements, scratch);
}

}  // namespace daqloop::kernels::compression::cpu
#endif
