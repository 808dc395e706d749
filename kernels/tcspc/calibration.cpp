#include <complex>

#include "daqloop/core/error.hpp"
#include "daqloop/kernels/tcspc/estimators/phasor_plane.hpp"
#include "daqloop/kernels/tcspc/plan.hpp"
#include "daqloop/kernels/tcspc/processor.hpp"

namespace daqloop::kernels::tcspc {

PhasorCalibration calibrate_phasor(const FitSettings& settings,
                                   std::span<const std::uint32_t> reference_counts,
                                   double reference_lifetime_bins) {
  FitSettings uncalibrated = settings;
  uncalibrated.estimator = Estimator::phasor;
  uncalibrated.calibration = {};
  validate(uncalibrated, reference_counts.size());
  if (!(reference_lifetime_bins > 0) || !std::isfinite(reference_lifetime_bins)) {
    throw InputError("the phasor's reference has a lifetime of {} bins: it must be positive",
                     reference_lifetime_bins);
  }
  const Planner planner(uncalibrated, Resolution::all_bins);
  const Plan plan = planner.plan(planner.tables().data());

  double photons = 0;
  std::complex<double> measured;
  for (int x = 0; x < plan.window_bins; ++x) {
    const double count = reference_counts[settings.first_bin + x];
    photons += count;
    measured += count * std::complex(plan.tables[kCosinesAt + x], plan.tables[plan.sines_at + x]);
  }
  if (photons == 0 || photons < settings.minimum_photons) {
    throw InputError("the phasor's reference has too few photons in bins {} to {}: {}",
                     settings.first_bin, settings.last_bin, photons);
  }
  measured /= photons;
  if (!differs_from_flat({measured.real(), measured.imag()}, photons, plan)) {
    throw InputError("the phasor's reference shows no decay in bins {} to {}", settings.first_bin,
                     settings.last_bin);
  }
  const Polar ideal = IdealPhasor(plan).at(1 / reference_lifetime_bins);
  const std::complex<double> factor = std::polar(ideal.modulus, ideal.phase) / measured;
  return {.real = factor.real(), .imaginary = factor.imag(), .from_reference = true};
}

}  // namespace daqloop::kernels::tcspc
