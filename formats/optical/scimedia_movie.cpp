// SciMedia's cameras store one background frame, and then each frame's signed difference from it.
#include <algorithm>
#include <cmath>
#include <optional>

#include "daqloop/formats/optical/readers.hpp"
#include "daqloop/formats/optical/scimedia_header.hpp"

namespace daqloop::formats::optical {
namespace {

namespace fs = std::filesystem;

// A stored frame of int16, and the image within it. The rest carries auxiliary signals.
struct Window {
  std::size_t width = 0, height = 0, left = 0, top = 0, columns = 0, rows = 0;

  [[nodiscard]] std::size_t frame_bytes() const { return 2 * width * height; }
};

class ScimediaMovie : public MovieReader {
 protected:
  void set_window(const std::string& file, const Window& window) {
    if (window.columns == 0 || window.rows == 0 || window.left + window.columns > window.width ||
        window.top + window.rows > window.height) {
      throw InputError(
          "{}: the header's sizes are missing or damaged: an image of {} x {} pixels at row {}, "
          "column {} of {} x {}",
          file, window.rows, window.columns, window.top, window.left, window.height, window.width);
    }
    window_ = window;
    info_.rows = window.rows;
    info_.columns = window.columns;
    info_.samples = MovieInfo::Samples::other;  // A dark pixel's sum can be negative.
  }

  std::vector<double> read_image(BinaryFile& file, std::uint64_t offset) const {
    const Bytes bytes = file.read(offset, window_.frame_bytes(), "a frame");
    std::vector<double> image(window_.rows * window_.columns);
    for (std::size_t row = 0; row < window_.rows; ++row) {
      decode(ByteView(bytes).subspan(2 * ((window_.top + row) * window_.width + window_.left)), {},
             1, std::span(image).subspan(row * window_.columns, window_.columns));
    }
    return image;
  }

  // A dark pixel may lie a little below 0. One far below is a bright one, stored without a sign.
  static std::vector<double> as_levels(std::vector<double> image) {
    if (*std::min_element(image.begin(), image.end()) < -4096) {
      for (double& level : image) level += level < 0 ? 65536 : 0;
    }
    return image;
  }

  void add_background(const std::vector<double>& differences, std::span<double> samples) const {
    std::transform(differences.begin(), differences.end(), background_.begin(), samples.begin(),
                   std::plus());
  }

  Window window_;
  std::vector<double> background_;
};

class RshMovie : public ScimediaMovie {
 public:
  RshMovie(const fs::path& path, int channel) {
    const ScimediaHeader header(path);
    info_.format = "SciMedia .rsh";
    info_.files = header.data_files(info_.notes);
    BinaryFile background(info_.files[0]);
    set_window(path.string(), window_of(header, background.size_bytes()));
    if (background.size_bytes() % window_.frame_bytes() != 0) {
      throw background.error(background.size_bytes(),
                             "truncated, or not a frame of {} x {} as the header says",
                             window_.height, window_.width);
    }
    background_ = as_levels(read_image(background, 0));
    const std::size_t stored = count_frames(path, header);
    info_.files.push_back(path);
    cameras_ = header.count({"dual_cam"}).value_or(0) != 0 ? 2 : 1;
    if (cameras_ == 2 && channel < 0) {
      throw InputError(
          "{}: dual_cam says that the frames alternate between two cameras: choose one with "
          "input.channel, "
          "0 or 1. If there was one camera, write dual_cam=0 into the header",
          path.string());
    }
    first_ = choose_channel(path.string(), channel, cameras_);
    info_.frames = stored / cameras_;
    if (info_.frames == 0) throw InputError("{}: the recording has no frames", path.string());
    info_.frame_rate_hz = header.frame_rate_hz();
    if (cameras_ == 2 && info_.frame_rate_hz > 0) {
      info_.notes.push_back(
          fmt::format("Two cameras alternate. Published readers disagree on whether each then "
                      "takes {:g} or {:g} frames/s: "
                      "set input.frame_rate_hz.",
                      info_.frame_rate_hz, info_.frame_rate_hz / 2));
      info_.frame_rate_hz = 0;
    }
    settle_background(background);
  }

