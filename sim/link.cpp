#include "daqloop/sim/link.hpp"

#include <algorithm>
#include <cmath>

namespace daqloop::sim {

Wire::Crossing Wire::carry(MutableBytes frame, std::uint64_t first_ps, std::uint64_t last_ps) {
  constexpr std::size_t kPreambleAndGapBytes = 20;
  const auto duration_ps = static_cast<std::uint64_t>(std::ceil(
      static_cast<double>(frame.size() + kPreambleAndGapBytes) * 8000 / settings_.rate_gbps));

  Crossing crossing;
  crossing.start_ps = std::max(first_ps, free_ps_);
  crossing.end_ps = std::max(crossing.start_ps + duration_ps, last_ps);
  free_ps_ =
      crossing.end_ps + (random_.chance(settings_.pause_probability) ? settings_.pause_ps : 0);
  crossing.free_ps = free_ps_;

  Fate& fate = crossing.fate;
  fate.lost = random_.chance(settings_.loss_probability);
  if (fate.lost) return crossing;
  fate.corrupted = !frame.empty() && random_.chance(settings_.corruption_probability);
  fate.duplicated = !fate.corrupted && random_.chance(settings_.duplication_probability);
  fate.reordered = !fate.corrupted && random_.chance(settings_.reordering_probability);
  if (fate.corrupted) {
    // Within one byte, so that a sound FCS check is certain to see it.
    const std::size_t place = random_.below(frame.size());
    frame[place] ^= static_cast<std::uint8_t>(1 + random_.below(255));
  }

  const std::uint64_t due_ps = crossing.end_ps + settings_.latency_ps;
  const auto held_back_ps = [&] { return due_ps + random_.below(settings_.reordering_ps + 1); };
  crossing.arrivals_ps.push_back(fate.reordered ? held_back_ps() : due_ps);
  if (fate.duplicated) crossing.arrivals_ps.push_back(held_back_ps());
  return crossing;
}

}  // namespace daqloop::sim
