#include <fmt/format.h>

#include <list>

#include "daqloop/core/quantile.hpp"
#include "daqloop/kernels/jungfrau/darks.hpp"
#include "daqloop/testbench/jungfrau/calibration.hpp"
#include "daqloop/testbench/jungfrau/process.hpp"

namespace daqloop::testbench::jungfrau {
namespace {

constexpr std::size_t kModulesAtOnce = 8;  // Their sums take memory, and each pass takes time.
constexpr std::uint64_t kFewFrames = 50;   // A pedestal's error then adds 1% to the noise.

// Light shows as pixels that change between frames by far more than noise does. The median change
// is taken off, since all pixels move together in a run's first frames. The noise is judged by the
// smallest tenth of the changes, which lie within 1/8 sigma: under light, those are mostly pixels
// that had as many photons as before.
class LightWatch {
 public:
  void see(Words frame) {
    constexpr std::size_t kStep = 61;
    std::vector<double> changes;
    earlier_.resize(kPixels / kStep + 1, kLostWord);
    for (std::size_t pixel = 0; pixel < kPixels; pixel += kStep) {
      const std::uint16_t before = std::exchange(earlier_[pixel / kStep], frame[pixel]);
      if (before != kLostWord && frame[pixel] != kLostWord)
        changes.push_back(frame[pixel] - before);
    }
    if (changes.size() < 1000) return;
    const double common = quantile(changes, 0.5);
    for (double& change : changes) change = std::abs(change - common);
    const int four_sigmas = 32 * static_cast<int>(quantile(changes, 0.1));
    const int limit = std::clamp(four_sigmas, kLeastLimitAdu, kMostLimitAdu);
    limit_adu_ = std::min(limit_adu_, limit);
    lit_ += static_cast<double>(
        std::ranges::count_if(changes, [&](double change) { return change > limit; }));
    seen_ += static_cast<double>(changes.size());
  }

  [[nodiscard]] double lit_percent() const { return 100 * lit_ / std::max(seen_, 1.0); }
  /// The lowest of any frame.
  [[nodiscard]] int limit_adu() const { return limit_adu_; }

 private:
  static constexpr int kLeastLimitAdu = 250;
  static constexpr int kMostLimitAdu = 600;  // A bright, even light looks like noise.

