#pragma once
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>

#include "daqloop/core/files.hpp"

namespace daqloop::test {

/// Plane waves from the left, every 100 frames, between 0 and 1. In column 0 the first passes 50%
/// at frame 30, takes 4 frames from 10% to 90%, and is 80% recovered 40 frames later.
inline double plane_wave(std::size_t frame, std::size_t column, double frames_a_pixel) {
  const double since =
      static_cast<double>(frame) - frames_a_pixel * static_cast<double>(column) - 30;
  const double t = std::fmod(since + 120, 100) - 20;
  return std::clamp(std::min(0.5 + t / 5, 0.2 + (40 - t) / 20), 0.0, 1.0);
}

struct VideoShape {
  std::size_t frames = 300;
  std::size_t rows = 9;
  std::size_t columns = 12;
};
using SampleAt = std::function<double(std::size_t frame, std::size_t row, std::size_t column)>;

template <class Sample>
void write_npy(const std::filesystem::path& file, VideoShape shape, const SampleAt& sample_at) {
  const char kind = std::is_floating_point_v<Sample> ? 'f' : std::is_signed_v<Sample> ? 'i' : 'u';
  std::string bytes =
      fmt::format("\x93NUMPY\x01{0}\x76{0}{1:117}\n", '\0',
                  fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}, {}, {})}}",
                              kind, sizeof(Sample), shape.frames, shape.rows, shape.columns));
  const std::size_t pixels = shape.rows * shape.columns;
  for (std::size_t at = 0; at < shape.frames * pixels; ++at) {
    const double value = sample_at(at / pixels, at % pixels / shape.columns, at % shape.columns);
    const auto sample = static_cast<Sample>(kind == 'f' ? value : std::round(value));
    bytes.append(reinterpret_cast<const char*>(&sample), sizeof(sample));
  }
  write_file(file, bytes);
}

}  // namespace daqloop::test
