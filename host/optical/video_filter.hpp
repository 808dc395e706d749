#pragma once
#include <functional>
#include <memory>
#include <optional>

#include "daqloop/host/optical/video_store.hpp"
#include "daqloop/kernels/optical/filter.hpp"

namespace daqloop::host::optical {

using daqloop::optical::Delays;
using daqloop::optical::FilterSettings;

/// Takes a video through the phase-shift filter while it grows, window by window and tile by tile.
class VideoFilter {
 public:
  struct Plan {
    FilterSettings settings;
    kernels::Backend backend = kernels::Backend::cpu;
    int threads = 1;
    std::size_t memory_bytes = 512 << 20;  ///< For a tile, on host and GPU together.
  };
  /// Called for each window in turn, once its frames are in the filtered video.
  using OnWindow = std::function<void(Span frames, const Delays& delays)>;

  /// The stores must outlive it.
  VideoFilter(const Plan& plan, const VideoStore& raw, Mask mask, VideoStore& filtered,
              OnWindow on_window);

  /// Filters the windows that the raw video now holds, with their margins. Like finish(), it
  /// throws InputError if no tile fits the memory.
  void advance();
  /// The raw video has ended: filters the rest.
  void finish();

  /// 0 before the first window.
  [[nodiscard]] std::size_t tiles_per_window() const;

 private:
  void plan_tiles(std::size_t window_frames, std::size_t block_frames);
  void filter_window();
  void filter_tile(const Region& tile, Span correlated, Delays& delays);

  Plan plan_;
  const VideoStore& raw_;
  Mask mask_;
  VideoStore& filtered_;
  OnWindow on_window_;
  std::size_t margin_frames_;
  std::size_t tile_rows_ = 0;
  std::size_t tile_columns_ = 0;
  std::size_t done_frames_ = 0;
  std::optional<kernels::HostBuffer> input_;
  std::optional<kernels::HostBuffer> output_;
  std::unique_ptr<kernels::optical::Filter> filter_;
};

}  // namespace daqloop::host::optical
