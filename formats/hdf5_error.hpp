#pragma once
#include <string>

namespace daqloop::formats {

/// The innermost cause of the HDF5 call that has just failed. Any other HDF5 call clears it.
std::string last_hdf5_error();

}  // namespace daqloop::formats
