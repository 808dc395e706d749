#include "daqloop/sim/digitizer/bus.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace daqloop::sim::digitizer {
namespace {

constexpr std::uint8_t kGateBit = 0x80;
constexpr std::uint8_t kGatePlaceBits = 0x1F;

void put_bits(MutableBytes halfword, std::uint32_t value, std::uint32_t mask) {
  halfword[0] = static_cast<std::uint8_t>((halfword[0] & ~mask) | value);
  halfword[1] = static_cast<std::uint8_t>((halfword[1] & ~(mask >> 8)) | value >> 8);
}

}  // namespace

void Bus::write_idle(MutableBytes cycle) {
  for (std::size_t at = 0; at < cycle.size(); at += 8) {
    const std::uint64_t bits = noise_.bits();
    std::memcpy(&cycle[at], &bits, std::min<std::size_t>(8, cycle.size() - at));
  }
  put_bits(cycle.last(4), 0, kGateBit << 8 | 0xFF);
}

void Bus::write(const Stretch& stretch, std::size_t first, MutableBytes cycle) {
  write_idle(cycle);
  const std::size_t valid = std::min(layout_.clock_samples(), stretch.samples() - first);
  const std::uint32_t code_bits = (1U << layout_.adc_bits) - 1;
  for (std::size_t channel = 0; channel < stretch.codes.size(); ++channel) {
    for (std::size_t i = 0; i < valid; ++i) {
      const std::size_t place = layout_.interleaved ? i % 2 * layout_.lanes + i / 2 : i;
      put_bits(cycle.subspan(2 * (channel * layout_.clock_samples() + place)),
               stretch.codes[channel][first + i], code_bits);
    }
  }
  const MutableBytes control = cycle.last(4);
  control[0] = static_cast<std::uint8_t>(valid);

  const std::uint64_t begin = stretch.position + first;
  const auto from = [&](std::uint64_t position) {
    return std::partition_point(stretch.gates.begin(), stretch.gates.end(),
                                [&](const Gate& gate) { return gate.position < position; });
  };
  const auto gate = from(begin);
  const auto gates = from(begin + valid) - gate;
  if (gates > 1) throw std::logic_error("two gates in one clock");
  if (gates == 0) return;
  control[1] = static_cast<std::uint8_t>((control[1] & ~kGatePlaceBits) | kGateBit |
                                         (gate->position - begin));
  put_bits(control.last(2), gate->pulses, 0xFFFF);
}

}  // namespace daqloop::sim::digitizer
