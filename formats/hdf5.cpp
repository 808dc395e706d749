#include "daqloop/formats/hdf5.hpp"

#include <hdf5.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "daqloop/core/files.hpp"
#include "daqloop/formats/hdf5_node.hpp"

namespace daqloop::formats {
namespace {

constexpr std::uint32_t kFormatVersion = 1;
constexpr std::size_t kCompressFromBytes = 16 << 10;
constexpr std::size_t kChunkBytes = 1 << 20;  // What a reader's default cache holds.

// Whole rows of the last dimensions, so that one decay or one image lies in one chunk.
std::vector<hsize_t> chunk_shape(std::vector<hsize_t> shape, std::size_t value_bytes) {
  hsize_t room = kChunkBytes / value_bytes;
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    *extent = std::min(*extent, room);
    room /= *extent;
  }
  return shape;
}

template <class Number>
void write_dataset(hid_t file, const Array& array, const std::vector<Number>& values) {
  const std::vector<hsize_t> shape(array.shape.begin(), array.shape.end());
  if (std::accumulate(shape.begin(), shape.end(), hsize_t{1}, std::multiplies()) != values.size()) {
    throw std::logic_error(array.path + " has another size than its shape");
  }
  const auto rank = static_cast<int>(shape.size());
  const Hdf5Handle space(check_hdf5(H5Screate_simple(rank, shape.data(), nullptr)));
  const Hdf5Handle creation(check_hdf5(H5Pcreate(H5P_DATASET_CREATE)));
  check_hdf5(H5Pset_obj_track_times(creation, false));  // So that equal data give equal files.
  if (values.size() * sizeof(Number) >= kCompressFromBytes) {
    check_hdf5(H5Pset_chunk(creation, rank, chunk_shape(shape, sizeof(Number)).data()));
    check_hdf5(H5Pset_shuffle(creation));
    check_hdf5(H5Pset_deflate(creation, 1));
  }
  const Hdf5Handle links(check_hdf5(H5Pcreate(H5P_LINK_CREATE)));
  check_hdf5(H5Pset_create_intermediate_group(links, 1));
  const hid_t type = hdf5_type<Number>();
  const Hdf5Node dataset(
      H5Dcreate2(file, array.path.c_str(), type, space, links, creation, H5P_DEFAULT));
  if (!values.empty())
    check_hdf5(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  if (!array.description.empty()) dataset.attribute("description", array.description);
  check_hdf5(H5Dflush(dataset));
}

// The file is built in memory and then written as plain bytes, so that a full disk never leaves
// HDF5 with a file that it cannot close.
std::string file_image(std::span<const Array> arrays) {
  const Hdf5Handle access(check_hdf5(H5Pcreate(H5P_FILE_ACCESS)));
  check_hdf5(H5Pset_fapl_core(access, kChunkBytes, false));
  // HDF5 first looks for the name on disk; nothing can exist below a device.
  const Hdf5Node file(H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, access));
  file.attribute("format_version", kFormatVersion);
  for (const Array& array : arrays) {
    std::visit([&](const auto& values) { write_dataset(file, array, values); }, array.values);
  }
  check_hdf5(H5Fflush(file, H5F_SCOPE_GLOBAL));
  const ssize_t size_bytes = H5Fget_file_image(file, nullptr, 0);
  check_hdf5(size_bytes);
  std::string image(size_bytes, '\0');
  check_hdf5(H5Fget_file_image(file, image.data(), image.size()));
  return image;
}

}  // namespace

std::string hdf5_image(const std::filesystem::path& path, std::span<const Array> arrays) {
  std::string image;
  writing_hdf5(path, [&] { image = file_image(arrays); });
  return image;
}

}  // namespace daqloop::formats
