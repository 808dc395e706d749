#include <fmt/format.h>

#include "daqloop/formats/jungfrau/maps.hpp"
#include "daqloop/testbench/jungfrau/calibration.hpp"

namespace daqloop::testbench::jungfrau {
namespace {

using formats::jungfrau::MapFile;
using MapFiles = std::vector<std::unique_ptr<MapFile>>;
using Levels = std::array<double, kStages>;

constexpr double kMidScaleAdu = 8192;  // Stage 0 rests far below it, and the others far above.
constexpr std::size_t kHighGainPlane = 3;

bool is_stage_0_gain(double level) { return level > 0; }
bool is_stage_0_pedestal(double level) { return level < kMidScaleAdu; }

// The planes of several files, sorted into modules.
class PlaneStack {
 public:
  struct Plane {
    MapFile* file;
    std::size_t index;
    [[nodiscard]] std::vector<double> values() const { return file->plane(index); }
  };

  explicit PlaneStack(const MapFiles& files) : files_(files) {
    for (const auto& file : files) {
      for (std::size_t index = 0; index < file->planes; ++index)
        planes_.push_back({file.get(), index});
    }
  }

  /// Takes the planes for those of the whole detector, or else of the chosen modules. False if
  /// neither leaves each module one of `depths`.
  bool sort(const CalibrationJob& job, std::initializer_list<std::size_t> depths,
            bool (*is_stage_0)(double)) {
    std::size_t stated = 0;
    for (const auto& file : files_) stated += file->modules;
    for (const auto* modules : {&job.data.run().detector.taken, &job.chosen}) {
      modules_ = *modules;
      depth_ = planes_.size() / modules_.size();
      if (planes_.size() % modules_.size() != 0 ||
          std::count(depths.begin(), depths.end(), depth_) == 0)
        continue;
      const std::size_t each = files_.front()->planes;
      if (stated > 0 && stated != modules_.size()) continue;
      if (std::any_of(files_.begin(), files_.end(),
                      [&](const auto& f) { return f->planes != each; }))
        return false;
      if (files_.size() > 1 && each % depth_ != 0 && modules_.size() % each != 0) continue;
      by_stage_ = stated == 0 && modules_.size() > 1 && depth_ > 1 &&
                  (files_.size() == 1 || modules_.size() % each == 0) &&
                  is_stage_0(typical(planes_[1].values()));
      return true;
    }
    return false;
  }

  [[nodiscard]] std::size_t depth() const { return depth_; }
  [[nodiscard]] std::size_t modules() const { return modules_.size(); }
  [[nodiscard]] const Plane& operator[](std::size_t index) const { return planes_[index]; }
  [[nodiscard]] const Plane& at(std::size_t module, std::size_t plane) const {
    const std::size_t place =
        std::find(modules_.begin(), modules_.end(), module) - modules_.begin();
    return planes_[by_stage_ ? plane * modules_.size() + place : place * depth_ + plane];
  }
  /// Where a module has high-gain planes, they follow the three others.
  [[nodiscard]] std::size_t plane_of(std::size_t stage, bool high_gain) const {
    return high_gain && kHighGainPlane + stage < depth_ ? kHighGainPlane + stage : stage;
  }
  [[nodiscard]] std::string place_of(std::size_t module) const {
    std::vector<std::string> names;
    for (std::size_t plane = 0; plane < depth_; ++plane)
      names.push_back(at(module, plane).file->name);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return fmt::format("{}: module {}", fmt::join(names, ", "), module);
  }

  [[nodiscard]] InputError misfit(const CalibrationJob& job, std::size_t plane_bytes,
                                  std::string_view expected) const {
    const MapFile* odd = files_.front().get();
    for (const auto& file : files_) {
      if (file->planes < odd->planes) odd = file.get();
    }
    std::string found =
        odd->modules > 0
            ? fmt::format("{} plane(s) for {} module(s)", odd->planes, odd->modules)
            : fmt::format("{} bytes ({} planes)", odd->planes * plane_bytes, odd->planes);
    if (files_.size() > 1)
      found += fmt::format(", and the {} files have {} planes", files_.size(), planes_.size());
    return InputError("{}: has {}, expected {}; the detector has {} module(s)", odd->name, found,
                      expected, job.detector.modules());
  }

