#include "daqloop/formats/jungfrau/nxmx.hpp"

#include <algorithm>

#include "daqloop/core/error.hpp"
#include "daqloop/formats/jungfrau/nxmx_layout.hpp"

namespace daqloop::formats::jungfrau {
namespace {

using namespace nxmx;
namespace fs = std::filesystem;

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(fmt::format("NxmxWriter needs {}", rule));
}

void check_sizes(const Detector& detector, std::span<const Calibration> calibration) {
  const std::vector<std::size_t>& taken = detector.taken;
  require(!taken.empty() && taken.back() < detector.modules() &&
              std::adjacent_find(taken.begin(), taken.end(), std::greater_equal()) == taken.end(),
          "modules of the detector, in ascending order");
  require(calibration.empty() || calibration.size() == taken.size(), "each module's calibration");
  const auto fits = [](const auto& map) { return map.empty() || map.size() == kPixels; };
  for (const Calibration& module : calibration) {
    require(fits(module.mask) &&
                std::all_of(module.pedestal_adu.begin(), module.pedestal_adu.end(), fits) &&
                std::all_of(module.noise_adu.begin(), module.noise_adu.end(), fits),
            "whole maps");
  }
}

// A dataset with a row for each image, which is written a chunk at a time.
template <class Number>
class Column {
 public:
  Column(const Hdf5Node& file, const char* name, Number fill, const Hdf5Shape& row)
      : shape_(with_rows(0, row)),
        dataset_(
            file.open(kImages).add_chunked(name, fill, {shape_, with_rows(kImagesPerChunk, row)})),
        width_(row.empty() ? 1 : row[0]),
        fill_(fill) {}

  std::span<Number> add_row() {
    if (held_.size() == kImagesPerChunk * width_) flush();
    held_.resize(held_.size() + width_, fill_);
    return std::span(held_).last(width_);
  }

  void flush() {
    if (held_.empty()) return;
    Hdf5Shape start(shape_.size());
    start[0] = shape_[0];
    shape_[0] += held_.size() / width_;
    dataset_.resize(shape_);
    held_.resize(kImagesPerChunk * width_, fill_);
    dataset_.write_chunk(start, {reinterpret_cast<const std::uint8_t*>(held_.data()),
                                 held_.size() * sizeof(Number)});
    held_.clear();
  }

 private:
  static Hdf5Shape with_rows(std::uint64_t rows, const Hdf5Shape& row) {
    return row.empty() ? Hdf5Shape{rows} : Hdf5Shape{rows, row[0]};
  }

  Hdf5Shape shape_;
  Hdf5Node dataset_;
  std::size_t width_;
  Number fill_;
  std::vector<Number> held_;
};

// The datasets that grow.
class Images {
 public:
  Images(const Hdf5Node& file, const Detector& detector, const Processing& processing)
      : detector_(detector),
        processing_(processing),
        plane_(image_shape(detector, processing)),
        data_(file.add_chunked(kData, markers_of(processing.element()).invalid,
                               {{0, plane_[0], plane_[1]},
                                {1, processing.tile_rows(), processing.tile_columns()},
                                processing.compress ? Hdf5Chunking::Filter::bitshuffle_lz4
                                                    : Hdf5Chunking::Filter::none})) {
    label_data(file);
    for (const char* name : kImageColumns) of_image_.emplace_back(file, name, 0, Hdf5Shape{});
    for (const char* name : kModuleColumns) {
      of_module_.emplace_back(file, name, kNotCounted, Hdf5Shape{detector.modules()});
    }
  }

  void append(const Image& image) {
    check(image);
    data_.resize({count_ + 1, plane_[0], plane_[1]});
    for (std::size_t index = 0; index < image.tiles.size(); ++index) {
      const std::size_t module = detector_.taken[index];
      data_.write_chunk({count_, detector_.row_of(module) * processing_.tile_rows(),
                         detector_.column_of(module) * processing_.tile_columns()},
                        image.tiles[index].bytes);
    }
    tabulate(image);
    if (count_++ == 0) first_frame_ = image.frames.front().number;
    last_frame_ = image.frames.back().number;
    frames_ += image.frames.size();
    for (const FrameInfo& frame : image.frames) {
      if (frame.time_100ns == 0 && frame.is_empty()) continue;
      earliest_100ns_ = std::min(earliest_100ns_, frame.time_100ns);
      latest_100ns_ = std::max(latest_100ns_, frame.time_100ns);
    }
  }

  void finish() {
    for (auto& column : of_image_) column.flush();
    for (auto& column : of_module_) column.flush();
  }

