#include "daqloop/kernels/optical/cpu/simd.hpp"

#include <algorithm>
#include <bit>

#include "daqloop/kernels/cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "daqloop/kernels/optical/cpu/simd.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each instruction set.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace daqloop::kernels::optical::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<double> kDoubles;
using Float = hn::Vec<hn::ScalableTag<float>>;
constexpr hn::ScalableTag<std::int32_t> kIntegers;
using Integer = hn::Vec<hn::ScalableTag<std::int32_t>>;
using Double = hn::Vec<hn::ScalableTag<double>>;
constexpr int kFloatLanes = static_cast<int>(hn::MaxLanes(kFloats));
constexpr int kDoubleLanes = static_cast<int>(hn::MaxLanes(kDoubles));

// Frames lie pages apart, where the processor does not prefetch by itself.
constexpr int kAheadFrames = 8;
constexpr std::size_t kLineBytes = 64;

HWY_INLINE void prefetch(const void* first, std::size_t size_bytes) {
  const auto* bytes = static_cast<const char*>(first);
  for (std::size_t at = 0; at < size_bytes; at += kLineBytes) __builtin_prefetch(bytes + at, 0, 2);
  __builtin_prefetch(bytes + size_bytes - 1, 0, 2);
}

// Transposition goes by squares whose rows have 16 bytes.
template <class Value>
constexpr int kSquare = HWY_TARGET == HWY_SCALAR ? 1 : 16 / sizeof(Value);
template <class Value>
using SquareRow = hn::CappedTag<Value, kSquare<Value>>;

template <class Value, class LoadRow>
HWY_INLINE void transpose(LoadRow load_row, Value* to, std::size_t pitch) {
  constexpr int kRows = kSquare<Value>;
  constexpr SquareRow<Value> kRow;
  hn::Vec<SquareRow<Value>> rows[kRows];
  DAQLOOP_UNROLL
  for (int i = 0; i < kRows; ++i) rows[i] = load_row(i);
#if HWY_TARGET != HWY_SCALAR
  DAQLOOP_UNROLL
  for (int round = 0; round < std::countr_zero(unsigned{kRows}); ++round) {
    decltype(rows) mixed;
    DAQLOOP_UNROLL
    for (int i = 0; i < kRows; i += 2) {
      mixed[i] = hn::InterleaveLower(kRow, rows[i / 2], rows[(kRows + i) / 2]);
      mixed[i + 1] = hn::InterleaveUpper(kRow, rows[i / 2], rows[(kRows + i) / 2]);
    }
    DAQLOOP_UNROLL
    for (int i = 0; i < kRows; ++i) rows[i] = mixed[i];
  }
#endif
  DAQLOOP_UNROLL
  for (int i = 0; i < kRows; ++i) hn::StoreU(rows[i], kRow, to + i * pitch);
}

// A row's last square overlaps the one before it.
template <class Sample>
void read_samples(const Block& block, Span pixels, int first_frame, int frames, Traces<Code> to) {
  constexpr int kRows = kSquare<Code>;
  const int last_frame = static_cast<int>(block.shape.frames) - 1;
  const std::size_t frame_bytes = block.mask.size() * sizeof(Sample);
  const std::uint8_t* samples = &block.samples[pixels.first * sizeof(Sample)];
  const auto row_at = [&](int t) {
    return samples + std::clamp(first_frame + t, 0, last_frame) * frame_bytes;
  };
  for (int t = 0; t < frames; t += kRows) {
    const std::uint8_t* from[kRows];
    DAQLOOP_UNROLL
    for (int i = 0; i < kRows; ++i) {
      from[i] = row_at(t + i);
      prefetch(row_at(t + i + 2 * kAheadFrames), pixels.count * sizeof(Sample));
    }
    for (std::size_t next = 0; pixels.count >= kRows && next < pixels.count; next += kRows) {
      const std::size_t pixel = std::min(next, pixels.count - kRows);
      const auto load_row = [&](int i) HWY_ATTR {
        constexpr SquareRow<std::uint16_t> kWords;
        const auto row = hn::LoadU(hn::CappedTag<Sample, kRows>(),
                                   reinterpret_cast<const Sample*>(from[i]) + pixel);
        auto words = hn::Set(kWords, kCodeOffset);
        if constexpr (sizeof(Sample) == 1) {
          words = hn::Xor(words, hn::PromoteTo(kWords, row));
        } else {
          words = hn::Xor(words, row);
        }
        return hn::BitCast(SquareRow<Code>(), words);
      };
      transpose(load_row, to[pixel] + t, to.pitch);
    }
    for (std::size_t pixel = 0; pixels.count < kRows && pixel < pixels.count; ++pixel) {
      for (int i = 0; i < kRows; ++i) {
        to[pixel][t + i] =
            static_cast<Code>(reinterpret_cast<const Sample*>(from[i])[pixel] - kCodeOffset);
      }
    }
  }
}

