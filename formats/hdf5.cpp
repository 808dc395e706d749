#include "daqloop/formats/hdf5.hpp"

#include <hdf5.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/formats/hdf5_error.hpp"
#include "daqloop/formats/hdf5_handle.hpp"

namespace daqloop::formats {
namespace {

constexpr std::uint32_t kFormatVersion = 1;
constexpr std::size_t kCompressFromBytes = 16 << 10;
constexpr std::size_t kChunkBytes = 1 << 20;  // What a reader's default cache holds.

struct Failure {
  std::string cause;
};

std::int64_t check(std::int64_t status) {
  if (status < 0) throw Failure{last_hdf5_error()};
  return status;
}

hid_t type_of(const std::uint8_t*) { return H5T_NATIVE_UINT8; }
hid_t type_of(const std::uint32_t*) { return H5T_NATIVE_UINT32; }
hid_t type_of(const std::uint64_t*) { return H5T_NATIVE_UINT64; }
hid_t type_of(const double*) { return H5T_NATIVE_DOUBLE; }

void write_attribute(hid_t object, const char* name, hid_t type, const void* value) {
  const Hdf5Handle space(check(H5Screate(H5S_SCALAR)));
  const Hdf5Handle attribute(
      check(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT)));
  check(H5Awrite(attribute, type, value));
}

void write_description(hid_t dataset, const std::string& text) {
  const Hdf5Handle type(check(H5Tcopy(H5T_C_S1)));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  const char* letters = text.c_str();
  write_attribute(dataset, "description", type, &letters);
}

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
  const Hdf5Handle space(check(H5Screate_simple(rank, shape.data(), nullptr)));
  const Hdf5Handle creation(check(H5Pcreate(H5P_DATASET_CREATE)));
  check(H5Pset_obj_track_times(creation, false));  // So that equal data give equal files.
  if (values.size() * sizeof(Number) >= kCompressFromBytes) {
    check(H5Pset_chunk(creation, rank, chunk_shape(shape, sizeof(Number)).data()));
    check(H5Pset_shuffle(creation));
    check(H5Pset_deflate(creation, 1));
  }
  const Hdf5Handle links(check(H5Pcreate(H5P_LINK_CREATE)));
  check(H5Pset_create_intermediate_group(links, 1));
  const hid_t type = type_of(values.data());
  Hdf5Handle dataset(
      check(H5Dcreate2(file, array.path.c_str(), type, space, links, creation, H5P_DEFAULT)));
  if (!values.empty()) check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  if (!array.description.empty()) write_description(dataset, array.description);
  check(dataset.close());
}

// The file is built in memory and then written as plain bytes, so that a full disk never leaves
// HDF5 with a file that it cannot close.
std::string file_image(std::span<const Array> arrays) {
  const Hdf5Handle access(check(H5Pcreate(H5P_FILE_ACCESS)));
  check(H5Pset_fapl_core(access, kChunkBytes, false));
  // HDF5 first looks for the name on disk; nothing can exist below a device.
  const Hdf5Handle file(check(H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, access)));
  write_attribute(file, "format_version", H5T_NATIVE_UINT32, &kFormatVersion);
  for (const Array& array : arrays) {
    std::visit([&](const auto& values) { write_dataset(file, array, values); }, array.values);
  }
  check(H5Fflush(file, H5F_SCOPE_GLOBAL));
  const ssize_t size_bytes = H5Fget_file_image(file, nullptr, 0);
  check(size_bytes);
  std::string image(size_bytes, '\0');
  check(H5Fget_file_image(file, image.data(), image.size()));
  return image;
}

}  // namespace

void write_hdf5(const std::filesystem::path& path, std::span<const Array> arrays) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  try {
    write_file(path, file_image(arrays));
  } catch (const Failure& failure) {
    throw MachineError("{}: cannot write: HDF5 says '{}'", path.string(), failure.cause);
  }
}

}  // namespace daqloop::formats
