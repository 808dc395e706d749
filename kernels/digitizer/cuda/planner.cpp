#include "daqloop/kernels/digitizer/cuda/planner.hpp"

#include "daqloop/kernels/digitizer/backends.hpp"

namespace daqloop::kernels::digitizer::gpu {
namespace {

constexpr std::int64_t kAlignedSamples = 256;  // Copies run best to an aligned address.

std::int32_t units_in(std::int64_t samples, std::uint32_t bits) {
  return static_cast<std::int32_t>((samples + (1 << bits) - 1) >> bits);
}

}  // namespace

Planner::Planner(const ProcessorSettings& settings)
    : settings_(settings),
      trains_(settings.algorithms),
      block_samples_(std::int64_t{1} << settings.algorithms.block_bits),
      ahead_samples_(whole_blocks(HitRule(settings.algorithms).merging + 2 * kChunkSamples)),
      behind_samples_(whole_blocks(std::max<std::int64_t>(ahead_samples_, kMaxRecordSamples)) +
                      (kMedianReach + 1) * block_samples_) {
  const std::int64_t needed =
      std::max(behind_samples_ + ahead_samples_ + (kMedianReach + 1) * block_samples_,
               settings.find_energies ? trains_.history_samples() : 0);
  history_samples_ = (needed + kAlignedSamples - 1) & -kAlignedSamples;
}

const Plan& Planner::plan(const Batch& batch, std::uint64_t position) {
  const auto first = static_cast<std::int64_t>(position);
  plan_.extent = {.position = first - history_samples_, .first_due_position = done_};
  list_gates(batch, first);
  lay_out_pieces(batch.trace_ends, first + std::ssize(batch.codes));
  bound_results();
  return plan_;
}

std::int64_t Planner::whole_blocks(std::int64_t samples) const {
  return (samples + block_samples_ - 1) & -block_samples_;
}

void Planner::lay_out_pieces(std::span<const std::uint64_t> trace_ends, std::int64_t end) {
  const std::uint32_t block_bits = settings_.algorithms.block_bits;
  Extent& extent = plan_.extent;
  const std::int64_t margin = std::min(behind_samples_, done_ - trace_start_);
  extent.first_due_chunk = units_in(margin, kChunkBits);
  extent.first_due_block = units_in(margin, block_bits);
  plan_.pieces.assign(1, {static_cast<std::int32_t>(done_ - margin - extent.position), 0, 0});
  const auto piece_from = [&](std::int64_t position) {
    const Piece& last = plan_.pieces.back();
    const auto first_code = static_cast<std::int32_t>(position - extent.position);
    return Piece{first_code, last.first_chunk + units_in(first_code - last.first_code, kChunkBits),
                 last.first_block + units_in(first_code - last.first_code, block_bits)};
  };
  for (const std::uint64_t trace_end : trace_ends) {
    trace_start_ = static_cast<std::int64_t>(trace_end);
    plan_.pieces.push_back(piece_from(trace_start_));
  }
  const std::int64_t levelled = samples_with_level(settings_.algorithms, end - trace_start_);
  done_ = trace_start_ + std::max<std::int64_t>(levelled - ahead_samples_, 0);
  const Piece undone = piece_from(done_);
  if (end > trace_start_) plan_.pieces.push_back(piece_from(end));
  extent.chunks = plan_.pieces.back().first_chunk;
  if (!settings_.find_records && !settings_.find_peaks && !settings_.keep_levels) return;
  extent.due_chunks = undone.first_chunk - extent.first_due_chunk;
  extent.due_blocks = settings_.keep_levels ? undone.first_block - extent.first_due_block : 0;
}

void Planner::list_gates(const Batch& batch, std::int64_t position) {
  // The first piece may start after its trace's last gate, so it takes any gate for its own.
  std::erase_if(plan_.gates, [&](std::int64_t gate) { return gate < trace_start_; });
  forget_gates(plan_.gates, plan_.extent.position);
  for (const Gate& gate : batch.gates) {
    plan_.gates.push_back(static_cast<std::int64_t>(gate.position));
  }
  plan_.periods.clear();
  if (!settings_.find_energies) return;
  for_each_part(batch, position, [&](auto codes, auto gates, bool ends_trace) {
    position += std::ssize(codes);
    trains_.advance(gates, position, ends_trace, plan_.periods);
  });
  if (plan_.periods.empty()) return;
  plan_.extent.energies = plan_.periods.back().earlier + plan_.periods.back().count;
}

void Planner::bound_results() {
  const auto traces = static_cast<std::uint32_t>(plan_.pieces.size());
  const std::uint32_t samples = plan_.pieces.back().first_code - plan_.pieces.front().first_code;
  plan_.most = {};
  if (settings_.find_records) {
    const std::uint32_t ranges = samples / (HitRule(settings_.algorithms).merging + 1) + traces;
    plan_.most.records = ranges + samples / (kMaxRecordSamples - kChunkSamples) + 1;
    plan_.most.samples = samples;
  }
  if (settings_.find_peaks) {
    // Turns are two samples apart or more, and one peak may have been carried in.
    plan_.most.peaks = std::min(samples / 2 + traces + 1,
                                2 * (samples / settings_.algorithms.clock_samples + traces));
  }
}

}  // namespace daqloop::kernels::digitizer::gpu
