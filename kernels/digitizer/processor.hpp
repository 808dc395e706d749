#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "daqloop/core/digitizer/records.hpp"
#include "daqloop/core/digitizer/settings.hpp"
#include "daqloop/kernels/backend.hpp"

namespace daqloop::kernels::digitizer {

using namespace daqloop::digitizer;

inline constexpr std::size_t kMaxBatchSamples = std::size_t{1} << 29;

struct ProcessorSettings {
  Settings algorithms;
  /// 1 to kMaxBatchSamples. With smaller batches than this default, CUDA does not fill the bus.
  std::size_t max_batch_samples = std::size_t{1} << 22;
  bool find_records = true;
  bool find_peaks = true;
  bool find_energies = true;
  bool keep_levels = false;
};

/// The next samples of one channel: any part of a trace, or many traces.
struct Batch {
  std::span<const std::uint16_t> codes;  ///< As the ADC gave them. May be empty.
  /// The position after each trace's last sample: rising, from this batch's first position to the
  /// one after its last. No trace is empty.
  std::span<const std::uint64_t> trace_ends = {};
  std::span<const Gate> gates = {};  ///< Rising, and at samples of this batch.
};

/// Each list is in order. The algorithms look ahead, so results may come with a later batch than
/// their samples; all of a trace's come with the batch that ends it, at the latest. Joined, they do
/// not depend on how the samples were split. Valid until the processor's next submit() or
/// collect().
struct Results {
  std::span<const Record> records;
  std::span<const std::uint16_t> samples;  ///< Of those records, in turn, with polarity applied.
  std::span<const Peak> peaks;
  std::span<const Energy> energies;
  std::span<const Level> levels;  ///< Of each trace's blocks in turn, if kept.
};

/// The board's three algorithms, on one channel's raw samples. One thread only.
class Processor {
 public:
  virtual ~Processor() = default;
  /// How many batches may be submitted and not yet collected.
  [[nodiscard]] virtual std::size_t depth() const = 0;
  /// The codes must stay untouched until the batch is collected; in a HostBuffer, their copy
  /// overlaps earlier batches' kernels. Throws std::logic_error for too many samples, ends or gates
  /// out of place, or a full queue.
  virtual void submit(const Batch& batch) = 0;
  /// Waits for the oldest batch.
  virtual Results collect() = 0;
};

/// Throws std::logic_error for settings out of range, and MachineError if the back end fails.
std::unique_ptr<Processor> make_processor(Backend backend, const ProcessorSettings& settings);

}  // namespace daqloop::kernels::digitizer
