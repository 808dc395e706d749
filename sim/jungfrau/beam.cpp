#include "daqloop/sim/jungfrau/beam.hpp"

#include <algorithm>
#include <cmath>

namespace daqloop::sim::jungfrau {
namespace {

// A ring's profile has so many steps, so that a few tables serve every pixel.
constexpr std::size_t kRingSteps = 32;
constexpr std::size_t kAreas = 3;
constexpr double kRingSpacingPixels = 90;
constexpr double kRingSigmaPixels = 4;
constexpr double kSpotSigmaPixels = 1.2;
constexpr std::size_t kSpotReachPixels = 6;

double bell(double distance, double sigma) {
  return std::exp(-distance * distance / (2 * sigma * sigma));
}

// A Poisson count lies further from its mean less than once in 10^14 draws.
double reach_of(double mean) { return 8 * std::sqrt(mean) + 12; }

std::size_t ring_step(const Detector& detector, std::size_t module, std::size_t pixel) {
  const auto from_centre = [](std::size_t place, std::size_t size) {
    return static_cast<double>(place) + 0.5 - static_cast<double>(size) / 2;
  };
  const double y =
      from_centre(detector.row_of(module) * kRows + pixel / kColumns, detector.module_rows * kRows);
  const double x = from_centre(detector.column_of(module) * kColumns + pixel % kColumns,
                               detector.module_columns * kColumns);
  const double turns = std::sqrt(x * x + y * y) / kRingSpacingPixels;
  const double distance = (turns - std::floor(turns) - 0.5) * kRingSpacingPixels;
  return static_cast<std::size_t>(std::lround(bell(distance, kRingSigmaPixels) * (kRingSteps - 1)));
}

}  // namespace

Beam::Beam(const BeamPlan& plan, const Detector& detector) : plan_(plan) {
  const bool has_rings = plan.pattern == Pattern::rings;
  for (std::size_t step = 0; step < (has_rings ? kRingSteps : 1); ++step) {
    const double mean =
        plan.photons + plan.ring_photons * static_cast<double>(step) / (kRingSteps - 1);
    for (const double area : {1, 2, 4}) tables_.emplace_back(area * mean);
  }
  for (std::size_t module = 0; module < detector.modules(); ++module) {
    std::vector<std::uint8_t>& table_of = table_of_.emplace_back(kPixels);
    for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
      const std::size_t step = has_rings ? ring_step(detector, module, pixel) : 0;
      table_of[pixel] = static_cast<std::uint8_t>(step * kAreas + area_of(pixel) / 2);
    }
  }
}

Beam::Poisson::Poisson(double mean)
    : least_(static_cast<std::uint32_t>(std::max(0.0, mean - reach_of(mean)))), at_most_{1} {
  double weight = 1;
  for (std::uint32_t count = least_ + 1; count < mean + reach_of(mean); ++count) {
    weight *= mean / count;
    at_most_.push_back(at_most_.back() + weight);
  }
  const double total = at_most_.back();
  for (double& chance : at_most_) chance /= total;
  for (std::size_t slice = 0; slice <= kSlices; ++slice) {
    const auto edge = std::ranges::lower_bound(at_most_, static_cast<double>(slice) / kSlices);
    starts_[slice] = static_cast<std::uint16_t>(edge - at_most_.begin());
  }
}

inline std::uint32_t Beam::Poisson::draw(std::uint64_t bits, Random& random) const {
  const std::size_t slice = bits % kSlices;
  std::uint32_t place = starts_[slice];
  if (place != starts_[slice + 1]) {
    const double chance = (static_cast<double>(slice) + random.uniform()) / kSlices;
    while (at_most_[place] < chance) ++place;
  }
  return least_ + place;
}

void Beam::draw(std::size_t module, std::uint64_t frame, std::span<std::uint32_t> photons) const {
  if (plan_.pattern == Pattern::dark) {
    std::ranges::fill(photons, 0);
    return;
  }
  Random random(plan_.seed, "photons", frame * kMostModules + module);
  const std::vector<std::uint8_t>& table_of = table_of_[module];
  for (std::size_t first = 0; first < kPixels; first += 4) {
    std::uint64_t bits = random.bits();
    for (std::size_t pixel = first; pixel < first + 4; ++pixel, bits >>= 16) {
      photons[pixel] = tables_[table_of[pixel]].draw(bits, random);
    }
  }
  if (plan_.pattern != Pattern::spots) return;
  Random spots(plan_.seed, "spots", frame * kMostModules + module);
  for (std::size_t spot = 0; spot < plan_.spots; ++spot) add_spot(spots, photons);
}

void Beam::add_spot(Random& random, std::span<std::uint32_t> photons) const {
  const double y = random.uniform() * kRows;
  const double x = random.uniform() * kColumns;
  const double peak = std::pow(plan_.spot_photons, random.uniform());
  const auto around = [](double centre, std::size_t size) {
    const auto place = static_cast<std::size_t>(centre);
    return std::pair(place - std::min(place, kSpotReachPixels),
                     std::min(size, place + kSpotReachPixels + 1));
  };
  const auto [top, bottom] = around(y, kRows);
  const auto [left, right] = around(x, kColumns);
  for (std::size_t row = top; row < bottom; ++row) {
    const double crest = peak * bell(static_cast<double>(row) + 0.5 - y, kSpotSigmaPixels);
    for (std::size_t column = left; column < right; ++column) {
      const std::size_t pixel = row * kColumns + column;
      const double mean = crest * bell(static_cast<double>(column) + 0.5 - x, kSpotSigmaPixels);
      photons[pixel] +=
          static_cast<std::uint32_t>(random.poisson(mean * static_cast<double>(area_of(pixel))));
    }
  }
}

}  // namespace daqloop::sim::jungfrau
