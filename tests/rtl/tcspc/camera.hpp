#pragma once
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "rtl/bench.hpp"

namespace daqloop::test {

constexpr std::uint32_t kData = 1, kEnd = 2, kAck = 3;
constexpr std::uint32_t kStreamNumber = 0xA53C;

struct Settings {
  std::uint32_t per_datagram = 3200;
  std::uint32_t per_frame = 102'400;
  std::uint32_t resend_cycles = 1'000'000;
  std::uint32_t first_frame = 0;
  std::uint32_t first_sequence = 0;
};

inline Bytes header(std::uint32_t type, std::uint32_t frame, std::uint32_t sequence = 0,
                    std::uint32_t offset = 0, std::uint32_t dropped = 0) {
  Bytes bytes = {0xDA, 0x71, 1};
  put(bytes, type, 1);
  for (const std::uint32_t field : {kStreamNumber << 16, frame, sequence, offset, dropped}) {
    put(bytes, field, 4);
  }
  return bytes;
}

/// The wire format, a reading at a time.
class Model {
 public:
  explicit Model(const Settings& settings)
      : settings_(settings), frame_(settings.first_frame), sequence_(settings.first_sequence) {}

  void accept(std::uint32_t reading) {
    if (open_.empty()) open_ = header(kData, frame_, sequence_++, offset_);
    put(open_, reading, 3);
    ++accepted;
    if (++offset_ == settings_.per_frame) stop();
    if (open_.size() == 24 + 3 * settings_.per_datagram) flush();
  }

  void drop() {
    ++dropped;
    ++dropped_in_frame_;
  }

  void stop() {
    flush();
    if (offset_ == 0) return;
    payloads.push_back(header(kEnd, frame_++, sequence_, offset_, dropped_in_frame_));
    offset_ = dropped_in_frame_ = 0;
    ++frames;
  }

  std::vector<Bytes> payloads;
  std::uint32_t accepted = 0, dropped = 0, frames = 0;

 private:
  void flush() {
    if (!open_.empty()) payloads.push_back(open_);
    open_.clear();
  }

  Settings settings_;
  std::uint32_t frame_, sequence_, offset_ = 0, dropped_in_frame_ = 0;
  Bytes open_;
};

/// A running board, with a host that sorts what it sends.
class Camera {
 public:
  explicit Camera(const Settings& settings, DaqloopBoardConfig config = {.seed = 1},
                  const sim::BoardRecipe& recipe = tcspc_recipe())
      : bench(recipe, config), model(settings), random_(config.seed, "readings") {
    bench.on_frame = [this](const SentFrame& frame) { sort(frame); };
    bench.set_addresses();
    bench.write(kStream, kStreamNumber);
    bench.write(kReadingsPerDatagram, settings.per_datagram);
    bench.write(kReadingsPerFrame, settings.per_frame);
    bench.write(kResendCycles, settings.resend_cycles);
    bench.write(kFirstFrame, settings.first_frame);
    bench.write(kFirstSequence, settings.first_sequence);
    start();
  }

  void start() {
    bench.write(kControl, 1);
    await([](std::uint32_t status) { return status % 2 == 1; });
  }

  /// Laser cycles in which each lane is valid with this probability.
  void queue(std::size_t cycles, double probability = 1) {
    stimulus_ = random_bytes(random_, 16 * cycles);
    for (std::size_t cycle = 0; cycle < cycles; ++cycle) {
      std::uint8_t& mask = stimulus_[16 * cycle + 15];
      mask &= 0xE0;
      for (int lane = 0; lane < 5; ++lane) {
        if (random_.chance(probability)) mask |= static_cast<std::uint8_t>(1U << lane);
      }
    }
    bench.stimulate(stimulus_);
  }

  void play() {
    bench.run_out_stimulus();
    for (std::size_t at = 0; at < stimulus_.size(); at += 16) feed_model(&stimulus_[at]);
  }

  void expose(std::size_t cycles, double probability = 1) {
    queue(cycles, probability);
    play();
  }

  void stop() {
    bench.write(kControl, 0);
    model.stop();
    await([](std::uint32_t status) { return status == 0; });
  }

  void acknowledge(std::uint32_t frame) { send(header(kAck, frame)); }
  void send(const Bytes& payload) {
    bench.receive(udp_frame(kHost, kBoard, payload), bench.now_ps() + 20 * kNetworkPs);
  }

  /// After stop(): every byte and every counter.
  void expect_exact() {
    ASSERT_EQ(payloads.size(), model.payloads.size());
    for (std::size_t i = 0; i < payloads.size(); ++i) {
      ASSERT_EQ(payloads[i], model.payloads[i]) << "datagram " << i;
    }
    EXPECT_EQ(bench.read(kTxDatagrams), payloads.size() + resends.size());
    EXPECT_EQ(bench.read(kReadingsSent), model.accepted);
    EXPECT_EQ(bench.read(kReadingsSent + 4), 0U);
    EXPECT_EQ(bench.read(kReadingsDropped), model.dropped);
    EXPECT_EQ(bench.read(kReadingsDropped + 4), 0U);
    EXPECT_EQ(bench.read(kFrames), model.frames);
    EXPECT_EQ(bench.read(kEndsResent), resends.size());
    EXPECT_EQ(bench.read(kAcksMatched) + bench.read(kEndsAbandoned), model.frames);
    EXPECT_EQ(bench.read(kArpReplies), arp_replies);
  }

  struct Resend {
    std::uint32_t frame;
    std::uint64_t cycle;
  };

  Bench bench;
  Model model;
  bool acknowledges = true;
  std::vector<Bytes> payloads;  ///< Without the resends.
  std::vector<Resend> resends;
  std::uint32_t arp_replies = 0;

 private:
  template <class Condition>
  void await(Condition condition) {
    for (int polls = 0; !condition(bench.read(kStatus)); ++polls) {
      if (polls > 100'000) throw std::runtime_error("STATUS is stuck");
    }
  }

  void feed_model(const std::uint8_t* cycle) {
    const std::vector<std::uint64_t>& drops = bench.dropped_cycles;
    const bool is_dropped = std::binary_search(drops.begin(), drops.end(), cycles_++);
    for (int lane = 0; lane < 5; ++lane) {
      if ((cycle[15] >> lane & 1) == 0) continue;
      if (is_dropped) {
        model.drop();
      } else {
        model.accept(cycle[3 * lane] | cycle[3 * lane + 1] << 8 | cycle[3 * lane + 2] << 16);
      }
    }
  }

  void sort(const SentFrame& frame) {
    if (frame.bytes == arp_reply()) {
      ++arp_replies;
      return;
    }
    Bytes payload(frame.bytes.begin() + kPayloadAt, frame.bytes.end() - 4);
    ASSERT_TRUE(frame.bytes == udp_frame(kBoard, kHost, payload));
    if (payload[3] == kEnd && !ends_.insert(payload).second) {
      resends.push_back({get(payload, 8, 4), frame.start_ps / kNetworkPs});
    } else {
      payloads.push_back(payload);
    }
    if (payload[3] == kEnd && acknowledges) {
      payload[3] = kAck;
      send(payload);
    }
  }

  Random random_;
  Bytes stimulus_;
  std::uint64_t cycles_ = 0;
  std::set<Bytes> ends_;
};

}  // namespace daqloop::test
