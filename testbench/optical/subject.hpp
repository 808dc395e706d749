#pragma once
#include <functional>
#include <span>
#include <vector>

#include "daqloop/host/optical/maps.hpp"
#include "daqloop/host/optical/video_filter.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench::optical {

using daqloop::optical::Delays;
using daqloop::optical::Mask;
using daqloop::optical::Region;
using daqloop::optical::Span;
using host::optical::Beat;
using host::optical::VideoStore;

/// What the host made of a case's frames.
struct Observation {
  const VideoStore& raw;       ///< As received. A missing pixel holds its last value.
  const VideoStore& filtered;  ///< With its drift.
  const Mask& mask;
  const host::optical::VideoFilter::Plan& filter;
  const host::optical::MapSettings& maps;
  const host::optical::Room& room;    ///< For an examiner's own work.
  const std::vector<Delays>& delays;  ///< Of each window.
  const host::optical::MapSummary& summary;
  const std::vector<Beat>& beats;
  std::uint64_t missing_pixels = 0;  ///< Over all frames.
};

using Examiner = std::function<void(const Observation&, Findings&)>;

/// What the camera films, and the checks that follow from knowing it.
struct Subject {
  std::size_t frames = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  int bits = 8;  ///< 8 or 16.
  /// Gives a frame's codes, [row][column]: the same ones each time.
  std::function<void(std::size_t frame, std::span<std::uint16_t>)> film;
  Mask mask;  ///< For the host.
  double frame_rate_hz = 1000;
  double pixel_mm = 0;
  std::vector<Examiner> examiners;
};

}  // namespace daqloop::testbench::optical
