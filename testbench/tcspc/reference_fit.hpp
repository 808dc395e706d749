#pragma once
#include "daqloop/kernels/tcspc/fit.hpp"
#include "daqloop/reference/tcspc/fits.hpp"

namespace daqloop::testbench::tcspc {

/// What the reference makes of a window's counts, by the method that `settings` give the kernels.
reference::tcspc::Estimate reference_fit(const kernels::tcspc::FitSettings& settings,
                                         reference::tcspc::Window counts);

}  // namespace daqloop::testbench::tcspc
