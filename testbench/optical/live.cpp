#include "daqloop/testbench/optical/live.hpp"

#include "daqloop/core/files.hpp"
#include "daqloop/host/optical/recorder.hpp"
#include "daqloop/host/optical/wire.hpp"
#include "daqloop/testbench/live/framed.hpp"
#include "daqloop/testbench/optical/process.hpp"
#include "daqloop/testbench/optical/profiling.hpp"
#include "daqloop/testbench/optical/settings.hpp"
#include "daqloop/testbench/optical/workload.hpp"
#include "daqloop/testbench/output/folder.hpp"

namespace daqloop::testbench::optical {
namespace {

namespace fs = std::filesystem;

void write_npy(const fs::path& path, const VideoStore& video) {
  constexpr std::size_t kHeaderBytes = 128;
  const std::string description =
      fmt::format("{{'descr': '<u{}', 'fortran_order': False, 'shape': ({}, {}, {}), }}",
                  video.sample_bytes(), video.frames(), video.rows(), video.columns());
  PendingFile file(path);
  std::ofstream stream(file.temporary_path(), std::ios::binary);
  stream << "\x93NUMPY\x01" << '\0' << static_cast<char>(kHeaderBytes - 10) << '\0'
         << fmt::format("{:<{}}\n", description, kHeaderBytes - 11);
  Bytes image(video.pixels() * video.sample_bytes());
  for (std::size_t frame = 0; frame < video.frames(); ++frame) {
    video.read(video.whole({frame, 1}), image);
    stream.write(reinterpret_cast<const char*>(image.data()),
                 static_cast<std::streamsize>(image.size()));
  }
  if (!stream.flush()) throw MachineError("{}: cannot write: is the disk full?", path.string());
  file.commit();
}

VideoStore empty_video(const StationJob& job, const Subject& camera, std::size_t sample_bytes) {
  return {camera.rows, camera.columns, sample_bytes,
          video_room(job.parameters, job.data_file.parent_path())};
}

/// Records the video, and has `process` work on it afterwards: mask and drift need all of it.
class VideoMonitor : public Judge {
 public:
  VideoMonitor(const StationJob& job, const Subject& camera, std::size_t open_frames)
      : job_(job),
        raw_(empty_video(job, camera, camera.bits / 8)),
        recorder_({open_frames, job.parameters.integer_as<std::size_t>("filter.window_frames")},
                  raw_, std::bind_front(&VideoMonitor::see, this)) {}

  host::FrameSink& sink() override { return recorder_; }

  std::uint64_t conclude(Findings& findings) override {
    findings.checks.push_back(sizes_.check());
    streaming().set_aside(job_.data_file.parent_path(), {});
    make_way(raw_file());
    write_npy(raw_file(), raw_);
    const std::uint64_t pixels = raw_.frames() * raw_.pixels() - recorder_.missing_pixels();
    raw_ = VideoStore(1, 1, 1, {});  // Its memory goes to the filter.
    try {
      if (!sizes_.failed()) analyse(findings);
    } catch (const InputError& error) {
      findings.checks.push_back({"video_processed", CheckKind::physics, 1, 1, 0, error.what()});
    }
    return pixels;
  }

 private:
  [[nodiscard]] fs::path raw_file() const { return job_.data_file.parent_path() / "raw.npy"; }

  void see(const host::Frame& frame) {
    if (!frame.size_bytes) return;
    const std::uint64_t pixels =
        *frame.size_bytes / raw_.sample_bytes() + frame.items_dropped_by_board;
    sizes_.expect(pixels == raw_.pixels(),
                  "frame {}: {} pixels, expected {} x {}: see source.rows and source.columns",
                  frame.number, pixels, raw_.rows(), raw_.columns());
  }

  void analyse(Findings& findings) const {
    Parameters& given = job_.parameters;
    Parameters own(process_parameters());
    for (const Parameter& row : own.table()) {
      if (given.is_set(row.name)) own.set(row.name, given.value(row.name), given.origin(row.name));
    }
    own.set("input.axes", std::string("time_first"), "as recorded");
    Findings found = process(
        {raw_file(), job_.backend, given.integer_as<int>("host.threads"), job_.data_file}, own);
    for (const Parameter& row : own.table()) {
      if (own.is_set(row.name)) given.set(row.name, own.value(row.name), own.origin(row.name));
    }
    std::ranges::move(found.checks, std::back_inserter(findings.checks));
    std::ranges::move(found.notes, std::back_inserter(findings.notes));
    std::ranges::move(found.svg_figures, std::back_inserter(findings.svg_figures));
    // A camera that is dark or stuck sends a sound stream too.
    findings.checks.push_back(
        {"video_processed", CheckKind::physics,
         given.integer_as<std::uint64_t>("source.rows") * given.integer("source.columns"),
         found.metrics.at("kept_pixels"), 1, "pixels that the mask keeps", Check::Bound::at_least});
    findings.metrics.merge(found.metrics);
    findings.tables.merge(found.tables);
  }

