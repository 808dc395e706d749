#include "daqloop/host/transport.hpp"

#include <algorithm>

namespace daqloop::host {

void Landing::fill(ByteView payload) {
  size_bytes = 0;
  for (const MutableBytes part : parts) {
    const std::size_t count = std::min(part.size(), payload.size() - size_bytes);
    std::copy_n(payload.data() + size_bytes, count, part.data());
    size_bytes += count;
  }
}

}  // namespace daqloop::host
