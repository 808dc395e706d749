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

constexpr std::size_t parts_of(std::size_t whole, std::size_t part) {
  return (whole + part - 1) / part;
}

/// `span` with margins, cut to 0 and `size`.
constexpr Span widened(Span span, std::size_t before, std::size_t after, std::size_t size) {
  const std::size_t first = span.first - std::min(span.first, before);
  return {first, std::min(span.end() + after, size) - first};
}

}  // namespace daqloop::kernels::optical
