#include "daqloop/testbench/optical/process_output.hpp"

#include <algorithm>

#include "daqloop/formats/optical/tiff_writer.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/output/folder.hpp"

namespace daqloop::testbench::optical {
namespace {

namespace fs = std::filesystem;
using formats::Hdf5Node;
using formats::Hdf5Shape;
using host::optical::Polarity;

constexpr std::uint32_t kFormatVersion = 1;
constexpr std::size_t kChunkSamples = 1 << 18;  // As floats, what a reader's default cache holds.
constexpr float kNoValue = NAN;
// Users keep recordings of their own in the folder too, so a name does not make a file ours.
constexpr const char* kTiffStamp = ".filtered.tif.stamp";

// Frames, rows and columns.
Hdf5Shape block_shape(const Subject& subject) {
  return {std::clamp<std::size_t>(kChunkSamples / subject.mask.size(), 1, subject.frames),
          std::clamp<std::size_t>(kChunkSamples / subject.columns, 1, subject.rows),
          subject.columns};
}

std::string stamp_of(const fs::path& file) {
  std::error_code absent;
  return fmt::format("{}:{}", fs::file_size(file, absent),
                     fs::last_write_time(file, absent).time_since_epoch().count());
}

}  // namespace

std::vector<float> FinalVideo::read(const Region& region) {
  stop_if_interrupted();
  std::vector<float> samples = filtered_.read_floats(region);
  drift_.remove(region, samples);
  const std::span not_finite(&recording_.not_finite[region.rows.first * filtered_.columns()],
                             region.pixels());
  for (auto sample = samples.begin(); sample != samples.end();) {
    for (const std::uint8_t has_no_value : not_finite) {
      *sample =
          has_no_value != 0 ? kNoValue : static_cast<float>(recording_.coding.sample(*sample));
      sound_samples_ += has_no_value != 0 || std::isfinite(*sample) ? 1 : 0;
      ++sample;
    }
  }
  return samples;
}

Check FinalVideo::check() const {
  const std::uint64_t all = recording_.subject.frames * filtered_.pixels();
  return {"video_finite",
          CheckKind::accounting,
          all,
          std::abs(static_cast<double>(all) - static_cast<double>(sound_samples_)),
          0,
          "samples of the filtered video that are missing, or not finite though their pixel was"};
}

void read_in_blocks(FinalVideo& video, const Subject& subject,
                    const std::function<void(const Region&, const std::vector<float>&)>& take) {
  const Hdf5Shape block = block_shape(subject);
  for (std::size_t frame = 0; frame < subject.frames; frame += block[0]) {
    for (std::size_t row = 0; row < subject.rows; row += block[1]) {
      const Region region{{frame, std::min(block[0], subject.frames - frame)},
                          {row, std::min(block[1], subject.rows - row)},
                          {0, subject.columns}};
      take(region, video.read(region));
    }
  }
}

DataFile::DataFile(const fs::path& file, const Recording& recording,
                   const host::optical::MapSettings& maps)
    : file_(file), recording_(recording), maps_(map_kinds(maps)) {
  const Subject& subject = recording.subject;
  const Hdf5Shape image{subject.rows, subject.columns};
  file_.attribute("format_version", kFormatVersion)
      .attribute("frame_rate_hz", subject.frame_rate_hz)
      .attribute("frame_rate_assumed", std::uint8_t{recording.frame_rate_assumed})
      .attribute("pixel_mm", subject.pixel_mm > 0 ? subject.pixel_mm : NAN)
      .attribute("first_frame", std::uint64_t{recording.first_frame})
      .attribute("drift_order", maps.drift_order);
  file_.add_chunked("/mask", std::uint8_t{0}, {image, image})
      .attribute("description", "1 for a kept pixel")
      .write({{0, 0}, image}, subject.mask.data());
  file_.add_group("/delays");
  declare("/delays/first_frame", std::uint64_t{0}, {}, "", "of each window");
  for (const char* way : {"right", "down"}) {
    declare(fmt::format("/delays/{}_frames", way), kNoValue, image, "frames",
            fmt::format("how much later the wave reaches the next pixel, going {}", way));
  }
  file_.add_group("/maps");
  declare("/maps/time_ms", 0.0, {}, "ms", "the beat's median activation, from the first frame");
  declare("/maps/earliest_ms", 0.0, {}, "ms", "its earliest activation, from the first frame");
  declare("/maps/whole", std::uint8_t{0}, {}, "", "0 if an end of the video cuts the beat off");
  for (const MapKind& map : maps_)
    declare("/maps/" + map.name, kNoValue, image, map.unit, map.definition);
}

void DataFile::declare(const std::string& path, const formats::Hdf5Value& fill, Hdf5Shape item,
                       const std::string& unit, const std::string& description) {
  Hdf5Shape chunk{256};
  if (!item.empty()) chunk = {1, block_shape(recording_.subject)[1], item[1]};
  item.insert(item.begin(), 0);
  const Hdf5Node dataset = file_.add_chunked(path, fill, {item, chunk});
  dataset.attribute("description", description);
  if (!unit.empty()) dataset.attribute("units", unit);
}

void DataFile::put(const std::string& path, std::size_t index, const void* item) {
  const Hdf5Node dataset = file_.open(path);
  Hdf5Shape shape = dataset.shape();
  formats::Hdf5Block block{Hdf5Shape(shape.size()), shape};
  block.start[0] = index;
  shape[0] = std::max(shape[0], index + 1);
  block.size[0] = 1;
  dataset.resize(shape);
  dataset.write(block, item);
}

void DataFile::add_delays(Span frames, const Delays& delays) {
  const auto add = [&](const char* path, const std::vector<std::int16_t>& steps) {
    std::vector<float> in_frames(steps.begin(), steps.end());
    for (float& delay : in_frames) delay /= daqloop::optical::kStepsPerFrame;
    put(path, window_, in_frames.data());
  };
  const std::uint64_t first_frame = frames.first;
  window_ = first_frame == 0 ? 0 : window_ + 1;
  put("/delays/first_frame", window_, &first_frame);
  add("/delays/right_frames", delays.right);
  add("/delays/down_frames", delays.down);
}

void DataFile::add_beat(const Beat& beat) {
  const double earliest_ms = earliest_of(beat.activation_ms);
  const std::uint8_t whole = beat.whole ? 1 : 0;
  put("/maps/time_ms", beats_, &beat.time_ms);
  put("/maps/earliest_ms", beats_, &earliest_ms);
  put("/maps/whole", beats_, &whole);
  for (const MapKind& map : maps_)
    put("/maps/" + map.name, beats_, map.of(beat, recording_.coding.scale).data());
  ++beats_;
}

void DataFile::add_video(FinalVideo& video) {
  const Subject& subject = recording_.subject;
  const Hdf5Node dataset = file_.add_chunked(
      "/video", kNoValue, {{subject.frames, subject.rows, subject.columns}, block_shape(subject)});
  dataset.attribute("description",
                    "filtered, [frame][row][column], in the recording's units and polarity");
  read_in_blocks(video, subject, [&](const Region& region, const std::vector<float>& samples) {
    dataset.write({{region.frames.first, region.rows.first, 0},
                   {region.frames.count, region.rows.count, subject.columns}},
                  samples.data());
  });
}

void DataFile::commit(const host::optical::MapSummary& summary) {
  file_.attribute("polarity", summary.polarity == Polarity::automatic  ? "unknown"
                              : summary.polarity == Polarity::positive ? "positive"
                                                                       : "negative");
  file_.commit();
}

void write_tiff(const fs::path& folder, FinalVideo& video, const Recording& recording) {
  const Subject& subject = recording.subject;
  formats::optical::write_tiff_stack(
      folder / kTiffName,
      {subject.frames, subject.rows, subject.columns,
       recording.frame_rate_assumed ? 0 : subject.frame_rate_hz, subject.pixel_mm},
      [&](std::size_t frame, std::span<float> samples) {
        const auto read = video.read({{frame, 1}, {0, subject.rows}, {0, subject.columns}});
        std::copy(read.begin(), read.end(), samples.begin());
      });
  write_file(folder / kTiffStamp, stamp_of(folder / kTiffName));
}

void set_aside_tiff(const fs::path& folder, const std::vector<fs::path>& inputs) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(fmt::format(".{}.", kTiffName)) && name.ends_with(".partial"))
      fs::remove(entry, absent);  // A run that was killed left it.
  }
  const fs::path file = folder / kTiffName;
  std::string stamp;
  std::ifstream(folder / kTiffStamp) >> stamp;
  if (stamp != stamp_of(file) || is_among(file, inputs)) return;
  fs::rename(file, aside_name(file, inputs), absent);
  fs::remove(folder / kTiffStamp, absent);
}

}  // namespace daqloop::testbench::optical
