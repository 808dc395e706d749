#include "daqloop/reference/optical/board_model.hpp"

#include <algorithm>
#include <utility>

namespace daqloop::reference::optical {
namespace {

constexpr std::uint16_t kMagic = 0xDA74;
constexpr std::uint64_t kLanes = 4;

}  // namespace

FramerModel::FramerModel(const BoardSettings& settings)
    : settings_(settings),
      pixel_bytes_(settings.pixel_bits / 8),
      frame_pixels_(std::uint64_t{settings.rows} * settings.columns),
      framing_(
          {kMagic, pixel_bytes_, settings.stream, settings.first_frame, settings.first_sequence}) {}

void FramerModel::take(ByteView cycle, bool dropped, std::vector<Bytes>& payloads) {
  const std::uint8_t flags = cycle[2 * kLanes];
  const bool is_valid = (flags & 1) != 0;
  const bool starts_frame = (flags & 2) != 0;
  const bool ends_line = (flags & 4) != 0;
  if (!is_valid) return;
  if (starts_frame) {
    if (is_open_) ++sync_errors_;
    close(payloads);
    is_open_ = is_sending_ = true;
    seen_pixels_ = sent_pixels_ = 0;
    ++frames_;
  }
  if (!is_open_) {
    ++stray_words_;
    return;
  }
  const std::uint64_t left_in_line = settings_.columns - seen_pixels_ % settings_.columns;
  if (ends_line != (left_in_line <= kLanes)) {
    ++sync_errors_;
    return close(payloads);
  }
  if (dropped) {
    overflowed_ = true;
    end_on_wire(payloads);
  }
  for (std::size_t lane = 0; lane < std::min(kLanes, left_in_line); ++lane, ++seen_pixels_) {
    if (is_sending_) send_pixel(cycle.subspan(2 * lane, pixel_bytes_), payloads);
  }
  if (seen_pixels_ == frame_pixels_) close(payloads);
}

void FramerModel::stop(std::vector<Bytes>& payloads) { close(payloads); }

void FramerModel::send_pixel(ByteView lane, std::vector<Bytes>& payloads) {
  for (const std::uint8_t byte : lane) body_.push_back(byte);
  if (++sent_pixels_ % settings_.pixels_per_datagram == 0)
    payloads.push_back(framing_.data(std::exchange(body_, {})));
}

void FramerModel::end_on_wire(std::vector<Bytes>& payloads) {
  if (!std::exchange(is_sending_, false)) return;
  if (!body_.empty()) payloads.push_back(framing_.data(std::exchange(body_, {})));
  payloads.push_back(framing_.end(frame_pixels_ - sent_pixels_));
  dropped_pixels_ += frame_pixels_ - sent_pixels_;
}

void FramerModel::close(std::vector<Bytes>& payloads) {
  end_on_wire(payloads);
  is_open_ = false;
}

std::uint64_t FramerModel::made_items(std::uint64_t /*fed*/) const {
  return frames_ * frame_pixels_;
}

std::vector<Counter> FramerModel::counters() const {
  return {{"SYNC_ERRORS", 0x240, sync_errors_}, {"STRAY_WORDS", 0x244, stray_words_}};
}

std::optional<Payload> FramerModel::read(ByteView payload) const { return framing_.read(payload); }

std::string FramerModel::name_of_byte(std::size_t offset) const {
  if (offset < Framing::kHeaderBytes) return Framing::name_of_byte(offset);
  return "pixel " + std::to_string((offset - Framing::kHeaderBytes) / pixel_bytes_);
}

}  // namespace daqloop::reference::optical
