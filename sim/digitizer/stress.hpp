#pragma once
#include "daqloop/core/random.hpp"
#include "daqloop/sim/digitizer/signal.hpp"

namespace daqloop::sim::digitizer {

struct StressSettings {
  std::uint64_t seed = 0;
  std::uint64_t samples = 0;  ///< For each channel.
  std::uint32_t channels = 4;
  std::uint32_t adc_bits = 12;
  std::uint32_t clock_samples = 8;
  std::uint32_t negative = 0;  ///< A bit for each channel.
};

/// Random traces that no detector gives, to reach the algorithms' corners: every length from one
/// sample, noise from none to full scale, steps, combs, flat tops, both rails, and gates anywhere.
class StressSignal : public Signal {
 public:
  explicit StressSignal(const StressSettings& settings) : settings_(settings) {}
  bool next(Stretch& stretch) override;

 private:
  [[nodiscard]] std::vector<std::uint16_t> draw_codes(Random& random, std::size_t samples,
                                                      bool negative) const;
  void draw_gates(Random& random, Stretch& stretch) const;

  StressSettings settings_;
  std::uint64_t position_ = 0;
  std::uint64_t traces_ = 0;
};

}  // namespace daqloop::sim::digitizer
