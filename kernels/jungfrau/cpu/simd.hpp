#pragma once
#include "daqloop/kernels/jungfrau/processor.hpp"
#include "daqloop/kernels/jungfrau/rules.hpp"

namespace daqloop::kernels::jungfrau::cpu {

/// Its constants and sums stay in the cache while the batch's frames pass.
inline constexpr std::size_t kStripPixels = 8 * kColumns;

/// A batch's work. The sums and the images are of the element's SumOf and Value.
struct Job {
  Conversion conversion;
  Element element;
  BatchPlan plan;
  std::size_t modules;
  const Words* frames;
  float* planes;         ///< [module][Plane]
  void* sums;            ///< [module][pixel]
  void* images;          ///< [image][module][pixel]
  MarkerCounts* counts;  ///< [image][module]. Added to, atomically.
};

/// Takes kStripPixels of each frame, from `first` on. Not for words.
void convert_strip(const Job& job, std::size_t first);

}  // namespace daqloop::kernels::jungfrau::cpu
