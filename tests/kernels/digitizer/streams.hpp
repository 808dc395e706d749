#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include "daqloop/core/digitizer/records.hpp"
#include "daqloop/core/digitizer/settings.hpp"
#include "daqloop/core/random.hpp"

// Seeded settings and signals that are meant to be awkward.
namespace daqloop::test {

struct Stream {
  std::vector<std::uint16_t> codes;
  std::vector<std::uint64_t> trace_ends;  ///< The last may be left out.
  std::vector<digitizer::Gate> gates;
};

/// Each order of magnitude is as likely as the next, and both limits come often.
inline std::uint32_t draw(Random& random, std::uint64_t least, std::uint64_t most) {
  if (random.chance(0.12)) return static_cast<std::uint32_t>(random.chance(0.6) ? least : most);
  const double above = std::pow(static_cast<double>(most - least + 2), random.uniform());
  return static_cast<std::uint32_t>(std::min(least + static_cast<std::uint64_t>(above) - 1, most));
}

inline void draw_energy_settings(Random& random, digitizer::Settings& settings) {
  settings.delay = draw(random, 0, random.chance(0.9) ? 1000 : (1 << 24) - 1);
  const std::uint32_t whole = draw(random, 32, random.chance(0.8) ? 600 : 65535);
  settings.period = whole << 16 | draw(random, 0, 65535);
  settings.pulses = draw(random, 1, 65535);
  const std::uint32_t first = draw(random, 1, std::min(whole - 1, 4096U));
  const std::uint32_t second = draw(random, 1, std::min(whole - first, 4096U));
  const std::uint32_t start = draw(random, 0, whole - first - second);
  const std::uint32_t later = draw(random, start + first, whole - second);
  settings.noise = {start, start + first};
  settings.pulse = {later, later + second};
  if (random.chance(0.5)) std::swap(settings.noise, settings.pulse);
  settings.factor = draw(random, 1, (1 << 20) - 1);
  settings.shift = draw(random, 1, 62);
}

inline digitizer::Settings draw_settings(Random& random) {
  digitizer::Settings settings;
  settings.full_scale = static_cast<std::uint16_t>((1 << (17 - draw(random, 1, 9))) - 1);
  settings.negative = random.chance(0.5);
  settings.block_bits = draw(random, 5, 10);
  settings.gain = draw(random, 0, 4095);
  settings.minimum = draw(random, 0, random.chance(0.9) ? 20 : 65535);
  settings.baseline_is_fixed = random.chance(0.25);
  settings.fixed_baseline = draw(random, 0, (1 << 24) - 1);
  settings.consecutive = draw(random, 1, 16);
  settings.pre = draw(random, 0, 255);
  settings.post = draw(random, 0, 255);
  settings.merge_gap = draw(random, 0, 255);
  settings.smoothing = 2 * draw(random, 0, 31) + 1;
  settings.hysteresis =
      random.chance(0.3) ? 0 : draw(random, 1, random.chance(0.8) ? settings.full_scale : 65535);
  settings.clock_samples = 2U << random.below(5);
  draw_energy_settings(random, settings);
  return settings;
}

/// Appends a stretch of one kind: noise, pulses, a zigzag, a ramp, a random walk or any codes.
inline void draw_stretch(Random& random, const digitizer::Settings& settings, std::size_t samples,
                         std::vector<std::uint16_t>& codes) {
  const std::uint32_t top = settings.full_scale;
  const std::uint64_t kind = random.below(7);
  const std::int64_t noise = draw(random, 0, top / 16);
  const std::int64_t height = draw(random, 1, 2 * top);
  const std::size_t step = draw(random, 1, 40);
  auto level = static_cast<std::int64_t>(random.below(top + 1));
  std::int64_t pulse = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    if (kind == 1 && random.below(8 * step) == 0) pulse += height;
    if (kind == 1) pulse -= (pulse + static_cast<std::int64_t>(step)) / (1 + step);
    if (kind == 2 && random.below(pulse == 0 ? 20 * step : step) == 0) pulse = height - pulse;
    if (kind == 3) pulse = i / step % 2 == 0 ? 0 : height;
    if (kind == 4) pulse = static_cast<std::int64_t>(i % (50 * step) * height / (50 * step));
    if (kind == 5) level += static_cast<std::int64_t>(random.below(2 * step + 1) - step);
    if (kind == 6) level = static_cast<std::int64_t>(random.below(top + 1));
    const auto wobble = static_cast<std::int64_t>(random.below(noise + 1));
    const std::int64_t sample = std::clamp<std::int64_t>(level + pulse + wobble, 0, top);
    codes.push_back(static_cast<std::uint16_t>(settings.negative ? top - sample : sample));
  }
}

inline Stream draw_stream(Random& random, const digitizer::Settings& settings,
                          std::size_t samples) {
  Stream stream;
  while (stream.codes.size() < samples) {
    draw_stretch(random, settings,
                 std::min<std::size_t>(draw(random, 1, 20'000), samples - stream.codes.size()),
                 stream.codes);
  }
  const std::size_t longest_trace = random.chance(0.7) ? 4 * samples : draw(random, 1, 20'000);
  for (std::uint64_t end = 0; (end += draw(random, 1, longest_trace)) < samples;) {
    stream.trace_ends.push_back(end);
  }
  const std::size_t longest_pause = draw(random, 1, 4 * samples);
  for (std::uint64_t n = random.below(50); n < samples; n += draw(random, 1, longest_pause)) {
    stream.gates.push_back({n, random.chance(0.5) ? 0 : draw(random, 1, 65535)});
  }
  return stream;
}

}  // namespace daqloop::test
