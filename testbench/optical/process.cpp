#include "daqloop/testbench/optical/process.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/optical/process_checks.hpp"
#include "daqloop/testbench/optical/process_output.hpp"
#include "daqloop/testbench/optical/process_tuning.hpp"
#include "daqloop/testbench/optical/settings.hpp"
#include "daqloop/testbench/output/data_files.hpp"

namespace daqloop::testbench::optical {
namespace {

namespace fs = std::filesystem;
using host::optical::VideoFilter;

// What is held of whole frames, such as a beat's maps, gets the quarter of the memory that the
// videos and the filter leave. The first pass through the file has more, and needs more.
constexpr std::size_t kBytesAPixel = 4 * 16;

void stop_if_interrupted() {
  if (Interruptions::has_come()) throw Interrupted();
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
    filter_and_tune(
        parameters_, [this] { return filter(); }, findings.notes);
    spots_->conclude(findings);
    const host::optical::MapSummary summary = map_beats(
        filtered_, subject_.mask, maps_, map_room(parameters_, folder_), [&](const Beat& beat) {
          stop_if_interrupted();
          data_.add_beat(beat);
          presentation_->see_beat(beat);
        });
    presentation_->conclude(summary, findings);
    findings.checks.push_back(write_video(summary.drift));
    data_.commit(summary);
  }

 private:
  DelayBlocks filter() {
    const VideoFilter::Plan plan = filter_plan(parameters_, job_.backend, job_.threads);
    const Videos videos{raw_, filtered_, subject_.mask, recording_.coding};
    presentation_ = std::make_unique<Presentation>(videos, plan.settings, maps_);
    spots_ = std::make_unique<SpotChecks>(videos, plan.settings);
    DelayBlocks blocks;
    VideoFilter(plan, raw_, subject_.mask, filtered_, [&](Span frames, const Delays& delays) {
      stop_if_interrupted();
      data_.add_delays(frames, delays);
      spots_->see_delays(frames, delays);
      presentation_->see_delays(delays);
      blocks.see(delays, subject_.mask, subject_.columns);
    }).finish();
    return blocks;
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
    DataFiles(inputs).claim(folder);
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
  const std::size_t memory_bytes = parameters.integer_as<std::size_t>("host.memory_mb") * 1'000'000;
  const Recording recording =
      open_recording(job.file, parameters, findings.notes, memory_bytes / kBytesAPixel);
  findings.metrics["frame_rate_assumed"] = recording.frame_rate_assumed ? 1 : 0;
  formats::writing_hdf5(job.data_file, [&] { Analysis(job, parameters, recording).run(findings); });
  return findings;
}

Streaming streaming() {
  return {.takes_folders = true, .may_be_abandoned = true, .set_aside = set_aside_videos};
}

}  // namespace daqloop::testbench::optical
