#include "daqloop/testbench/live/control.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace daqloop::testbench {
namespace {

constexpr std::array<std::uint8_t, 8> kMagicAndVersion{'d', 'a', 'q', 'l', 'o', 'o', 'p', 1};
static_assert(std::endian::native == std::endian::little);
static_assert(kMagicAndVersion.size() + sizeof(Control) == Control::kBytes);

}  // namespace

Bytes Control::encode() const {
  Bytes payload(kBytes);
  std::ranges::copy(kMagicAndVersion, payload.begin());
  std::memcpy(&payload[kMagicAndVersion.size()], this, sizeof *this);
  return payload;
}

std::optional<Control> Control::decode(ByteView payload) {
  if (payload.size() != kBytes ||
      !std::ranges::equal(payload.first(kMagicAndVersion.size()), kMagicAndVersion)) {
    return std::nullopt;
  }
  Control control;
  std::memcpy(&control, &payload[kMagicAndVersion.size()], sizeof control);
  return control;
}

}  // namespace daqloop::testbench
