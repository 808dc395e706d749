#pragma once
#include "rtl/digitizer/rig.hpp"

namespace daqloop::test::digitizer {

/// Draws settings and signals that favour the ends of every range, ties and borders.
class Adversary {
 public:
  Adversary(const Shape& shape, std::uint64_t seed) : shape_(shape), random_(seed, "adversary") {}

  Configuration setup(Mode mode);
  /// A few traces, with their gates.
  Signal signal(const Configuration& setup);
  /// One trace without gates.
  Signal trace(const Configuration& setup, std::uint64_t samples);

 private:
  std::uint32_t between(std::uint32_t least, std::uint32_t most);
  /// Mostly up to `usual`, and often an end of the range.
  std::uint32_t pick(std::uint32_t least, std::uint32_t usual, std::uint32_t most);
  void draw_windows(Settings& settings);
  std::uint64_t trace_length(const Settings& settings);
  std::vector<std::uint16_t> codes(const Settings& settings, std::uint64_t samples, bool negative);
  void add_gates(Signal& signal, const Configuration& setup, std::uint64_t begin,
                 std::uint64_t end);

  Shape shape_;
  Random random_;
};

}  // namespace daqloop::test::digitizer
