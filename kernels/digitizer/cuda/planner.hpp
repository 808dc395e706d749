#pragma once
#include <vector>

#include "daqloop/kernels/digitizer/cuda/job.hpp"
#include "daqloop/kernels/digitizer/gates.hpp"

namespace daqloop::kernels::digitizer::gpu {

struct Plan {
  Extent extent;
  std::vector<Piece> pieces;
  std::vector<std::int64_t> gates;
  std::vector<Periods> periods;
  Counts most;  ///< No codes can give more.
};

/// Lays out each batch for the kernels, without reading its codes.
class Planner {
 public:
  explicit Planner(const ProcessorSettings& settings);

  /// How many earlier codes must lie before each batch's own.
  [[nodiscard]] std::int64_t history_samples() const { return history_samples_; }

  /// Valid until the next call.
  const Plan& plan(const Batch& batch, std::uint64_t position);

 private:
  [[nodiscard]] std::int64_t whole_blocks(std::int64_t samples) const;
  void lay_out_pieces(std::span<const std::uint64_t> trace_ends, std::int64_t end);
  void list_gates(const Batch& batch, std::int64_t position);
  void bound_results();

  ProcessorSettings settings_;
  Trains trains_;
  std::int64_t block_samples_;
  std::int64_t ahead_samples_;   ///< Results are due once this many more samples have a level.
  std::int64_t behind_samples_;  ///< They depend on this many before them.
  std::int64_t history_samples_;
  std::int64_t trace_start_ = 0;  ///< These two are positions in the open trace.
  std::int64_t done_ = 0;
  Plan plan_;
};

}  // namespace daqloop::kernels::digitizer::gpu
