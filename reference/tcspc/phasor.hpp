#pragma once
#include <complex>

#include "daqloop/reference/tcspc/fits.hpp"

namespace daqloop::reference::tcspc {

/// g + i s: the mean of exp(2 pi i x / period) over the window's photons, with x from 0.
std::complex<double> phasor(Window counts, double period_bins);
/// The same for a noiseless exp(alpha x) over `bins` bins, by direct summation.
std::complex<double> ideal_phasor(double alpha, std::size_t bins, double period_bins);
/// The alpha whose ideal phasor over `bins` bins has the phase of `measured`; NaN if none has.
double alpha_from_phase(std::complex<double> measured, std::size_t bins, double period_bins);

}  // namespace daqloop::reference::tcspc