void read(const Block& block, Span pixels, int first_frame, int frames, Traces<Code> to) {
  const auto use =
      block.shape.sample_bytes == 1 ? read_samples<std::uint8_t> : read_samples<std::uint16_t>;
  use(block, pixels, first_frame, frames, to);
}

void write(Traces<float> from, std::size_t pixels, int frames, float* to, std::size_t frame_pitch) {
  constexpr int kRows = kSquare<float>;
  int t = 0;
  for (; pixels >= kRows && t + kRows <= frames; t += kRows) {
    for (int i = t + kAheadFrames; i < std::min(t + kAheadFrames + kRows, frames); ++i) {
      prefetch(to + i * frame_pitch, pixels * sizeof(float));
    }
    for (std::size_t next = 0; next < pixels; next += kRows) {
      const std::size_t pixel = std::min(next, pixels - kRows);
      transpose([&](int i) HWY_ATTR { return hn::LoadU(SquareRow<float>(), from[pixel + i] + t); },
                to + t * frame_pitch + pixel, frame_pitch);
    }
  }
  for (; t < frames; ++t) {
    for (std::size_t pixel = 0; pixel < pixels; ++pixel)
      to[t * frame_pitch + pixel] = from[pixel][t];
  }
}

// Several sums at once hide the latency.
constexpr int kSums = 8;

HWY_INLINE void convolve(const Plan& plan, const double* from, int frames, double* to) {
  for (int t = 0; t < frames; t += kSums * kDoubleLanes) {
    Double sums[kSums];
    DAQLOOP_UNROLL
    for (Double& sum : sums) sum = hn::Zero(kDoubles);
    for (int i = 0; i <= 2 * plan.radius_frames; ++i) {
      const Double weight = hn::Set(kDoubles, plan.smoothing[i]);
      DAQLOOP_UNROLL
      for (int k = 0; k < kSums; ++k) {
        sums[k] = hn::MulAdd(weight, hn::LoadU(kDoubles, from + t + i + k * kDoubleLanes), sums[k]);
      }
    }
    DAQLOOP_UNROLL
    for (int k = 0; k < kSums; ++k) hn::StoreU(sums[k], kDoubles, to + t + k * kDoubleLanes);
  }
}

HWY_INLINE double total(Double lanes) { return hn::GetLane(hn::SumOfLanes(kDoubles, lanes)); }

// The sum is of integers and so exact: a constant trace becomes zeros.
HWY_INLINE void subtract_mean(const Code* raw, int frames, double* to) {
  const auto load = [&](int t) HWY_ATTR {
    const auto codes = hn::LoadU(hn::CappedTag<Code, kDoubleLanes>(), raw + t);
    return hn::PromoteTo(kDoubles,
                         hn::PromoteTo(hn::CappedTag<std::int32_t, kDoubleLanes>(), codes));
  };
  Double sums = hn::Zero(kDoubles);
  int t = 0;
  for (; t + 2 * kDoubleLanes <= frames; t += 2 * kDoubleLanes) {
    sums = hn::Add(sums, hn::Add(load(t), load(t + kDoubleLanes)));
  }
  double sum = total(sums);
  for (; t < frames; ++t) sum += raw[t];
  const Double mean = hn::Set(kDoubles, sum / frames);
  for (t = 0; t < frames; t += kDoubleLanes) hn::StoreU(hn::Sub(load(t), mean), kDoubles, to + t);
}

Totals smooth(const Plan& plan, const Code* raw, int frames, double* held, double* to) {
  const int radius = plan.radius_frames;
  subtract_mean(raw, frames, held + radius);
  std::fill_n(held, radius, held[radius]);
  std::fill_n(held + radius + frames, radius + kOverrun, held[radius + frames - 1]);
  convolve(plan, held, frames, to);
  std::fill_n(to - kZeros, kZeros, 0);
  std::fill_n(to + frames, kZeros, 0);

  Double sum = hn::Zero(kDoubles), squares = sum, adjacent = sum;
  for (int t = 0; t < frames; t += kDoubleLanes) {
    const Double values = hn::LoadU(kDoubles, to + t);
    sum = hn::Add(sum, values);
    squares = hn::MulAdd(values, values, squares);
    adjacent = hn::MulAdd(values, hn::LoadU(kDoubles, to + t + 1), adjacent);
  }
  return interpolated_totals(plan, total(sum), total(squares), total(adjacent), to[0],
                             to[frames - 1]);
}

