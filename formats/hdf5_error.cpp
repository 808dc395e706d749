#include "daqloop/formats/hdf5_error.hpp"

#include <hdf5.h>

namespace daqloop::formats {

std::string last_hdf5_error() {
  std::string cause;
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  return cause;
}

}  // namespace daqloop::formats
