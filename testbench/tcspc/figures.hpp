#pragma once
#include <cstdint>
#include <span>
#include <string>

#include "daqloop/kernels/tcspc/fit.hpp"
#include "daqloop/report/figure.hpp"

namespace daqloop::testbench::tcspc {

/// The fit's count in a bin of the histogram. NaN outside the window, or if the fit has no model.
double expected_count(const kernels::tcspc::FitSettings& settings, const kernels::tcspc::Fit& fit,
                      std::size_t bin);

/// A whole histogram, from bin 0, with the fit over its window and the residuals below. Many or
/// sparse bins are shown in groups. A fit with no model leaves the counts alone.
report::Plot decay_figure(std::string title, std::span<const std::uint64_t> counts,
                          double bin_width_ns, const kernels::tcspc::FitSettings& settings,
                          const kernels::tcspc::Fit& fit);

/// The pixels' phasors, over the curve on which single exponentials lie.
report::Plot phasor_figure(std::string title, const kernels::tcspc::FitSettings& settings,
                           std::span<const kernels::tcspc::Fit> pixels,
                           const kernels::tcspc::Fit& summed);

}  // namespace daqloop::testbench::tcspc