HWY_FLATTEN std::int16_t link(const Plan& plan, int frames, const Trace& a, const Trace& b) {
  const int reach = lag_frames(plan.lag_limit_steps(frames));
  double correlation[kMostLags] = {};
  for (int first = 0; first <= 2 * reach; first += kLagGroup) {
    Double sums[kLagGroup];
    DAQLOOP_UNROLL
    for (Double& sum : sums) sum = hn::Zero(kDoubles);
    const double* shifted = b.values + first - reach;
    // Shifting `a` by whole fours and `b` by the rest takes 7 loads for 12 lags, most of them
    // aligned.
    for (std::ptrdiff_t t = 0; t < frames + kLagGroup - 4; t += kDoubleLanes) {
      DAQLOOP_UNROLL
      for (int ones = 0; ones < 4; ++ones) {
        const Double late = hn::LoadU(kDoubles, shifted + t + ones);
        DAQLOOP_UNROLL
        for (int fours = 0; fours < kLagGroup; fours += 4) {
          Double& sum = sums[fours + ones];
          sum = hn::MulAdd(hn::LoadU(kDoubles, a.values + t - fours), late, sum);
        }
      }
    }
    DAQLOOP_UNROLL
    for (int k = 0; k < kLagGroup; ++k) correlation[first + k] = total(sums[k]);
  }
  return find_delay(plan, frames, a, b, correlation + reach);
}

// Lane i gets values[2 i] and values[2 i + 1], times the two halves of `tenths`.
HWY_INLINE Integer pair_products(const Code* values, std::int32_t tenths) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(kIntegers, values[0] * (tenths & 0xffff) + values[1] * (tenths >> 16));
#else
  constexpr hn::ScalableTag<Code> kCodes;
  Integer rest = hn::Zero(kIntegers);
  const Integer products = hn::ReorderWidenMulAccumulate(
      kIntegers, hn::LoadU(kCodes, values), hn::BitCast(kCodes, hn::Set(kIntegers, tenths)),
      hn::Zero(kIntegers), rest);
  return hn::RearrangeToOddPlusEven(products, rest);
#endif
}

// Vectors of even frames and of odd ones take turns.
void average(std::span<const Ring> rings, float divisor, int frames, float* to) {
  constexpr int kVectors = kSums / 2;
  for (int t = 0; t < frames; t += kVectors * kFloatLanes) {
    Float sums[kVectors];
    DAQLOOP_UNROLL
    for (Float& sum : sums) sum = hn::Zero(kFloats);
    for (const Ring& ring : rings) {
      Integer tenths[kVectors];
      DAQLOOP_UNROLL
      for (Integer& sum : tenths) sum = hn::Set(kIntegers, ring.count * kSteps * kCodeOffset);
      for (const Ring::Term& term : std::span(ring.terms, ring.count)) {
        DAQLOOP_UNROLL
        for (int k = 0; k < kVectors; ++k) {
          const std::ptrdiff_t first = (k - k % 2) * kFloatLanes + k % 2;
          tenths[k] = hn::Add(tenths[k], pair_products(term.values + t + first, term.tenths));
        }
      }
      DAQLOOP_UNROLL
      for (int k = 0; k < kVectors; ++k) {
        sums[k] =
            hn::MulAdd(hn::Set(kFloats, ring.weight), hn::ConvertTo(kFloats, tenths[k]), sums[k]);
      }
    }
    DAQLOOP_UNROLL
    for (std::ptrdiff_t k = 0; k < kVectors; k += 2) {
      const Float by = hn::Set(kFloats, divisor);
      hn::StoreInterleaved2(hn::Div(sums[k], by), hn::Div(sums[k + 1], by), kFloats,
                            to + t + k * kFloatLanes);
    }
  }
}

template <int kCount>
void median_of(const float* from, int frames, float* to) {
  for (std::ptrdiff_t t = 0; t < frames; t += kFloatLanes) {
    Float values[kCount];
    DAQLOOP_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = hn::LoadU(kFloats, from + t + i);
    place_median(values, [](Float& a, Float& b) HWY_ATTR {
      const Float least = hn::Min(a, b);
      b = hn::Max(a, b);
      a = least;
    });
    hn::StoreU(values[kCount / 2], kFloats, to + t);
  }
}

void median(const float* from, int count, int frames, float* to) {
  with_median_of(count, [&](auto size) { median_of<size>(from, frames, to); });
}

Loops loops() { return {read, write, smooth, link, average, median}; }

}  // namespace daqloop::kernels::optical::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace daqloop::kernels::optical::cpu {

HWY_EXPORT(loops);
Loops best_loops() { return HWY_DYNAMIC_DISPATCH(loops)(); }

}  // namespace daqloop::kernels::optical::cpu
#endif