 private:
  const MapFiles& files_;
  std::vector<Plane> planes_;
  std::vector<std::size_t> modules_;
  std::size_t depth_ = 0;
  bool by_stage_ = false;
};

// Real gains are near 41 (100 in high gain), -1.4 and -0.11.
void judge_gains(CalibrationJob& job, const Levels& gain, const std::string& place) {
  const std::string found =
      fmt::format("{}: the median gains are {:.4g}, not near 41, -1.4 and -0.11 ADU/keV", place,
                  fmt::join(gain, ", "));
  if (std::isnan(gain[0]) || std::abs(gain[0]) > 1000) {
    job.doubt(found + ": these are no gains. Are gains and pedestals swapped?");
  } else if (std::abs(gain[0]) < std::abs(gain[1]) || std::abs(gain[1]) < std::abs(gain[2])) {
    job.doubt(found + ": they are reciprocal (keV/ADU), or in the wrong order");
  } else if (gain[0] < 0 || gain[1] > 0 || gain[2] > 0) {
    job.doubt(found + ": they must be signed, and negative in stages 1 and 2");
  } else if (gain[0] < 20 || gain[0] > 200) {
    job.note(fmt::format("Warning: {}.", found));
  }
}

void judge_pedestals(CalibrationJob& job, const Levels& level, const std::string& place) {
  const std::string found =
      fmt::format("{}: the median pedestals are {:.5g}, not near 2500, 13600 and 14100 ADU", place,
                  fmt::join(level, ", "));
  if (std::isnan(level[0])) {
    job.doubt(fmt::format("{}: there are no pedestals for stage 0", place));
  } else if (level[0] < 200 && level[1] < 0) {
    job.doubt(found + ". Are gains and pedestals swapped?");
  } else if (level[0] >= kMidScaleAdu) {
    job.doubt(found + ": maps must be in the order of the stages, G0, G1, G2");
  } else if (level[1] < kMidScaleAdu || level[2] < kMidScaleAdu) {
    job.doubt(found + ": a map of stage 0 stands in another stage's place");
  } else if (level[0] < 200) {
    job.note(fmt::format("Warning: {}.", found));
  } else if (level[1] > level[2]) {
    job.note(fmt::format("Warning: {}. Are stages 1 and 2 swapped?", found));
  }
}

// The levels of stages 1 and 2 are too near each other to show a swap, but names usually do.
void judge_name(CalibrationJob& job, const std::string& file, std::size_t stage) {
  const std::string name = std::filesystem::path(file).stem().string();
  std::vector<std::size_t> named;
  for (std::size_t at = 0; at + 1 < name.size(); ++at) {
    const bool is_tag = name[at] == 'G' || (name[at] == 'g' && (at == 0 || name[at - 1] == '_'));
    if (is_tag && name[at + 1] >= '0' && name[at + 1] <= '2' &&
        !(name[at + 2] >= '0' && name[at + 2] <= '9'))
      named.push_back(name[at + 1] - '0');
  }
  if (named.size() != 1 || named[0] == stage) return;
  job.doubt(
      fmt::format("{}: its name says stage {}, but it stands in the place of stage {}: maps "
                  "must be in the order of the stages, G0, G1, G2",
                  file, named[0], stage));
}

std::vector<float> as_floats(const std::vector<double>& values) {
  std::vector<float> floats(kPixels, NAN);
  std::transform(values.begin(), values.end(), floats.begin(),
                 [](double value) { return static_cast<float>(value); });
  return floats;
}

void take_pedestals(CalibrationJob& job, const PlaneStack& stack, std::size_t module,
                    Calibration& maps) {
  Levels levels{};
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    std::vector<double> pedestals, noise;
    if (stage < stack.depth()) {
      const PlaneStack::Plane& plane = stack.at(module, stack.plane_of(stage, job.high_gain));
      pedestals = plane.values();
      noise = plane.file->noise(plane.index);
      if (stack.depth() == 1 || stack.at(module, 0).file != stack.at(module, 1).file)
        judge_name(job, plane.file->name, stage);
    }
    levels[stage] = typical(pedestals);
    if (std::isnan(levels[stage])) pedestals.clear();  // Some tools write zeros for no measurement.
    maps.pedestal_adu[stage] = as_floats(pedestals);
    maps.noise_adu[stage] = as_floats(noise);
  }
  judge_pedestals(job, levels, stack.place_of(module));
  const PlaneStack::Plane& first = stack.at(module, 0);
  maps.mask = first.file->mask(first.index / stack.depth());
  maps.mask.resize(kPixels);
}

}  // namespace

