#pragma once
#include <cstdint>
#include <string_view>
#include <vector>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/random.hpp"

namespace daqloop::sim {

/// Probabilities are for each frame, apart from stalls, which are for each clock cycle.
struct LinkSettings {
  double rate_gbps = 10;
  std::uint64_t latency_ps = 0;
  double stall_probability = 0;
  double pause_probability = 0;
  std::uint64_t pause_ps = 0;
  double loss_probability = 0;
  double corruption_probability = 0;
  double duplication_probability = 0;
  double reordering_probability = 0;
  std::uint64_t reordering_ps = 0;  ///< The longest that a reordered frame is held back.
};

/// What the link did to a frame. Only an intact frame is duplicated or reordered.
struct Fate {
  bool lost = false;
  bool corrupted = false;
  bool duplicated = false;
  bool reordered = false;

  [[nodiscard]] bool intact() const { return !lost && !corrupted; }
};

/// One direction of an Ethernet link: its timing and its faults.
class Wire {
 public:
  struct Crossing {
    Fate fate;
    std::uint64_t start_ps = 0;
    std::uint64_t end_ps = 0;   ///< With preamble and gap.
    std::uint64_t free_ps = 0;  ///< When the next frame may start: later than the end, in a pause.
    std::vector<std::uint64_t> arrivals_ps;
  };

  Wire(const LinkSettings& settings, std::uint64_t seed, std::string_view direction)
      : settings_(settings), random_(seed, direction) {}

  /// For a frame whose first and last bytes were offered at these times. Corrupts it in place.
  Crossing carry(MutableBytes frame, std::uint64_t first_ps, std::uint64_t last_ps);

 private:
  LinkSettings settings_;
  Random random_;
  std::uint64_t free_ps_ = 0;
};

}  // namespace daqloop::sim
