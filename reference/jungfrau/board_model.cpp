#include "daqloop/reference/jungfrau/board_model.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace daqloop::reference::jungfrau {
namespace {

using daqloop::jungfrau::kColumns;

constexpr std::size_t kGroupSamples = 256;
constexpr std::size_t kHeaderBytes = 48;
constexpr std::size_t kPacketWords = 4 * kColumns;

struct HeaderField {
  const char* name;
  std::size_t bytes;
};
constexpr HeaderField kHeader[] = {{"frame number", 8}, {"exposure", 4}, {"packet number", 4},
                                   {"bunch id", 8},     {"time", 8},     {"module id", 2},
                                   {"row", 2},          {"column", 2},   {"reserved", 2},
                                   {"DAQ info", 4},     {"reserved", 2}, {"detector type", 1},
                                   {"version", 1}};

std::uint64_t little_endian(ByteView bytes, std::size_t offset, std::size_t count) {
  std::uint64_t value = 0;
  while (count-- > 0) value = value * 256 + bytes[offset + count];
  return value;
}

}  // namespace

std::string name_of_byte(std::size_t packet, std::size_t offset) {
  for (const auto& [name, bytes] : kHeader) {
    if (offset < bytes) return name;
    offset -= bytes;
  }
  return fmt::format("row {}, column {}", 4 * packet + offset / 2 / kColumns,
                     offset / 2 % kColumns);
}

std::vector<Datagram> ModuleModel::play(ByteView stimulus,
                                        std::span<const std::uint64_t> dropped_cycles) {
  std::vector<Datagram> datagrams;
  group_starts_.clear();
  for (std::size_t cycle = 0; cycle < stimulus.size() / kCycleBytes; ++cycle) {
    cycle_in_play_ = cycle;
    take(stimulus.subspan(cycle * kCycleBytes, kCycleBytes),
         std::binary_search(dropped_cycles.begin(), dropped_cycles.end(), cycle), datagrams);
  }
  return datagrams;
}

void ModuleModel::take(ByteView cycle, bool dropped, std::vector<Datagram>& datagrams) {
  Pins& newest = awaiting_adc_.emplace_back();
  std::copy_n(cycle.begin(), newest.bytes.size(), newest.bytes.begin());
  newest.dropped = dropped;
  if (awaiting_adc_.size() <= settings_.adc_latency_cycles) return;

  const Pins& pins = awaiting_adc_.front();
  const int flags = pins.bytes[64] % 4;
  if (flags == 3) start_frame(pins);
  if (flags % 2 == 1) take_sample(pins, cycle, datagrams);
  awaiting_adc_.pop_front();
  ++cycle_;
}

void ModuleModel::abandon_frame() {
  if (!is_in_frame()) return;
  const bool last_was_dropped = sample_ % kGroupSamples != 0 && group_dropped_;
  unread_groups_ += 64 - sample_ / kGroupSamples - (last_was_dropped ? 1 : 0);
  ++short_readouts_;
  sample_ = kSamples;
}

void ModuleModel::stop() {
  abandon_frame();
  first_start_cycle_.reset();
}

void ModuleModel::start_frame(const Pins& pins) {
  abandon_frame();
  ++frames_;
  if (!first_start_cycle_) first_start_cycle_ = cycle_;
  sample_ = 0;
  bunch_id_ = little_endian(pins.bytes, 65, 8);
  time_100ns_ = (cycle_ - *first_start_cycle_) / 4;
}

void ModuleModel::take_sample(const Pins& pins, ByteView converted,
                              std::vector<Datagram>& datagrams) {
  if (sample_ == kSamples) {
    ++stray_samples_;
    return;
  }
  if (sample_ % kGroupSamples == 0) {
    group_dropped_ = pins.dropped;
    if (group_dropped_) ++dropped_groups_;
    group_starts_.push_back({cycle_in_play_, kept_groups_, group_dropped_});
  }
  const std::size_t line = sample_ / 64;
  const std::size_t step = sample_ % 64;
  for (std::size_t lane = 0; lane < 32; ++lane) {
    const std::size_t row = lane < 16 ? 255 - line : 256 + line;
    const std::size_t column = lane < 16 ? 64 * lane + step : 64 * (31 - lane) + 63 - step;
    std::uint64_t adc = little_endian(converted, 2 * lane, 2) % 0x4000;
    if ((settings_.inverted_lanes >> lane) % 2 == 1) adc = 0x3FFF - adc;
    const std::uint64_t gain_bits = pins.bytes[2 * lane + 1] / 64;
    image_[row * kColumns + column] = static_cast<std::uint16_t>(gain_bits * 0x4000 + adc);
  }
  const std::size_t group = sample_++ / kGroupSamples;
  if (sample_ % kGroupSamples != 0 || group_dropped_) return;
  ++kept_groups_;
  datagrams.push_back(datagram(63 - group));
  datagrams.push_back(datagram(64 + group));
}

Datagram ModuleModel::datagram(std::size_t packet) const {
  const std::uint32_t link = settings_.links == 2 && packet >= 64 ? 1 : 0;
  Datagram made{link, settings_.next_frame + frames_ - 1, packet, {}, cycle_in_play_};
  const std::uint64_t values[] = {made.frame,
                                  settings_.exposure_100ns,
                                  packet - 64 * link,
                                  bunch_id_,
                                  time_100ns_,
                                  settings_.module_id,
                                  settings_.row + link,
                                  settings_.column,
                                  0,
                                  settings_.daq_info,
                                  0,
                                  3,
                                  2};
  made.payload.resize(kHeaderBytes + 2 * kPacketWords);
  std::uint8_t* next = made.payload.data();
  const auto put = [&](std::uint64_t value, std::size_t bytes) {
    for (; bytes > 0; --bytes, value /= 256) *next++ = static_cast<std::uint8_t>(value);
  };
  for (std::size_t field = 0; field < std::size(kHeader); ++field)
    put(values[field], kHeader[field].bytes);
  for (std::size_t word = 0; word < kPacketWords; ++word)
    put(image_[packet * kPacketWords + word], 2);
  return made;
}

std::vector<Counter> ModuleModel::counters() const {
  const std::uint64_t next_frame = settings_.next_frame + frames_;
  return {{"NEXT_FRAME_LOW", 0x218, next_frame},
          {"NEXT_FRAME_HIGH", 0x21C, next_frame >> 32},
          {"FRAMES", 0x240, frames_},
          {"GROUPS_DROPPED", 0x244, dropped_groups_},
          {"SHORT_READOUTS", 0x248, short_readouts_},
          {"STRAY_SAMPLES", 0x24C, stray_samples_}};
}

}  // namespace daqloop::reference::jungfrau
