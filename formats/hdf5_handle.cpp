#include "daqloop/formats/hdf5_handle.hpp"

#include <hdf5.h>

#include <type_traits>
#include <utility>

namespace daqloop::formats {

static_assert(std::is_same_v<hid_t, std::int64_t>);

int Hdf5Handle::close() { return id_ < 0 ? 0 : H5Idec_ref(std::exchange(id_, -1)); }

}  // namespace daqloop::formats
