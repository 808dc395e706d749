#pragma once
#include "daqloop/core/jungfrau/settings.hpp"
#include "daqloop/sim/jungfrau/beam.hpp"
#include "daqloop/sim/ziggurat.hpp"

namespace daqloop::sim::jungfrau {

/// Of a usual pixel in stage 0.
inline double usual_gain_adu_per_kev(const BeamPlan& plan) { return plan.high_gain ? 100 : 41; }

/// Within these, the ADC clips no good pixel that is short of saturation.
inline constexpr double kMostNoiseAdu = 50;
inline constexpr double kMostDriftAdu = 600;
/// A noisy pixel's noise in stage 0 over what it would be.
inline constexpr float kNoisyFactor = 20;

/// One pixel in one stage.
struct Response {
  float gain_adu_per_kev = 0;
  float pedestal_adu = 0;  ///< In the dark frames, and in frame 0.
  float noise_adu = 0;     ///< Before the ADC rounds.

  /// After the ADC rounds.
  [[nodiscard]] double variance_adu2() const { return double{noise_adu} * noise_adu + 1.0 / 12; }
};

/// One module, which makes words of photons, and its truth. Any frame can be read at any time.
class Sensor {
 public:
  Sensor(const BeamPlan& plan, std::size_t module);

  void read(std::uint64_t frame, std::span<const std::uint32_t> photons, MutableWords words) const;
  /// Stages 1 and 2 are forced.
  void read_dark(std::size_t stage, std::uint64_t frame, MutableWords words) const;
  /// Pattern::random: words that no detector would send.
  void read_random(std::uint64_t frame, MutableWords words) const;

  [[nodiscard]] const Response& response(std::size_t stage, std::size_t pixel) const {
    return responses_[stage][pixel];
  }
  /// With neither noise nor drift.
  [[nodiscard]] double level_adu(std::size_t stage, std::size_t pixel,
                                 std::uint32_t photons) const {
    const Response& own = response(stage, pixel);
    return own.pedestal_adu + own.gain_adu_per_kev * plan_.photon_energy_kev * photons;
  }
  /// kStages if they saturate the pixel.
  [[nodiscard]] std::size_t stage_of(std::size_t pixel, std::uint32_t photons) const {
    if (level_adu(0, pixel, photons) < (plan_.high_gain ? 15200 : 14500)) return 0;
    if (plan_.high_gain) return kStages;
    if (level_adu(1, pixel, photons) > 2500) return 1;
    return level_adu(2, pixel, photons) > 100 ? 2 : kStages;
  }
  [[nodiscard]] double drift_adu(std::uint64_t frame) const {
    return plan_.drift_adu_per_frame * static_cast<double>(frame);
  }
  /// A pixel's one MaskBit; 0 if it is good.
  [[nodiscard]] std::uint8_t defect(std::size_t pixel) const { return defects_[pixel]; }
  /// What endless dark frames would give, with the gains.
  [[nodiscard]] Calibration true_calibration() const;

 private:
  void draw_responses(std::size_t stage);
  void plant_defects();
  [[nodiscard]] std::uint16_t word(std::size_t stage, std::size_t pixel, double level_adu,
                                   Random& random) const;
  void stick_dead_pixels(MutableWords words) const;

  BeamPlan plan_;
  std::size_t module_;
  Ziggurat ziggurat_;
  std::array<std::vector<Response>, kStages> responses_;
  std::vector<std::uint8_t> defects_;
  std::vector<std::size_t> dead_;
};

}  // namespace daqloop::sim::jungfrau
