#pragma once
#include <span>

#include "daqloop/kernels/optical/filter.hpp"
#include "daqloop/kernels/optical/rules.hpp"

// Vectors run along time, so a pixel's place has no part in its arithmetic.
namespace daqloop::kernels::optical::cpu {

/// Loops may read and write up to this many values past their end.
inline constexpr int kOverrun = 64;

/// Traces that start `pitch` apart.
template <class Value>
struct Traces {
  Value* first;
  std::size_t pitch;
  [[nodiscard]] Value* operator[](std::size_t trace) const { return first + trace * pitch; }
};

/// A sample less kCodeOffset. Raw traces stay this narrow, so that a strip's rows fit the cache.
using Code = std::int16_t;
inline constexpr int kCodeOffset = 32768;

/// The neighbours at one distance. They share a weight, so integers add them up exactly.
struct Ring {
  struct Term {
    const Code* values;
    std::int32_t tenths;  ///< Of a frame in the lower half, and of the next in the upper.
  };
  float weight = 0;
  int count = 0;
  Term terms[8];
};

/// For the best instruction set of this machine.
struct Loops {
  /// `pixels` consecutive traces from frames of the block, which holds its ends beyond them.
  void (*read)(const Block& block, Span pixels, int first_frame, int frames, Traces<Code> to);
  /// The other way round, into frames that start `frame_pitch` apart.
  void (*write)(Traces<float> from, std::size_t pixels, int frames, float* to,
                std::size_t frame_pitch);
  /// `held` is scratch, for the frames and the radius either way. Writes the kZeros too.
  Totals (*smooth)(const Plan& plan, const Code* raw, int frames, double* held, double* to);
  /// The delay between two smoothed traces.
  std::int16_t (*link)(const Plan& plan, int frames, const Trace& a, const Trace& b);
  /// The sum of the rings, in tenths of a sample, over `divisor`.
  void (*average)(std::span<const Ring> rings, float divisor, int frames, float* to);
  /// to[t] is the median of the `count` values from from[t] on.
  void (*median)(const float* from, int count, int frames, float* to);
};
Loops best_loops();

}  // namespace daqloop::kernels::optical::cpu