  /// By the period, with any frames that were left out between, or by the headers if that is more.
  [[nodiscard]] double duration_s(const Experiment& experiment) const {
    const std::uint64_t frames =
        last_frame_ > first_frame_ ? std::max(frames_, last_frame_ - first_frame_ + 1) : frames_;
    const double by_period_s = static_cast<double>(frames) * experiment.period_s;
    if (latest_100ns_ <= earliest_100ns_) return by_period_s;
    return std::fmax(by_period_s, static_cast<double>(latest_100ns_ - earliest_100ns_) / 1e7 +
                                      std::fmax(experiment.exposure_s, 0));
  }

 private:
  void check(const Image& image) const {
    require(!image.frames.empty(), "an image's frames");
    require(image.tiles.size() == detector_.taken.size(), "a tile for each module");
    for (const FrameInfo& frame : image.frames) {
      require(frame.caught.size() == image.tiles.size(), "each module's packets");
    }
    for (const Tile& tile : image.tiles) {
      std::size_t size_bytes = tile.bytes.size();
      if (processing_.compress) {
        require(size_bytes > 12, "a chunk's header");
        size_bytes = 0;
        for (const std::uint8_t byte : tile.bytes.first(8)) size_bytes = size_bytes << 8 | byte;
      }
      require(size_bytes == processing_.tile_bytes(), "whole tiles");
    }
  }

  void tabulate(const Image& image) {
    const FrameInfo& first = image.frames.front();
    const std::array values{first.number, image.frames.size(), first.bunch_id, first.time_100ns};
    for (std::size_t index = 0; index < values.size(); ++index) {
      of_image_[index].add_row()[0] = values[index];
    }
    const std::span missing = of_module_[0].add_row();
    const std::span saturated = of_module_[1].add_row();
    const std::span invalid = of_module_[2].add_row();
    for (std::size_t index = 0; index < image.tiles.size(); ++index) {
      const std::size_t module = detector_.taken[index];
      missing[module] = 0;
      for (const FrameInfo& frame : image.frames) {
        missing[module] += static_cast<std::int32_t>(kPackets - frame.caught[index].count());
      }
      if (processing_.unit == Unit::words) continue;
      saturated[module] = static_cast<std::int32_t>(image.tiles[index].saturated);
      invalid[module] = static_cast<std::int32_t>(image.tiles[index].invalid);
    }
  }

  Detector detector_;
  Processing processing_;
  Hdf5Shape plane_;
  Hdf5Node data_;
  std::vector<Column<std::uint64_t>> of_image_;
  std::vector<Column<std::int32_t>> of_module_;
  std::uint64_t count_ = 0;
  std::uint64_t frames_ = 0;
  std::uint64_t first_frame_ = 0;
  std::uint64_t last_frame_ = 0;
  std::uint64_t earliest_100ns_ = UINT64_MAX;
  std::uint64_t latest_100ns_ = 0;
};

}  // namespace

struct NxmxWriter::State {
  State(const fs::path& file, Experiment known)
      : path(file), experiment(std::move(known)), output(file) {}

  // After a step that failed the file lacks something, so no other may follow.
  void step(const std::function<void()>& action) {
    if (!std::exchange(is_sound, false)) {
      throw MachineError("{}: cannot write: it is closed, or an earlier write failed",
                         path.string());
    }
    writing_hdf5(path, action);
  }

  fs::path path;
  Experiment experiment;
  Hdf5Output output;
  std::unique_ptr<Images> images;
  bool is_sound = true;
};

NxmxWriter::NxmxWriter(const fs::path& file, const Detector& detector, const Processing& processing,
                       const Experiment& experiment, std::span<const Calibration> calibration) {
  check_sizes(detector, calibration);
  writing_hdf5(file, [&] {
    state_ = std::make_unique<State>(file, experiment);
    describe(state_->output, detector, processing, experiment, calibration);
    state_->images = std::make_unique<Images>(state_->output, detector, processing);
  });
}

NxmxWriter::~NxmxWriter() = default;

void NxmxWriter::append(const Image& image) {
  state_->step([&] { state_->images->append(image); });
  state_->is_sound = true;
}

void NxmxWriter::commit(bool complete) {
  state_->step([&] {
    state_->images->finish();
    write_times(state_->output, state_->experiment, state_->images->duration_s(state_->experiment));
    if (!complete) state_->output.attribute("incomplete", "The run was interrupted");
    state_->images.reset();
    state_->output.commit();
  });
}

}  // namespace daqloop::formats::jungfrau
