#pragma once
#include <numbers>
#include <span>
#include <string>
#include <vector>

#include "daqloop/testbench/digitizer/figures.hpp"
#include "daqloop/testbench/digitizer/recording_file.hpp"

namespace daqloop::testbench::digitizer {

/// From Level::spread to the standard deviation of white noise, in codes.
inline constexpr double kSpreadToSigma = 1 / (32 * std::numbers::inv_sqrtpi);

/// How one channel of a file goes through the algorithms.
struct ChannelPlan {
  Parameters parameters;  ///< The user's, and those chosen for this channel.
  Units units;
  std::uint16_t median_code = 0;
  std::vector<std::string> notes;  ///< On the scaling, the choices and any doubt.
  /// Of the samples looked at, how many there were and how many lay above the threshold.
  std::uint64_t previewed_samples = 0;
  std::uint64_t samples_above = 0;

  /// `channel` of `channels` picks the calibration. Throws InputError as algorithm_settings().
  [[nodiscard]] Settings settings(std::uint32_t clock_samples, std::size_t channel,
                                  std::size_t channels) const;
};

/// Scales the channel to codes of this many bits, and chooses the parameters that the user has not
/// set by the rules in docs/process-digitizer.md.
ChannelPlan plan_channel(Recording& recording, const ChannelSurvey& channel,
                         const Parameters& parameters, std::uint32_t bits);

/// Set, and not by choose().
bool is_given(const Parameters& parameters, std::string_view name);
void choose(Parameters& parameters, const std::string& name, const Value& value);
/// Writes back each choice on which all the channels agree.
void write_back(std::span<const ChannelPlan> plans, Parameters& parameters);

}  // namespace daqloop::testbench::digitizer
