#pragma once
#include <deque>

#include "daqloop/kernels/jungfrau/darks.hpp"
#include "daqloop/kernels/jungfrau/processor.hpp"
#include "daqloop/kernels/jungfrau/rules.hpp"

// What each back end provides behind processor.hpp and darks.hpp. The settings have been checked.
namespace daqloop::kernels::jungfrau {

std::unique_ptr<Processor> make_cpu_processor(const ProcessorSettings& settings,
                                              std::span<const Calibration> calibration);
std::unique_ptr<Processor> make_cuda_processor(const ProcessorSettings& settings,
                                               std::span<const Calibration> calibration);
std::unique_ptr<DarkRun> make_cuda_dark_run();

/// Fills one module's kModuleFloats: see Plane.
void fill_planes(const Calibration& calibration, const Processing& processing,
                 std::span<float> planes);

/// Throws std::invalid_argument unless DarkRun::add() may take these.
void check_dark_frame(Words frame, std::size_t stage);
/// `sums` is [stage][pixel], and `mask` holds what add_dark_word() found.
Calibration dark_maps(std::span<const DarkSums> sums, ByteView mask, const MaskRules& rules);

/// Calls `use` with a value of the element's type.
template <class Use>
void with_type_of(Element element, Use use) {
  if (element == Element::uint16) use(std::uint16_t{});
  if (element == Element::int16) use(std::int16_t{});
  if (element == Element::int32) use(std::int32_t{});
  if (element == Element::float32) use(float{});
}

/// The rules of a Processor's calls. Breaking one throws std::logic_error, and changes nothing.
class BatchQueue {
 public:
  explicit BatchQueue(const ProcessorSettings& settings) : settings_(settings) {}

  struct Ticket {
    std::size_t slot;  ///< Under Processor::kBatchesInFlight.
    BatchPlan plan;
  };
  Ticket push(std::span<const Words> frames, bool ends_run);
  Ticket pop();
  /// The most that one batch completes, of all modules.
  [[nodiscard]] std::size_t most_tiles() const;
  void check_pedestals_readable(std::size_t module) const;

 private:
  ProcessorSettings settings_;
  std::deque<Ticket> in_flight_;
  std::uint64_t pushed_ = 0;
  std::uint64_t run_frames_ = 0;
};

}  // namespace daqloop::kernels::jungfrau
