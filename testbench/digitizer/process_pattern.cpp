#include "daqloop/testbench/digitizer/process_pattern.hpp"

#include <algorithm>
#include <numeric>

#include "daqloop/testbench/digitizer/recording_scale.hpp"

namespace daqloop::testbench::digitizer {
namespace {

const char* const kParameter = "input.pattern_samples";

struct Stretch {
  Preview::Place place;
  std::vector<std::uint16_t> codes;  ///< With the polarity applied.

  [[nodiscard]] std::uint64_t phase(bool restarts) const {
    return restarts ? place.first_sample : place.position;
  }
};

ChannelPattern estimate(std::span<const Stretch> stretches, std::size_t period, bool restarts) {
  host::digitizer::PatternEstimator estimator(period);
  for (const Stretch& stretch : stretches) estimator.add(stretch.phase(restarts), stretch.codes);
  ChannelPattern found{estimator.pattern(), restarts};
  const std::vector<double>& offsets = found.offsets.offsets_codes;
  found.rms_codes =
      std::sqrt(std::inner_product(offsets.begin(), offsets.end(), offsets.begin(), 0.0) /
                static_cast<double>(period));
  return found;
}

// The variance of the pattern that is left, whatever its phase; 0 if noise can explain it. A lag of
// one period cancels a pattern, and the lags of a period around that one see all of it.
double variance_left(std::span<const Stretch> stretches, const ChannelPattern& pattern,
                     double noise_codes) {
  const std::vector<double>& offsets = pattern.offsets.offsets_codes;
  const std::size_t period = offsets.size();
  const std::size_t longest_lag = period + period / 2;
  const double pulse_codes = 10 * noise_codes + 1;
  std::vector<double> squares(longest_lag + 1);  // By lag.
  double count = 0;
  for (const Stretch& stretch : stretches) {
    std::vector<double> rest(stretch.codes.begin(), stretch.codes.end());
    for (std::size_t n = 0; n < rest.size(); ++n)
      rest[n] -= offsets[(stretch.phase(pattern.restarts) + n) % period];
    for (std::size_t n = 0; n + longest_lag < rest.size(); ++n) {
      const auto [low, high] = std::minmax_element(&rest[n], &rest[n + longest_lag] + 1);
      if (*high - *low > pulse_codes) continue;
      ++count;
      for (std::size_t lag = period / 2; lag <= longest_lag; ++lag)
        squares[lag] += std::pow(rest[n + lag] - rest[n], 2);
    }
  }
  const double around = std::accumulate(squares.begin(), squares.end(), 0.0) -
                        (squares[period / 2] + squares[longest_lag]) / 2;
  const double left = (around / static_cast<double>(period) - squares[period]) / (2 * count);
  const double noise_variance = squares[period] / (2 * count);
  return left > noise_variance * (0.05 + 8 / std::sqrt(count)) ? left : 0;
}

}  // namespace

ChannelPattern find_pattern(Recording& recording, const ChannelSurvey& channel, ChannelPlan& plan) {
  const auto period = plan.parameters.integer_as<std::size_t>(kParameter);
  if (period == 0) return {};
  const Coding& coding = plan.units.coding;
  const Preview preview(recording, channel, coding.step);
  std::vector<Stretch> stretches;
  for (std::size_t piece = 0; piece < preview.pieces().size(); ++piece) {
    Stretch& stretch = stretches.emplace_back(Stretch{preview.places()[piece], {}});
    encode(preview.pieces()[piece], coding, stretch.codes);
    turn_upright(stretch.codes, coding);
  }
  const auto refusal = [&](const char* cause) {
    return plan.parameters.error(
        kParameter, fmt::format("{}, channel {}: {}", recording.name(), channel.number, cause));
  };
  // The wrong phase averages the pattern away.
  ChannelPattern found = estimate(stretches, period, true);
  if (ChannelPattern running = estimate(stretches, period, false);
      running.rms_codes > found.rms_codes) {
    found = std::move(running);
  }
  if (found.offsets.offsets_codes.empty()) throw refusal("too few quiet samples show the pattern");
  if (variance_left(stretches, found, preview.noise(1) / coding.step) >
      0.1 * found.rms_codes * found.rms_codes) {
    throw refusal(
        "the pattern's phase neither starts anew with each trace nor runs on, so it cannot be "
        "removed");
  }
  plan.notes.push_back(
      fmt::format("An offset pattern of {} samples and {:.3g} rms is removed from the results{}.",
                  period, found.rms_codes * coding.step,
                  channel.traces == 1 ? ""
                  : found.restarts    ? ". It starts anew with each trace"
                                      : ". It runs on from trace to trace"));
  return found;
}

}  // namespace daqloop::testbench::digitizer
