#pragma once
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <numeric>

#include "daqloop/host/jungfrau/frame_sink.hpp"

// The detector's side of the wire, written from its documented format.
namespace daqloop::test {

/// One datagram. Its words tell where and when it belongs.
struct Sent {
  std::uint64_t frame = 0;
  std::size_t row = 0;
  std::size_t column = 0;
  std::size_t packet = 0;
  std::uint16_t run = 0;  ///< Changes the last word alone.
  std::uint16_t module_id = 0;
  bool operator==(const Sent&) const = default;

  [[nodiscard]] std::vector<std::uint16_t> words() const {
    std::vector<std::uint16_t> words(4096, static_cast<std::uint16_t>(1000 + 100 * column + row));
    words[0] = static_cast<std::uint16_t>(frame % 10'000);
    words[1] = static_cast<std::uint16_t>(packet);
    words.back() = run;
    return words;
  }

  [[nodiscard]] Bytes bytes() const {
    Bytes bytes;
    const auto put = [&](std::uint64_t value, int width) {
      for (int i = 0; i < width; ++i) bytes.push_back(static_cast<std::uint8_t>(value >> (8 * i)));
    };
    put(frame, 8);
    put(100, 4);  // Exposure.
    put(packet, 4);
    put(frame + 77, 8);    // Bunch id.
    put(frame * 5000, 8);  // Time.
    put(module_id, 2);
    put(row, 2);
    put(column, 4);
    put(0x0F00, 6);  // DAQ info.
    put(3, 1);
    put(2, 1);
    bytes.resize(8240);
    std::memcpy(&bytes[48], words().data(), 8192);
    return bytes;
  }
};
using Traffic = std::vector<Sent>;

inline Traffic operator+(Traffic first, const Traffic& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline jungfrau::Detector grid(std::size_t rows, std::size_t columns, std::size_t links) {
  jungfrau::Detector detector{rows, columns, links, std::vector<std::size_t>(rows * columns)};
  std::iota(detector.taken.begin(), detector.taken.end(), 0);
  return detector;
}

/// As the detector sends them: from the middle rows outwards, with all ports abreast.
inline Traffic frames_of(const jungfrau::Detector& detector, std::uint64_t first, std::size_t count,
                         std::uint16_t run = 0) {
  Traffic traffic;
  for (std::size_t step = 0; step < count * 128; ++step) {
    const std::size_t outwards = step % 128 / 2;
    const std::size_t packet = step % 2 == 0 ? 63 - outwards : 64 + outwards;
    for (std::size_t column = 0; column < detector.module_columns; ++column) {
      for (std::size_t row = 0; row < detector.module_rows; ++row) {
        traffic.push_back(detector.links == 1 ? Sent{first + step / 128, row, column, packet, run}
                                              : Sent{first + step / 128, 2 * row + packet / 64,
                                                     column, packet % 64, run});
      }
    }
  }
  return traffic;
}

/// With the ports of one row some frames behind the others.
inline Traffic skewed(Traffic traffic, std::size_t row, std::size_t frames) {
  std::ranges::stable_sort(
      traffic, {}, [&](const Sent& sent) { return sent.frame + (sent.row == row ? frames : 0); });
  return traffic;
}

/// Reads each packet's place back as the datagram that it holds. Its memory is used again, and
/// starts out dirty.
class CheckingSink : public host::jungfrau::FrameSink {
 public:
  explicit CheckingSink(jungfrau::Detector detector) : detector_(std::move(detector)) {}

  jungfrau::MutableWords acquire() override {
    most_lent = std::max(most_lent, ++lent);
    if (free_.empty()) return memory_.emplace_back(detector_.taken.size() * 512 * 1024, 0x1234);
    const jungfrau::MutableWords words = free_.back();
    free_.pop_back();
    return words;
  }
  void release(jungfrau::MutableWords words) override {
    --lent;
    free_.push_back(words);
  }
  void deliver(jungfrau::FrameInfo frame, jungfrau::MutableWords words) override {
    for (std::size_t at = 0; at < words.size() / 4096; ++at) {
      const std::size_t module = detector_.taken[at / 128];
      const std::size_t port_packets = 128 / detector_.links;
      const jungfrau::Words found = words.subspan(at * 4096, 4096);
      const Sent sent{frame.number,
                      module % detector_.module_rows * detector_.links + at % 128 / port_packets,
                      module / detector_.module_rows, at % port_packets, found.back()};
      const bool caught = frame.caught.at(at / 128)[at % 128];
      if (caught) datagrams.push_back(sent);
      const auto expected = caught ? sent.words() : std::vector<std::uint16_t>(4096, 0xFFFF);
      ASSERT_EQ(std::memcmp(found.data(), expected.data(), 8192), 0)
          << "frame " << frame.number << ", packet " << at << ", caught " << caught;
    }
    numbers.push_back(frame.number);
    frames.push_back(std::move(frame));
    release(words);
  }

  /// Whether the frames hold just these datagrams.
  [[nodiscard]] testing::AssertionResult holds(Traffic expected) const {
    const auto key = [](const Sent& sent) {
      return std::tuple(sent.run, sent.frame, sent.row, sent.column, sent.packet);
    };
    Traffic found = datagrams;
    std::ranges::sort(found, {}, key);
    std::ranges::sort(expected, {}, key);
    if (found == expected) return testing::AssertionSuccess();
    return testing::AssertionFailure() << found.size() << " datagrams for " << expected.size();
  }

  std::vector<jungfrau::FrameInfo> frames;
  std::vector<std::uint64_t> numbers;
  Traffic datagrams;
  std::size_t lent = 0;
  std::size_t most_lent = 0;

 private:
  jungfrau::Detector detector_;
  std::list<std::vector<std::uint16_t>> memory_;
  std::vector<jungfrau::MutableWords> free_;
};

inline std::vector<std::uint64_t> counting(std::uint64_t first, std::size_t count) {
  std::vector<std::uint64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace daqloop::test
