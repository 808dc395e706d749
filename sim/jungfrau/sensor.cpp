#include "daqloop/sim/jungfrau/sensor.hpp"

#include <algorithm>

namespace daqloop::sim::jungfrau {
namespace {

constexpr std::array<std::uint16_t, kStages> kGainBits = {0x0000, 0x4000, 0xC000};
constexpr std::uint16_t kFullScale = 0x3FFF;
constexpr std::size_t kAdcRows = 256;
constexpr std::size_t kAdcColumns = 64;
constexpr double kNoiseSpread = 0.08;

struct Usual {
  double gain_adu_per_kev;
  double gain_spread;
  double pedestal_adu;
  double between_adcs_adu;
  double between_pixels_adu;
  double noise_adu;
};

Usual usual_of(const BeamPlan& plan, std::size_t stage) {
  if (stage == 0) return {usual_gain_adu_per_kev(plan), 0.027, 2450, 130, 170, plan.noise_adu};
  return stage == 1 ? Usual{-1.45, 0.022, 13580, 95, 110, 6}
                    : Usual{-0.1156, 0.018, 14100, 110, 120, 5};
}

}  // namespace

Sensor::Sensor(const BeamPlan& plan, std::size_t module) : plan_(plan), module_(module) {
  for (std::size_t stage = 0; stage < kStages; ++stage) draw_responses(stage);
  plant_defects();
}

void Sensor::draw_responses(std::size_t stage) {
  Random random(plan_.seed, "responses", module_ * kStages + stage);
  // Without tails, so that only the planted pixels are bad.
  const auto scatter = [&](double sigma) {
    return sigma * std::clamp(ziggurat_.normal(random), -3.0, 3.0);
  };
  const Usual usual = usual_of(plan_, stage);
  std::array<std::array<double, kColumns / kAdcColumns>, kRows / kAdcRows> steps{};
  for (auto& half : steps) {
    for (double& step : half) step = scatter(usual.between_adcs_adu);
  }
  responses_[stage].reserve(kPixels);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const double step = steps[pixel / kColumns / kAdcRows][pixel % kColumns / kAdcColumns];
    responses_[stage].push_back(
        {static_cast<float>(usual.gain_adu_per_kev * (1 + scatter(usual.gain_spread))),
         static_cast<float>(usual.pedestal_adu + step + scatter(usual.between_pixels_adu)),
         static_cast<float>(usual.noise_adu * (1 + scatter(kNoiseSpread)))});
  }
}

void Sensor::plant_defects() {
  Random random(plan_.seed, "defects", module_);
  defects_.resize(kPixels);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    Response& own = responses_[0][pixel];
    const double lot = random.uniform();
    if (lot < plan_.dead_share) {
      defects_[pixel] = kDead;
      dead_.push_back(pixel);
    } else if (lot < plan_.dead_share + plan_.hot_share) {
      defects_[pixel] = kHot;
      own.pedestal_adu += random.chance(0.5) ? 7000.0F : 14000.0F;  // The second leaves stage 0.
    } else if (lot < plan_.dead_share + plan_.hot_share + plan_.noisy_share) {
      defects_[pixel] = kNoisy;
      own.noise_adu *= kNoisyFactor;
    }
  }
}

inline std::uint16_t Sensor::word(std::size_t stage, std::size_t pixel, double level_adu,
                                  Random& random) const {
  if (stage == kStages) return plan_.high_gain ? kFullScale : kGainBits[2];
  const double noisy = level_adu + response(stage, pixel).noise_adu * ziggurat_.normal(random);
  const auto halves = static_cast<int>(2 * noisy);
  return static_cast<std::uint16_t>(kGainBits[stage] |
                                    std::clamp((halves + 1) >> 1, 0, int{kFullScale}));
}

void Sensor::stick_dead_pixels(MutableWords words) const {
  for (const std::size_t pixel : dead_) {
    words[pixel] = static_cast<std::uint16_t>(response(0, pixel).pedestal_adu);
  }
}

void Sensor::read(std::uint64_t frame, std::span<const std::uint32_t> photons,
                  MutableWords words) const {
  Random random(plan_.seed, "noise", frame * kMostModules + module_);
  const double drift = drift_adu(frame);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const std::size_t stage = stage_of(pixel, photons[pixel]);
    words[pixel] =
        stage == 0 ? word(0, pixel, level_adu(0, pixel, photons[pixel]) + drift, random)
                   : word(stage, pixel, level_adu(stage % kStages, pixel, photons[pixel]), random);
  }
  stick_dead_pixels(words);
}

void Sensor::read_dark(std::size_t stage, std::uint64_t frame, MutableWords words) const {
  Random random(plan_.seed, "dark noise", (frame * kMostModules + module_) * kStages + stage);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const std::size_t shown = stage == 0 ? stage_of(pixel, 0) : stage;
    words[pixel] = word(shown, pixel, response(shown % kStages, pixel).pedestal_adu, random);
  }
  stick_dead_pixels(words);
}

void Sensor::read_random(std::uint64_t frame, MutableWords words) const {
  constexpr std::array<std::uint16_t, 5> kSpecial = {0xC000, 0xFFFF, 0x4000, 0x3FFF, 0x8000};
  Random random(plan_.seed, "random words", frame * kMostModules + module_);
  for (std::uint16_t& place : words) {
    const std::uint64_t bits = random.bits();
    const std::size_t lot = bits >> 57;
    place = lot < kSpecial.size() ? kSpecial[lot] : static_cast<std::uint16_t>(bits);
  }
}

Calibration Sensor::true_calibration() const {
  Calibration truth{.mask = defects_};
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    truth.gain_adu_per_kev[stage].resize(kPixels);
    truth.pedestal_adu[stage].resize(kPixels);
    truth.noise_adu[stage].resize(kPixels);
    for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
      const Response& own = response(stage, pixel);
      truth.gain_adu_per_kev[stage][pixel] = own.gain_adu_per_kev;
      truth.pedestal_adu[stage][pixel] = own.pedestal_adu;
      truth.noise_adu[stage][pixel] = static_cast<float>(std::sqrt(own.variance_adu2()));
    }
  }
  return truth;
}

}  // namespace daqloop::sim::jungfrau
