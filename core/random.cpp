#include "daqloop/core/random.hpp"

#include <cmath>
#include <stdexcept>

namespace daqloop {
namespace {

constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;

// The SplitMix64 finaliser: every input bit reaches every output bit.
std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58'476d'1ce4'e5b9;
  value = (value ^ (value >> 27)) * 0x94d0'49bb'1331'11eb;
  return value ^ (value >> 31);
}

}  // namespace

Random::Random(std::uint64_t seed, std::string_view purpose, std::uint64_t index) {
  // Without one, swapping the seed and the index would give the same stream.
  if (purpose.empty()) throw std::logic_error("a random stream needs a purpose");
  std::uint64_t key = mix(seed + kGoldenRatio);
  for (const char letter : purpose) key = mix(key + static_cast<unsigned char>(letter));
  key = mix(key ^ mix(index + kGoldenRatio));
  for (std::uint64_t& word : state_) word = mix(key += kGoldenRatio);
}

double Random::exponential() { return -std::log(1 - uniform()); }

double Random::normal() {
  if (has_spare_normal_) {
    has_spare_normal_ = false;
    return spare_normal_;
  }
  while (true) {  // Marsaglia's polar method.
    const double x = 2 * uniform() - 1;
    const double y = 2 * uniform() - 1;
    const double radius_squared = x * x + y * y;
    if (radius_squared >= 1 || radius_squared == 0) continue;
    const double scale = std::sqrt(-2 * std::log(radius_squared) / radius_squared);
    spare_normal_ = y * scale;
    has_spare_normal_ = true;
    return x * scale;
  }
}

std::uint64_t Random::poisson(double mean) {
  if (mean >= 10) return poisson_by_rejection(mean);
  double term = std::exp(-mean);
  double remaining = uniform();
  std::uint64_t count = 0;
  while (remaining >= term && term > 0) {
    remaining -= term;
    term *= mean / static_cast<double>(++count);
  }
  return count;
}

// Transformed rejection (Hörmann 1993, PTRS), valid from a mean of 10.
std::uint64_t Random::poisson_by_rejection(double mean) {
  const double b = 0.931 + 2.53 * std::sqrt(mean);
  const double a = -0.059 + 0.02483 * b;
  const double inverse_alpha = 1.1239 + 1.1328 / (b - 3.4);
  const double squeeze = 0.9277 - 3.6224 / (b - 2);
  while (true) {
    const double u = uniform() - 0.5;
    const double v = uniform();
    const double edge = 0.5 - std::abs(u);
    const double count = std::floor((2 * a / edge + b) * u + mean + 0.43);
    if (edge >= 0.07 && v <= squeeze) return static_cast<std::uint64_t>(count);
    if (count < 0 || (edge < 0.013 && v > edge)) continue;
    int sign = 0;
    const double log_probability = count * std::log(mean) - mean - lgamma_r(count + 1, &sign);
    if (std::log(v * inverse_alpha / (a / (edge * edge) + b)) <= log_probability) {
      return static_cast<std::uint64_t>(count);
    }
  }
}

}  // namespace daqloop
