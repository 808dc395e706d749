#include "daqloop/testbench/tcspc/camera_response.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "daqloop/sim/tcspc/router.hpp"
#include "daqloop/testbench/tcspc/measured_response.hpp"

namespace daqloop::testbench::tcspc {

using sim::tcspc::kBins;

namespace {

constexpr const char* kSourceKey = "source.response";

MeasuredResponse read_named(const Parameters& parameters, const std::string& key) {
  formats::tcspc::Selection selection;
  if (!parameters.is_default(key + "_channel"))
    selection.channel = parameters.integer_as<int>(key + "_channel");
  if (!parameters.is_default(key + "_curve"))
    selection.curve = parameters.integer_as<int>(key + "_curve");
  std::optional<double> background;
  if (!parameters.is_default(key + "_background"))
    background = parameters.number(key + "_background");
  return read_response(parameters.text(key), selection, background);
}

double time_ns(const MeasuredResponse& response, std::size_t bin) {
  return response.start_ns + (static_cast<double>(bin) + 0.5) * response.bin_width_ns;
}

double peak_ns(const MeasuredResponse& response) {
  return time_ns(response, std::ranges::max_element(response.counts) - response.counts.begin());
}

// The mean time, within half a period of the peak.
double centre_ns(const MeasuredResponse& response, double period_ns) {
  const double peak = peak_ns(response);
  double moment = 0;
  for (std::size_t bin = 0; bin < response.counts.size(); ++bin)
    moment += response.counts[bin] * std::remainder(time_ns(response, bin) - peak, period_ns);
  return peak + moment / std::accumulate(response.counts.begin(), response.counts.end(), 0.0);
}

}  // namespace

ParameterTable response_parameters(const std::string& key, Owner owner, std::string meaning) {
  using P = Parameter;
  return {P::path(key, owner, std::move(meaning)),
          P::integer(key + "_channel", owner, -1, -1, 63, "Its detector; -1 sums them."),
          P::integer(key + "_curve", owner, 0, 0, 1'000'000, "Its curve or block."),
          P::number(key + "_background", owner, -1, -1, 1e18,
                    "The counts in each of its bins that are not the response; -1 finds them.")};
}

void validate_response(const Parameters& parameters, const std::string& key) {
  if (parameters.is_default(key))
    parameters.refuse({key + "_channel", key + "_curve", key + "_background"}, "needs " + key);
  if (parameters.number(key + "_background") < 0)
    parameters.refuse({key + "_background"}, "must be 0 or more, or -1");
}

CameraResponse camera_response(const Parameters& parameters, const std::string& key) {
  const double period_ns = 1000 / parameters.number("source.laser_mhz");
  const MeasuredResponse measured = read_named(parameters, key);
  // Two recordings of one response must move together: each has its own noisy peak.
  const auto place_of = [&] {
    if (key == kSourceKey) return peak_ns(measured);
    return parameters.is_default(kSourceKey) ? centre_ns(measured, period_ns)
                                             : peak_ns(read_named(parameters, kSourceKey));
  };
  const double recorded_ns = place_of();
  const double pulse_ns = parameters.is_set("source.pulse_ns")
                              ? parameters.number("source.pulse_ns")
                              : recorded_ns - period_ns * std::floor(recorded_ns / period_ns);
  CameraResponse response{
      measured.resampled(period_ns / kBins, kBins, pulse_ns - recorded_ns), pulse_ns, {}};
  const double total = std::accumulate(response.shares.begin(), response.shares.end(), 0.0);
  for (double& share : response.shares) share /= total;
  for (const std::string& warning : measured.warnings)
    response.warnings.push_back(fmt::format("Warning: {}: {}", key, warning));
  return response;
}

kernels::tcspc::Response response_of(const sim::tcspc::Scene& scene) {
  if (!scene.response.empty()) return {.shares = scene.response};
  constexpr double kReachSigmas = 8;
  const double centre = scene.pulse_ns / scene.period_ns * kBins;
  const double sigma = std::fmax(scene.response_sigma_ns / scene.period_ns * kBins, 1e-6);
  const auto before = [&](std::int64_t bin) {
    return std::erfc((centre - static_cast<double>(bin)) / sigma / std::numbers::sqrt2) / 2;
  };
  // A response that is narrower than a bin would otherwise lie up to half a bin off.
  kernels::tcspc::Response response{.shares = std::vector<double>(kBins), .shift_bins = centre};
  const auto last = static_cast<std::int64_t>(std::floor(centre + kReachSigmas * sigma));
  for (auto bin = static_cast<std::int64_t>(std::floor(centre - kReachSigmas * sigma)); bin <= last;
       ++bin) {
    const double share = before(bin + 1) - before(bin);
    response.shares[static_cast<std::size_t>(bin) % kBins] += share;
    response.shift_bins -= share * (static_cast<double>(bin) + 0.5);
  }
  if (std::abs(response.shift_bins) < 1e-6) response.shift_bins = 0;
  return response;
}

}  // namespace daqloop::testbench::tcspc
