#pragma once
#include <optional>

#include "daqloop/sim/digitizer/pulse_shape.hpp"
#include "daqloop/testbench/digitizer/subject.hpp"

// The examiners that suit any source.
namespace daqloop::testbench::digitizer {

/// Counts each channel's records and drops, and checks the merge's fairness and the peaks left out.
std::unique_ptr<Examiner> delivery_examiner(const Parameters& parameters,
                                            const Digitizer& digitizer);

/// Plots a stretch of one channel.
std::unique_ptr<Examiner> picture_examiner(std::size_t channel, const Settings& settings,
                                           const Units& units);

struct WindowTruth {
  sim::digitizer::PulseShape shape;
  double period_samples;
  double allowed_area_percent;
};

/// Finds energy windows in one channel's raw captures, and holds them against the truth, if known.
std::unique_ptr<Examiner> window_examiner(std::size_t channel, std::size_t capture_samples,
                                          const Units& units,
                                          const std::optional<WindowTruth>& truth);

}  // namespace daqloop::testbench::digitizer
