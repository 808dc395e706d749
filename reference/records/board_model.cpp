#include "daqloop/reference/records/board_model.hpp"

#include <algorithm>

#include "daqloop/core/error.hpp"

namespace daqloop::reference::records {
namespace {

constexpr std::uint16_t kMagic = 0xDA75;

}  // namespace

ShellModel::ShellModel(const ShellSettings& settings, Core core)
    : settings_(settings),
      core_(std::move(core)),
      framing_({kMagic, settings.record_bytes, settings.stream, settings.first_frame,
                settings.first_sequence}),
      frame_(settings.first_frame) {}

void ShellModel::take(ByteView cycle, bool /*dropped*/, std::vector<Bytes>& payloads) {
  core_.take(cycle, fresh_);
  if (!fresh_.empty()) collect(payloads);
}

void ShellModel::stop(std::vector<Bytes>& payloads) {
  core_.stop(fresh_);
  collect(payloads);
  stopped_ = true;
  if (unsent_.empty() && in_frame_ > 0) end_frame(0, payloads);
  if (!unsent_.empty() && !settings_.follows_board) send(unsent(), payloads);
}

void ShellModel::collect(std::vector<Bytes>& payloads) {
  if (fresh_.size() % settings_.record_bytes != 0) {
    throw InputError("the chain's reference gave {} bytes at once, and a record has {}",
                     fresh_.size(), settings_.record_bytes);
  }
  unsent_.insert(unsent_.end(), fresh_.begin(), fresh_.end());
  fresh_.clear();
  while (!settings_.follows_board && unsent() >= room()) send(room(), payloads);
}

std::uint64_t ShellModel::room() const {
  return std::min(settings_.records_per_datagram, settings_.records_per_frame - in_frame_);
}

bool ShellModel::owes_data() const { return unsent() > (stopped_ ? 0 : room()); }

std::string ShellModel::follow(const Payload& sent, std::vector<Bytes>& payloads) {
  const std::uint64_t records = sent.is_end ? sent.dropped_items : sent.items;
  if (records > unsent()) {
    return fmt::format("it {} {} records from record {} on, where the reference has {}",
                       sent.is_end ? "gives up" : "holds", records, passed_, unsent());
  }
  if (records == 0) {
    return fmt::format("an end of frame with no gap, after {} of {} records and with {} unsent",
                       in_frame_, settings_.records_per_frame, unsent());
  }
  if (sent.is_end) {
    pass(records);
    dropped_ += records;
    end_frame(records, payloads);
    return {};
  }
  if (records > room())
    return fmt::format("it holds {} records, with room for {}", records, room());
  if (was_short_) return "the datagram before it was not full, and no end of frame followed";
  send(records, payloads);
  return {};
}

Bytes ShellModel::pass(std::uint64_t records) {
  const auto end = unsent_.begin() + static_cast<std::ptrdiff_t>(records * settings_.record_bytes);
  Bytes bytes(unsent_.begin(), end);
  unsent_.erase(unsent_.begin(), end);
  passed_ += records;
  return bytes;
}

void ShellModel::send(std::uint64_t records, std::vector<Bytes>& payloads) {
  if (in_frame_ == 0) starts_[frame_] = passed_;
  datagram_start_ = passed_;
  was_short_ = records < room();
  payloads.push_back(framing_.data(pass(records)));
  in_frame_ += records;
  if (in_frame_ == settings_.records_per_frame || (stopped_ && unsent_.empty()))
    end_frame(0, payloads);
}

void ShellModel::end_frame(std::uint64_t dropped, std::vector<Bytes>& payloads) {
  payloads.push_back(framing_.end(dropped));
  ++frame_;
  in_frame_ = 0;
  was_short_ = false;
}

std::optional<std::uint64_t> ShellModel::take_start_of(std::uint32_t frame) {
  const auto start = starts_.extract(frame);
  return start ? std::optional(start.mapped()) : std::nullopt;
}

// A board that is followed is compared with each datagram as soon as that is made.
std::string ShellModel::name_of_byte(std::size_t offset) const {
  if (offset < Framing::kHeaderBytes) return Framing::name_of_byte(offset);
  const std::size_t in_body = offset - Framing::kHeaderBytes;
  return fmt::format("record {}, its byte {}", datagram_start_ + in_body / settings_.record_bytes,
                     in_body % settings_.record_bytes);
}

}  // namespace daqloop::reference::records
