#include "daqloop/sim/optical/bus.hpp"

#include <cstring>
#include <utility>

namespace daqloop::sim::optical {
namespace {

constexpr std::uint8_t kValid = 1;
constexpr std::uint8_t kStartOfFrame = 2;
constexpr std::uint8_t kEndOfLine = 4;
constexpr std::uint8_t kIgnoredFlags = 0xF8;

}  // namespace

CameraBus::CameraBus(const BusSettings& settings, Film film)
    : settings_(settings),
      film_(std::move(film)),
      random_(settings.seed, "camera bus"),
      codes_(settings.rows * settings.columns) {}

std::uint64_t CameraBus::lanes_at(std::size_t row, std::size_t column) {
  const std::uint64_t used = settings_.bits == 8 ? 0xFF : 0xFFFF;
  std::uint64_t lanes = random_.bits();
  for (std::size_t lane = 0; lane < 4 && column + lane < settings_.columns; ++lane) {
    const std::uint64_t code = codes_[row * settings_.columns + column + lane];
    lanes = (lanes & ~(used << 16 * lane)) | code << 16 * lane;
  }
  return lanes;
}

void CameraBus::plan_word(std::uint64_t lanes, std::uint8_t flags) {
  while (random_.chance(settings_.idle_probability)) ++blanking_cycles_;
  words_.push_back({std::exchange(blanking_cycles_, 0), lanes,
                    static_cast<std::uint8_t>(flags | kValid | (random_.bits() & kIgnoredFlags))});
}

void CameraBus::plan_frame() {
  words_.clear();
  next_word_ = 0;
  film_(frame_++, codes_);
  const std::size_t line_words = settings_.line_words();
  const std::size_t words = settings_.rows * line_words;
  const bool is_cut_by_stop = settings_.glitch_probability > 0 && frame_ == settings_.frames;
  const std::size_t glitch = is_cut_by_stop                                 ? (words + 1) / 2
                             : random_.chance(settings_.glitch_probability) ? random_.below(words)
                                                                            : words;
  const bool breaks_off = is_cut_by_stop || (glitch > 0 && glitch < words && random_.chance(0.5));

  // Stray words after a frame that broke off would pass for its pixels.
  const std::size_t strays = std::exchange(broke_off_, breaks_off) ? 0 : settings_.stray_words;
  for (std::size_t stray = 0; stray < strays; ++stray)
    plan_word(random_.bits(), random_.chance(0.5) ? kEndOfLine : 0);
  for (std::size_t word = 0; word < (breaks_off ? glitch : words); ++word) {
    const bool ends_line = (word + 1) % line_words == 0;
    plan_word(lanes_at(word / line_words, word % line_words * 4),
              (word == 0 ? kStartOfFrame : 0) | (ends_line != (word == glitch) ? kEndOfLine : 0));
    if (ends_line) blanking_cycles_ += settings_.line_blanking_cycles;
  }
  blanking_cycles_ += settings_.frame_blanking_cycles;
}

std::size_t CameraBus::fill(MutableBytes stimulus) {
  std::size_t cycles = 0;
  for (; cycles < stimulus.size() / kCycleBytes; ++cycles) {
    if (next_word_ == words_.size()) {
      if (frame_ == settings_.frames) break;
      plan_frame();
    }
    Word word = words_[next_word_];
    if (word.idle_cycles_before == 0) {
      ++next_word_;
    } else {
      --words_[next_word_].idle_cycles_before;
      word.lanes = (word.lanes + word.idle_cycles_before) * 0x9e37'79b9'7f4a'7c15;
      word.flags = static_cast<std::uint8_t>(word.lanes >> 56) & ~kValid;
    }
    std::memcpy(&stimulus[cycles * kCycleBytes], &word.lanes, sizeof word.lanes);
    stimulus[cycles * kCycleBytes + sizeof word.lanes] = word.flags;
  }
  return cycles;
}

}  // namespace daqloop::sim::optical
