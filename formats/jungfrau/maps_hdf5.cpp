#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>

#include "daqloop/core/error.hpp"
#include "daqloop/core/jungfrau/settings.hpp"
#include "daqloop/formats/hdf5_error.hpp"
#include "daqloop/formats/hdf5_handle.hpp"
#include "daqloop/formats/jungfrau/maps.hpp"

namespace daqloop::formats::jungfrau {
namespace {

using Shape = std::vector<hsize_t>;
const std::string kOwnGroup = "/entry/instrument/detector/calibration/";

// jungfrau_utils has [plane][rows of all modules][columns], and daqloop
// [module][stage][row][column].
class Hdf5Maps : public MapFile {
 public:
  explicit Hdf5Maps(const std::string& file)
      : root_(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)) {
    name = file;
    if (root_ < 0) throw InputError("{}: cannot open: HDF5 says '{}'", name, last_hdf5_error());
    is_own_ = !shape(kOwnGroup + "pedestal_adu").empty();
    values_ = is_own_ ? kOwnGroup + "pedestal_adu" : "/gains";
    shape_ = shape(values_);
    if (shape_.empty())
      throw InputError("{}: has neither /gains nor {}pedestal_adu", name, kOwnGroup);
    if (is_own_ && shape_ == Shape{shape_[0], kStages, kRows, kColumns}) {
      modules = shape_[0];
      planes = modules * kStages;
      if (const double flag = number("/entry/processing/high_gain"); !std::isnan(flag))
        high_gain = flag != 0;
      exposure_s = number("/entry/instrument/detector/count_time") /
                   number("/entry/processing/frames_per_image");
    } else if (!is_own_ && shape_.size() == 3 && shape_[0] <= 6 && shape_[1] % kRows == 0 &&
               shape_[2] % kColumns == 0) {
      modules = shape_[1] / kRows * (shape_[2] / kColumns);
      planes = modules * shape_[0];
    }
    if (planes == 0 || modules > kMostModules) {
      throw InputError("{}: {} has the shape {}, expected {}", name, values_,
                       fmt::join(shape_, " x "),
                       is_own_ ? "modules x 3 x 512 x 1024" : "3, 4 or 6 x (512 x modules) x 1024");
    }
  }

  std::vector<double> plane(std::size_t index) override { return read(values_, corner(index)); }

  std::vector<double> noise(std::size_t index) override {
    const std::string dataset = is_own_ ? kOwnGroup + "noise_adu" : "/gainsRMS";
    return shape(dataset) == shape_ ? read(dataset, corner(index)) : std::vector<double>();
  }

  std::vector<std::uint8_t> mask(std::size_t module) override {
    const std::string dataset = is_own_ ? kOwnGroup + "mask" : "/pixel_mask";
    const Shape found = shape(dataset);
    if (found.empty()) return {};
    const auto without_stage = [&](Shape all) {
      all.erase(all.begin() + (is_own_ ? 1 : 0));
      return all;
    };
    if (found != without_stage(shape_)) {
      throw InputError("{}: {} has the shape {}, expected {}", name, dataset,
                       fmt::join(found, " x "), fmt::join(without_stage(shape_), " x "));
    }
    std::vector<std::uint8_t> bits;
    for (const double value : read(dataset, without_stage(corner(module * planes / modules)))) {
      const bool keeps_cause = is_own_ && value > 0 && value < 256;
      bits.push_back(keeps_cause ? static_cast<std::uint8_t>(value) : value != 0 ? kDead : 0);
    }
    return bits;
  }

 private:
  // Empty if there is no such dataset.
  [[nodiscard]] Shape shape(const std::string& dataset) const {
    const Hdf5Handle space(H5Dget_space(Hdf5Handle(H5Dopen2(root_, dataset.c_str(), H5P_DEFAULT))));
    Shape found(std::max(H5Sget_simple_extent_ndims(space), 0));
    if (!found.empty()) H5Sget_simple_extent_dims(space, found.data(), nullptr);
    return found;
  }

  // NaN if there is no such number.
  [[nodiscard]] double number(const char* path) const {
    const Hdf5Handle dataset(H5Dopen2(root_, path, H5P_DEFAULT));
    double value = NAN;
    if (H5Sget_simple_extent_npoints(Hdf5Handle(H5Dget_space(dataset))) == 1)
      H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value);
    return value;
  }

  [[nodiscard]] Shape corner(std::size_t index) const {
    const std::size_t module = index / (planes / modules), stage = index % (planes / modules);
    if (is_own_) return {module, stage, 0, 0};
    const std::size_t down = shape_[1] / kRows;
    return {stage, module % down * kRows, module / down * kColumns};
  }

  [[nodiscard]] std::vector<double> read(const std::string& path, const Shape& start) const {
    Shape extent(start.size() - 2, 1);
    extent.insert(extent.end(), {kRows, kColumns});
    const Hdf5Handle dataset(H5Dopen2(root_, path.c_str(), H5P_DEFAULT));
    const Hdf5Handle space(H5Dget_space(dataset));
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr);
    const Hdf5Handle memory(
        H5Screate_simple(static_cast<int>(extent.size()), extent.data(), nullptr));
    std::vector<double> values(kPixels);
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values.data()) < 0)
      throw InputError("{}: cannot read {}: HDF5 says '{}'", name, path, last_hdf5_error());
    return values;
  }

  Hdf5Handle root_;
  bool is_own_ = false;
  std::string values_;
  Shape shape_;
};

}  // namespace

std::unique_ptr<MapFile> open_hdf5_maps(const std::filesystem::path& file) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return std::make_unique<Hdf5Maps>(file.string());
}

}  // namespace daqloop::formats::jungfrau
