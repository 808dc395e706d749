#pragma once
#include <cstddef>

#include "daqloop/core/digitizer/records.hpp"
#include "daqloop/core/digitizer/settings.hpp"
#include "daqloop/core/parameters.hpp"

namespace daqloop::testbench::digitizer {

using namespace daqloop::digitizer;

/// How a level in the user's unit, codes or volts, becomes a code: (level - zero) / step.
struct Coding {
  std::uint32_t bits = 12;
  bool negative = false;
  double step = 1;  ///< Positive.
  double zero = 0;
};

/// threshold.*, records.*, peaks.* and energy.*: the same for scenarios and for `process`.
ParameterTable algorithm_parameters(Owner owner);

/// Throws InputError, naming the parameter, for values that do not go together or that the
/// registers cannot hold. Energies come out in codes x samples x the calibration, since 1/256 of a
/// volt would be too coarse: multiply them by the coding's step.
Settings algorithm_settings(const Parameters& parameters, const Coding& coding,
                            std::uint32_t clock_samples, std::size_t channel, std::size_t channels);

/// The same errors, for all but the levels, whose unit may not be known yet.
void validate_without_levels(const Parameters& parameters, std::size_t channels);

/// One number for all channels, or a list with one for each. Throws InputError for any other shape.
double for_channel(const Parameters& parameters, const char* name, std::size_t channel,
                   std::size_t channels);

}  // namespace daqloop::testbench::digitizer
