#include "daqloop/host/optical/maps.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include "daqloop/core/error.hpp"
#include "daqloop/core/random.hpp"
#include "daqloop/host/optical/maps_field.hpp"

namespace daqloop::host::optical {
namespace {

constexpr std::size_t kWorkBytesPerFrame = 32;  // A Trace, its gains and its upstrokes.
constexpr std::size_t kSurveyedPixels = 2000;
constexpr std::size_t kMostTilePixels = 400;  // More would leave the cache.

void check(const MapSettings& settings) {
  if (!(settings.frame_rate_hz > 0 && std::isfinite(settings.frame_rate_hz))) {
    throw InputError("maps: the frame rate must be above 0, not {}", settings.frame_rate_hz);
  }
  if (!(settings.pixel_mm >= 0 && std::isfinite(settings.pixel_mm))) {
    throw InputError("maps: the pixel size cannot be {} mm", settings.pixel_mm);
  }
  if (settings.drift_order < 0 || settings.drift_order > 5) {
    throw InputError("maps: the drift's order must be from 0 to 5, not {}", settings.drift_order);
  }
  if (!(0 < settings.rise_from_percent && settings.rise_from_percent < settings.rise_to_percent &&
        settings.rise_to_percent < 100)) {
    throw InputError("maps: a rise from {}% to {}% must go upwards, from above 0% to below 100%",
                     settings.rise_from_percent, settings.rise_to_percent);
  }
  if (settings.velocity_radius_pixels < 1) {
    throw InputError("maps: the velocity's radius must be 1 pixel or more, not {}",
                     settings.velocity_radius_pixels);
  }
}

/// Visits the whole trace of each pixel that the mask keeps, a tile at a time on each thread.
class TraceReader {
 public:
  TraceReader(const VideoStore& video, int threads, std::size_t memory_bytes) : video_(video) {
    const std::size_t bytes_per_frame = memory_bytes / video.frames();
    constexpr std::size_t kLeast = kWorkBytesPerFrame + sizeof(float);
    if (bytes_per_frame < kLeast) {
      throw InputError(
          "maps: one pixel's {} frames need {} kB of memory, but the budget leaves {} kB: raise "
          "host.memory_mb",
          video.frames(), (video.frames() * kLeast + 999) / 1000, memory_bytes / 1000);
    }
    threads_ = std::clamp<std::size_t>(bytes_per_frame / (2 * kLeast), 1, std::max(threads, 1));
    const std::size_t pixels = std::min(
        kMostTilePixels, (bytes_per_frame / threads_ - kWorkBytesPerFrame) / sizeof(float));
    tile_columns_ = std::min(pixels, video.columns());
    tile_rows_ = pixels / tile_columns_;
  }

  using Visit = std::function<void(std::size_t pixel, Trace& trace)>;

  /// The traces start at 0, and are multiplied by the sign.
  void each(const Mask& mask, float sign, const Visit& visit) const {
    const std::size_t across = (video_.columns() + tile_columns_ - 1) / tile_columns_;
    const std::size_t tiles = across * ((video_.rows() + tile_rows_ - 1) / tile_rows_);
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      Trace trace;
      for (std::size_t tile = next++; tile < tiles; tile = next++) {
        const std::size_t row = tile / across * tile_rows_;
        const std::size_t column = tile % across * tile_columns_;
        visit_tile({{0, video_.frames()},
                    {row, std::min(tile_rows_, video_.rows() - row)},
                    {column, std::min(tile_columns_, video_.columns() - column)}},
                   mask, sign, trace, visit);
      }
    };
    std::vector<std::future<void>> others(std::min(threads_, tiles) - 1);
    for (auto& other : others) other = std::async(std::launch::async, work);
    work();
    for (auto& other : others) other.get();
  }

 private:
  void visit_tile(const Region& tile, const Mask& mask, float sign, Trace& trace,
                  const Visit& visit) const {
    const std::vector<float> samples = video_.read_floats(tile);
    const std::size_t pixels = tile.pixels();
    trace.values.resize(tile.frames.count);
    for (std::size_t i = 0; i < pixels; ++i) {
      const std::size_t pixel = (tile.rows.first + i / tile.columns.count) * video_.columns() +
                                tile.columns.first + i % tile.columns.count;
      if (mask[pixel] == 0) continue;
      for (std::size_t t = 0; t < tile.frames.count; ++t)
        trace.values[t] = sign * (samples[t * pixels + i] - samples[i]);
      trace.sum_up();
      if (std::isfinite(trace.sums.back())) visit(pixel, trace);
    }
  }

  const VideoStore& video_;

