#include "daqloop/reference/framing.hpp"

#include <algorithm>
#include <utility>

#include "daqloop/reference/big_endian.hpp"

namespace daqloop::reference {
namespace {

constexpr std::uint8_t kVersion = 1;
constexpr std::uint8_t kData = 1;
constexpr std::uint8_t kEnd = 2;

}  // namespace

Bytes Framing::header(std::uint8_t type, std::uint64_t dropped_items) const {
  Bytes bytes;
  append_big_endian(bytes, settings_.magic, 2);
  append_big_endian(bytes, kVersion, 1);
  append_big_endian(bytes, type, 1);
  append_big_endian(bytes, settings_.stream, 2);
  append_big_endian(bytes, 0, 2);
  append_big_endian(bytes, frame_, 4);
  append_big_endian(bytes, sequence_, 4);
  append_big_endian(bytes, offset_items_, 4);
  append_big_endian(bytes, std::min<std::uint64_t>(dropped_items, UINT32_MAX), 4);
  return bytes;
}

Bytes Framing::data(ByteView body) {
  Bytes bytes = header(kData, 0);
  bytes.insert(bytes.end(), body.begin(), body.end());
  ++sequence_;
  offset_items_ += body.size() / settings_.item_bytes;
  return bytes;
}

Bytes Framing::end(std::uint64_t dropped_items) {
  Bytes bytes = header(kEnd, dropped_items);
  ++frame_;
  offset_items_ = 0;
  return bytes;
}

std::optional<Payload> Framing::read(ByteView payload) const {
  if (payload.size() < kHeaderBytes || read_big_endian(payload, 0, 2) != settings_.magic ||
      payload[2] != kVersion || read_big_endian(payload, 4, 2) != settings_.stream) {
    return std::nullopt;
  }
  const ByteView body = payload.subspan(kHeaderBytes);
  if (payload[3] != (body.empty() ? kEnd : kData) || body.size() % settings_.item_bytes != 0) {
    return std::nullopt;
  }
  return Payload{.is_end = body.empty(),
                 .frame = static_cast<std::uint32_t>(read_big_endian(payload, 8, 4)),
                 .sequence = static_cast<std::uint32_t>(read_big_endian(payload, 12, 4)),
                 .offset_items = read_big_endian(payload, 16, 4),
                 .dropped_items = read_big_endian(payload, 20, 4),
                 .items = body.size() / settings_.item_bytes,
                 .body = body};
}

std::string Framing::name_of_byte(std::size_t offset) {
  using Field = std::pair<std::size_t, const char*>;  // With the offset of the next.
  for (const auto& [next, name] :
       {Field{2, "magic"}, Field{3, "version"}, Field{4, "type"}, Field{6, "stream"},
        Field{8, "reserved"}, Field{12, "frame"}, Field{16, "sequence"}, Field{20, "offset"}}) {
    if (offset < next) return std::string("header field ") + name;
  }
  return "header field dropped";
}

}  // namespace daqloop::reference
