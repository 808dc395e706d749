#pragma once
#include "daqloop/kernels/cuda/runtime.hpp"
#include "daqloop/kernels/digitizer/cuda/job.hpp"

namespace daqloop::kernels::digitizer::gpu {

/// The size of Job::scan_space.
std::size_t scan_space_bytes(int due_chunks);

/// Queues all the kernels of one batch.
void launch(const cuda::Stream& stream, const Job& job);

}  // namespace daqloop::kernels::digitizer::gpu
