#include "fuzz/hdf5_layout.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "daqloop/formats/hdf5_handle.hpp"

namespace daqloop::fuzz {
namespace {

using Id = formats::Hdf5Handle;

void add_units(hid_t dataset, const std::string& units, bool is_variable) {
  const Id type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, is_variable ? H5T_VARIABLE : units.size());
  const char* letters = units.c_str();
  H5Awrite(Id(H5Acreate2(dataset, "units", type, Id(H5Screate(H5S_SCALAR)), 0, 0)), type,
           is_variable ? static_cast<const void*>(&letters) : letters);
}

void add_dataset(hid_t root, std::istream& line) {
  constexpr double kMostWritten = 500;
  const std::array types{H5T_STD_I16LE, H5T_STD_U16BE, H5T_IEEE_F64LE, H5T_IEEE_F32BE,
                         H5T_STD_U64LE, H5T_STD_U8LE,  H5T_C_S1,       H5T_STD_B8LE};
  std::string path, units, written_value;
  std::size_t type = 0, storage = 0;
  if (!(line >> path >> type >> storage >> units >> written_value)) return;
  std::vector<hsize_t> shape;
  double count = 1;
  for (std::uint32_t size = 0; shape.size() < 5 && line >> size; count *= size)
    shape.push_back(size);
  const double value = std::strtod(written_value.c_str(), nullptr);
  const int rank = static_cast<int>(shape.size());
  const Id creation(H5Pcreate(H5P_DATASET_CREATE)), links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(links, 1);
  H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &value);
  const std::vector<hsize_t> chunk(shape.size(), 2), origin(shape.size(), 0);
  if (storage % 2 == 1 && count <= kMostWritten) H5Pset_chunk(creation, rank, chunk.data());
  const Id space(H5Screate_simple(rank, shape.data(), nullptr));
  const Id dataset(H5Dcreate2(root, path.c_str(), types[type % types.size()], space, links,
                              type % types.size() < 6 ? hid_t{creation} : H5P_DEFAULT, 0));
  if (units != "-") add_units(dataset, units, type >= types.size());
  if (storage % 4 == 2 || count > kMostWritten) return;
  if (storage % 4 == 3 && rank > 0) {
    shape[0] /= 2;
    H5Sselect_hyperslab(space, H5S_SELECT_SET, origin.data(), nullptr, shape.data(), nullptr);
  }
  const std::vector<double> values(static_cast<std::size_t>(count) + 1, value);
  H5Dwrite(dataset, H5T_NATIVE_DOUBLE, space, space, H5P_DEFAULT, values.data());
}

}  // namespace

std::filesystem::path saved_as_hdf5(const std::filesystem::path& file, std::string_view layout) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Id root(H5Fcreate(file.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  std::istringstream lines{std::string(layout)};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    add_dataset(root, words);
  }
  return file;
}

}  // namespace daqloop::fuzz
