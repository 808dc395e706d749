#include "daqloop/testbench/optical/process_checks.hpp"

#include <algorithm>

#include "daqloop/reference/optical/filter.hpp"
#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench::optical {
namespace {

using daqloop::optical::FilterSettings;
using daqloop::optical::kReachPixels;

constexpr std::size_t kSpots = 3;
constexpr std::size_t kSpotSide = 6;
constexpr double kVideoTolerance =
    1e-4;  // Of the crop's largest code, which is at most full scale.

// Whether the crop holds all of a row's or column's neighbourhood that the image does.
bool is_inside(std::size_t place, Span crop, std::size_t size) {
  return (crop.first == 0 || place >= kReachPixels) &&
         (crop.end() == size || place + kReachPixels < crop.count);
}

}  // namespace

Region crop_around(const VideoStore& video, std::size_t pixel, std::size_t side, Span frames) {
  const auto around = [&](std::size_t place, std::size_t size) {
    const std::size_t count = std::min(side, size);
    return Span{std::min(place - std::min(place, count / 2), size - count), count};
  };
  return {frames, around(pixel / video.columns(), video.rows()),
          around(pixel % video.columns(), video.columns())};
}

SpotChecks::SpotChecks(const Videos& videos, const FilterSettings& settings)
    : videos_(videos), settings_(settings) {
  const auto windows = reference::optical::windows(videos.raw.frames(), settings);
  std::vector<std::size_t> pixels = spread_pixels(videos.mask, kSpots);
  if (pixels.empty()) pixels = {0};
  for (std::size_t spot = 0; spot < pixels.size(); ++spot) {
    const auto& window = windows[spot * (windows.size() - 1) / (kSpots - 1)];
    spots_.push_back(
        {crop_around(videos.raw, pixels[spot], kSpotSide, window.output), window.correlated});
  }
}

void SpotChecks::see_delays(Span frames, const Delays& delays) {
  for (Spot& spot : spots_) {
    if (spot.output.frames != frames) continue;
    const std::size_t columns = spot.output.columns.count;
    spot.delays = {cropped(delays.right, videos_.raw.columns(), spot.output),
                   cropped(delays.down, videos_.raw.columns(), spot.output)};
    // These links leave the crop.
    for (std::size_t last = columns - 1; last < spot.output.pixels(); last += columns)
      spot.delays.right[last] = 0;
    std::fill_n(spot.delays.down.rbegin(), columns, 0);
  }
}

double SpotChecks::largest_error(const Spot& spot, const std::vector<double>& expected,
                                 std::uint64_t& compared) const {
  const Region& crop = spot.output;
  const std::vector<float> found = videos_.filtered.read_floats(crop);
  double largest = 0;
  for (std::size_t sample = 0; sample < found.size(); ++sample) {
    if (!is_inside(sample % crop.pixels() / crop.columns.count, crop.rows, videos_.raw.rows()) ||
        !is_inside(sample % crop.columns.count, crop.columns, videos_.raw.columns()))
      continue;
    const double error = std::abs(found[sample] - expected[sample]);
    largest = std::max(largest, std::isnan(error) ? INFINITY : error);
    ++compared;
  }
  return largest / std::max(1.0, *std::max_element(expected.begin(), expected.end()));
}

void SpotChecks::conclude(Findings& findings) const {
  Comparison delays("delays", CheckKind::numeric,
                    "in sample crops, the delays are the reference's, but for near ties");
  Check video{"video",
              CheckKind::numeric,
              0,
              0,
              kVideoTolerance,
              "the largest difference from the reference in sample crops, of their largest value"};
  // As far as the longest path's shift and the median reach.
  const std::size_t margin =
      2 * kReachPixels * settings_.max_delay_steps / daqloop::optical::kStepsPerFrame +
      settings_.median_frames + 1;
  for (const Spot& spot : spots_) {
    if (spot.delays.right.empty()) {
      delays.differ("the window from frame {} has no delays", spot.output.frames.first);
      continue;
    }
    Region read = spot.output;
    const std::size_t first = spot.correlated.first - std::min(spot.correlated.first, margin);
    read.frames = {first, std::min(spot.correlated.end() + margin, videos_.raw.frames()) - first};
    const auto within = [&](Span frames) { return Span{frames.first - first, frames.count}; };
    const std::vector<float> samples = videos_.raw.read_floats(read);
    const Mask mask = cropped(videos_.mask, videos_.raw.columns(), read);
    const reference::optical::Clip clip{read.rows.count, read.columns.count, samples, mask};

    const auto verdict = judge_delays(clip, within(spot.correlated), settings_, spot.delays);
    const auto& wrong = verdict.first_wrong;
    delays.agree(verdict.links - std::min(verdict.links, verdict.wrong));
    for (std::size_t count = 0; count < verdict.wrong; ++count) {
      delays.differ("from frame {}, row {}, column {}, going {}: {} steps, expected {}",
                    spot.output.frames.first, read.rows.first + wrong.row,
                    read.columns.first + wrong.column, wrong.down ? "down" : "right",
                    wrong.found_steps, wrong.expected_steps);
    }
    const auto expected = filter(clip, within(spot.output.frames), settings_, spot.delays);
    video.value = std::max(video.value, largest_error(spot, expected, video.compared));
  }
  if (delays.check().compared > 0) findings.checks.push_back(delays.check());
  findings.checks.push_back(video);
}

}  // namespace daqloop::testbench::optical
