#pragma once
#include "daqloop/kernels/cuda/runtime.hpp"
#include "daqloop/kernels/jungfrau/rules.hpp"

// These queue kernels. All pointers are the device's.
namespace daqloop::kernels::jungfrau::gpu {

/// A batch's work. The sums and the images are of the element's SumOf and Value.
struct Job {
  Conversion conversion;
  Element element;
  BatchPlan plan;
  std::uint32_t modules;
  const std::uint16_t* words;  ///< [frame][module][pixel]
  float* planes;               ///< [module][Plane]
  void* sums;                  ///< [module][pixel]
  void* images;                ///< [image][module][pixel]
  /// [image][module], added to. `invalid` lacks usual_invalid(), so that an ordinary frame needs
  /// few atomic operations however many pixels are masked. It may wrap around.
  MarkerCounts* counts;
};

/// How many of a module's pixels give no value in stage 0. `planes` are the host's.
std::uint32_t usual_invalid(std::span<const float> planes);

/// Not for words.
void convert(const cuda::Stream& stream, const Job& job);
/// From the job's images to tiles that start `stride_bytes` apart.
void lay_out(const cuda::Stream& stream, const Job& job, const Layout& layout, void* tiles,
             std::size_t stride_bytes);
/// `sums` are those of the frame's stage.
void add_dark_frame(const cuda::Stream& stream, const std::uint16_t* words, std::uint32_t stage,
                    DarkSums* sums, std::uint8_t* mask);

}  // namespace daqloop::kernels::jungfrau::gpu