  StationJob job_;
  VideoStore raw_;
  Comparison sizes_{"frame_size", CheckKind::protocol, "each frame has the image's pixels"};
  host::optical::Recorder recorder_;
};

/// Filters the video as it comes, and forgets it every few windows.
class RampMonitor : public Judge {
 public:
  RampMonitor(const StationJob& job, Subject camera, std::size_t open_frames)
      : job_(job),
        camera_(std::move(camera)),
        plan_(filter_plan(job.parameters, job.backend,
                          job.parameters.integer_as<int>("host.threads"))),
        raw_(empty_video(job, camera_, camera_.bits / 8)),
        filtered_(empty_video(job, camera_, sizeof(float))),
        recorder_({open_frames}, raw_, std::bind_front(&RampMonitor::see, this)) {}

  host::FrameSink& sink() override { return recorder_; }
  std::uint64_t conclude(Findings&) override { return 0; }

 private:
  void see(const host::Frame& frame) {
    if (job_.watch == nullptr) return advance();
    image_.resize(raw_.pixels() * raw_.sample_bytes());
    raw_.read(raw_.whole({raw_.frames() - 1, 1}), image_);
    advance();
    const std::uint64_t digest = digest_of<std::uint8_t>(image_) + std::exchange(wrong_windows_, 0);
    job_.watch->processed(frame.number, {digest, digest, raw_.pixels() * sizeof(float)});
  }

  void see_window(Span frames, const Delays& delays) {
    if (job_.watch != nullptr &&
        !starts_rightly(raw_, filtered_, camera_.mask, plan_.settings, frames, delays))
      ++wrong_windows_;
  }

  void advance() {
    constexpr std::size_t kWindows = 8;
    if (!filter_)
      filter_.emplace(plan_, raw_, camera_.mask, filtered_,
                      std::bind_front(&RampMonitor::see_window, this));
    if (raw_.frames() < kWindows * plan_.settings.window_frames) return filter_->advance();
    filter_->finish();
    filter_.reset();
    raw_ = empty_video(job_, camera_, camera_.bits / 8);
    filtered_ = empty_video(job_, camera_, sizeof(float));
  }

  StationJob job_;
  Subject camera_;
  host::optical::VideoFilter::Plan plan_;
  VideoStore raw_;
  VideoStore filtered_;
  Bytes image_;
  std::uint64_t wrong_windows_ = 0;  // They spoil the digest of the frame that completes them.
  std::optional<host::optical::VideoFilter> filter_;
  host::optical::Recorder recorder_;
};

Subject unknown_subject(const Parameters& parameters) {
  validate_analysis(parameters);
  Subject camera{.rows = parameters.integer_as<std::size_t>("source.rows"),
                 .columns = parameters.integer_as<std::size_t>("source.columns"),
                 .bits = parameters.integer_as<int>("source.bits")};
  if (camera.bits % 8 != 0) throw parameters.error("source.bits", "must be 8 or 16");
  if (const std::string& mask = parameters.text("mask.file"); !mask.empty()) open_input(mask);
  camera.mask.assign(camera.rows * camera.columns, 1);
  return camera;
}

}  // namespace

std::shared_ptr<const LiveChain> live(const Prepare& prepare, Subject (*subject_of)(Parameters&)) {
  const auto monitor = [subject_of](const StationJob& job) -> Monitor {
    const Subject camera =
        job.has_scenario ? subject_of(job.parameters) : unknown_subject(job.parameters);
    const std::size_t pixel_bytes = camera.bits / 8;
    const host::ReceiverSettings receiver =
        framed_receiver(job.parameters, host::optical::header_layout(pixel_bytes),
                        camera.rows * camera.columns * pixel_bytes);
    const std::size_t open_frames = job.lent_frames(receiver.assembly.open_frames);
    if (job.purpose == StationJob::Purpose::ramp)
      return {receiver, std::make_unique<RampMonitor>(job, camera, open_frames)};
    return {receiver, std::make_unique<VideoMonitor>(job, camera, open_frames)};
  };
  LiveChain chain =
      framed_live(prepare, monitor,
                  {"source.rows", "source.columns", "source.bits", "input.frame_rate_hz",
                   "input.pixel_mm", "input.polarity", "input.mend_frames", "mask.", "filter.",
                   "drift.", "maps.", "output.video", "host.memory_mb", "host.threads"});
  chain.parameters = process_parameters();
  for (const char* side : {"source.rows", "source.columns"})
    chain.parameters.push_back(
        Parameter::integer(side, Owner::source, 100, 1, 4096, "Of the image."));
  chain.profiling = profiling();
  chain.recognizes = recognizer(host::optical::header_layout(1));
  return std::make_shared<const LiveChain>(std::move(chain));
}

}  // namespace daqloop::testbench::optical
