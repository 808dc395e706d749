#pragma once
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "daqloop/host/optical/maps_trace.hpp"

// The steps of map_beats() that join pixels. All times are in frames.
namespace daqloop::host::optical {

/// Each pixel's upstrokes in order of time, in a scratch file if they outgrow the room.
class UpstrokeStore {
 public:
  UpstrokeStore(std::size_t pixels, const Room& room);
  /// Threads may put at once, each pixel once.
  void put(std::size_t pixel, std::span<const Upstroke> upstrokes);
  [[nodiscard]] Upstroke get(std::size_t pixel, std::size_t index) const;
  [[nodiscard]] std::size_t count(std::size_t pixel) const { return counts_[pixel]; }

 private:
  std::mutex writing_;
  VideoStore store_;  ///< Frame k holds each pixel's upstroke k, as a row of bytes.
  std::vector<std::uint32_t> counts_;
};

struct Member {
  std::size_t pixel = 0;
  Upstroke upstroke;
};

/// The upstrokes of one beat, at most one in each pixel.
struct Wave {
  std::vector<Member> members;
  double first = 0;
  double median = 0;
  double last = 0;
  bool whole = false;
};

struct Field {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t frames = 0;
  std::size_t kept_pixels = 0;
};

/// Hands over the waves in order of their medians. Strays are left out.
void group_waves(const UpstrokeStore& upstrokes, const Field& field, double frame_rate_hz,
                 const std::function<void(const Wave&)>& on_wave);

/// Fills in the beat's two maps of velocity, where the wave has one.
void map_velocity(const Wave& wave, const Field& field, const MapSettings& settings, Beat& beat);

}  // namespace daqloop::host::optical
