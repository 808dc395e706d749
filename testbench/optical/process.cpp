#include "daqloop/testbench/optical/process.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/optical/process_checks.hpp"
#include "daqloop/testbench/optical/process_output.hpp"
#include "daqloop/testbench/optical/settings.hpp"
#include "daqloop/testbench/output/data_files.hpp"

namespace daqloop::testbench::optical {
namespace {

namespace fs = std::filesystem;
using host::optical::VideoFilter;

// What the maps hold for each pixel beside their room, which is more than any other step does.
constexpr std::size_t kBytesAPixel = 400;

// The videos leave three quarters of the budget, and the maps' room keeps a twelfth at least.
void fit_budget(const fs::path& file, std::size_t pixels, Parameters& parameters,
                std::vector<std::string>& notes) {
  const std::size_t needed_bytes = pixels * kBytesAPixel * 3 / 2;
  if (needed_bytes <= memory_bytes(parameters)) return;
  const auto needed_mb = static_cast<std::int64_t>((needed_bytes - 1) / 1'000'000 + 1);
  const std::string need =
      fmt::format("frames of {} pixels need host.memory_mb = {}", pixels, needed_mb);
  const auto machine_bytes =
      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (parameters.is_set("host.memory_mb") || needed_bytes > machine_bytes / 2)
    throw InputError("{}: {} or more", file.string(), need);
  parameters.set("host.memory_mb", needed_mb, file.string());
  notes.push_back(fmt::format("The default memory was raised: {}.", need));
}

host::optical::Room room_for_maps(const Parameters& parameters, const fs::path& folder,
                                  std::size_t pixels) {
  host::optical::Room room = map_room(parameters, folder);
  room.memory_bytes =
      std::min(room.memory_bytes, memory_bytes(parameters) / 4 * 3 - pixels * kBytesAPixel);
  return room;
}

void stage(const Subject& subject, VideoStore& raw) {
  std::vector<std::uint16_t> codes(raw.pixels());
  Bytes frame(raw.pixels() * raw.sample_bytes());
  for (std::size_t index = 0; index < subject.frames; ++index) {
    stop_if_interrupted();
    subject.film(index, codes);
    if (raw.sample_bytes() == 1) {
      std::copy(codes.begin(), codes.end(), frame.begin());
    } else {
      std::memcpy(frame.data(), codes.data(), frame.size());
    }
    raw.append(frame);
  }
}

host::optical::MapSettings settings_for(const Subject& subject, const Parameters& parameters,
                                        int threads) {
  host::optical::MapSettings maps = map_settings(parameters);
  maps.frame_rate_hz = subject.frame_rate_hz;
  maps.pixel_mm = subject.pixel_mm;
  maps.threads = threads;
  return maps;
}

// From an open recording to its files.
class Analysis {
 public:
  Analysis(const ProcessJob& job, Parameters& parameters, const Recording& recording)
      : job_(job),
        parameters_(parameters),
        recording_(recording),
        subject_(recording.subject),
        folder_(job.data_file.parent_path()),
        raw_(subject_.rows, subject_.columns, subject_.bits / 8, video_room(parameters, folder_)),
        filtered_(subject_.rows, subject_.columns, sizeof(float), video_room(parameters, folder_)),
        maps_(settings_for(subject_, parameters, job.threads)),
        data_(job.data_file, recording, maps_) {}

  void run(Findings& findings) {
    stage(subject_, raw_);
    filter();
    if (presentation_->delays().is_noisy_throughout()) tune(findings.notes);
    spots_->conclude(findings);
    const host::optical::MapSummary summary =
        map_beats(filtered_, subject_.mask, maps_,
                  room_for_maps(parameters_, folder_, raw_.pixels()), [&](const Beat& beat) {
                    stop_if_interrupted();
                    data_.add_beat(beat);
                    presentation_->see_beat(beat);
                  });
    presentation_->conclude(summary, findings);
    findings.checks.push_back(write_video(summary.drift));
    data_.commit(summary);
  }

