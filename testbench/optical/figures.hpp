#pragma once
#include "daqloop/report/figure.hpp"
#include "daqloop/testbench/optical/recording_survey.hpp"
#include "daqloop/testbench/optical/subject.hpp"

// The optical chain's figures. Their size depends neither on a video's length nor on its frames'.
namespace daqloop::testbench::optical {

struct Videos {
  const VideoStore& raw;
  const VideoStore& filtered;
  const Mask& mask;
  Coding coding = {};
};

/// One beat in numbers. Its durations, amplitude and speed are medians over its pixels.
struct BeatFigures {
  double time_ms = NAN;
  bool whole = false;
  double cycle_length_ms = NAN;       ///< Since the beat before.
  double pixels = 0;                  ///< That have an activation time.
  double activation_spread_ms = NAN;  ///< From the 5th to the 95th percentile.
  double apd50_ms = NAN;
  double apd80_ms = NAN;
  double rise_ms = NAN;
  double amplitude = NAN;
  double velocity_cm_s = NAN;
  double velocity_pixels_percent = NAN;  ///< The share of `pixels` that have a velocity.
  double delay_mismatch_frames = 0;      ///< See DelayPatches.
};

/// The beat whose maps the report shows.
struct ShownBeat {
  struct Pixel {
    std::size_t index = 0;
    double activation_ms = NAN;
  };
  BeatFigures figures;
  std::vector<report::Image> maps;
  std::vector<Pixel> pixels;  ///< An early, a middle and a late one.
};

ShownBeat show_beat(const Beat& beat, std::size_t number, const BeatFigures& figures,
                    std::size_t columns);

/// The first few, and how many more there are.
std::string short_list(std::vector<std::string> items);
/// The lowest of a map's values; NaN if it has none.
float earliest_of(const std::vector<float>& map);
/// Up to `count` pixels that the mask keeps, evenly spread.
std::vector<std::size_t> spread_pixels(const Mask& mask, std::size_t count);
std::vector<float> trace_of(const VideoStore& video, std::size_t pixel, Span frames);

void add_figures(const Videos& videos, double frame_rate_hz, const ShownBeat& shown,
                 const std::vector<BeatFigures>& beats, Findings& findings);

}  // namespace daqloop::testbench::optical
