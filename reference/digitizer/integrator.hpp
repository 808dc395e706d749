#pragma once
#include <optional>
#include <vector>

#include "daqloop/core/digitizer/settings.hpp"
#include "daqloop/reference/digitizer/sample.hpp"

namespace daqloop::reference::digitizer {

struct Train {
  std::uint64_t gate_position = 0;
  std::uint64_t number = 0;
  std::uint64_t first_pulse_number = 0;
  std::uint32_t pulses = 0;
};

/// Sums the windows of one trace.
class Integrator {
 public:
  Integrator(const Settings& settings, std::vector<Energy>& energies)
      : settings_(settings), energies_(energies) {}

  /// Before the gate's own sample. False if the gate is ignored.
  bool announce(const Train& train);
  void take(const Sample& sample);

 private:
  struct Period {
    Train train;
    std::uint64_t place = 0;
    std::int64_t noise_sum = 0;
    std::int64_t pulse_sum = 0;
    bool clipped = false;
  };
  [[nodiscard]] std::uint64_t start_of(const Period& period) const;
  void report(const Period& period);

  const Settings& settings_;
  std::vector<Energy>& energies_;
  std::optional<Train> latest_;  // The last that was not ignored.
  std::optional<Period> period_;
};

}  // namespace daqloop::reference::digitizer
