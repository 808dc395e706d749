#include "daqloop/testbench/digitizer/process_head.hpp"

#include <algorithm>

#include "daqloop/testbench/digitizer/result_matcher.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using reference::digitizer::Output;

// How far back the algorithms feel the end of a trace: the longest period, and then some.
constexpr std::uint64_t kReachSamples = 1 << 17;
constexpr std::size_t kReachBlocks = 16;
constexpr std::size_t kPlottedSamples = 8192;
constexpr std::size_t kPlottedBlocks = 32;

template <class Result>
std::span<const Result> before(std::uint64_t position, std::span<const Result> results) {
  const auto is_before = [&](const Result& result) { return result.position < position; };
  return {results.begin(), std::find_if_not(results.begin(), results.end(), is_before)};
}

template <class Item>
void append(std::vector<Item>& list, std::span<const Item> items) {
  list.insert(list.end(), items.begin(), items.end());
}

void append(Output& output, const kernels::digitizer::Results& results, std::uint64_t position,
            std::size_t blocks) {
  std::size_t samples = 0;
  for (const Record& record : before(position, results.records)) samples += record.samples;
  append(output.records, before(position, results.records));
  append(output.samples, results.samples.first(std::min(samples, results.samples.size())));
  append(output.peaks, before(position, results.peaks));
  append(output.energies, before(position, results.energies));
  append(output.levels,
         results.levels.first(std::min(results.levels.size(), blocks - output.levels.size())));
}

kernels::digitizer::Results view(const Output& output) {
  return {output.records, output.samples, output.peaks, output.energies, output.levels};
}

}  // namespace

void ChannelHead::add(const Piece& piece, std::span<const std::uint16_t> codes,
                      std::span<const Gate> gates) {
  is_whole_ = codes_.size() < wanted_samples_;
  if (!is_whole_) return;
  if (piece.first_sample == 0) {
    traces_.push_back({piece.position, blocks_, piece.trace.start_s.value_or(0) * 1e9});
  }
  append(codes_, codes);
  append(gates_, gates);
  blocks_ += ((codes.size() - 1) >> settings_.algorithms.block_bits) + 1;
  if (piece.ends_trace()) trace_ends_.push_back(codes_.size());
}

void ChannelHead::add(const kernels::digitizer::Results& results) {
  append(found_, results, is_whole_ ? UINT64_MAX : codes_.size(), blocks_);
}

void ChannelHead::compare(int channel, Comparison& comparison) const {
  Output whole =
      reference::digitizer::run_channel(settings_.algorithms, codes_, trace_ends_, gates_);
  if (!settings_.find_energies) whole.energies.clear();

  // Where the head stops within a trace, the reference saw an end that the kernels did not.
  std::uint64_t horizon = UINT64_MAX;
  std::size_t blocks = blocks_;
  if (trace_ends_.size() < traces_.size()) {
    horizon = std::max(traces_.back().position, codes_.size() - kReachSamples);
    blocks -= kReachBlocks;
    for (const Peak& peak : whole.peaks) {
      const bool is_held =
          (peak.flags & kCutAtEnd) != 0 && peak.position >= traces_.back().position;
      if (is_held) horizon = std::min(horizon, peak.position);
    }
  }
  Output expected;
  Output found;
  append(expected, view(whole), horizon, blocks);
  append(found, view(found_), horizon, blocks);
  ResultMatcher matcher(channel, comparison);
  matcher.add(expected);
  matcher.add(view(found));
  matcher.conclude();
}

void ChannelHead::plot(int channel, const Units& units, Findings& findings) const {
  const std::uint64_t focus =
      found_.peaks.empty() ? 0 : std::min(found_.peaks[0].position, codes_.size() - 1);
  const auto next =
      std::partition_point(traces_.begin(), traces_.end(),
                           [&](const TraceStart& trace) { return trace.position <= focus; });
  const TraceStart& trace = *std::prev(next);
  const std::size_t length =
      (next == traces_.end() ? codes_.size() : next->position) - trace.position;

  const std::uint32_t block_bits = settings_.algorithms.block_bits;
  const std::size_t shown =
      std::min(length, std::max(kPlottedSamples, kPlottedBlocks << block_bits));
  const std::size_t lead = std::min(focus - trace.position, shown / 4);
  const std::size_t first_block =
      std::min(focus - trace.position - lead, length - shown) >> block_bits;
  const std::size_t first = first_block << block_bits;
  add_trace_figure(
      {.title = fmt::format("Channel {}, {}trace {}", channel, shown < length ? "part of " : "",
                            next - traces_.begin() - 1),
       .position = trace.position + first,
       .codes = std::span(codes_).subspan(trace.position + first,
                                          std::min(length - first, shown + (1U << block_bits))),
       .levels = std::span(found_.levels)
                     .subspan(std::min(trace.first_block + first_block, found_.levels.size())),
       .records = found_.records,
       .peaks = found_.peaks,
       .energies = found_.energies,
       .first_sample = first,
       .start_ns = trace.start_ns},
      settings_.algorithms, units, findings);
}

}  // namespace daqloop::testbench::digitizer
