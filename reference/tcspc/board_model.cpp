#include "daqloop/reference/tcspc/board_model.hpp"

#include <utility>

namespace daqloop::reference::tcspc {
namespace {

constexpr std::size_t kReadingBytes = 3;
constexpr std::size_t kLanes = 5;
constexpr std::uint16_t kMagic = 0xDA71;

}  // namespace

CameraBoardModel::CameraBoardModel(const BoardSettings& settings)
    : settings_(settings),
      framing_(
          {kMagic, kReadingBytes, settings.stream, settings.first_frame, settings.first_sequence}),
      dropped_in_frame_(settings.unreported_drops) {}

void CameraBoardModel::take(ByteView cycle, bool dropped, std::vector<Bytes>& payloads) {
  const std::uint8_t valid_lanes = cycle[kLanes * kReadingBytes];
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if ((valid_lanes >> lane & 1) == 0) continue;
    if (dropped) {
      ++dropped_in_frame_;
      ++dropped_;
      continue;
    }
    // The bus has its lowest byte first, and the wire its highest.
    for (std::size_t byte = kReadingBytes; byte-- > 0;) {
      body_.push_back(cycle[lane * kReadingBytes + byte]);
    }
    if (++readings_in_frame_ == settings_.readings_per_frame) {
      end_frame(payloads);
    } else if (body_.size() == settings_.readings_per_datagram * kReadingBytes) {
      send_data(payloads);
    }
  }
}

void CameraBoardModel::stop(std::vector<Bytes>& payloads) {
  if (readings_in_frame_ > 0) end_frame(payloads);
}

void CameraBoardModel::send_data(std::vector<Bytes>& payloads) {
  payloads.push_back(framing_.data(body_));
  body_.clear();
}

void CameraBoardModel::end_frame(std::vector<Bytes>& payloads) {
  if (!body_.empty()) send_data(payloads);
  payloads.push_back(framing_.end(std::exchange(dropped_in_frame_, 0)));
  readings_in_frame_ = 0;
}

std::optional<Payload> CameraBoardModel::read(ByteView payload) const {
  return framing_.read(payload);
}

std::string CameraBoardModel::name_of_byte(std::size_t offset) const {
  if (offset < Framing::kHeaderBytes) return Framing::name_of_byte(offset);
  return "reading " + std::to_string((offset - Framing::kHeaderBytes) / kReadingBytes);
}

}  // namespace daqloop::reference::tcspc