 private:
  static Window window_of(const ScimediaHeader& header, std::uint64_t background_bytes) {
    const std::size_t width = header.count({"x", "dataxsize"}).value_or(0);
    const std::size_t height = header.count({"y", "dataysize"}).value_or(0);
    // MiCAM05 keeps the Ultima's frame, but need not say so.
    constexpr Window kUltima{128, 100, 20, 0, 100, 100};
    if (!header.count({"lskp"}) && (width == 100 || width == 128) && height == 100 &&
        background_bytes % kUltima.frame_bytes() == 0)
      return kUltima;
    const std::size_t left = header.count({"lskp"}).value_or(0);
    const std::size_t skipped = std::min(width, left + header.count({"rskp"}).value_or(0));
    return {width, height, left, 0, width - skipped, height};
  }

  std::size_t count_frames(const fs::path& path, const ScimediaHeader& header) {
    std::size_t block = header.count({"blk"}).value_or(0);
    for (std::size_t i = 1; i < info_.files.size(); ++i) {
      const BinaryFile file(info_.files[i]);
      const std::size_t frames = file.size_bytes() / window_.frame_bytes();
      if (block == 0) block = frames;
      if (frames == 0 || file.size_bytes() % window_.frame_bytes() != 0 ||
          (frames != block && i + 1 < info_.files.size())) {
        throw file.error(file.size_bytes(),
                         "truncated or damaged: it should hold {} frames of {} bytes", block,
                         window_.frame_bytes());
      }
      starts_.push_back(starts_.back() + frames);
    }
    const std::size_t held = starts_.back();
    const std::size_t promised = header.count({"page_frames", "frame_number"}).value_or(held);
    if (promised > held) {
      throw InputError(
          "{}: truncated: the header promises {} frames, but the files up to {} hold {}",
          path.string(), promised, info_.files.back().filename().string(), held);
    }
    if (promised < held)
      info_.notes.push_back(fmt::format("The {} frames beyond the header's {} are left out.",
                                        held - promised, promised));
    return promised;
  }

  // Whether a stored frame looks like the background, and so is no difference from it.
  bool is_picture(std::size_t stored) {
    const std::vector<double> image = as_levels(read_stored(stored));
    double level = 0, distance = 0;
    for (std::size_t i = 0; i < image.size(); ++i) {
      level += background_[i];
      distance += std::abs(image[i] - background_[i]);
    }
    return distance < level / 8;
  }

  // RHYTHM drops each camera's first frame, and means to take the second camera's for its
  // background; optimap keeps them. So the data decide.
  void settle_background(BinaryFile& file) {
    const bool starts_with_pictures = info_.frames > 1 && is_picture(0);
    if (starts_with_pictures && is_picture(cameras_)) {
      background_.clear();
      info_.notes.emplace_back(
          "The frames are pictures, not differences, so the background is not added.");
      return;
    }
    if (first_ == 1 && file.size_bytes() > window_.frame_bytes()) {
      background_ = as_levels(read_image(file, window_.frame_bytes()));
    } else if (first_ == 1 && starts_with_pictures) {
      background_ = as_levels(read_stored(1));
    } else if (first_ == 1) {
      info_.notes.emplace_back(
          "The second camera has no background of its own, so its resting levels are the first "
          "one's.");
    }
    if (starts_with_pictures) {
      first_ += cameras_;
      --info_.frames;
      info_.notes.emplace_back("The first frame repeats the background, and is left out.");
    }
  }

  std::vector<double> read_stored(std::size_t stored) {
    const std::size_t next =
        std::upper_bound(starts_.begin(), starts_.end(), stored) - starts_.begin();
    if (!file_ || file_->name() != info_.files[next].string()) file_.emplace(info_.files[next]);
    return read_image(*file_, (stored - starts_[next - 1]) * window_.frame_bytes());
  }

