#include "rtl/jungfrau/readout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace daqloop::test::jungfrau {
namespace {

static_assert(std::endian::native == std::endian::little, "words are copied as they are");

constexpr std::size_t kColumns = 1024, kRows = 512, kLongestLatency = 31;
constexpr std::size_t kFlagsAt = 64, kBunchAt = 65;

template <class Word>
void append(Bytes& bytes, Word word) {
  bytes.resize(bytes.size() + sizeof word);
  std::memcpy(&bytes[bytes.size() - sizeof word], &word, sizeof word);
}

void set_bits(std::uint8_t* lane, std::uint16_t value, std::uint16_t mask) {
  std::uint16_t word = 0;
  std::memcpy(&word, lane, sizeof word);
  word = static_cast<std::uint16_t>((word & ~mask) | (value & mask));
  std::memcpy(lane, &word, sizeof word);
}

}  // namespace

std::vector<DaqloopRegisterAccess> Settings::writes() const {
  std::vector<DaqloopRegisterAccess> all;
  const auto write = [&](std::uint32_t first, std::initializer_list<std::uint64_t> values) {
    for (const std::uint64_t value : values) {
      all.push_back({first, static_cast<std::uint32_t>(value), 1, 0});
      first += 4;
    }
  };
  for (const std::uint32_t link : {0, 1}) {
    const Endpoint &board = kBoards[link], &host = kHosts[link];
    write(kLocalMacHigh + link * kSecondLink, {board.mac >> 32, board.mac, board.ip, board.port,
                                               host.mac >> 32, host.mac, host.ip, host.port});
  }
  write(kLinks, {links, module_id, row, column, exposure, daq_info, next_frame, next_frame >> 32,
                 latency, invert});
  write(kControl, {1});
  return all;
}

Readout::Readout(const Settings& settings, std::uint64_t seed)
    : settings_(settings),
      random_(seed, "readout"),
      stimulus_(random_bytes(random_, kLongestLatency * kCycleBytes)) {
  for (std::size_t at = kFlagsAt; at < stimulus_.size(); at += kCycleBytes) stimulus_[at] &= 0xFE;
}

// The stimulus always ends in 31 idle cycles of noise, which take the ADC values still to come.
std::uint8_t* Readout::add_cycle(bool valid, bool start) {
  const std::size_t end = stimulus_.size();
  std::array<std::uint64_t, 10> noise{};
  for (std::uint64_t& word : noise) word = random_.bits();
  stimulus_.resize(end + kCycleBytes);
  std::memcpy(&stimulus_[end], noise.data(), kCycleBytes);
  stimulus_[end + kFlagsAt] &= 0xFE;
  std::uint8_t* cycle = &stimulus_[cycles_++ * kCycleBytes];
  if (valid) set_bits(cycle + kFlagsAt, start ? 3 : 1, 3);
  return cycle;
}

void Readout::add_sample() {
  const Frame& frame = frames_.back();
  if (sample_ % kGroupSamples == 0) {
    groups_.push_back({frames_.size() - 1, sample_ / kGroupSamples, cycles_, false});
  }
  std::uint8_t* cycle = add_cycle(true, sample_ == 0);
  if (sample_ == 0) std::memcpy(cycle + kBunchAt, &frame.bunch, sizeof frame.bunch);
  const std::size_t line = sample_ / 64, c = sample_ % 64;
  for (std::size_t k = 0; k < 32; ++k) {
    const std::uint16_t pixel =
        frame.image[k < 16 ? (255 - line) * kColumns + 64 * k + c
                           : (256 + line) * kColumns + 64 * (31 - k) + 63 - c];
    const auto adc = static_cast<std::uint16_t>((settings_.invert >> k & 1) != 0 ? ~pixel : pixel);
    set_bits(cycle + 2 * k, pixel, 0xC000);
    set_bits(cycle + settings_.latency * kCycleBytes + 2 * k, adc, 0x3FFF);
  }
  groups_.back().finished = ++sample_ % kGroupSamples == 0;
}

Readout& Readout::idle(int cycles) {
  while (cycles-- > 0) add_cycle(false, false);
  return *this;
}

Readout& Readout::start(int samples) {
  frames_.push_back({std::vector<std::uint16_t>(kRows * kColumns), cycles_, random_.bits()});
  for (std::size_t i = 0; i < kRows * kColumns; i += 4) {
    const std::uint64_t four = random_.bits();
    std::memcpy(&frames_.back().image[i], &four, sizeof four);
  }
  sample_ = 0;
  return resume(samples);
}

Readout& Readout::resume(int samples) {
  while (samples-- > 0) {
    add_sample();
    idle(gap_cycles);
    while (random_.chance(gap_probability)) idle(1);
  }
  return *this;
}

Readout& Readout::stray(int samples, bool with_start) {
  while (samples-- > 0) add_cycle(true, with_start);
  return *this;
}

std::vector<std::uint64_t> Readout::first_cycles() const {
  std::vector<std::uint64_t> cycles;
  cycles.reserve(groups_.size());
  for (const Group& group : groups_) cycles.push_back(group.first_cycle);
  return cycles;
}

Bytes Readout::payload(std::size_t frame, int module_packet) const {
  const int port = settings_.links == 2 ? module_packet / 64 : 0;
  Bytes bytes;
  append<std::uint64_t>(bytes, settings_.next_frame + frame);
  append(bytes, settings_.exposure);
  append<std::uint32_t>(bytes, module_packet - 64 * port);
  append(bytes, frames_[frame].bunch);
  append(bytes, (frames_[frame].start_cycle - frames_[0].start_cycle) / 4);
  for (const std::uint32_t field :
       {settings_.module_id, settings_.row + port, settings_.column, 0U}) {
    append(bytes, static_cast<std::uint16_t>(field));
  }
  append(bytes, settings_.daq_info);
  append(bytes, std::array<std::uint8_t, 4>{0, 0, 3, 2});
  std::array<std::uint16_t, 4 * kColumns> rows{};
  std::copy_n(&frames_[frame].image[rows.size() * module_packet], rows.size(), rows.begin());
  append(bytes, rows);
  return bytes;
}

std::string Readout::difference(const std::vector<SentFrame>& sent,
                                const std::vector<std::uint64_t>& dropped) const {
  std::array<std::vector<const Bytes*>, 2> found;
  for (const SentFrame& frame : sent) found.at(frame.link).push_back(&frame.bytes);
  std::array<std::size_t, 2> next{};
  for (const Group& group : groups_) {
    if (!group.finished || std::ranges::binary_search(dropped, group.first_cycle)) continue;
    for (const int packet : {63 - group.number, 64 + group.number}) {
      const int link = settings_.links == 2 ? packet / 64 : 0;
      const std::string name = fmt::format("packet {} of frame {}", packet, group.frame);
      if (next[link] == found[link].size()) return name + " is missing";
      const Bytes& bytes = *found[link][next[link]++];
      const Bytes expected = udp_frame(kBoards[link], kHosts[link], payload(group.frame, packet));
      if (bytes == expected) continue;
      // The checksum before the payload would hide the place.
      const auto place = std::mismatch(bytes.begin() + kPayloadAt, bytes.end(),
                                       expected.begin() + kPayloadAt, expected.end());
      return fmt::format("{} differs, at payload byte {}", name,
                         place.first - bytes.begin() - kPayloadAt);
    }
  }
  return next[0] + next[1] == sent.size() ? "" : "more frames were sent than expected";
}

}  // namespace daqloop::test::jungfrau
