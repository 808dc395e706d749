#pragma once
#include <filesystem>
#include <span>

#include "daqloop/core/array.hpp"

namespace daqloop::formats {

/// The bytes of a file of these arrays, with a `format_version` attribute on the root. Throws
/// MachineError, which names `path`, on failure.
std::string hdf5_image(const std::filesystem::path& path, std::span<const Array> arrays);

}  // namespace daqloop::formats
