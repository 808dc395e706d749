#include <fmt/format.h>

#include "daqloop/testbench/jungfrau/calibration_planes.hpp"

namespace daqloop::testbench::jungfrau {
namespace {

using Levels = std::array<double, kStages>;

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
      const PlaneStack::Plane& plane = stack.at(module, stack.plane_of(stage));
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
  const PlaneStack stack(job, files, PlaneStack::Content::gains);
  if (job.high_gain && stack.depth() == kStages) {
    throw InputError(
        "{}: has no HG0 plane, which the high gain of {} needs: that is a fourth plane",
        files.front()->name, job.data.name);
  }
  for (std::size_t index = 0; index < job.maps.size(); ++index) {
    const std::size_t module = job.detector.taken[index];
    Levels levels{};
    for (std::size_t stage = 0; stage < kStages; ++stage) {
      std::vector<double>& gains = job.maps[index].gain_adu_per_kev[stage];
      gains = stack.at(module, stack.plane_of(stage)).values();
      levels[stage] = typical(gains);
    }
    judge_gains(job, levels, stack.place_of(module));
  }
  stack.confirm();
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
  const PlaneStack stack(job, files, PlaneStack::Content::pedestals);
  for (const auto& file : files) {
    if (file->high_gain == !job.high_gain) {
      throw InputError("{}: its pedestals are for {} gain, unlike the frames of {}", file->name,
                       job.high_gain ? "normal" : "high", job.data.name);
    }
    job.compare_exposure(file->name, file->exposure_s, true);
  }
  if (job.high_gain && stack.depth() <= kStages && !files.front()->high_gain)
    job.note("The pedestals have no fourth plane, so their first is taken to be for high gain.");
  for (std::size_t index = 0; index < job.maps.size(); ++index)
    take_pedestals(job, stack, job.detector.taken[index], job.maps[index]);
  stack.confirm();
  return true;
}

}  // namespace daqloop::testbench::jungfrau