  std::size_t threads_ = 1;
  std::size_t tile_rows_ = 1;
  std::size_t tile_columns_ = 1;
};

Survey survey_video(const TraceReader& reader, Mask sample, const Field& field,
                    const MapSettings& settings) {
  std::vector<StepMoments> moments(field.rows * field.columns);
  std::vector<StepMoments> bridged(moments.size());
  std::atomic<std::size_t> bridged_pixels = 0;
  Random random(0, "surveyed pixels");
  for (std::uint8_t& kept : sample)
    kept = random.below(field.kept_pixels) < kSurveyedPixels ? kept : 0;
  reader.each(sample, 1, [&](std::size_t pixel, Trace& trace) {
    moments[pixel] = step_moments(trace, settings.frame_rate_hz);
    if (!bridge_outsized(trace, settings.least_amplitude)) return;
    bridged[pixel] = step_moments(trace, settings.frame_rate_hz);
    ++bridged_pixels;
  });
  // An artefact's cubes would outweigh those of all beats.
  if (10 * bridged_pixels > std::min(field.kept_pixels, kSurveyedPixels)) {
    const Survey rhythm = survey(bridged, field.frames, settings);
    if (rhythm.skewed) return rhythm;
  }
  return survey(moments, field.frames, settings);
}

std::vector<Upstroke> analyse(Trace& trace, const Survey& found, const MapSettings& settings,
                              std::span<float> drift) {
  std::vector<Rise> rises = find_rises(trace, found, settings);
  remove_drift(trace, rises, drift);
  if (rises.empty()) return {};
  // Drift that nears a beat's height in each cycle may have hidden some, so look again without it.
  double swing = 0;
  for (const float coefficient : drift) swing += 2 * std::abs(coefficient);
  if (swing > 0.3 * usual_height(rises) * static_cast<double>(rises.size())) {
    rises = find_rises(trace, found, settings);
    remove_drift(trace, rises, drift);
  }
  trace.smoothen(found.scale / 2);
  return measure(trace, rises, settings);
}

Beat to_beat(const Wave& wave, const Field& field, const MapSettings& settings) {
  const double frame_ms = 1000 / settings.frame_rate_hz;
  const std::vector<float> none(field.rows * field.columns, NAN);
  Beat beat{wave.median * frame_ms, wave.whole, none, none, none, none, none, none, none};
  for (const auto& [pixel, upstroke] : wave.members) {
    if (std::isnan(upstroke.amplitude)) continue;
    beat.activation_ms[pixel] = static_cast<float>(upstroke.time * frame_ms);
    beat.apd50_ms[pixel] = static_cast<float>(upstroke.apd50 * frame_ms);
    beat.apd80_ms[pixel] = static_cast<float>(upstroke.apd80 * frame_ms);
    beat.rise_ms[pixel] = static_cast<float>(upstroke.rise * frame_ms);
    beat.amplitude[pixel] = upstroke.amplitude;
  }
  if (settings.pixel_mm > 0) map_velocity(wave, field, settings, beat);
  return beat;
}

}  // namespace

MapSummary map_beats(const VideoStore& filtered, const Mask& mask, const MapSettings& settings,
                     const Room& room, const std::function<void(const Beat&)>& on_beat) {
  check(settings);
  if (mask.size() != filtered.pixels()) {
    throw InputError("maps: the mask has {} pixels, and the video {}", mask.size(),
                     filtered.pixels());
  }
  MapSummary summary{.polarity = settings.polarity};
  if (filtered.frames() == 0 || mask.empty()) return summary;
  const Field field{filtered.rows(), filtered.columns(), filtered.frames(),
                    mask.size() - static_cast<std::size_t>(std::ranges::count(mask, 0))};
  const TraceReader reader(filtered, settings.threads, room.memory_bytes / 4 * 3);
  const Survey found = survey_video(reader, mask, field, settings);

  const auto terms = static_cast<std::size_t>(settings.drift_order);
  summary.drift = {field.frames, terms, std::vector<float>(mask.size() * terms), field.columns};
  UpstrokeStore upstrokes(mask.size(), {room.memory_bytes / 4, room.scratch_folder});
  const float sign = found.positive ? 1 : -1;
  reader.each(mask, sign, [&](std::size_t pixel, Trace& trace) {
    const auto drift = std::span(summary.drift.coefficients).subspan(pixel * terms, terms);
    const std::vector<Upstroke> measured = analyse(trace, found, settings, drift);
    for (float& coefficient : drift) coefficient *= sign;
    upstrokes.put(pixel, measured);
  });

  for (std::size_t pixel = 0; pixel < mask.size(); ++pixel)
    summary.upstrokes += upstrokes.count(pixel);
  summary.upstrokes_in_no_beat = summary.upstrokes;
  group_waves(upstrokes, field, settings.frame_rate_hz, [&](const Wave& wave) {
    summary.polarity = found.positive ? Polarity::positive : Polarity::negative;
    summary.polarity_in_doubt = found.in_doubt;
    summary.beats += wave.whole ? 1 : 0;
    summary.upstrokes_in_no_beat -= wave.members.size();
    on_beat(to_beat(wave, field, settings));
  });
  return summary;
}

}  // namespace daqloop::host::optical
