#include <algorithm>

#include "daqloop/formats/optical/readers.hpp"
#include "daqloop/formats/optical/tiff_description.hpp"

namespace daqloop::formats::optical {
namespace {

constexpr std::uint16_t kPalette = 3;  // A photometric interpretation.

std::string in_words(const TiffLayout& page) {
  return fmt::format("{} x {} pixels of {} x {} bits (sample format {}, colour model {})",
                     page.rows, page.columns, page.stored_samples, page.bits, page.sample_format,
                     page.photometric);
}

class TiffMovie : public MovieReader {
 public:
  TiffMovie(BinaryFile file, int channel, bool whole) : tiff_(std::move(file)), colour_(channel) {
    find_pages();
    tiff_.select(pages_[0]);
    stack_ = describe_stack(tiff_, layout_);
    for (const auto& notes : {tiff_.notes(), stack_.notes}) {
      info_.notes.insert(info_.notes.end(), notes.begin(), notes.end());
    }
    info_.frames = count_planes(whole) / stack_.channels;
    through_palette_ = layout_.photometric == kPalette && layout_.bits <= 8 &&
                       layout_.colours == 1 && layout_.type().kind == NumberType::kUnsigned &&
                       !stack_.palette_is_for_display;
    if (stack_.channels > 1) {
      channel_ = choose_channel(tiff_.file().name(), channel, stack_.channels);
      colour_ = -1;
    } else if (channel >= 0) {
      choose_channel(tiff_.file().name(), channel, through_palette_ ? 3 : layout_.colours);
    }
    info_.format = stack_.format;
    info_.rows = layout_.rows;
    info_.columns = layout_.columns;
    info_.samples = samples_of(layout_.type());
    info_.frame_rate_hz = stack_.frame_rate_hz;
    info_.pixel_mm = stack_.pixel_mm;
    info_.files = {tiff_.file().name()};
    if (stack_.rows_are_frames) {
      trace_.resize(layout_.rows);
      read_plane(0, trace_);
      std::swap(info_.frames, info_.rows);
    }
    if (info_.frames == info_.rows && info_.columns >= 3 * info_.rows && info_.frames > 1) {
      info_.notes.emplace_back(
          "The TIFF's pages are read as frames, but its shape suggests (row, column, time): if so, "
          "save it as .npy.");
    }
  }

 private:
  void find_pages() {
    for (std::size_t page = 0; page < tiff_.pages(); ++page) {
      tiff_.select(page);
      if (tiff_.is_thumbnail()) continue;
      const TiffLayout layout = tiff_.layout();
      if (pages_.empty()) layout_ = layout;
      if (layout != layout_) {
        throw InputError("{}: has {}, but page {} has {}", tiff_.place(), in_words(layout),
                         pages_[0] + 1, in_words(layout_));
      }
      pages_.push_back(page);
    }
    if (pages_.empty()) throw InputError("{}: holds only thumbnails", tiff_.file().name());
    if (const std::size_t skipped = tiff_.pages() - pages_.size()) {
      info_.notes.push_back(
          fmt::format("Thumbnails are left out: {} of the TIFF's pages.", skipped));
    }
  }

  [[nodiscard]] std::size_t plane_bytes() const {
    return std::size_t{layout_.rows} * layout_.columns * layout_.colours * layout_.type().bytes;
  }

  std::size_t count_planes(bool whole) {
    const std::size_t pages = pages_.size();
    const std::size_t planes = stack_.planes;
    BinaryFile& file = tiff_.file();
    if (stack_.several_files && pages < planes) {
      if (whole) {
        info_.notes.push_back(fmt::format(
            "This file holds {} of the recording's {} frames; give its folder to read all.", pages,
            planes));
      }
      return pages;
    }
    if (pages == 1 && planes > 1) plain_offset_ = tiff_.plain_offset();
    if (plain_offset_ != 0) {
      const std::size_t held = (file.size_bytes() - plain_offset_) / plane_bytes();
      if (held >= planes) return planes;
      throw file.error(file.size_bytes(),
                       "truncated: the description promises {} images, but the file holds {}",
                       planes, held);
    }
    const bool more =
        pages > planes && (stack_.channels == 1 ? stack_.repeats || planes == 0
                                                : stack_.repeats && pages % planes == 0);
    if (pages != planes && !more) {
      throw InputError(
          "{}: truncated or changed: the description promises {} images, but the file holds {}",
          file.name(), planes, pages);
    }
    if (pages == 1 && planes == 0 && file.size_bytes() > 3 * plane_bytes() + (1 << 16)) {
      info_.notes.emplace_back("The TIFF has one page, though it is long enough for several.");
    }
    return pages;
  }

  void fetch(std::size_t frame, std::span<double> samples) override {
    if (!trace_.empty()) {
      samples[0] = trace_[frame];
      return;
    }
    const std::size_t step = stack_.channel_step;
    const std::size_t plane = (frame / step * stack_.channels + channel_) * step + frame % step;
    if (layout_.colours > 1) colours_.resize(samples.size() * layout_.colours);
    read_plane(plane, layout_.colours > 1 ? colours_ : samples);
    if (through_palette_) {
      const std::vector<double> palette = tiff_.palette();
      if (palette.empty()) throw InputError("{}: the palette is missing", tiff_.place());
      colours_.resize(3 * samples.size());
      for (std::size_t i = 0; i < samples.size(); ++i) {
        std::copy_n(&palette.at(3 * static_cast<std::size_t>(samples[i])), 3, &colours_[3 * i]);
      }
    }
    if (!colours_.empty()) take_colour(tiff_.place(), colour_, colours_, samples);
  }

  void read_plane(std::size_t plane, std::span<double> values) {
    if (plain_offset_ != 0) {
      NumberType type = layout_.type();
      type.big_endian = tiff_.big_endian();
      decode(tiff_.file().read(plain_offset_ + plane * plane_bytes(), plane_bytes(), "a frame"),
             type, 1, values);
      return;
    }
    tiff_.select(pages_.at(plane));
    if (tiff_.layout() != layout_) throw InputError("{}: changed while it was read", tiff_.place());
    tiff_.read(layout_, values);
  }

  TiffFile tiff_;
  TiffLayout layout_;
  TiffDescription stack_;
  std::vector<std::size_t> pages_;  // Without thumbnails.
  std::uint64_t plain_offset_ = 0;  // Not 0 if all planes follow one directory.
  std::size_t channel_ = 0;         // Among the planes.
  int colour_;                      // Within a plane.
  bool through_palette_ = false;
  std::vector<double> colours_;
  std::vector<double> trace_;  // The whole video, if the rows are frames.
};

}  // namespace

std::unique_ptr<Movie> open_tiff(BinaryFile file, int channel, bool whole) {
  return std::make_unique<TiffMovie>(std::move(file), channel, whole);
}

}  // namespace daqloop::formats::optical
