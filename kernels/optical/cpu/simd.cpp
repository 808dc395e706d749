#include "daqloop/kernels/optical/cpu/simd.hpp"

#include <algorithm>
#include <cstring>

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
using Double = hn::Vec<hn::ScalableTag<double>>;
constexpr int kFloatLanes = static_cast<int>(hn::MaxLanes(kFloats));
constexpr int kDoubleLanes = static_cast<int>(hn::MaxLanes(kDoubles));

// Transposition goes by squares of this side.
constexpr int kSquare = HWY_TARGET == HWY_SCALAR ? 1 : 4;
constexpr hn::CappedTag<float, kSquare> kQuad;
using Quad = hn::Vec<hn::CappedTag<float, kSquare>>;
// Frames lie pages apart, where the processor does not prefetch by itself.
constexpr int kAheadFrames = 8;
constexpr std::size_t kLineBytes = 64;

HWY_INLINE void store_transposed(Quad (&rows)[kSquare], float* to, std::size_t pitch) {
#if HWY_TARGET != HWY_SCALAR
  DAQLOOP_UNROLL
  for (int round = 0; round < 2; ++round) {
    const Quad a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    rows[0] = hn::InterleaveLower(kQuad, a, c);
    rows[1] = hn::InterleaveUpper(kQuad, a, c);
    rows[2] = hn::InterleaveLower(kQuad, b, d);
    rows[3] = hn::InterleaveUpper(kQuad, b, d);
  }
#endif
  DAQLOOP_UNROLL
  for (int i = 0; i < kSquare; ++i) hn::StoreU(rows[i], kQuad, to + i * pitch);
}

HWY_INLINE void prefetch(const void* first, std::size_t size_bytes) {
  const auto* bytes = static_cast<const char*>(first);
  for (std::size_t at = 0; at < size_bytes; at += kLineBytes) __builtin_prefetch(bytes + at, 0, 2);
  __builtin_prefetch(bytes + size_bytes - 1, 0, 2);
}

template <class Sample>
void read_samples(const Block& block, Span pixels, int first_frame, int frames, Traces to) {
  const auto row_at = [&](int t) {
    const std::size_t frame =
        std::clamp(first_frame + t, 0, static_cast<int>(block.shape.frames) - 1);
    return block.samples.data() + (frame * block.mask.size() + pixels.first) * sizeof(Sample);
  };
  for (int t = 0; t < frames; t += kSquare) {
    const std::uint8_t* from[kSquare];
    DAQLOOP_UNROLL
    for (int i = 0; i < kSquare; ++i) {
      from[i] = row_at(t + i);
      prefetch(row_at(t + i + 2 * kAheadFrames), pixels.count * sizeof(Sample));
    }
    Sample samples[kSquare];  // Copied, since the caller's bytes need not be aligned.
    std::size_t pixel = 0;
    for (; pixel + kSquare <= pixels.count; pixel += kSquare) {
      Quad rows[kSquare];
      DAQLOOP_UNROLL
      for (int i = 0; i < kSquare; ++i) {
        std::memcpy(samples, from[i] + pixel * sizeof(Sample), sizeof(samples));
        const auto narrow = hn::LoadU(hn::CappedTag<Sample, kSquare>(), samples);
        rows[i] =
            hn::ConvertTo(kQuad, hn::PromoteTo(hn::CappedTag<std::int32_t, kSquare>(), narrow));
      }
      store_transposed(rows, to[pixel] + t, to.pitch);
    }
    for (; pixel < pixels.count; ++pixel) {
      DAQLOOP_UNROLL
      for (int i = 0; i < kSquare; ++i) {
        Sample sample = 0;
        std::memcpy(&sample, from[i] + pixel * sizeof(Sample), sizeof(sample));
        to[pixel][t + i] = sample;
      }
    }
  }
}

void read(const Block& block, Span pixels, int first_frame, int frames, Traces to) {
  const auto use =
      block.shape.sample_bytes == 1 ? read_samples<std::uint8_t> : read_samples<std::uint16_t>;
  use(block, pixels, first_frame, frames, to);
}

