#pragma once
#include <cstdint>
#include <map>
#include <optional>

// The gain of one pixel from its spectrum in a faint, steady beam of one energy.
namespace daqloop::reference::jungfrau {

/// How many frames gave each ADC value.
using Spectrum = std::map<std::uint16_t, std::uint64_t>;

/// A noise peak and evenly spaced photon peaks: Gaussians of one width, with Poisson weights.
struct Peaks {
  double pedestal_adu = 0;
  double photon_adu = 0;  ///< The spacing: the gain times the photon energy.
  double noise_adu = 0;   ///< With the ADC's rounding. At least 1.
  double photons = 0;     ///< The mean in a frame.

  /// The share of frames that give an ADC value.
  [[nodiscard]] double share(double adc) const;
};

/// Maximises the Poisson likelihood of the spectrum's bins. The guess needs the pedestal to a
/// quarter of the spacing, the spacing to 20%, and the noise to a factor of 2; its `photons` is not
/// used. Nothing if the fit does not converge, or finds fewer than 5 photons or no separate peaks.
std::optional<Peaks> fit_peaks(const Spectrum& spectrum, const Peaks& guess);

/// The least standard deviation of `photon_adu` from so many frames, with all four values unknown.
double photon_adu_bound(const Peaks& truth, std::uint64_t frames);

}  // namespace daqloop::reference::jungfrau
