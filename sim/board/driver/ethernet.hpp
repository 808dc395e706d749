#pragma once
#include <algorithm>
#include <deque>
#include <vector>

#include "daqloop/core/random.hpp"
#include "daqloop/sim/board/abi.h"
#include "daqloop/sim/board/driver/pins.hpp"

namespace daqloop::driver {

/// Takes a link's frames from eth_tx_*, and checks the stream's rules.
class FrameSink {
 public:
  /// The largest IPv4 packet, in an Ethernet frame.
  static constexpr std::size_t kMaxFrameBytes = 65535 + 18;

  FrameSink(unsigned link, const DaqloopBoardConfig& config)
      : link_(link),
        stall_probability_(config.tx_stall_probability),
        random_(config.seed, "board tx stalls", link),
        bytes_(kMaxFrameBytes + sizeof(std::uint64_t)) {}

  void hold_until(std::uint64_t time_ps) { hold_until_ps_ = time_ps; }

  void lose_open_frame() {
    size_bytes_ = 0;
    waiting_ = false;
  }

  void drive(Vboard& top, std::uint64_t edge_ps) const {
    set_bit(top.eth_tx_tready_i, link_, !stall_ && edge_ps >= hold_until_ps_);
  }

  /// A frame that it adds to `sent` is valid until the next call.
  void sample(const Vboard& top, std::uint64_t edge_ps, std::vector<DaqloopFrame>& sent) {
    if (stall_probability_ > 0) stall_ = random_.chance(stall_probability_);
    if (!bit_of(top.eth_tx_tvalid_o, link_)) {
      if (waiting_) fail("tvalid fell while stalled");
      if (size_bytes_ != 0) fail("tvalid fell inside a frame");
      return;
    }
    const Beat beat{lane_of<std::uint64_t>(top.eth_tx_tdata_o, link_),
                    lane_of<std::uint8_t>(top.eth_tx_tkeep_o, link_),
                    bit_of(top.eth_tx_tlast_o, link_)};
    if (waiting_ && beat != offered_) fail("tdata, tkeep or tlast changed while stalled");
    waiting_ = !bit_of(top.eth_tx_tready_i, link_);
    if (waiting_) {
      offered_ = beat;
    } else {
      take(beat, edge_ps, sent);
    }
  }

 private:
  struct Beat {
    std::uint64_t data = 0;
    std::uint8_t keep = 0;
    bool last = false;
    bool operator==(const Beat&) const = default;
  };

  void take(const Beat& beat, std::uint64_t edge_ps, std::vector<DaqloopFrame>& sent) {
    if (!beat.last && beat.keep != 0xFF) fail("tkeep is not full before the last beat");
    if (beat.keep == 0 || (beat.keep & (beat.keep + 1)) != 0) {
      fail("the last beat's tkeep is empty or not contiguous");
    }
    if (size_bytes_ == 0) start_ps_ = edge_ps;
    std::memcpy(&bytes_[size_bytes_], &beat.data, sizeof beat.data);
    size_bytes_ += std::bit_width(beat.keep);
    if (size_bytes_ > kMaxFrameBytes) fail("a frame is longer than any IPv4 packet");
    if (beat.last) {
      sent.push_back({link_, size_bytes_, bytes_.data(), start_ps_, edge_ps});
      size_bytes_ = 0;
    }
  }

  [[noreturn, gnu::cold]] void fail(const char* rule) const {
    throw Fault{"eth_tx of link " + std::to_string(link_) + ": " + rule};
  }

  unsigned link_;
  double stall_probability_;
  Random random_;
  std::uint64_t hold_until_ps_ = 0;
  bool stall_ = false;
  bool waiting_ = false;  ///< `offered_` was not taken.
  Beat offered_;
  std::vector<std::uint8_t> bytes_;
  std::uint32_t size_bytes_ = 0;
  std::uint64_t start_ps_ = 0;
};

/// Plays a link's frames into eth_rx_*. Whatever tvalid or tkeep does not cover is random.
class FrameSource {
 public:
  FrameSource(unsigned link, const DaqloopBoardConfig& config)
      : link_(link),
        gap_probability_(config.rx_gap_probability),
        random_(config.seed, "board rx gaps", link),
        noise_(random_.bits()) {}

  void queue(const DaqloopFrame& frame) {
    if (frame.size_bytes == 0) return;
    frames_.push_back({{frame.data, frame.data + frame.size_bytes}, frame.start_ps});
  }

  /// The frame that is open, and those that wait behind it.
  void lose_due_frames(std::uint64_t now_ps) {
    while (!frames_.empty() && frames_.front().start_ps <= now_ps) frames_.pop_front();
    next_ = 0;
    gap_ = false;
  }

  void drive(Vboard& top, std::uint64_t edge_ps) const {
    const bool valid = !frames_.empty() && !gap_ && edge_ps >= frames_.front().start_ps;
    std::uint64_t data = noise_;
    auto keep = static_cast<std::uint8_t>(noise_ >> 20);
    bool last = (noise_ >> 40 & 1) != 0;
    if (valid) {
      const std::vector<std::uint8_t>& bytes = frames_.front().bytes;
      const std::size_t count = std::min(bytes.size() - next_, sizeof data);
      std::memcpy(&data, &bytes[next_], count);
      keep = static_cast<std::uint8_t>((1U << count) - 1);
      last = next_ + count == bytes.size();
    }
    set_bit(top.eth_rx_tvalid_i, link_, valid);
    set_bit(top.eth_rx_tlast_i, link_, last);
    set_lane(top.eth_rx_tkeep_i, link_, keep);
    set_lane(top.eth_rx_tdata_i, link_, data);
  }

  void sample(const Vboard& top) {
    if (bit_of(top.eth_rx_tvalid_i, link_)) {
      next_ += sizeof(std::uint64_t);
      if (next_ >= frames_.front().bytes.size()) {
        frames_.pop_front();
        next_ = 0;
      }
    }
    gap_ = next_ != 0 && random_.chance(gap_probability_);
    noise_ = noise_ * kNoiseMultiplier + 1;
  }

 private:
  // Knuth's congruential generator: a new value in every cycle must cost next to nothing.
  static constexpr std::uint64_t kNoiseMultiplier = 6'364'136'223'846'793'005;

  struct Frame {
    std::vector<std::uint8_t> bytes;
    std::uint64_t start_ps;
  };

  unsigned link_;
  double gap_probability_;
  Random random_;
  std::deque<Frame> frames_;
  std::size_t next_ = 0;
  bool gap_ = false;
  std::uint64_t noise_;
};

}  // namespace daqloop::driver
