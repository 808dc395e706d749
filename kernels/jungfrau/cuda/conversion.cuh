#pragma once
#include "daqloop/kernels/cuda/lanes.cuh"
#include "daqloop/kernels/jungfrau/cuda/launch.hpp"

// Each thread keeps the stage-0 constants of a few pixels in registers, and takes those pixels
// through several frames. The _rn functions are never fused, so the CPU gets the same bits.
namespace daqloop::kernels::jungfrau::gpu {

inline constexpr int kThreadPixels = 8;  // One load of 16 bytes.
inline constexpr int kConversionThreads = 64;
inline constexpr int kFramesAhead = 2;  // Loads under way in each thread.

template <class T>
struct alignas(16) Pixels {
  T at[kThreadPixels];
};

template <class T>
__device__ __forceinline__ Pixels<T>& pixels_at(T* first) {
  return *reinterpret_cast<Pixels<T>*>(first);
}

__device__ __forceinline__ std::uint32_t word_at(const uint4& words, int i) {
  const std::uint32_t pair = i < 2 ? words.x : i < 4 ? words.y : i < 6 ? words.z : words.w;
  return i % 2 == 0 ? pair & 0xFFFF : pair >> 16;
}

// Conversion instructions run at an eighth of the rate of these two.
__device__ __forceinline__ float to_float(std::uint32_t word) {
  return __fsub_rn(__uint_as_float(0x4B00'0000 | word), 0x1p23F);
}

__device__ __forceinline__ bool any_rare(const uint4& words, std::uint32_t first_rare_word) {
  const std::uint32_t raise = (kEmptyWord - first_rare_word) * 0x1'0001;
  const auto raised = [=](std::uint32_t pair) { return pair | (pair + raise); };
  return (raised(words.x) | raised(words.y) | raised(words.z) | raised(words.w)) & 0xC000'C000;
}

// The warp with the brightest spot ends last, so this has no branches and waits for memory once.
// Saturation is read as the factor of a fourth stage.
__device__ __forceinline__ void convert_rare(const uint4& words, std::uint32_t first_rare_word,
                                             const float* planes, Pixels<float>& values) {
  static_assert(kSaturation == kFactors + kStages * kPixels);
#pragma unroll
  for (int i = 0; i < kThreadPixels; ++i) {
    const std::uint32_t word = word_at(words, i);
    const bool saturated = (word == kSaturatedWord) | (word == kAdcMask);
    const std::uint32_t stage = saturated ? kStages : 1 + (word >> 15);
    const float* of_stage = planes + stage * static_cast<std::uint32_t>(kPixels);
    const float difference = __fsub_rn(to_float(word & kAdcMask), __ldg(of_stage + kPedestals + i));
    const float scale = saturated ? 1 : difference;
    const float value =
        __fmul_rn(is_invalid(word) ? kInvalid<float> : scale, __ldg(of_stage + kFactors + i));
    values.at[i] = word < first_rare_word ? values.at[i] : value;
  }
}

__device__ __forceinline__ float nudged(float value) {
  return __fadd_rn(value, copysignf(kJustUnderHalf, value));
}

__device__ __forceinline__ void add(float value, float& sum) { sum = __fadd_rn(sum, value); }
__device__ __forceinline__ void add(float value, double& sum) {
  const float count = truncf(nudged(value));
  sum += count >= kCountLimit ? kSaturated<float> : count > -kCountLimit ? count : kInvalid<float>;
}

// From a frame's value, or from a sum. fmax() drops a NaN, and conversions saturate.
template <class Value, class From>
__device__ __forceinline__ Value finished(From value) {
  if constexpr (std::is_integral_v<Value>) {
    if constexpr (std::is_same_v<From, float>) value = nudged(value);
    value = fmax(value, static_cast<From>(kInvalid<Value>));
    if constexpr (sizeof(Value) == 2) value = fmin(value, static_cast<From>(kSaturated<Value>));
    if constexpr (std::is_same_v<From, float>) {
      return __float2int_rz(value);
    } else {
      return __double2int_rz(value);
    }
  } else {
    return value > -kSaturated<float> ? value : kInvalid<float>;
  }
}

// The whole warp calls it together.
template <class Value, class From>
__device__ __forceinline__ void store_image(const Pixels<From>& from, int usual_invalid, Value* to,
                                            MarkerCounts* counts) {
  constexpr int kOneInvalid = 1 << 16;
  int markers = -usual_invalid * kOneInvalid;
  Pixels<Value> values;
#pragma unroll
  for (int i = 0; i < kThreadPixels; ++i) {
    const Value value = values.at[i] = finished<Value>(from.at[i]);
    if (value == kSaturated<Value>) ++markers;
    if (std::is_integral_v<Value> ? value == kInvalid<Value> : value != value) {
      markers += kOneInvalid;
    }
  }
#pragma unroll
  for (std::size_t i = 0; i < sizeof(values) / sizeof(uint4); ++i) {
    __stcs(reinterpret_cast<uint4*>(to) + i, reinterpret_cast<const uint4*>(&values)[i]);
  }
  if (!__any_sync(cuda::lanes::kWholeWarp, markers != 0)) return;
  markers = cuda::lanes::sum_of_lanes(markers);
  if (cuda::lanes::lane() != 0) return;
  atomicAdd(&counts->saturated, markers & 0xFFFF);
  atomicAdd(&counts->invalid, markers >> 16);
}

/// Frames are independent without sums and tracking: block x then takes `block_frames` of them.
/// Block y takes pixels of module z.
template <class Value, bool kSums, bool kTracks>
__global__ void __launch_bounds__(kConversionThreads)
    convert_frames(Job job, std::uint32_t block_frames) {
  const std::uint32_t pixel = (blockIdx.y * kConversionThreads + threadIdx.x) * kThreadPixels;
  const std::size_t frame_pixels = job.modules * kPixels;
  const std::size_t first_frame = blockIdx.x * block_frames;
  const std::size_t in_frame = blockIdx.z * kPixels + pixel;
  const int frames = min(block_frames, static_cast<std::uint32_t>(job.plan.frames - first_frame));
  const std::uint16_t* next_words = job.words + first_frame * frame_pixels + in_frame;
  Value* image = static_cast<Value*>(job.images) + first_frame * frame_pixels + in_frame;
  MarkerCounts* counts = job.counts + first_frame * job.modules + blockIdx.z;
  float* planes = job.planes + blockIdx.z * kModuleFloats + pixel;
  const std::uint32_t first_rare_word = job.conversion.first_rare_word;

  uint4 ahead[kFramesAhead] = {};
  const auto fetch = [&](int frame, uint4& words) {
    if (frame < frames) words = __ldcs(reinterpret_cast<const uint4*>(next_words));
    next_words += frame_pixels;
  };
#pragma unroll
  for (int i = 0; i < kFramesAhead; ++i) fetch(i, ahead[i]);

  Pixels<float> pedestals = pixels_at(planes + kPedestals);
  const Pixels<float> factors = pixels_at(planes + kFactors);
  const Pixels<float> windows = kTracks ? pixels_at(planes + kWindow) : Pixels<float>{};
  SumOf<Value>* kept_sums = static_cast<SumOf<Value>*>(job.sums) + in_frame;
  std::size_t open_frames = job.plan.open_frames;
  Pixels<SumOf<Value>> sums;
  int usual_invalid = 0;
#pragma unroll
  for (int i = 0; i < kThreadPixels; ++i) {
    usual_invalid += isnan(factors.at[i]);
    sums.at[i] = kEmptySum;
  }
  if (kSums && open_frames > 0) sums = pixels_at(kept_sums);

  const auto end_image = [&](const auto& values) {
    store_image(values, usual_invalid, image, counts);
    image += frame_pixels;
    counts += job.modules;
    open_frames = 0;
#pragma unroll
    for (int i = 0; i < kThreadPixels; ++i) sums.at[i] = kEmptySum;
  };

  const auto take_frame = [&](const uint4& words) {
    Pixels<float> values;
#pragma unroll
    for (int i = 0; i < kThreadPixels; ++i) {
      const float difference = __fsub_rn(to_float(word_at(words, i)), pedestals.at[i]);
      values.at[i] = __fmul_rn(difference, factors.at[i]);
      if (kTracks && word_at(words, i) < first_rare_word && fabsf(difference) <= windows.at[i]) {
        add(__fmul_rn(difference, job.conversion.tracking_weight), pedestals.at[i]);
      }
    }
    if (any_rare(words, first_rare_word)) convert_rare(words, first_rare_word, planes, values);
    if constexpr (kSums) {
#pragma unroll
      for (int i = 0; i < kThreadPixels; ++i) add(values.at[i], sums.at[i]);
      if (++open_frames == job.conversion.frames_per_image) end_image(sums);
    } else {
      end_image(values);
    }
  };

  for (int frame = 0; frame < frames; frame += kFramesAhead) {
#pragma unroll
    for (int i = 0; i < kFramesAhead; ++i) {
      if (frame + i >= frames) break;
      const uint4 words = ahead[i];
      fetch(frame + i + kFramesAhead, ahead[i]);
      take_frame(words);
    }
  }

  if (kTracks) pixels_at(planes + kPedestals) = pedestals;
  if (!kSums || open_frames == 0) return;
  if (job.plan.ends_run) {
    end_image(sums);
  } else {
    pixels_at(kept_sums) = sums;
  }
}

}  // namespace daqloop::kernels::jungfrau::gpu
