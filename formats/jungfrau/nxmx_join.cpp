#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <map>

#include "daqloop/core/error.hpp"
#include "daqloop/formats/jungfrau/nxmx_layout.hpp"

namespace daqloop::formats::jungfrau {
namespace {

using namespace nxmx;
namespace fs = std::filesystem;

// What must be the same in all parts.
constexpr std::array kShared{"/entry/start_time",
                             "/entry/processing/unit",
                             "/entry/processing/photon_energy_kev",
                             "/entry/processing/high_gain",
                             "/entry/processing/frames_per_image",
                             "/entry/processing/tracking_frames",
                             "/entry/processing/double_pixels",
                             "/entry/processing/module_grid",
                             "/entry/processing/module_gap",
                             "/entry/instrument/beam/incident_wavelength",
                             "/entry/instrument/detector/bit_depth_image",
                             "/entry/instrument/detector/distance",
                             "/entry/instrument/detector/beam_center_x",
                             "/entry/instrument/detector/beam_center_y"};
constexpr const char* kTaken = "/entry/processing/modules_taken";

struct Part {
  fs::path path;
  Hdf5Node file;
  std::map<std::string, std::string> shared;
  Detector detector;
  Hdf5Shape shape;
  Hdf5Shape tile;

  [[nodiscard]] Hdf5Block block_of(std::size_t module) const {
    const std::uint64_t row = detector.row_of(module) * tile[1];
    const std::uint64_t column = detector.column_of(module) * tile[2];
    return {{0, row, column},
            {shape[0], std::min(tile[1], shape[1] - row), std::min(tile[2], shape[2] - column)}};
  }
};

Part open_part(const fs::path& path) {
  open_input(path);
  try {
    Part part{path, Hdf5Node::open_to_read(path)};
    for (const char* field : kShared) part.shared[field] = part.file.open(field).text();
    const Hdf5Node data = part.file.open(kData);
    part.shape = data.shape();
    part.tile = data.chunk_shape();
    part.shared["the data's shape"] = fmt::format("{}", fmt::join(part.shape, " x "));
    part.shared["the calibration"] = part.file.has(kCalibration) ? "stored" : "absent";
    const std::vector<double> grid = part.file.open(kProcessing).open("module_grid").numbers();
    const std::vector<double> taken = part.file.open(kTaken).numbers();
    if (grid.size() != 2 || part.shape.size() != 3 || taken.empty() ||
        !(grid[0] >= 1 && taken.back() < grid[0] * grid[1])) {
      throw Hdf5Failure("its modules do not fit its data");
    }
    part.detector = {.module_rows = static_cast<std::size_t>(grid[0]),
                     .module_columns = static_cast<std::size_t>(grid[1]),
                     .taken = {taken.begin(), taken.end()}};
    return part;
  } catch (const Hdf5Failure& failure) {
    throw InputError("{}: is not one process's NXmx file: {}", path.string(), failure.what());
  }
}

// Returns the modules of all parts.
Hdf5Shape check_together(const std::vector<Part>& parts) {
  std::map<std::size_t, const Part*> owners;
  for (const Part& part : parts) {
    for (const auto& [what, value] : part.shared) {
      if (const std::string& first = parts[0].shared.at(what); value != first) {
        throw InputError("{}: {} is {}, but in {} it is {}", part.path.string(), what, value,
                         parts[0].path.string(), first);
      }
    }
    for (const std::size_t module : part.detector.taken) {
      if (const auto [owner, is_new] = owners.emplace(module, &part); !is_new) {
        throw InputError("{}: module {} is also in {}", part.path.string(), module,
                         owner->second->path.string());
      }
    }
  }
  Hdf5Shape modules;
  for (const auto& [module, owner] : owners) modules.push_back(module);
  return modules;
}

// Calls merge(image, joined value, part's value) for all of a column, in bounded memory.
template <class Number, class Merge>
void merge_column(const Hdf5Node& output, const Part& part, const char* name, Merge merge) {
  const Hdf5Node to = output.open(kImages).open(name);
  const Hdf5Node from = part.file.open(kImages).open(name);
  const Hdf5Shape shape = to.shape();
  if (from.shape() != shape) throw InputError("{}: {} has a wrong shape", part.path.string(), name);
  const std::size_t width = shape.size() > 1 ? shape[1] : 1;
  Hdf5Block block{Hdf5Shape(shape.size()), shape};
  for (; block.start[0] < shape[0]; block.start[0] += block.size[0]) {
    block.size[0] = std::min(16 * kImagesPerChunk, shape[0] - block.start[0]);
    std::vector<Number> joined(block.size[0] * width);
    std::vector<Number> added(joined.size());
    to.read(block, joined.data());
    from.read(block, added.data());
    for (std::size_t at = 0; at < joined.size(); ++at) {
      joined[at] = merge(block.start[0] + at / width, joined[at], added[at]);
    }
    to.write(block, joined.data());
  }
}

void merge_images(const Hdf5Node& output, const Part& part, const Part& first) {
  for (std::size_t index = 0; index < kImageColumns.size(); ++index) {
    const char* name = kImageColumns[index];
    merge_column<std::uint64_t>(
        output, part, name, [&](std::uint64_t image, std::uint64_t joined, std::uint64_t added) {
          if (index < 2 && added != joined) {
            throw InputError("{}: image {}: {} is {}, but in {} it is {}", part.path.string(),
                             image, name, added, first.path.string(), joined);
          }
          return joined != 0 ? joined : added;  // Zero in a part that got none of the frame.
        });
  }
  for (const char* name : kModuleColumns) {
    merge_column<std::int32_t>(output, part, name,
                               [](std::uint64_t, std::int32_t joined, std::int32_t added) {
                                 return joined != kNotCounted ? joined : added;
                               });
  }
}

// Maps are copied, so that the joined file serves as a pedestal file without its parts.
void copy_maps(const Hdf5Node& output, const Part& part) {
  const auto copy = [&](const std::string& path, const Hdf5Shape& start) {
    output.open(path).copy_chunk(start, part.file.open(path));
  };
  const std::string calibration = kCalibration;
  for (const std::size_t module : part.detector.taken) {
    const Hdf5Shape start = part.block_of(module).start;
    copy(kPixelMask, {start[1], start[2]});
    if (!part.file.has(calibration)) continue;
    copy(calibration + "/mask", {module, 0, 0});
    for (std::size_t stage = 0; stage < kStages; ++stage) {
      copy(calibration + "/pedestal_adu", {module, stage, 0, 0});
      copy(calibration + "/noise_adu", {module, stage, 0, 0});
    }
  }
}

std::vector<Hdf5Source> sources_of(const std::vector<Part>& parts, const fs::path& file) {
  std::vector<Hdf5Source> sources;
  for (const Part& part : parts) {
    if (part.shape[0] == 0) break;
    const fs::path name = fs::relative(part.path, fs::absolute(file).parent_path());
    for (const std::size_t module : part.detector.taken) {
      sources.push_back({name, part.block_of(module)});
    }
  }
  return sources;
}

}  // namespace

void join_nxmx(const std::vector<fs::path>& parts, const fs::path& file) {
  if (parts.empty()) throw InputError("{}: there are no parts to join", file.string());
  std::vector<Part> opened;
  for (const fs::path& path : parts) {
    opened.push_back(open_part(path));
    std::error_code absent;
    if (fs::equivalent(path, file, absent)) {
      throw InputError("{}: cannot be a part of itself", file.string());
    }
  }
  const Hdf5Shape modules = check_together(opened);
  writing_hdf5(file, [&] {
    Hdf5Output output(file);
    start_entry(output);
    for (const char* name : {"definition", "start_time", "end_time_estimated", "sample", "source",
                             "instrument", "processing", "images"}) {
      output.add_copy(std::string("/entry/") + name, opened[0].file);
    }
    check_hdf5(H5Ldelete(output, kTaken, H5P_DEFAULT));
    output.add_field(kTaken, modules);
    for (const Part& part : std::span(opened).subspan(1)) {
      merge_images(output, part, opened[0]);
      copy_maps(output, part);
    }
    output.add_virtual(kData, opened[0].file.open(kData), sources_of(opened, file));
    label_data(output);
    output.commit();
  });
}

}  // namespace daqloop::formats::jungfrau
