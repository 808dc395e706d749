#pragma once
#include "daqloop/core/parameters.hpp"
#include "daqloop/kernels/tcspc/fit.hpp"
#include "daqloop/sim/tcspc/scene.hpp"
#include "daqloop/testbench/tcspc/window.hpp"

// A TCSPC scenario's parameters, and what they mean to each part of the loop.
namespace daqloop::testbench::tcspc {

ParameterTable parameters();
/// Throws InputError for values that do not go together.
void validate(const Parameters& parameters);

bool replays_recording(const Parameters& parameters);
sim::tcspc::Scene scene_of(const Parameters& parameters);
/// For a simulated scene.
std::uint64_t readings_to_simulate(const Parameters& parameters);

/// With the ends of `found` where the scenario sets none. A phasor is not yet calibrated.
/// Throws InputError if the kernels cannot work with them.
kernels::tcspc::FitSettings fit_settings(const Parameters& parameters, BinRange found,
                                         double period_bins);
/// The window for a simulated scene: the tail, or for a calibrated phasor the whole period.
BinRange usual_window(const Parameters& parameters, const sim::tcspc::Scene& scene);
bool calibrates_phasor(const Parameters& parameters);

}  // namespace daqloop::testbench::tcspc
