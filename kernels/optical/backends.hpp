#pragma once
#include "daqloop/kernels/optical/filter.hpp"
#include "daqloop/kernels/optical/rules.hpp"

// What each back end provides behind filter.hpp. Settings and sizes have been checked, and the
// delays are zeros, one for each pixel.
namespace daqloop::kernels::optical {

std::unique_ptr<Filter> make_cpu_filter(const Plan& plan, int threads);
std::unique_ptr<Filter> make_cuda_filter(const Plan& plan);

/// Neither falls when the shape grows.
std::size_t cpu_working_bytes(const Plan& plan, int threads, const BlockShape& shape);
std::size_t cuda_working_bytes(const Plan& plan, const BlockShape& shape);

}  // namespace daqloop::kernels::optical
