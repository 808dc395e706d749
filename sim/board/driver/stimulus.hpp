#pragma once
#include <vector>

#include "daqloop/sim/board/driver/pins.hpp"

namespace daqloop::driver {

/// Plays the queued stimulus, a cycle at a time.
class StimulusPlayer {
 public:
  static constexpr std::size_t kCycleBytes = (kStimulusBits + 7) / 8;

  void queue(const std::uint8_t* stimulus, std::size_t cycles) {
    if (cycles == 0) return;
    if (next_ >= bytes_.size() / 2) {  // Moves no more than was played since the last time.
      bytes_.erase(bytes_.begin(), bytes_.begin() + static_cast<std::ptrdiff_t>(next_));
      next_ = 0;
    }
    const std::size_t start = bytes_.size();
    bytes_.insert(bytes_.end(), stimulus, stimulus + cycles * kCycleBytes);
    if constexpr (kStimulusBits % 8 != 0) {  // Verilator relies on zeros above a port's width.
      for (std::size_t top = start + kCycleBytes - 1; top < bytes_.size(); top += kCycleBytes) {
        bytes_[top] &= (1U << kStimulusBits % 8) - 1;
      }
    }
  }

  [[nodiscard]] std::size_t queued_cycles() const { return (bytes_.size() - next_) / kCycleBytes; }

  void drive(Vboard& top) const {
    void* port = &top.stim_data_i;
    std::memset(port, 0, sizeof top.stim_data_i);
    if (next_ != bytes_.size()) std::memcpy(port, &bytes_[next_], kCycleBytes);
  }

  void sample(const Vboard& top, std::vector<std::uint64_t>& dropped_cycles) {
    if (next_ == bytes_.size()) return;
    if (top.stim_drop_o != 0) dropped_cycles.push_back(played_cycles_);
    next_ += kCycleBytes;
    ++played_cycles_;
  }

 private:
  std::vector<std::uint8_t> bytes_;
  std::size_t next_ = 0;
  std::uint64_t played_cycles_ = 0;
};

}  // namespace daqloop::driver
