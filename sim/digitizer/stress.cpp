#include "daqloop/sim/digitizer/stress.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace daqloop::sim::digitizer {
namespace {

// Whatever such a trace holds fits the board's default FIFO, so every result is compared.
constexpr std::size_t kLongestTraceClocks = 1400;

// From 1 to `largest`, each order of magnitude as likely as another.
double any_size(Random& random, double largest) { return std::pow(largest, random.uniform()); }

void add_feature(Random& random, std::span<double> rest, double full_scale) {
  const double height = any_size(random, 2 * full_scale);
  const auto length = static_cast<std::size_t>(any_size(random, random.chance(0.1) ? 1500 : 40));
  const std::span<double> feature = rest.first(std::min(length, rest.size()));
  switch (random.below(16)) {
    case 0: {  // A lasting step, towards the middle of the range.
      const double step = (rest[0] > full_scale / 2 ? -height : height) / 4;
      for (double& value : rest) value += step;
      break;
    }
    case 1:  // An undershoot.
      for (double& value : feature) value -= height;
      break;
    case 2:
    case 3:  // A flat top, without noise.
      std::fill(feature.begin(), feature.end(), rest[0] + height);
      break;
    case 4:
    case 5: {
      const std::size_t pitch = 2 + random.below(4);
      for (std::size_t i = 0; i < feature.size(); i += pitch) feature[i] += height;
      break;
    }
    case 6:
    case 7:
      for (double& value : feature) value += height * random.uniform();
      break;
    default: {  // A triangle of any skew.
      const double top = 0.05 + 0.9 * random.uniform();
      for (std::size_t i = 0; i < feature.size(); ++i) {
        const double along = (static_cast<double>(i) + 0.5) / static_cast<double>(length);
        feature[i] += height * std::min(along / top, (1 - along) / (1 - top));
      }
    }
  }
}

}  // namespace

std::vector<std::uint16_t> StressSignal::draw_codes(Random& random, std::size_t samples,
                                                    bool negative) const {
  const double full_scale = std::ldexp(1, static_cast<int>(settings_.adc_bits)) - 1;
  const double baseline = any_size(random, full_scale);
  const double noise =
      random.chance(0.1) ? 0 : any_size(random, random.chance(0.1) ? 2 * full_scale : 16);
  const double slope = random.chance(0.3) ? (random.uniform() - 0.5) / 20 : 0;
  std::vector<double> values(samples);
  for (std::size_t i = 0; i < samples; ++i) {
    values[i] =
        baseline + slope * static_cast<double>(i) + noise * (random.uniform() - random.uniform());
  }
  const double spacing = 30 * any_size(random, 100);
  for (auto at = static_cast<std::size_t>(any_size(random, spacing) - 1); at < samples;
       at += 1 + static_cast<std::size_t>(spacing * random.exponential())) {
    add_feature(random, std::span(values).subspan(at), full_scale);
  }
  if (random.chance(0.3)) {
    add_feature(random,
                std::span(values).last(1 + random.below(std::min<std::size_t>(samples, 16))),
                full_scale);
  }

  std::vector<std::uint16_t> codes(samples);
  std::transform(values.begin(), values.end(), codes.begin(), [&](double value) {
    const double level = std::floor(std::clamp(value, 0.0, full_scale));
    return static_cast<std::uint16_t>(negative ? full_scale - level : level);
  });
  return codes;
}

void StressSignal::draw_gates(Random& random, Stretch& stretch) const {
  const std::size_t clock = settings_.clock_samples;
  const double spacing = 20 * any_size(random, 500);
  for (auto at = static_cast<std::size_t>(any_size(random, spacing) - 1); at < stretch.samples();) {
    stretch.gates.push_back(
        {stretch.position + at,
         static_cast<std::uint32_t>(random.chance(0.3) ? 0 : any_size(random, 65535))});
    at = (at / clock + 1) * clock + static_cast<std::size_t>(spacing * random.exponential());
  }
}

bool StressSignal::next(Stretch& stretch) {
  if (position_ == settings_.samples) return false;
  Random random(settings_.seed, "stress", traces_++);
  const std::size_t longest = kLongestTraceClocks * settings_.clock_samples;
  const std::size_t drawn =
      random.chance(0.5) ? static_cast<std::size_t>(any_size(random, static_cast<double>(longest)))
                         : longest - random.below(longest / 4);
  const std::size_t samples = std::min(drawn, settings_.samples - position_);

  stretch = {.position = position_, .ends_trace = true};
  for (std::uint32_t channel = 0; channel < settings_.channels; ++channel) {
    stretch.codes.push_back(draw_codes(random, samples, (settings_.negative >> channel & 1) != 0));
  }
  draw_gates(random, stretch);
  position_ += samples;
  return true;
}

}  // namespace daqloop::sim::digitizer
