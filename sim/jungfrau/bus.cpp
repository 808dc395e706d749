#include "daqloop/sim/jungfrau/bus.hpp"

#include <cstring>

namespace daqloop::sim::jungfrau {

Bus::Bus(const BusSettings& settings, std::uint64_t seed, std::size_t module)
    : settings_(settings), random_(seed, "jungfrau bus", module) {}

void Bus::begin(const Readout& readout) {
  readout_ = readout;
  cycles_left_ = settings_.period_cycles;
  sample_ = 0;
}

bool Bus::sample_is_due() {
  if (sample_ >= readout_.samples) return false;
  if (settings_.cycles_per_sample > 0)
    return (settings_.period_cycles - cycles_left_) % settings_.cycles_per_sample == 0;
  return sample_ == 0 || random_.below(cycles_left_) < readout_.samples - sample_;
}

// The upper chips are the lower ones, turned by half a circle.
void Bus::scramble(Lanes& lanes) const {
  using namespace daqloop::jungfrau;
  for (std::size_t lane = 0; lane < kLanes / 2; ++lane) {
    const std::size_t pixel = (255 - sample_ / 64) * kColumns + 64 * lane + sample_ % 64;
    lanes[lane] = readout_.words[pixel];
    lanes[kLanes / 2 + lane] = readout_.words[kPixels - 1 - pixel];
  }
}

void Bus::fill(MutableBytes stimulus) {
  constexpr std::uint16_t kAdcBits = 0x3FFF;
  for (; stimulus.size() >= kCycleBytes; stimulus = stimulus.subspan(kCycleBytes), ++cycle_) {
    const bool valid = sample_is_due();
    const bool starts = valid && sample_ == 0;
    Lanes& now = recent_[cycle_ % recent_.size()];
    if (valid && sample_ < kSamples) {
      scramble(now);
    } else {
      for (std::size_t lane = 0; lane < kLanes; lane += 4) {
        const std::uint64_t noise = random_.bits();
        std::memcpy(&now[lane], &noise, sizeof noise);
      }
    }
    const Lanes& converted = recent_[(cycle_ - settings_.adc_latency_cycles) % recent_.size()];
    Lanes pins;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const int inversion = (settings_.inverted_lanes >> lane & 1) != 0 ? kAdcBits : 0;
      pins[lane] = static_cast<std::uint16_t>((now[lane] & ~kAdcBits) |
                                              ((converted[lane] & kAdcBits) ^ inversion));
    }
    const std::uint64_t noise = random_.bits();
    const std::uint64_t bunch_id = starts ? readout_.bunch_id : noise;
    std::memcpy(stimulus.data(), pins.data(), sizeof pins);
    stimulus[sizeof pins] =
        static_cast<std::uint8_t>(valid ? (noise & 0xFC) | (starts ? 3 : 1) : noise & 0xFE);
    std::memcpy(&stimulus[sizeof pins + 1], &bunch_id, sizeof bunch_id);
    if (valid) ++sample_;
    if (cycles_left_ > 0) --cycles_left_;
  }
}

}  // namespace daqloop::sim::jungfrau
