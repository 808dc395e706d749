#pragma once
#include <array>
#include <bitset>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>

#include "daqloop/kernels/tcspc/processor.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench::tcspc {

using PixelSet = std::bitset<kernels::tcspc::kPixels>;

/// One frame as the kernels gave it, beside the reference's histograms of the same readings.
struct FrameView {
  std::uint64_t number;
  const kernels::tcspc::FrameResult& result;
  std::span<const std::uint32_t> reference;  ///< [pixel][bin]
  PixelSet empty = {};  ///< Pixels known to have no reading, whose memory is best left untouched.

  [[nodiscard]] std::span<const std::uint32_t> reference_of(std::size_t pixel) const {
    static constexpr std::array<std::uint32_t, kernels::tcspc::kBins> kNoCounts{};
    if (empty[pixel]) return kNoCounts;
    return reference.subspan(pixel * kernels::tcspc::kBins, kernels::tcspc::kBins);
  }
};

/// Looks at every frame from one angle, in memory that does not grow with their number.
class Examiner {
 public:
  virtual ~Examiner() = default;
  virtual void examine(const FrameView& /*frame*/) {}
  virtual void conclude(Findings& findings) = 0;
};

inline std::uint64_t sum(std::span<const std::uint32_t> counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

/// For the names of checks and metrics: empty for one exponential.
inline std::string component_prefix(int exponentials, int component) {
  return exponentials == 1 ? "" : component == 0 ? "fast_" : "slow_";
}

}  // namespace daqloop::testbench::tcspc
