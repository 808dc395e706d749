#pragma once
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "daqloop/core/optical/video.hpp"
#include "daqloop/formats/optical/movie.hpp"

// What one pass through a recording shows, and the 16-bit codes that follow from it.
namespace daqloop::testbench::optical {

/// A sample is offset + scale * code.
struct Coding {
  static constexpr double kTopCode = 65535;
  double offset = 0;
  double scale = 1;

  [[nodiscard]] double sample(double code) const { return offset + scale * code; }
  [[nodiscard]] bool holds(double sample) const {
    return sample >= offset - scale && sample <= offset + scale * (kTopCode + 1);
  }
};

struct Survey {
  /// Of its finite samples.
  struct Pixel {
    double lowest = INFINITY;
    double highest = -std::numeric_limits<double>::infinity();
    double mean = 0;
    double variance = 0;
    double mean_step = 0;  ///< The mean size of its change from frame to frame.
    /// White noise has an rms of 0.89 mean steps.
    [[nodiscard]] bool has_signal() const { return variance > 1.5 * mean_step * mean_step; }
    [[nodiscard]] bool varies() const { return highest > lowest; }
  };
  std::vector<Pixel> pixels;
  daqloop::optical::Mask not_finite;
  std::size_t first_frame_not_finite = SIZE_MAX;  ///< In the file.
  bool all_whole = true;                          ///< Whole numbers.
  /// Some frames of some pixels, [pixel][frame]. They tell the signal's size despite outliers.
  std::vector<std::vector<double>> probes;
  std::size_t probe_stride = 1;  ///< From one probed pixel to the next.
};

/// `skipped` are in order, and lie within `frames`.
Survey survey_of(formats::optical::Movie& movie, daqloop::optical::Span frames,
                 std::span<const daqloop::optical::Span> skipped = {});

/// For samples that are not codes already. It suits the pixels that the mask keeps.
Coding coding_of(const Survey& survey, const daqloop::optical::Mask& mask,
                 std::vector<std::string>& notes);

}  // namespace daqloop::testbench::optical
