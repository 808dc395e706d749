#pragma once
#include "daqloop/core/files.hpp"
#include "daqloop/formats/hdf5.hpp"

namespace daqloop::formats {

inline void write_hdf5(const std::filesystem::path& path, std::span<const Array> arrays) {
  write_file(path, hdf5_image(path, arrays));
}

}  // namespace daqloop::formats
