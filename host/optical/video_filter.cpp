#include "daqloop/host/optical/video_filter.hpp"

#include <algorithm>
#include <cstring>

#include "daqloop/core/error.hpp"

namespace daqloop::host::optical {
namespace {

using daqloop::optical::kReachPixels;
using daqloop::optical::kStepsPerFrame;
using kernels::optical::BlockShape;
using kernels::optical::parts_of;
using kernels::optical::widened;

// A path has up to four links.
std::size_t margin_frames(const FilterSettings& settings) {
  const int shift_steps = 2 * kReachPixels * settings.max_delay_steps;
  return (shift_steps + kStepsPerFrame - 1) / kStepsPerFrame + settings.median_frames / 2;
}

Span within(Span span, Span outer) { return {span.first - outer.first, span.count}; }

// Calls copy(place in `outer`, place in `inner`) for each row of `inner`, which lies in `outer`.
template <class Copy>
void each_row(const Region& outer, const Region& inner, Copy copy) {
  for (std::size_t row = 0; row < inner.rows.count; ++row) {
    copy((inner.rows.first - outer.rows.first + row) * outer.columns.count + inner.columns.first -
             outer.columns.first,
         row * inner.columns.count);
  }
}

}  // namespace

VideoFilter::VideoFilter(const Plan& plan, const VideoStore& raw, Mask mask, VideoStore& filtered,
                         OnWindow on_window)
    : plan_(plan),
      raw_(raw),
      mask_(std::move(mask)),
      filtered_(filtered),
      on_window_(std::move(on_window)),
      margin_frames_(margin_frames(plan.settings)),
      filter_(kernels::optical::make_filter(plan.backend, plan.settings, plan.threads)) {}

// Bands of whole rows are contiguous in the stores. Columns are split only where a band would be
// mostly margin.
void VideoFilter::plan_tiles(std::size_t window_frames, std::size_t block_frames) {
  constexpr std::size_t kFewestBandRows = 12;
  tile_rows_ = raw_.rows();
  tile_columns_ = raw_.columns();
  while (true) {
    const BlockShape shape{block_frames, std::min(tile_rows_ + 2UL * kReachPixels, raw_.rows()),
                           std::min(tile_columns_ + 2UL * kReachPixels, raw_.columns()),
                           raw_.sample_bytes()};
    const std::size_t input_bytes = shape.rows * shape.columns * block_frames * shape.sample_bytes;
    const std::size_t output_bytes = shape.rows * shape.columns * window_frames * sizeof(float);
    const std::size_t all_bytes =
        input_bytes + output_bytes +
        kernels::optical::working_bytes(plan_.backend, plan_.settings, plan_.threads, shape);
    if (all_bytes <= plan_.memory_bytes) {
      input_.emplace(plan_.backend, input_bytes);
      output_.emplace(plan_.backend, output_bytes);
      return;
    }
    if (tile_rows_ == 1 && tile_columns_ == 1) {
      throw InputError(
          "the filter needs {:.1f} MB for one pixel's window of {} frames, and has {:.1f}: raise "
          "host.memory_mb, or lower filter.window_frames or the number of threads",
          static_cast<double>(all_bytes) / 1e6, window_frames,
          static_cast<double>(plan_.memory_bytes) / 1e6);
    }
    std::size_t& side = tile_rows_ > std::min(kFewestBandRows, tile_columns_ - 1) && tile_rows_ > 1
                            ? tile_rows_
                            : tile_columns_;
    side -= parts_of(side, 8);
  }
}

std::size_t VideoFilter::tiles_per_window() const {
  return input_ ? parts_of(raw_.rows(), tile_rows_) * parts_of(raw_.columns(), tile_columns_) : 0;
}

void VideoFilter::advance() {
  while (done_frames_ + plan_.settings.window_frames + margin_frames_ <= raw_.frames())
    filter_window();
}

void VideoFilter::finish() {
  while (done_frames_ < raw_.frames()) filter_window();
}

void VideoFilter::filter_window() {
  const std::size_t length = std::min(plan_.settings.window_frames, raw_.frames());
  // A video that is shorter than a window has ended, and needs less room.
  if (!input_) plan_tiles(length, length + 2 * margin_frames_);
  const Span frames{done_frames_, std::min(length, raw_.frames() - done_frames_)};
  const std::vector<std::int16_t> none(raw_.pixels());
  Delays delays{none, none};
  for (std::size_t row = 0; row < raw_.rows(); row += tile_rows_) {
    for (std::size_t column = 0; column < raw_.columns(); column += tile_columns_) {
      filter_tile({frames,
                   {row, std::min(tile_rows_, raw_.rows() - row)},
                   {column, std::min(tile_columns_, raw_.columns() - column)}},
                  {frames.end() - length, length}, delays);
    }
  }
  done_frames_ = frames.end();
  if (on_window_) on_window_(frames, delays);
}

void VideoFilter::filter_tile(const Region& tile, Span correlated, Delays& delays) {
  const Region block{widened(correlated, margin_frames_, margin_frames_, raw_.frames()),
                     widened(tile.rows, kReachPixels, kReachPixels, raw_.rows()),
                     widened(tile.columns, kReachPixels, kReachPixels, raw_.columns())};
  const Region image = raw_.whole(block.frames);
  const MutableBytes samples = input_.value().bytes().first(block.samples() * raw_.sample_bytes());
  raw_.read(block, samples);
  Mask mask(block.pixels());
  each_row(image, block, [&](std::size_t from, std::size_t to) {
    std::copy_n(&mask_.at(from), block.columns.count, &mask[to]);
  });

  const std::span video(reinterpret_cast<float*>(output_.value().bytes().data()),
                        tile.frames.count * block.pixels());
  Delays found;
  filter_->run(
      {.shape = {block.frames.count, block.rows.count, block.columns.count, raw_.sample_bytes()},
       .samples = samples,
       .mask = mask,
       .correlated = within(correlated, block.frames),
       .output = within(tile.frames, block.frames)},
      video, found);

  for (const auto links : {&Delays::right, &Delays::down}) {
    std::vector<std::int16_t> own(tile.pixels());
    each_row(block, tile, [&](std::size_t from, std::size_t to) {
      std::copy_n(&(found.*links)[from], tile.columns.count, &own[to]);
    });
    each_row(image, tile, [&](std::size_t to, std::size_t from) {
      std::copy_n(&own[from], tile.columns.count, &(delays.*links)[to]);
    });
  }
  // Cutting off the margins moves every sample towards the start, so it can be done in place.
  for (std::size_t frame = 0; tile.pixels() < block.pixels() && frame < tile.frames.count;
       ++frame) {
    each_row(block, tile, [&](std::size_t from, std::size_t to) {
      std::memmove(&video[frame * tile.pixels() + to], &video[frame * block.pixels() + from],
                   tile.columns.count * sizeof(float));
    });
  }
  filtered_.write_floats(tile, video.first(tile.samples()));
}

}  // namespace daqloop::host::optical