void write(Traces from, std::size_t pixels, int frames, float* to, std::size_t frame_pitch) {
  for (int t = 0; t < frames; t += kSquare) {
    const int count = std::min(kSquare, frames - t);
    for (int ahead = t + kAheadFrames; ahead < std::min(t + kAheadFrames + kSquare, frames);
         ++ahead) {
      prefetch(to + ahead * frame_pitch, pixels * sizeof(float));
    }
    std::size_t pixel = 0;
    for (; count == kSquare && pixel + kSquare <= pixels; pixel += kSquare) {
      Quad rows[kSquare];
      DAQLOOP_UNROLL
      for (int i = 0; i < kSquare; ++i) rows[i] = hn::LoadU(kQuad, from[pixel + i] + t);
      store_transposed(rows, to + t * frame_pitch + pixel, frame_pitch);
    }
    for (; pixel < pixels; ++pixel) {
      for (int i = t; i < t + count; ++i) to[i * frame_pitch + pixel] = from[pixel][i];
    }
  }
}

// to[t] = Σ weight * values[t], over what `term_at` gives. Several sums at once hide the latency.
template <class Value, class TermAt>
HWY_INLINE void combine(int terms, TermAt term_at, int frames, Value* to) {
  constexpr hn::ScalableTag<Value> kTag;
  constexpr std::ptrdiff_t kLanes = hn::MaxLanes(kTag);
  constexpr int kSums = std::min<int>(8, kOverrun / kLanes);
  for (std::ptrdiff_t t = 0; t < frames; t += kSums * kLanes) {
    hn::Vec<hn::ScalableTag<Value>> sums[kSums];
    DAQLOOP_UNROLL
    for (auto& sum : sums) sum = hn::Zero(kTag);
    for (int i = 0; i < terms; ++i) {
      const auto [values, weight] = term_at(i);
      DAQLOOP_UNROLL
      for (int k = 0; k < kSums; ++k) {
        sums[k] =
            hn::MulAdd(hn::Set(kTag, weight), hn::LoadU(kTag, values + t + k * kLanes), sums[k]);
      }
    }
    DAQLOOP_UNROLL
    for (int k = 0; k < kSums; ++k) hn::StoreU(sums[k], kTag, to + t + k * kLanes);
  }
}

HWY_INLINE double total(Double lanes) { return hn::GetLane(hn::SumOfLanes(kDoubles, lanes)); }

// The sum is of integers and so exact: a constant trace becomes zeros.
HWY_INLINE void subtract_mean(const float* raw, int frames, double* to) {
  const auto load = [&](int t) HWY_ATTR {
    return hn::PromoteTo(kDoubles, hn::LoadU(hn::CappedTag<float, kDoubleLanes>(), raw + t));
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

Totals smooth(const Plan& plan, const float* raw, int frames, double* held, double* to) {
  const int radius = plan.radius_frames;
  subtract_mean(raw, frames, held + radius);
  std::fill_n(held, radius, held[radius]);
  std::fill_n(held + radius + frames, radius + kOverrun, held[radius + frames - 1]);
  const auto term_at = [&](int i) { return std::pair(held + i, plan.smoothing[i]); };
  combine(2 * radius + 1, term_at, frames, to);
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
    for (std::ptrdiff_t t = 0; t < frames; t += kDoubleLanes) {
      const Double values = hn::LoadU(kDoubles, a.values + t);
      DAQLOOP_UNROLL
      for (int k = 0; k < kLagGroup; ++k) {
        sums[k] = hn::MulAdd(values, hn::LoadU(kDoubles, shifted + t + k), sums[k]);
      }
    }
    DAQLOOP_UNROLL
    for (int k = 0; k < kLagGroup; ++k) correlation[first + k] = total(sums[k]);
  }
  return find_delay(plan, frames, a, b, correlation + reach);
}

void average(std::span<const Term> terms, int frames, float* to) {
  combine(
      static_cast<int>(terms.size()), [&](int i) { return terms[i]; }, frames, to);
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
