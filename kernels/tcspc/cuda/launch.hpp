#pragma once
#include <cstddef>
#include <cstdint>

#include "daqloop/kernels/cuda/runtime.hpp"
#include "daqloop/kernels/tcspc/plan.hpp"

// Each of these queues one kernel. Every pointer is to device memory.
namespace daqloop::kernels::tcspc::gpu {

/// Adds readings to `counters`: [pixel][kCoarseCounters], or [pixel][kBins] if `counter_of_delay`
/// is null. `readings` must be aligned to 4 bytes.
void launch_count(const cuda::Stream& stream, ByteView readings,
                  const std::uint8_t* counter_of_delay, std::uint32_t* counters);

struct FitJob {
  const std::uint32_t* counters;  ///< [histogram][counter]
  std::size_t histograms;
  std::size_t counters_each;
  bool coarse;              ///< Coarse counters, or else plain bins.
  std::size_t window_from;  ///< Among plain bins, where the window starts.
  Fit* fits;
  std::uint32_t* totals;  ///< Of each histogram's counters; may be null.
};

void launch_fit(const cuda::Stream& stream, const Plan& plan, const FitJob& job);

}  // namespace daqloop::kernels::tcspc::gpu