void load_gains(CalibrationJob& job) {
  MapFiles files;
  for (const std::string& file : job.parameters.texts("calibration.gains"))
    files.push_back(formats::jungfrau::open_gains(file));
  PlaneStack stack(files);
  if (!stack.sort(job, {3, 4, 6}, is_stage_0_gain))
    throw stack.misfit(job, kPixels * sizeof(double), formats::jungfrau::kGainSizes);
  if (job.high_gain && stack.depth() == kStages) {
    throw InputError(
        "{}: has no HG0 plane, which the high gain of {} needs: that is a fourth plane",
        files.front()->name, job.data.name());
  }
  // Six planes are two modules, or one with its high-gain planes, whose HG0 is about 2.5 times G0.
  if (files.size() == 1 && files[0]->planes == 6 && files[0]->modules == 0 &&
      (stack.modules() == 2 || job.high_gain)) {
    const double ratio = typical(stack[kHighGainPlane].values()) / typical(stack[0].values());
    if (stack.modules() == 2 ? ratio > 2.1 : ratio < 1.2) {
      job.doubt(fmt::format("{}: its fourth plane is {:.2f} times its first, so it is for {}",
                            files[0]->name, ratio,
                            stack.modules() == 2 ? "one module with high gain, not for two"
                                                 : "two modules, not for one with high gain"));
    }
  }
  for (std::size_t index = 0; index < job.maps.size(); ++index) {
    const std::size_t module = job.detector.taken[index];
    Levels levels{};
    for (std::size_t stage = 0; stage < kStages; ++stage) {
      std::vector<double>& gains = job.maps[index].gain_adu_per_kev[stage];
      gains = stack.at(module, stack.plane_of(stage, job.high_gain)).values();
      levels[stage] = typical(gains);
    }
    judge_gains(job, levels, stack.place_of(module));
  }
}

bool load_pedestal_maps(CalibrationJob& job) {
  const Texts& names = job.parameters.texts("calibration.pedestals");
  MapFiles files;
  for (const std::string& name : names) {
    files.push_back(formats::jungfrau::open_pedestals(name));
    if (!files.back() == !files.front()) continue;
    throw InputError("{}: holds {}, but {} does not: give either maps or dark runs", name,
                     files.back() ? "a map" : "frames", names.front());
  }
  if (!files.front()) return false;
  PlaneStack stack(files);
  if (!stack.sort(job, {1, 2, 3, 4, 6}, is_stage_0_pedestal)) {
    throw stack.misfit(job, kPixels * sizeof(float),
                       "a plane of 2097152 bytes for each stage of each module");
  }
  for (const auto& file : files) {
    if (file->high_gain == !job.high_gain) {
      throw InputError("{}: its pedestals are for {} gain, unlike the frames of {}", file->name,
                       job.high_gain ? "normal" : "high", job.data.name());
    }
    job.compare_exposure(file->name, file->exposure_s, true);
  }
  if (job.high_gain && stack.depth() <= kStages && !files.front()->high_gain)
    job.note("The pedestals have no fourth plane, so their first is taken to be for high gain.");
  for (std::size_t index = 0; index < job.maps.size(); ++index)
    take_pedestals(job, stack, job.detector.taken[index], job.maps[index]);
  return true;
}

}  // namespace daqloop::testbench::jungfrau
