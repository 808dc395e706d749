#include "daqloop/reference/tcspc/board_model.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "daqloop/reference/big_endian.hpp"

namespace daqloop::reference::tcspc {
namespace {

constexpr std::size_t kHeaderBytes = 24;
constexpr std::size_t kReadingBytes = 3;
constexpr std::size_t kLanes = 5;
constexpr std::uint64_t kMagicAndVersion = 0xDA71'01;
constexpr std::uint8_t kData = 1;
constexpr std::uint8_t kEnd = 2;

}  // namespace

void CameraBoardModel::take(ByteView cycle, bool dropped, std::vector<Bytes>& payloads) {
  const std::uint8_t valid_lanes = cycle[kLanes * kReadingBytes];
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if ((valid_lanes >> lane & 1) == 0) continue;
    if (dropped) {
      ++dropped_in_frame_;
      ++dropped_;
      continue;
    }
    if (datagram_.empty()) datagram_ = header(kData, 0);
    // The bus has its lowest byte first, and the wire its highest.
    for (std::size_t byte = kReadingBytes; byte-- > 0;) {
      datagram_.push_back(cycle[lane * kReadingBytes + byte]);
    }
    if (++readings_in_frame_ == settings_.readings_per_frame) {
      end_frame(payloads);
    } else if (datagram_.size() == kHeaderBytes + settings_.readings_per_datagram * kReadingBytes) {
      send_data(payloads);
    }
  }
}

void CameraBoardModel::stop(std::vector<Bytes>& payloads) {
  if (readings_in_frame_ > 0) end_frame(payloads);
}

Bytes CameraBoardModel::header(std::uint8_t type, std::uint64_t dropped) const {
  Bytes bytes;
  append_big_endian(bytes, kMagicAndVersion, 3);
  append_big_endian(bytes, type, 1);
  append_big_endian(bytes, settings_.stream, 2);
  append_big_endian(bytes, 0, 2);
  append_big_endian(bytes, frame_, 4);
  append_big_endian(bytes, sequence_, 4);
  append_big_endian(bytes, readings_in_frame_, 4);
  append_big_endian(bytes, std::min<std::uint64_t>(dropped, UINT32_MAX), 4);
  return bytes;
}

void CameraBoardModel::send_data(std::vector<Bytes>& payloads) {
  payloads.push_back(std::exchange(datagram_, {}));
  ++sequence_;
}

void CameraBoardModel::end_frame(std::vector<Bytes>& payloads) {
  if (!datagram_.empty()) send_data(payloads);
  payloads.push_back(header(kEnd, std::exchange(dropped_in_frame_, 0)));
  readings_in_frame_ = 0;
  ++frame_;
}

std::optional<Payload> CameraBoardModel::read(ByteView payload) const {
  if (payload.size() < kHeaderBytes || read_big_endian(payload, 0, 3) != kMagicAndVersion ||
      read_big_endian(payload, 4, 2) != settings_.stream) {
    return std::nullopt;
  }
  const ByteView body = payload.subspan(kHeaderBytes);
  if (payload[3] != (body.empty() ? kEnd : kData) || body.size() % kReadingBytes != 0) return {};
  return Payload{.is_end = body.empty(),
                 .frame = static_cast<std::uint32_t>(read_big_endian(payload, 8, 4)),
                 .sequence = static_cast<std::uint32_t>(read_big_endian(payload, 12, 4)),
                 .offset_items = read_big_endian(payload, 16, 4),
                 .dropped_items = read_big_endian(payload, 20, 4),
                 .items = body.size() / kReadingBytes,
                 .body = body};
}

std::string CameraBoardModel::name_of_byte(std::size_t offset) const {
  constexpr std::array<std::pair<std::size_t, const char*>, 9> kFieldEnds{{{2, "magic"},
                                                                           {3, "version"},
                                                                           {4, "type"},
                                                                           {6, "stream"},
                                                                           {8, "reserved"},
                                                                           {12, "frame"},
                                                                           {16, "sequence"},
                                                                           {20, "offset"},
                                                                           {24, "dropped"}}};
  for (const auto& [end, name] : kFieldEnds) {
    if (offset < end) return std::string("header field ") + name;
  }
  return "reading " + std::to_string((offset - kHeaderBytes) / kReadingBytes);
}

}  // namespace daqloop::reference::tcspc
