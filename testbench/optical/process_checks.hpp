#pragma once
#include "daqloop/testbench/optical/figures.hpp"

namespace daqloop::testbench::optical {

/// Holds a few small crops of the kernels' delays and video against the reference, which is slow.
class SpotChecks {
 public:
  /// The raw video is complete. The videos must outlive it.
  SpotChecks(const Videos& videos, const daqloop::optical::FilterSettings& settings);

  /// For each window.
  void see_delays(Span frames, const Delays& delays);
  /// Once the filtered video is complete.
  void conclude(Findings& findings) const;

 private:
  struct Spot {
    Region output;  ///< The crop, and its window's frames.
    Span correlated;
    Delays delays;
  };
  [[nodiscard]] double largest_error(const Spot& spot, const std::vector<double>& expected,
                                     std::uint64_t& compared) const;

  Videos videos_;
  daqloop::optical::FilterSettings settings_;
  std::vector<Spot> spots_;
};

/// Up to `side` rows and columns around a pixel, inside the image.
Region crop_around(const VideoStore& video, std::size_t pixel, std::size_t side, Span frames);

/// The crop's part of an image that has `columns`.
template <class Value>
std::vector<Value> cropped(const std::vector<Value>& image, std::size_t columns,
                           const Region& crop) {
  std::vector<Value> part;
  for (std::size_t row = crop.rows.first; row < crop.rows.end(); ++row) {
    const Value* first = &image[row * columns + crop.columns.first];
    part.insert(part.end(), first, first + crop.columns.count);
  }
  return part;
}

}  // namespace daqloop::testbench::optical
