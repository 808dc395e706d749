#include "daqloop/kernels/jungfrau/cpu/simd.hpp"

#include <atomic>

#include "daqloop/kernels/cpu/targets.hpp"

// Compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "daqloop/kernels/jungfrau/cpu/simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace daqloop::kernels::jungfrau::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Integers = hn::RebindToSigned<Floats>;
using Doubles = hn::ScalableTag<double>;
using Float = hn::Vec<Floats>;
using Integer = hn::Vec<Integers>;
constexpr std::size_t kLanes = hn::MaxLanes(Floats());

// The steps below hand each other one row at a time, which stays in the first-level cache.
constexpr std::size_t kRow = kColumns;

HWY_INLINE Float load(const float* values) { return hn::LoadU(Floats(), values); }
HWY_INLINE Float all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE hn::Mask<Floats> equal(Integer words, std::uint32_t word) {
  return hn::RebindMask(Floats(), hn::Eq(words, hn::Set(Integers(), static_cast<int>(word))));
}

// Right only in the lanes whose words are rare.
HWY_INLINE Float rare_values(Integer words, const float* planes) {
  const Integer gain_bits = hn::ShiftRight<14>(words);
  const auto of_stage = [&](const float* stages) HWY_ATTR {
    return hn::IfThenElse(equal(gain_bits, 1), load(stages + kPixels), load(stages + 2 * kPixels));
  };
  const Float adc = hn::ConvertTo(Floats(), hn::And(words, hn::Set(Integers(), kAdcMask)));
  const Float values =
      hn::Mul(hn::Sub(adc, of_stage(planes + kPedestals)), of_stage(planes + kFactors));
  const auto saturated = hn::Or(equal(words, kSaturatedWord), equal(words, kAdcMask));
  const auto invalid =
      hn::Or(equal(gain_bits, 2), hn::Or(equal(words, kEmptyWord), equal(words, kLostWord)));
  return hn::IfThenElse(invalid, all(kInvalid<float>),
                        hn::IfThenElse(saturated, load(planes + kSaturation), values));
}

template <bool kTracks>
void convert_row(const Conversion& conversion, const std::uint16_t* words,
                 const std::uint16_t* upcoming, float* planes, float* values) {
  const Integer last_plain = hn::Set(Integers(), static_cast<int>(conversion.first_rare_word - 1));
  const Float weight = all(conversion.tracking_weight);
  for (std::size_t i = 0; i < kRow; i += kLanes) {
    hwy::Prefetch(upcoming + i);
    const Integer word =
        hn::PromoteTo(Integers(), hn::LoadU(hn::Rebind<std::uint16_t, Integers>(), words + i));
    const auto rare = hn::RebindMask(Floats(), hn::Gt(word, last_plain));
    const Float pedestal = load(planes + kPedestals + i);
    const Float difference = hn::Sub(hn::ConvertTo(Floats(), word), pedestal);
    Float value = hn::Mul(difference, load(planes + kFactors + i));
    if (HWY_UNLIKELY(!hn::AllFalse(Floats(), rare))) {
      value = hn::IfThenElse(rare, rare_values(word, planes + i), value);
    }
    hn::Store(value, Floats(), values + i);
    if constexpr (kTracks) {
      const auto dark = hn::AndNot(rare, hn::Le(hn::Abs(difference), load(planes + kWindow + i)));
      const Float moved = hn::Add(pedestal, hn::Mul(difference, weight));
      hn::StoreU(hn::IfThenElse(dark, moved, pedestal), Floats(), planes + kPedestals + i);
    }
  }
}

HWY_INLINE Float nudged(Float values) {
  return hn::Add(values, hn::CopySignToAbs(all(kJustUnderHalf), values));
}

void add_row(const float* values, float* sums) {
  for (std::size_t i = 0; i < kRow; i += kLanes) {
    hn::StoreU(hn::Add(load(sums + i), load(values + i)), Floats(), sums + i);
  }
}

void add_row(float* values, double* sums) {
  for (std::size_t i = 0; i < kRow; i += kLanes) {
    Float count = hn::Trunc(nudged(load(values + i)));
    count = hn::IfThenElse(hn::Ge(count, all(kCountLimit)), all(kSaturated<float>), count);
    count = hn::IfThenElse(hn::Gt(count, all(-kCountLimit)), count, all(kInvalid<float>));
    hn::Store(count, Floats(), values + i);
  }
  for (std::size_t i = 0; i < kRow; i += hn::MaxLanes(Doubles())) {
    const auto count = hn::PromoteTo(Doubles(), hn::Load(hn::Rebind<float, Doubles>(), values + i));
    hn::StoreU(hn::Add(hn::LoadU(Doubles(), sums + i), count), Doubles(), sums + i);
  }
}

