#include "daqloop/report/scale.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

namespace daqloop::report {
namespace {

constexpr double kHuge = 1e290;  // Leaves room for differences and margins.

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-12)); }

std::string power_of_ten(int exponent) {
  constexpr std::array<std::string_view, 10> kRaised{"⁰", "¹", "²", "³", "⁴",
                                                     "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = exponent < 0 ? "10⁻" : "10";
  for (const char digit : std::to_string(std::abs(exponent))) text += kRaised.at(digit - '0');
  return text;
}

// All labels of an axis share the exponent of its largest value and the decimals of its step.
std::string even_label(double value, int step_exponent, int largest_exponent) {
  if (value == 0) return "0";
  const int shift = largest_exponent > 5 || largest_exponent < -4 ? largest_exponent : 0;
  return fmt::format("{}{:.{}f}{}", value < 0 ? "−" : "", std::abs(value) / std::pow(10, shift),
                     std::max(0, shift - step_exponent),
                     shift == 0 ? "" : "×" + power_of_ten(shift));
}

std::string decade_label(int digit, int exponent, bool plain) {
  if (plain) return even_label(digit * std::pow(10, exponent), exponent, 0);
  return (digit == 1 ? "" : fmt::format("{}×", digit)) + power_of_ten(exponent);
}

}  // namespace

void Range::include(double value) {
  low = std::min(low, value);
  high = std::max(high, value);
}

bool is_drawable(double value, bool logarithmic) {
  return std::isfinite(value) && (!logarithmic || value > 0);
}

Scale::Scale(Range range, bool logarithmic, double margin) : logarithmic_(logarithmic) {
  if (range.empty()) return;
  low_ = transformed(range.low);
  high_ = transformed(range.high);
  const double size = std::max({std::abs(low_), std::abs(high_), logarithmic ? 1.0 : 0.0});
  double room = margin * (high_ - low_);
  if (high_ - low_ <= 1e-11 * size + 1 / kHuge) {
    room = logarithmic || size < 1 / kHuge ? 1 : size / 10;
  }
  low_ -= room;
  high_ += room;
}

double Scale::transformed(double value) const {
  return logarithmic_ ? std::log10(std::clamp(value, 1 / kHuge, kHuge))
                      : std::clamp(value, -kHuge, kHuge);
}

double Scale::position(double value) const { return (transformed(value) - low_) / (high_ - low_); }

std::vector<Tick> Scale::ticks(int labels) const {
  labels = std::max(labels, 4);  // Then even the widest step gives two ticks.
  if (!logarithmic_) return even_ticks(low_, high_, labels);
  if (high_ - low_ >= 0.9) return decade_ticks(labels);
  return even_ticks(std::pow(10, low_), std::pow(10, high_), std::min(labels, 5));
}

std::vector<Tick> Scale::even_ticks(double low, double high, int labels) const {
  // The smallest step of 1, 2 or 5 times a power of ten that is wide enough.
  const double least_step = (high - low) / (labels + 1);
  const double decade = std::pow(10, exponent_of(least_step));
  double step = 10 * decade;
  for (const double digit : {5, 2, 1}) {
    if (digit * decade >= least_step * (1 - 1e-9)) step = digit * decade;
  }
  const double first = std::ceil(low / step - 1e-6);
  const double last = std::floor(high / step + 1e-6);
  const int largest_exponent = exponent_of(std::max({-first, last, 1.0}) * step);
  std::vector<Tick> result;
  for (int i = 0; first + i <= last; ++i) {
    const double value = (first + i) * step;
    result.push_back({position(value), even_label(value, exponent_of(step), largest_exponent)});
  }
  return result;
}

std::vector<Tick> Scale::decade_ticks(int labels) const {
  const double decades = high_ - low_;
  const int stride = static_cast<int>(std::ceil(decades / (labels + 1)));
  const bool label_2_and_5 = decades < 2;
  const int last_digit = stride == 1 && decades < 9 ? 9 : 1;
  const bool plain = low_ > -4 && high_ < 5;
  std::vector<Tick> result;
  for (auto exponent = static_cast<int>(std::floor(low_)); exponent <= high_; ++exponent) {
    if (exponent % stride != 0) continue;
    for (int digit = 1; digit <= last_digit; ++digit) {
      const double place = (exponent + std::log10(digit) - low_) / decades;
      if (place < -1e-9 || place > 1 + 1e-9) continue;
      const bool labelled = digit == 1 || (label_2_and_5 && (digit == 2 || digit == 5));
      result.push_back({place, labelled ? decade_label(digit, exponent, plain) : ""});
    }
  }
  return result;
}

}  // namespace daqloop::report
