#include "daqloop/host/digitizer/spectra.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace daqloop::host::digitizer {
namespace {

constexpr double kLargestValue = 0x1p1000;  // Any larger counts as this, so that edges stay finite.
constexpr double kLargestBin = 0x1p52;      // Beyond it, a double cannot tell the edges apart.

}  // namespace

Spectrum::Spectrum(std::size_t max_bins, double finest_width)
    : max_bins_(static_cast<std::int64_t>(max_bins)) {
  if (max_bins_ < 2 || !(finest_width > 0 && finest_width <= kLargestValue)) {
    throw std::invalid_argument("a spectrum needs two bins or more, and a positive width");
  }
  width_ = std::ldexp(1.0, std::ilogb(finest_width));
  if (width_ < finest_width) width_ *= 2;
  ring_.resize(std::bit_ceil(max_bins));
}

void Spectrum::add(double value) {
  if (!std::isfinite(value)) return;
  value = std::clamp(value, -kLargestValue, kLargestValue);
  if (value < first_edge() || value >= static_cast<double>(last_ + 1) * width_) make_room(value);
  ++ring_[slot(bin_of(value))];
}

double Spectrum::first_edge() const { return static_cast<double>(first_) * width_; }

double Spectrum::bin_width() const { return width_; }

std::vector<std::uint64_t> Spectrum::counts() const {
  std::vector<std::uint64_t> counts;
  for (std::int64_t bin = first_; bin <= last_; ++bin) counts.push_back(ring_[slot(bin)]);
  return counts;
}

std::size_t Spectrum::slot(std::int64_t bin) const {
  return static_cast<std::size_t>(bin) & (ring_.size() - 1);
}

std::int64_t Spectrum::bin_of(double value) const {
  // Unlike floor, this also holds for a negative value whose quotient underflows.
  const auto bin = static_cast<std::int64_t>(value / width_);
  return static_cast<double>(bin) * width_ > value ? bin - 1 : bin;
}

void Spectrum::make_room(double value) {
  while (value >= kLargestBin * width_ || value < -kLargestBin * width_) double_width();
  if (is_empty()) first_ = last_ = bin_of(value);
  while (std::max(last_, bin_of(value)) - std::min(first_, bin_of(value)) >= max_bins_) {
    double_width();
  }
  first_ = std::min(first_, bin_of(value));
  last_ = std::max(last_, bin_of(value));
}

void Spectrum::double_width() {
  const std::vector<std::uint64_t> fine = counts();
  for (std::int64_t bin = first_; bin <= last_; ++bin) ring_[slot(bin)] = 0;
  for (std::int64_t bin = first_; bin <= last_; ++bin) ring_[slot(bin >> 1)] += fine[bin - first_];
  first_ >>= 1;
  last_ >>= 1;
  width_ *= 2;
}

// Times of flight keep bins of one sample over a gate's period at 130 kHz and 2 GS/s.
Spectra::Spectra() : flight(16384, 1.0 / 64), amplitude(4096, 1), energy(4096, 1 / kEnergySteps) {}

void Spectra::add(const Measurement& measurement) {
  if (measurement.flags != 0) {
    ++flagged;
    return;
  }
  flight.add(measurement.flight_samples);
  amplitude.add(measurement.amplitude_codes);
  energy.add(measurement.energy);
}

}  // namespace daqloop::host::digitizer
