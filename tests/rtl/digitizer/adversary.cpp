#include "rtl/digitizer/adversary.hpp"

#include <algorithm>

namespace daqloop::test::digitizer {

std::uint32_t Adversary::between(std::uint32_t least, std::uint32_t most) {
  return least + static_cast<std::uint32_t>(random_.below(std::uint64_t{most} - least + 1));
}

std::uint32_t Adversary::pick(std::uint32_t least, std::uint32_t usual, std::uint32_t most) {
  const double kind = random_.uniform();
  if (kind < 0.2) return least;
  if (kind < 0.28) return most;
  return between(least, kind < 0.36 ? most : usual);
}

void Adversary::draw_windows(Settings& s) {
  Window first{.start = pick(0, 10, 100)};
  first.stop = first.start + pick(1, 20, random_.chance(0.3) ? 4096 : 100);
  Window second{.start = first.stop + pick(0, 10, 100)};
  second.stop = second.start + pick(1, 20, random_.chance(0.3) ? 4096 : 100);
  if (random_.chance(0.5)) std::swap(first, second);
  s.noise = first;
  s.pulse = second;
  s.period = (std::max({32U, first.stop, second.stop}) + pick(0, 3, 200)) << 16;
  s.period += random_.chance(0.2) ? 32768 : pick(0, 65535, 65535);
}

Configuration Adversary::setup(Mode mode) {
  const std::uint32_t all = (1U << shape_.channels()) - 1;
  Configuration setup{.mode = mode,
                      .raw = {pick(1, 700, 0xFF'FFFF), pick(1, 3, 65535)},
                      .disabled = random_.chance(0.1) ? between(0, all) : 0,
                      .negative = between(0, all),
                      .first_timestamp = random_.chance(0.5) ? (1ULL << 48) - between(1, 2000)
                                                             : random_.bits() >> 16,
                      .datagram_bytes = pick(1040, 1040, shape_.payload_bytes - 24),
                      .datagrams_per_frame = pick(1, 5, 65535)};
  Settings& s = setup.settings;
  s.block_bits = random_.chance(0.5) ? 5 : pick(5, 7, 10);
  s.gain = pick(0, 400, 4095);
  s.minimum = random_.chance(0.7) ? between(0, 4) : pick(0, 30, 65535);
  s.baseline_is_fixed = random_.chance(0.2);
  s.fixed_baseline = pick(0, shape_.full_scale() * 128, 0xFF'FFFF);
  s.consecutive = pick(1, 3, 16);
  const bool looks_far_ahead = random_.chance(0.1);
  s.pre = looks_far_ahead ? 255 : pick(0, 20, 255);
  s.post = pick(0, 20, 255);
  s.merge_gap = looks_far_ahead ? 255 : pick(shape_.clock_samples(), 40, 255);
  s.smoothing = 1 + 2 * pick(0, 3, 31);
  s.hysteresis = random_.chance(0.3) ? 0 : pick(1, 10, random_.chance(0.2) ? 65535 : 100);
  s.delay = pick(0, 100, random_.chance(0.2) ? 0xFF'FFFF : 500);
  s.pulses = pick(1, 10, 65535);
  s.factor = pick(1, 0xF'FFFF, 0xF'FFFF);
  s.shift = pick(1, 24, 62);
  draw_windows(s);
  return setup;
}

// Stretches of noise, pulses, flat tops, zigzags and steps.
std::vector<std::uint16_t> Adversary::codes(const Settings& settings, std::uint64_t samples,
                                            bool negative) {
  const std::uint32_t top = shape_.full_scale();
  std::vector<std::uint16_t> result;
  std::uint32_t level = settings.baseline_is_fixed ? std::min(settings.fixed_baseline >> 8, top)
                                                   : pick(0, top / 2, top);
  const std::uint32_t noise = pick(0, 4, top);
  const std::uint32_t calm = pick(0, 150, 900);
  const auto add = [&](std::uint32_t code) {
    code = std::min(code, top);
    result.push_back(static_cast<std::uint16_t>(negative ? top - code : code));
  };
  while (result.size() < samples) {
    const std::uint32_t length = pick(1, 24, random_.chance(0.2) ? 1200 : 60);
    const std::uint32_t height = pick(1, 60, top);
    const std::uint32_t kind = between(0, 5);
    if (kind == 5) level = between(level - std::min(level, 20U), level + 20);
    for (std::uint32_t i = 0; i < length; ++i) {
      const std::array<std::uint32_t, 6> shapes = {
          height,
          height * 2 * std::min(i + 1, length - i) / (length + 1),
          between(0, height),
          i % 3 == 0 ? height : 0,
          height + between(0, 2),
          0};
      add(level + shapes[kind]);
    }
    for (std::uint32_t i = between(0, calm); i > 0; --i) add(level + between(0, noise));
  }
  result.resize(samples);
  return result;
}

Signal Adversary::trace(const Configuration& setup, std::uint64_t samples) {
  Signal signal;
  for (std::uint32_t c = 0; c < shape_.channels(); ++c) {
    signal.codes.push_back(codes(setup.settings, samples, (setup.negative >> c & 1) != 0));
  }
  return signal;
}

std::uint64_t Adversary::trace_length(const Settings& settings) {
  const std::array<std::uint32_t, 8> blocks = {0, 1, 2, 14, 15, 16, between(3, 24), between(3, 24)};
  const std::uint32_t border =
      random_.chance(0.3) ? 32 * between(0, 70) : blocks[between(0, 7)] << settings.block_bits;
  return std::max(2U, border + (random_.chance(0.6) ? between(0, 2) : between(0, 40))) - 1;
}

// At distances near the one that is too close, and near the end of a period's span.
void Adversary::add_gates(Signal& signal, const Configuration& setup, std::uint64_t begin,
                          std::uint64_t end) {
  const Settings& s = setup.settings;
  const std::uint32_t span = std::max({32U, s.noise.stop, s.pulse.stop});
  const std::uint64_t width = shape_.clock_samples();
  for (std::uint64_t n = pick(0, 40, 200); begin + n < end;) {
    signal.gates.push_back({begin + n, random_.chance(0.5) ? 0 : pick(1, 6, 65535)});
    const std::array<std::uint64_t, 4> steps = {
        between(1, 40), s.delay + between(31, 33), between(100, 1500),
        (std::uint64_t{between(0, 8)} * s.period >> 16) + span + between(0, 2) - 1};
    n = std::max(n + steps[between(0, 3)], (n / width + 1) * width);
  }
}

Signal Adversary::signal(const Configuration& setup) {
  Signal whole{.codes = {shape_.channels(), std::vector<std::uint16_t>{}}};
  for (std::uint32_t traces = setup.settings.block_bits > 7 ? 2 : 4; traces > 0; --traces) {
    const std::uint64_t begin = whole.codes[0].size();
    const Signal next = trace(setup, trace_length(setup.settings));
    for (std::size_t c = 0; c < whole.codes.size(); ++c) {
      whole.codes[c].insert(whole.codes[c].end(), next.codes[c].begin(), next.codes[c].end());
    }
    if (begin != 0) whole.trace_ends.push_back(begin);
    add_gates(whole, setup, begin, whole.codes[0].size());
  }
  return whole;
}

}  // namespace daqloop::test::digitizer
