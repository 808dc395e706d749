#include "daqloop/kernels/jungfrau/processor.hpp"

#include <bit>
#include <cmath>

#include "daqloop/core/error.hpp"
#include "daqloop/kernels/jungfrau/backends.hpp"
#include "daqloop/kernels/require.hpp"

namespace daqloop::kernels::jungfrau {
namespace {

bool needs_gains(Unit unit) { return unit == Unit::kev || unit == Unit::photons; }

void validate(const Processing& processing) {
  require(processing.frames_per_image > 0, "frames_per_image is 0");
  require_within("gap_rows", processing.gap_rows, 0, 16384);
  require_within("gap_columns", processing.gap_columns, 0, 16384);
  if (processing.unit == Unit::photons) {
    require(processing.count_bits == 16 || processing.count_bits == 32,
            "count_bits is neither 16 nor 32");
    require(processing.photon_energy_kev > 0 && std::isfinite(processing.photon_energy_kev),
            "photon_energy_kev is not a positive number");
  }
  if (processing.tracking_frames != 0) {
    require_within("tracking_frames", processing.tracking_frames, 2, 4096);
    require(std::has_single_bit(processing.tracking_frames), "tracking_frames is not a power of 2");
    require(processing.tracking_sigmas >= 0, "tracking_sigmas is negative or not a number");
  }
  if (processing.unit == Unit::words) {
    require(processing.frames_per_image == 1, "words cannot be summed");
    require(processing.double_pixels != DoublePixels::split, "words cannot be split");
    require(processing.tracking_frames == 0, "words have no pedestals to track");
  }
}

void validate(const Calibration& maps, const Processing& processing) {
  require(maps.mask.size() == kPixels, "a mask is not the size of a module");
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    require(maps.pedestal_adu[stage].size() == kPixels,
            "a pedestal map is not the size of a module");
    require(!needs_gains(processing.unit) || maps.gain_adu_per_kev[stage].size() == kPixels,
            "a gain map is not the size of a module");
  }
  require(processing.tracking_frames == 0 || maps.noise_adu[0].size() == kPixels,
          "tracking needs a noise map of stage 0, the size of a module");
}

float factor_of(const Calibration& maps, const Processing& processing, std::size_t stage,
                std::size_t pixel) {
  if (maps.mask[pixel] != 0 || !std::isfinite(maps.pedestal_adu[stage][pixel])) {
    return kInvalid<float>;
  }
  if (!needs_gains(processing.unit)) return 1;
  const double unit_kev = processing.unit == Unit::photons ? processing.photon_energy_kev : 1;
  const auto factor = static_cast<float>(1 / (maps.gain_adu_per_kev[stage][pixel] * unit_kev));
  return factor != 0 && std::isfinite(factor) ? factor : kInvalid<float>;
}

}  // namespace

std::unique_ptr<Processor> make_processor(Backend backend, const ProcessorSettings& settings,
                                          std::span<const Calibration> calibration) {
  require_within("modules", settings.modules, 1, kMostModules);
  require_within("batch_frames", settings.batch_frames, 1, 65535);
  require(settings.threads > 0, "threads is not positive");
  validate(settings.processing);
  if (settings.processing.unit == Unit::words) {
    calibration = {};
  } else {
    require(calibration.size() == settings.modules, "there is not one calibration for each module");
  }
  for (const Calibration& maps : calibration) validate(maps, settings.processing);
  try {
    return backend == Backend::cuda ? make_cuda_processor(settings, calibration)
                                    : make_cpu_processor(settings, calibration);
  } catch (const std::bad_alloc&) {
    throw MachineError("not enough memory for batches of {} frames of {} modules",
                       settings.batch_frames, settings.modules);
  }
}

void fill_planes(const Calibration& calibration, const Processing& processing,
                 std::span<float> planes) {
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    std::ranges::copy(calibration.pedestal_adu[stage], &planes[kPedestals + stage * kPixels]);
    for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
      planes[kFactors + stage * kPixels + pixel] = factor_of(calibration, processing, stage, pixel);
    }
  }
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const bool tracked = processing.tracking_frames != 0 && !std::isnan(planes[kFactors + pixel]);
    planes[kWindow + pixel] =
        tracked ? processing.tracking_sigmas * calibration.noise_adu[0][pixel] : kInvalid<float>;
    planes[kSaturation + pixel] =
        calibration.mask[pixel] == 0 ? kSaturated<float> : kInvalid<float>;
  }
}

BatchQueue::Ticket BatchQueue::push(std::span<const Words> frames, bool ends_run) {
  require(in_flight_.size() < Processor::kBatchesInFlight,
          "submit() with kBatchesInFlight batches not yet collected");
  require(frames.size() <= settings_.batch_frames, "the batch has more than batch_frames");
  for (const Words frame : frames) {
    require(frame.size() == settings_.modules * kPixels, "a frame is not the size of its modules");
  }
  const std::size_t per_image = settings_.processing.frames_per_image;
  const std::uint64_t after = run_frames_ + frames.size();
  const std::uint64_t images_after =
      after / per_image + (ends_run && after % per_image != 0 ? 1 : 0);
  in_flight_.push_back({pushed_++ % Processor::kBatchesInFlight,
                        {.frames = frames.size(),
                         .open_frames = run_frames_ % per_image,
                         .images = images_after - run_frames_ / per_image,
                         .first_image = run_frames_ / per_image,
                         .ends_run = ends_run}});
  run_frames_ = ends_run ? 0 : after;
  return in_flight_.back();
}

BatchQueue::Ticket BatchQueue::pop() {
  require(!in_flight_.empty(), "collect() with no batch submitted");
  const Ticket oldest = in_flight_.front();
  in_flight_.pop_front();
  return oldest;
}

// At worst the first frame completes an image, and the run's end another.
std::size_t BatchQueue::most_tiles() const {
  const std::size_t images =
      (settings_.batch_frames - 1) / settings_.processing.frames_per_image + 2;
  return std::min(images, settings_.batch_frames) * settings_.modules;
}

void BatchQueue::check_pedestals_readable(std::size_t module) const {
  require(in_flight_.empty(), "tracked_pedestals_adu() with a batch in flight");
  require(settings_.processing.unit != Unit::words, "words have no pedestals");
  require_within("module", module, 0, settings_.modules - 1);
}

}  // namespace daqloop::kernels::jungfrau