 private:
  // Filters again with each setting that it changes. docs/optical/process.md gives their effect.
  void tune(std::vector<std::string>& notes) {
    constexpr double kSmoothingFrames = 3;
    constexpr double kLimitMargin = 1.25;
    std::vector<std::string> chosen;
    const auto choose = [&](const std::string& name, double frames) {
      if (parameters_.is_set(name)) return;
      parameters_.set(name, frames, "chosen from the data");
      chosen.push_back(fmt::format("{} = {:g}", name, frames));
      filter();
    };
    choose("filter.smoothing_frames", kSmoothingFrames);
    const double limit_steps = std::ceil(kLimitMargin * presentation_->delays().slowest_steps());
    const double limit_frames = std::max(1.0, limit_steps) / daqloop::optical::kStepsPerFrame;
    if (limit_frames < parameters_.number("filter.max_delay_frames"))
      choose("filter.max_delay_frames", limit_frames);
    if (chosen.empty()) return;
    notes.push_back(
        fmt::format("The delays were noisy throughout the image, so this was chosen from the data: "
                    "{}. A value that you set is kept.",
                    fmt::join(chosen, " and ")));
  }

  void filter() {
    const VideoFilter::Plan plan = filter_plan(parameters_, job_.backend, job_.threads);
    const Videos videos{raw_, filtered_, subject_.mask, recording_.coding};
    presentation_ = std::make_unique<Presentation>(videos, plan.settings, maps_);
    spots_ = std::make_unique<SpotChecks>(videos, plan.settings);

    VideoFilter(plan, raw_, subject_.mask, filtered_, [&](Span frames, const Delays& delays) {
      stop_if_interrupted();
      data_.add_delays(frames, delays);
      spots_->see_delays(frames, delays);
      presentation_->see_delays(delays);
    }).finish();
  }

  Check write_video(const host::optical::Drift& drift) {
    FinalVideo video(filtered_, drift, recording_);
    const std::string& format = parameters_.text("output.video");
    if (format == "hdf5") data_.add_video(video);
    if (format == "tiff") write_tiff(folder_, video, recording_);
    if (format == "none") read_in_blocks(video, subject_, [](const Region&, const auto&) {});
    return video.check();
  }

  const ProcessJob& job_;
  Parameters& parameters_;
  const Recording& recording_;
  const Subject& subject_;
  fs::path folder_;
  VideoStore raw_;
  VideoStore filtered_;
  host::optical::MapSettings maps_;
  DataFile data_;
  std::unique_ptr<Presentation> presentation_;  // These two start anew with each pass.
  std::unique_ptr<SpotChecks> spots_;
};

// Any TIFF video that is still there is an input, or not ours.
void guard_tiff(const ProcessJob& job, const Parameters& parameters, Findings& findings) {
  const fs::path folder = job.data_file.parent_path();
  const fs::path file = folder / kTiffName;
  std::error_code absent;
  const bool is_taken = fs::exists(fs::symlink_status(file, absent));
  if (parameters.text("output.video") != "tiff") {
    if (is_taken) findings.notes.push_back(file.string() + " is not this run's output.");
  } else if (is_taken) {
    throw InputError("{}: is an input, or not daqloop's, and is in the way: choose another --out",
                     file.string());
  } else if (fs::equivalent(job.file, folder, absent)) {
    throw InputError("{}: would land among the frames: choose another --out", file.string());
  }
}

void set_aside_videos(const fs::path& out, const std::vector<fs::path>& inputs) {
  set_aside_tiff(out, inputs);
  std::error_code absent;
  for (const fs::directory_entry& folder : fs::directory_iterator(out / "cases", absent)) {
    set_aside_tiff(folder, inputs);
    DataFiles("process optical", inputs).claim(folder);
  }
}

}  // namespace

ParameterTable process_parameters() {
  ParameterTable table = recording_parameters();
  for (Parameter& row : analysis_parameters()) table.push_back(std::move(row));
  table.push_back(Parameter::choice("output.video", Owner::host, {"hdf5", "tiff", "none"},
                                    "The filtered video goes to data.h5 or to filtered.tif."));
  return table;
}

Findings process(const ProcessJob& job, Parameters& parameters) {
  validate_analysis(parameters);
  Findings findings;
  guard_tiff(job, parameters, findings);
  const Recording recording = open_recording(
      job.file, parameters, findings.notes,
      [&](std::size_t pixels) { fit_budget(job.file, pixels, parameters, findings.notes); });
  findings.metrics["frame_rate_assumed"] = recording.frame_rate_assumed ? 1 : 0;
  findings.metrics["mended_frames"] = static_cast<double>(recording.mended_frames);
  formats::writing_hdf5(job.data_file, [&] { Analysis(job, parameters, recording).run(findings); });
  return findings;
}

Streaming streaming() {
  return {.takes_folders = true, .may_be_abandoned = true, .set_aside = set_aside_videos};
}

}  // namespace daqloop::testbench::optical
