#pragma once
#include "daqloop/core/bytes.hpp"
#include "daqloop/core/random.hpp"
#include "daqloop/sim/digitizer/signal.hpp"

namespace daqloop::sim::digitizer {

struct BusLayout {
  std::uint32_t adc_bits = 12;
  std::uint32_t lanes = 8;
  std::uint32_t converters = 4;
  bool interleaved = false;

  [[nodiscard]] std::size_t clock_samples() const { return interleaved ? 2 * lanes : lanes; }
  [[nodiscard]] std::size_t cycle_bytes() const { return 2 * converters * lanes + 4; }
};

/// Lays samples and gates out as stim_data_i, with noise on every bit that the board must ignore.
class Bus {
 public:
  Bus(const BusLayout& layout, std::uint64_t seed) : layout_(layout), noise_(seed, "unused bits") {}

  /// A clock's samples from number `first` of the stretch, or those that are left. Throws
  /// std::logic_error for two gates in it.
  void write(const Stretch& stretch, std::size_t first, MutableBytes cycle);
  void write_idle(MutableBytes cycle);

 private:
  BusLayout layout_;
  Random noise_;
};

}  // namespace daqloop::sim::digitizer
