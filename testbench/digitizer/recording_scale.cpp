#include "daqloop/testbench/digitizer/recording_scale.hpp"

#include <algorithm>
#include <bit>

namespace daqloop::testbench::digitizer {
namespace {

constexpr double kMostGridSteps = 65535;
constexpr double kPrintingError = 0.05;  // In steps of the grid.

double full_scale(std::uint32_t bits) { return (1U << bits) - 1; }

// Whether the stored code is the first or last of an ADC with 8, 10, 12, 14 or 16 bits.
bool is_at_rail(const ChannelSurvey& channel, double grid, bool negative) {
  if (!channel.has_codes || channel.highest - channel.lowest < 16 * grid) return false;
  const auto [gain, offset] = channel.scale.value_or(formats::digitizer::Scale{});
  const double code = std::round(((negative ? channel.lowest : channel.highest) - offset) / gain);
  const bool is_top = negative == (gain < 0);
  const bool is_signed = channel.scale || channel.lowest < 0;
  const double edge = is_top ? code + std::round(grid / std::abs(gain)) : -code;
  if (!is_signed && !is_top) return code == 0;
  for (int bits = 8; bits <= 16; bits += 2) {
    if (edge == std::ldexp(1, is_signed ? bits - 1 : bits)) return true;
  }
  return false;
}

// `room` is in codes. Volts are spread over more codes where there is room, since thresholds are
// whole codes.
double choose_step(const ChannelSurvey& channel, double grid, double span, double room) {
  if (span == 0) return channel.scale || !channel.has_codes ? 0x1p-20 : 1;
  if (grid == 0) return std::max(span / (room - 1), 1e-300);
  const double finest = channel.has_codes && !channel.scale ? 1 : 0;
  double step = grid;
  while (std::round(span / step) > room) step *= 2;
  while (span / step <= room / 4 && step / 2 >= finest) step /= 2;
  return step;
}

}  // namespace

double find_grid(Recording& recording, const ChannelSurvey& channel) {
  if (channel.has_codes) {
    const int unused_bits =
        channel.changing_bits == 0 ? 0 : std::countr_zero(channel.changing_bits);
    return std::ldexp(channel.scale ? std::abs(channel.scale->gain_v) : 1, unused_bits);
  }
  const double span = channel.highest - channel.lowest;
  const double steps = std::round(span / channel.smallest_step);
  if (!(steps >= 1 && steps <= kMostGridSteps)) return 0;
  const double grid = span / steps;
  recording.rewind(channel);
  while (recording.next() != nullptr) {
    for (const double level : recording.levels()) {
      const double place = (level - channel.lowest) / grid;
      if (std::abs(place - std::round(place)) > kPrintingError) return 0;
    }
  }
  return grid;
}

bool is_clipped(const ChannelSurvey& channel, const Preview& preview, double grid, bool negative) {
  return is_at_rail(channel, grid, negative) ||
         preview.piles_up_at(negative ? channel.lowest : channel.highest);
}

Scaling choose_scaling(const ChannelSurvey& channel, double grid, const ScalingNeeds& needs) {
  const auto reach = [&](double distance) {
    if (!(distance > 0)) return 0.0;
    return grid > 0 ? grid * std::ceil(distance / grid) : distance;
  };
  const double low = channel.lowest - reach(channel.lowest - needs.baseline.value_or(NAN));
  const double high = channel.highest + reach(needs.baseline.value_or(NAN) - channel.highest);
  const double full = full_scale(needs.bits);
  Coding coding{needs.bits, needs.negative};

  const bool fits = channel.has_codes && !channel.scale && low >= 0 && high <= full;
  const bool reaches_end = needs.negative ? low == 0 : high == full;
  if (fits && (reaches_end || !needs.clipped)) return {coding};

  coding.step = choose_step(channel, grid, high - low, needs.clipped ? full : full - 1);
  const double used = std::ceil((high - low) / coding.step - kPrintingError);
  const double headroom = needs.clipped ? 0 : std::max(1.0, std::floor((full - used) / 2));
  coding.zero =
      needs.negative ? low - headroom * coding.step : high - (full - headroom) * coding.step;
  return {coding, high > low && (grid == 0 || coding.step > grid)};
}

void encode(std::span<const double> levels, const Coding& coding,
            std::vector<std::uint16_t>& codes) {
  const double full = full_scale(coding.bits);
  const double per_level = 1 / coding.step;
  const double origin = coding.zero - coding.step / 2;
  const std::size_t first = codes.size();
  codes.resize(first + levels.size());
  for (std::size_t n = 0; n < levels.size(); ++n) {
    codes[first + n] =
        static_cast<std::uint16_t>(std::clamp((levels[n] - origin) * per_level, 0.0, full));
  }
}

void turn_upright(std::span<std::uint16_t> codes, const Coding& coding) {
  if (!coding.negative) return;
  for (std::uint16_t& code : codes)
    code = static_cast<std::uint16_t>(full_scale(coding.bits) - code);
}

}  // namespace daqloop::testbench::digitizer
