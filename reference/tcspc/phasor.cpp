#include "daqloop/reference/tcspc/phasor.hpp"

#include <cmath>
#include <limits>
#include <numbers>

namespace daqloop::reference::tcspc {
namespace {

double radians_per_bin(double period_bins) { return 2 * std::numbers::pi / period_bins; }

}  // namespace

std::complex<double> phasor(Window counts, double period_bins) {
  std::complex<double> sum;
  double photons = 0;
  for (std::size_t x = 0; x < counts.size(); ++x) {
    if (counts[x] == 0) continue;
    sum += std::polar<double>(counts[x], radians_per_bin(period_bins) * static_cast<double>(x));
    photons += counts[x];
  }
  return sum / photons;
}

std::complex<double> ideal_phasor(double alpha, std::size_t bins, double period_bins) {
  const double ratio = std::exp(alpha);
  const std::complex<double> turned_ratio = std::polar(ratio, radians_per_bin(period_bins));
  std::complex<double> sum;
  double photons = 0;
  for (std::size_t x = 0; x < bins; ++x) {  // Horner's rule, from the last bin to the first.
    sum = sum * turned_ratio + 1.0;
    photons = photons * ratio + 1;
  }
  return sum / photons;
}

double alpha_from_phase(std::complex<double> measured, std::size_t bins, double period_bins) {
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  const auto too_fast = [&](double rate) {
    return std::arg(ideal_phasor(-rate, bins, period_bins)) < std::arg(measured);
  };
  // The phase grows as the decay slows, so walk from an instant decay towards a flat one.
  double fast = 32;
  if (!too_fast(fast)) return kNone;
  while (too_fast(fast / 2)) {
    fast /= 2;
    if (fast * static_cast<double>(bins) < 1e-6) return kNone;
  }
  double slow = fast / 2;
  while (fast - slow > 1e-12 * slow) {
    const double middle = (fast + slow) / 2;
    (too_fast(middle) ? fast : slow) = middle;
  }
  return -(fast + slow) / 2;
}

}  // namespace daqloop::reference::tcspc
