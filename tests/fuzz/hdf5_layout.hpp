#pragma once
#include <filesystem>
#include <string_view>

namespace daqloop::fuzz {

/// Has the HDF5 library write a sound file of any layout, since damaged bytes would test that
/// library and not us. Each line is "PATH TYPE STORAGE UNITS VALUE SIZE...". TYPE is a digit;
/// STORAGE is 0 to 3 for plain, chunked, unwritten and half written; UNITS is "-" for none.
std::filesystem::path saved_as_hdf5(const std::filesystem::path& file, std::string_view layout);

}  // namespace daqloop::fuzz