// From a frame's values, or from sums. A count's markers are its type's limits, so clamping makes
// them, and truncating conversions saturate.
template <class From, class Value>
void store_row(const From* from, Value* to, MarkerCounts& counts) {
  using Tag = hn::ScalableTag<From>;
  constexpr bool kCounts = std::is_integral_v<Value>;
  const auto lowest =
      hn::Set(Tag(), static_cast<From>(kCounts ? kInvalid<Value> : -kSaturated<Value>));
  const auto highest = hn::Set(Tag(), static_cast<From>(kSaturated<Value>));
  std::size_t saturated = 0;
  std::size_t valid = 0;
  for (std::size_t i = 0; i < kRow; i += hn::MaxLanes(Tag())) {
    auto value = hn::LoadU(Tag(), from + i);
    if constexpr (kCounts && std::is_same_v<From, float>) value = nudged(value);
    const auto above_lowest = hn::Gt(value, lowest);
    valid += hn::CountTrue(Tag(), above_lowest);
    saturated += hn::CountTrue(Tag(), hn::Ge(value, highest));
    const hn::Rebind<Value, Tag> values;
    const hn::Rebind<std::int32_t, Tag> integers;
    if constexpr (kCounts) {
      value = hn::IfThenElse(above_lowest, hn::Min(value, highest), lowest);
      hn::Vec<decltype(integers)> count;
      if constexpr (sizeof(From) == 8) {
        count = hn::DemoteTo(integers, value);
      } else {
        count = hn::ConvertTo(integers, value);
      }
      if constexpr (sizeof(Value) == 2) {
        hn::StoreU(hn::DemoteTo(values, count), values, to + i);
      } else {
        hn::StoreU(count, values, to + i);
      }
    } else {
      hn::StoreU(hn::IfThenElse(above_lowest, value, all(kInvalid<float>)), values, to + i);
    }
  }
  counts.saturated += static_cast<std::uint32_t>(saturated);
  counts.invalid += static_cast<std::uint32_t>(kRow - valid);
}

template <class Value>
void convert_strip_to(const Job& job, std::size_t first) {
  const std::size_t module = first / kPixels;
  float* planes = job.planes + module * kModuleFloats + first % kPixels;
  const bool summing = job.conversion.frames_per_image > 1;
  SumOf<Value>* sums = summing ? static_cast<SumOf<Value>*>(job.sums) + first : nullptr;
  const auto convert = job.conversion.tracking_weight > 0 ? convert_row<true> : convert_row<false>;
  Value* image = static_cast<Value*>(job.images) + first;
  MarkerCounts* totals = job.counts + module;
  MarkerCounts counts;
  std::size_t open_frames = job.plan.open_frames;

  const auto end_image = [&]() HWY_ATTR {
    for (std::size_t at = 0; summing && at < kStripPixels; at += kRow) {
      store_row(sums + at, image + at, counts);
      std::fill_n(sums + at, kRow, kEmptySum);
    }
    std::atomic_ref(totals->saturated) += counts.saturated;
    std::atomic_ref(totals->invalid) += counts.invalid;
    counts = {};
    open_frames = 0;
    image += job.modules * kPixels;
    totals += job.modules;
  };

  HWY_ALIGN float values[kRow];
  for (std::size_t frame = 0; frame < job.plan.frames; ++frame) {
    const std::uint16_t* words = &job.frames[frame][first];
    const std::uint16_t* next_frame = &job.frames[std::min(frame + 1, job.plan.frames - 1)][first];
    for (std::size_t at = 0; at < kStripPixels; at += kRow) {
      const std::uint16_t* upcoming = at + kRow < kStripPixels ? words + at + kRow : next_frame;
      convert(job.conversion, words + at, upcoming, planes + at, values);
      if (summing) {
        add_row(values, sums + at);
      } else {
        store_row(values, image + at, counts);
      }
    }
    if (++open_frames == job.conversion.frames_per_image) end_image();
  }
  if (job.plan.ends_run && open_frames > 0) end_image();
}

void convert_strip(const Job& job, std::size_t first) {
  if (job.element == Element::int16) convert_strip_to<std::int16_t>(job, first);
  if (job.element == Element::int32) convert_strip_to<std::int32_t>(job, first);
  if (job.element == Element::float32) convert_strip_to<float>(job, first);
}

}  // namespace daqloop::kernels::jungfrau::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace daqloop::kernels::jungfrau::cpu {

HWY_EXPORT(convert_strip);
void convert_strip(const Job& job, std::size_t first) {
  HWY_DYNAMIC_DISPATCH(convert_strip)(job, first);
}

}  // namespace daqloop::kernels::jungfrau::cpu
#endif