  void fetch(std::size_t frame, std::span<double> samples) override {
    std::vector<double> image = read_stored(first_ + frame * cameras_);
    if (!background_.empty()) return add_background(image, samples);
    image = as_levels(std::move(image));
    std::copy(image.begin(), image.end(), samples.begin());
  }

  std::vector<std::size_t> starts_{0};  // Each .rsd's first frame, and the end.
  std::size_t cameras_ = 1;
  std::size_t first_ = 0;
  std::optional<BinaryFile> file_;
};

class GsdMovie : public ScimediaMovie {
 public:
  GsdMovie(const fs::path& data, const fs::path& text) : file_(data) {
    const Bytes header = file_.read(0, kBackgroundOffset, "the header");
    const auto word = [&](std::size_t offset) -> std::size_t {
      return little_endian<std::uint16_t>(header, offset);
    };
    set_window(file_.name(), {word(256), word(258), word(260), word(262), word(264), word(266)});
    background_ = as_levels(read_image(file_, kBackgroundOffset));
    info_.format = "SciMedia .gsd";
    info_.files = {data};
    info_.frames = word(268);
    const float interval_ms = little_endian<float>(header, 284);
    if (interval_ms >= 1e-3F && interval_ms <= 1e6F) info_.frame_rate_hz = 1e3 / interval_ms;
    if (!text.empty()) read_text_header(text);

    const std::uint64_t rest = file_.size_bytes() - kBackgroundOffset - window_.frame_bytes();
    const std::uint64_t with_analogue = window_.frame_bytes() + 2 * word(328) * word(330);
    if (info_.frames == 0 && rest % with_analogue == 0) info_.frames = rest / with_analogue;
    if (info_.frames == 0)
      throw file_.error(268, "the number of frames is 0, and no .gsh beside the file gives it");
    if (const std::uint64_t held = rest / window_.frame_bytes(); held < info_.frames) {
      throw file_.error(file_.size_bytes(),
                        "truncated: the header promises {} frames, but the file holds {}",
                        info_.frames, held);
    }
    if (rest / with_analogue > info_.frames) {
      info_.notes.push_back(
          fmt::format("The header gives {} frames, though the file is long enough for {}.",
                      info_.frames, rest / with_analogue));
    }
  }

 private:
  static constexpr std::uint64_t kBackgroundOffset = 972;

  void read_text_header(const fs::path& path) {
    const ScimediaHeader header(path);
    info_.files.push_back(path);
    const std::size_t frames =
        header.count({"number of frames", "frame size"}).value_or(info_.frames);
    if (info_.frames != 0 && info_.frames != frames % 65536) {
      throw InputError("{}: gives {} frames, but {} gives {}: are they of one recording?",
                       path.string(), frames, file_.name(), info_.frames);
    }
    info_.frames = frames;
    if (const double rate_hz = header.frame_rate_hz(); rate_hz > 0) info_.frame_rate_hz = rate_hz;
    if (header.count({"dual_cam"}).value_or(0) != 0) {
      info_.notes.emplace_back("The header sets dual_cam, but a .gsd is read as one camera's.");
    }
  }

  void fetch(std::size_t frame, std::span<double> samples) override {
    add_background(read_image(file_, kBackgroundOffset + (frame + 1) * window_.frame_bytes()),
                   samples);
  }

  BinaryFile file_;
};

}  // namespace

std::unique_ptr<Movie> open_rsh(const fs::path& path, int channel) {
  return std::make_unique<RshMovie>(path, channel);
}

std::unique_ptr<Movie> open_gsd(const fs::path& path, int channel) {
  choose_channel(path.string(), channel, 1);
  const bool is_data = extension_of(path) == ".gsd";
  const std::string name = path.stem().string() + (is_data ? ".gsh" : ".gsd");
  const fs::path other = find_file(files_in(path.parent_path()), name);
  if (is_data) return std::make_unique<GsdMovie>(path, other);
  if (other.empty())
    throw InputError("{}: the data file {} is missing from the header's folder", path.string(),
                     name);
  return std::make_unique<GsdMovie>(other, path);
}

}  // namespace daqloop::formats::optical
