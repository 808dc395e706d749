#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// The first step of find_windows: pulses of unknown width in raw captures.
namespace daqloop::host::digitizer {

struct FoundPulse {
  std::size_t capture = 0;
  double edge_samples = 0;   ///< Where it rises through half its height.
  double width_samples = 0;  ///< At half height, after smoothing.
  double height_codes = 0;   ///< After smoothing.
};

struct PulseSearch {
  std::vector<FoundPulse> pulses;       ///< By capture, then by time.
  std::vector<std::size_t> lengths;     ///< [capture]
  std::vector<double> baselines_codes;  ///< [capture]
  double noise_codes = 0;               ///< Of one sample.
  double width_samples = 0;             ///< The median pulse's.
};

/// Finds no pulses unless they stand clear of the noise.
PulseSearch search_pulses(std::span<const std::vector<std::uint16_t>> captures);

/// The mean of the 2 × `reach` + 1 values around each, or of those that there are.
std::vector<double> moving_mean(std::span<const double> values, std::size_t reach);

}  // namespace daqloop::host::digitizer