  std::vector<std::uint16_t> earlier_;
  int limit_adu_ = kMostLimitAdu;
  double lit_ = 0;
  double seen_ = 0;
};

struct ModuleDarks {
  std::size_t index;  // Among the taken modules.
  std::unique_ptr<kernels::jungfrau::DarkRun> sums;
  std::array<std::uint64_t, kStages> frames = {};
  std::string other_mode = {};  // A run whose stage 0 was left out for its gain mode.
  std::vector<std::string> losses = {};
};

void require_same_grid(const CalibrationJob& job, const Recording& dark) {
  const Detector& own = dark.run().detector;
  if (own.module_rows != job.detector.module_rows ||
      own.module_columns != job.detector.module_columns) {
    throw InputError("{}: has {} x {} modules, but {} has {} x {}", dark.name(), own.module_rows,
                     own.module_columns, job.data.name, job.detector.module_rows,
                     job.detector.module_columns);
  }
}

void compare_modes(CalibrationJob& job, const Recording& dark, bool has_stage_0) {
  const std::uint32_t own = dark.headers().first.daq_info, data = job.data.daq_info;
  if (own != 0 && data != 0 && Mode(own).storage_cell != Mode(data).storage_cell)
    job.doubt(fmt::format("{}: is from another storage cell than {}", dark.name(), job.data.name));
  job.compare_exposure(dark.name(), dark.exposure_s(), has_stage_0);
}

// As in "port d1 lost 64 of 640 packets".
std::vector<std::string> losses_of(const Recording& dark, const std::vector<std::size_t>& modules) {
  const std::size_t links = dark.run().detector.links;
  std::vector<std::string> losses;
  for (const std::size_t module : modules) {
    for (std::size_t port = module * links; port < (module + 1) * links; ++port) {
      const std::uint64_t lost = dark.headers().lost_packets[port];
      if (lost == 0) continue;
      losses.push_back(fmt::format("port d{} lost {} of {} packets", port, lost,
                                   dark.headers().frames * kPackets / links));
    }
  }
  return losses;
}

void note_losses(CalibrationJob& job, const Recording& dark) {
  constexpr std::size_t kNamedPorts = 8;
  std::vector<std::string> losses = losses_of(dark, job.chosen);
  if (losses.size() > kNamedPorts + 1) {
    losses[kNamedPorts] = fmt::format("{} more ports lost some", losses.size() - kNamedPorts);
    losses.resize(kNamedPorts + 1);
  }
  if (dark.headers().missing_frames > 0)
    losses.push_back(fmt::format("{} frame(s) are on no port", dark.headers().missing_frames));
  if (!losses.empty())
    job.note(fmt::format("Warning: in the dark run {}, {}.", dark.name(), fmt::join(losses, "; ")));
}

void add_run(CalibrationJob& job, Recording& dark, std::vector<ModuleDarks>& modules) {
  std::vector<std::uint16_t> words(kPixels);
  std::vector<LightWatch> watches(modules.size());
  bool has_stage_0 = false;
  dark.play([&](const FrameInfo& frame, const Recording::Fetch& fetch) {
    for (std::size_t place = 0; place < modules.size(); ++place) {
      ModuleDarks& module = modules[place];
      const std::size_t number = job.detector.taken[module.index];
      if (frame.caught[number].none()) continue;
      fetch(number, words);
      const std::size_t stage = kernels::jungfrau::usual_stage(words);
      if (stage == 0 && frame.daq_info != 0 && Mode(frame.daq_info).high_gain != job.high_gain) {
        module.other_mode = dark.name();
        continue;
      }
      if (stage == 0) watches[place].see(words);
      has_stage_0 = has_stage_0 || stage == 0;
      module.sums->add(words, stage);
      ++module.frames[stage];
    }
  });
  compare_modes(job, dark, has_stage_0);
  for (std::size_t place = 0; place < modules.size(); ++place) {
    for (const std::string& loss : losses_of(dark, {job.detector.taken[modules[place].index]}))
      modules[place].losses.push_back(fmt::format("; in {}, {}", dark.name(), loss));
    if (watches[place].lit_percent() < 1) continue;
    job.doubt(
        fmt::format("{}: module {}: it is not dark: {:.1f}% of the pixels change by over {} ADU "
                    "from frame to frame",
                    dark.name(), job.detector.taken[modules[place].index],
                    watches[place].lit_percent(), watches[place].limit_adu()));
  }
}

// Pedestals spread by some hundred ADU, alike to both sides. A pattern of light adds a long tail.
void judge_levels(CalibrationJob& job, const std::vector<float>& pedestals,
                  const std::string& place) {
  const double level = typical(pedestals);
  const double upper_tail = typical(pedestals, 0.99) - typical(pedestals, 0.75);
  const double lower_tail = typical(pedestals, 0.25) - typical(pedestals, 0.01);
  if (std::isnan(level)) {
    job.doubt(place + ": every pixel of stage 0 is 0 or invalid");
  } else if (level >= 8192) {
    job.doubt(fmt::format("{}: it is not dark: stage 0 lies at {:.5g} ADU", place, level));
  } else if (upper_tail > 1200 && upper_tail > 3 * lower_tail) {
    job.doubt(
        fmt::format("{}: it is not dark: 1% of the pixels lie {:.0f} ADU or more above the median",
                    place, typical(pedestals, 0.99) - level));
  }
}

// A pixel that never gave a word has no pedestal, and no mask bit to say why.
std::size_t rows_never_seen(const Calibration& maps, std::size_t stage) {
  std::size_t rows = 0;
  for (std::size_t first = 0; first < kPixels; first += kColumns) {
    std::size_t unseen = 0;
    for (std::size_t pixel = first; pixel < first + kColumns; ++pixel)
      unseen += std::isnan(maps.pedestal_adu[stage][pixel]) && maps.mask[pixel] == 0 ? 1 : 0;
    rows += unseen > kColumns / 2 ? 1 : 0;
  }
  return rows;
}

void judge_cover(CalibrationJob& job, const ModuleDarks& module, const Calibration& maps,
                 const std::string& place) {
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    const std::size_t rows = module.frames[stage] > 0 ? rows_never_seen(maps, stage) : 0;
    if (rows == 0) continue;
    const std::string text =
        fmt::format("{}: {} rows are in no dark frame of stage {}, so they have no pedestals{}",
                    place, rows, stage, fmt::join(module.losses, ""));
    stage == 0 ? job.doubt(text) : job.note(fmt::format("Warning: {}.", text));
  }
}

void conclude(CalibrationJob& job, ModuleDarks& module, const std::string& first_run) {
  const std::size_t number = job.detector.taken[module.index];
  if (!module.other_mode.empty()) {
    const std::string text =
        fmt::format("{}: its frames of stage 0 are in {} gain, unlike those of {}",
                    module.other_mode, job.high_gain ? "normal" : "high", job.data.name);
    if (module.frames[0] == 0) throw InputError("{}", text);
    job.note(text + ", and are left out.");
  }
  Calibration maps = module.sums->maps(mask_rules_of(job.parameters));
  const std::string place = fmt::format("{}: module {}", first_run, number);
  judge_cover(job, module, maps, place);
  if (module.frames[0] == 0) {
    job.doubt(
        fmt::format("{}: no dark frame is in stage 0{}", place, fmt::join(module.losses, "")));
  } else {
    judge_levels(job, maps.pedestal_adu[0], place);
  }
  job.note(fmt::format("Dark frames in stages 0, 1 and 2: {}.", fmt::join(module.frames, ", ")));
  if (module.frames[0] < kFewFrames) {
    job.note(
        fmt::format("Warning: with fewer than {} dark frames in stage 0, the pedestals add "
                    "noise, and the mask and the test for light are weak.",
                    kFewFrames));
  }
  maps.gain_adu_per_kev = std::move(job.maps[module.index].gain_adu_per_kev);
  job.maps[module.index] = std::move(maps);
}

}  // namespace

void measure_darks(CalibrationJob& job) {
  const Texts& names = job.parameters.texts("calibration.pedestals");
  std::list<Recording> darks;
  for (const std::filesystem::path& file : distinct_recordings({names.begin(), names.end()})) {
    const Recording& dark =
        darks.emplace_back(file, job.detector, FrameRange{}, Recording::Use::darks);
    require_same_grid(job, dark);
    for (const std::string& note : dark.run().notes)
      job.note(fmt::format("Dark run {}. {}", dark.name(), note));
    note_losses(job, dark);
  }
  for (std::size_t first = 0; first < job.maps.size(); first += kModulesAtOnce) {
    std::vector<ModuleDarks> modules;
    for (std::size_t index = first; index < std::min(first + kModulesAtOnce, job.maps.size());
         ++index)
      modules.push_back({index, kernels::jungfrau::make_dark_run(job.backend)});
    for (Recording& dark : darks) add_run(job, dark, modules);
    for (ModuleDarks& module : modules) conclude(job, module, names.front());
  }
}

}  // namespace daqloop::testbench::jungfrau
