#include "daqloop/host/digitizer/window_finder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include "daqloop/host/digitizer/pulse_extent.hpp"

namespace daqloop::host::digitizer {
namespace {

constexpr double kShortestPeriod = 32;
constexpr double kLongestPeriod = 65535;
constexpr std::int64_t kLongestWindow = 4096;
constexpr std::int64_t kShortestNoiseWindow = 4;
constexpr std::int64_t kLongestDelay = (1 << 24) - 1;
constexpr std::int64_t kMostPulses = 65535;

using Remarks = std::vector<std::string>;

/// From the gate, for the train's first place.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  [[nodiscard]] std::int64_t length() const { return end - begin; }
};

std::int64_t shortest_capture(const PulseSearch& search, const Train& train) {
  std::size_t shortest = SIZE_MAX;
  for (const Train::Member& member : train.members) {
    shortest = std::min(shortest, search.lengths[member.pulse.capture]);
  }
  return static_cast<std::int64_t>(shortest);
}

// `room` is what both windows may span together, and `last` where they must end.
Range pulse_window(const PulseExtent& extent, std::int64_t room, std::int64_t last,
                   Remarks& remarks) {
  Range pulse{std::max<std::int64_t>(0, extent.begin), extent.end};
  if (extent.begin < 0) {
    remarks.emplace_back("The first pulse starts at the gate or before, so its front may be cut.");
  }
  const std::int64_t beside_noise = room - std::max(kShortestNoiseWindow, room / 8);
  if (pulse.length() > kLongestWindow && beside_noise >= kLongestWindow) {
    remarks.push_back(
        fmt::format("The pulse lasts about {} samples and a window at most {}, so "
                    "its tail is cut and energies are low.",
                    pulse.length(), kLongestWindow));
  } else if (pulse.length() > beside_noise) {
    remarks.push_back(
        fmt::format("The pulse lasts about {} samples, too long for its period. Its tail reaches "
                    "the noise window and the next pulse, so energies are low and depend on the "
                    "pulse before.",
                    pulse.length()));
  }
  pulse.end = pulse.begin + std::min({pulse.length(), beside_noise, kLongestWindow});
  if (pulse.end > last) {
    remarks.emplace_back("The captures end before the pulse's tail does, so energies are low.");
    pulse.end = last;
  }
  return pulse;
}

// Before the pulse, unless the gate comes too late for that and there is more room after it.
Range noise_window(const PulseExtent& extent, Range pulse, std::int64_t room, std::int64_t last,
                   Remarks& remarks) {
  const std::int64_t longest = std::min(kLongestWindow, room - pulse.length());
  const bool is_cut = pulse.end < extent.end;
  const std::int64_t free_before = std::min(longest, pulse.begin);
  const std::int64_t free_after = is_cut ? 0 : std::min(longest, last - pulse.end);
  // Where the tail fills the period, no stretch is clean, and the last is the least bad.
  const std::int64_t before = is_cut && room - pulse.length() <= room / 8 + kShortestNoiseWindow
                                  ? free_before
                                  : std::min(free_before, pulse.begin - extent.quiet_begin);
  const std::int64_t after = std::min(free_after, extent.quiet_end - pulse.end);
  // What follows a pulse may hold a tail too faint to see, so it must be much longer to win.
  const bool is_before = before >= std::min(after / 2, 4 * pulse.length());
  if (10 * (is_before ? before : after) < 9 * (is_before ? free_before : free_after)) {
    remarks.emplace_back(
        "The baseline is not flat beside the pulse, as with an echo or an undershoot. The noise "
        "window avoids that part.");
  }
  if (is_before) return {pulse.begin - before, pulse.begin};
  remarks.emplace_back("There is little room before the pulse, so the noise window follows it.");
  return {pulse.end, pulse.end + after};
}

void remark_on_filling(const PulseSearch& search, const Train& train, Remarks& remarks) {
  std::vector<bool> is_filled(train.places);
  std::map<std::size_t, std::int64_t> ends;  // By capture.
  for (const auto& [pulse, place] : train.members) {
    is_filled[place] = true;
    ends[pulse.capture] = place + 1;
  }
  std::int64_t shortest = train.places;
  std::int64_t empty = -std::ssize(train.members);
  std::size_t longest_capture = 0;
  for (const auto& [capture, end] : ends) {
    empty += end;
    longest_capture = std::max(longest_capture, search.lengths[capture]);
    if (train.edge_of(train.places) < static_cast<double>(search.lengths[capture])) {
      shortest = std::min(shortest, end);
    }
  }
  if (train.places - shortest > std::max<std::int64_t>(4, train.places / 8)) {
    remarks.push_back(
        fmt::format("The trains have from {} to {} pulses. The set-up has the most; gates that "
                    "announce their own number override it.",
                    shortest, train.places));
  }
  if (empty > 0) {
    remarks.push_back(
        fmt::format("Places in the trains with no pulse: {}. If the first or the last is empty in "
                    "every capture, the train is longer than it seems.",
                    empty));
  }
  if (const auto gap = std::search_n(is_filled.begin(), is_filled.end(), 8, false);
      gap != is_filled.end()) {
    remarks.push_back(
        fmt::format("A long gap follows the first {} pulses. What comes after it is counted in, "
                    "but may be the next gate's train.",
                    gap - is_filled.begin()));
  }
  if (train.edge_of(train.places) + search.width_samples >= static_cast<double>(longest_capture)) {
    remarks.emplace_back("The train lasts as long as the captures, so it may have more pulses.");
  }
  if (train.edge_of(-1) > 0) {
    remarks.emplace_back(
        "There is room for a pulse between the gate and the first one found. If that bunch is "
        "always empty, the train starts a period earlier.");
  }
  if (train.members.size() < 4) {
    remarks.emplace_back("So few pulses cannot show that their spacing is regular.");
  }
}

void remark_on_pulses(std::span<const std::vector<std::uint16_t>> captures, const Train& train,
                      const PulseExtent& extent, Remarks& remarks) {
  if (train.places == 1) {
    remarks.emplace_back("There is one pulse for each gate, so the period only holds the windows.");
  }
  if (!train.others.empty()) {
    remarks.push_back(
        fmt::format("Pulses left out, as strays or as part of the trains before and after: {}.",
                    train.others.size()));
  }
  if (extent.hidden_share > 0.01) {
    remarks.emplace_back(
        "Noise hides the pulse's tail, so its length is extrapolated. More captures would show "
        "it.");
  }
  unsigned highest = 0;
  std::size_t count = 0;
  for (const std::vector<std::uint16_t>& codes : captures) {
    for (const unsigned code : codes) {
      if (code > highest) count = 0;
      highest = std::max(highest, code);
      count += code == highest;
    }
  }
  if (highest >= 255 && std::has_single_bit(highest + 1) && count > 1) {
    remarks.push_back(fmt::format("Pulses clip at code {}, so their energies are low.", highest));
  }
}

}  // namespace

std::variant<WindowSetup, std::string> find_windows(
    std::span<const std::vector<std::uint16_t>> captures) {
  const PulseSearch search = search_pulses(captures);
  if (search.noise_codes == 0) return "there is no capture of 32 samples or more";
  if (search.pulses.empty()) {
    return fmt::format(
        "no pulse stands clear of the noise of {:.2g} codes; check the polarity and the gate",
        search.noise_codes);
  }
  const std::optional<Train> train = fit_train(search);
  if (!train) {
    return fmt::format(
        "the {} pulses found are neither evenly spaced nor at one time after the gate",
        search.pulses.size());
  }
  const bool is_single = train->places == 1;
  const double period = train->period_samples;
  // A period of exactly 32 samples is measured as a little less half the time.
  if (!is_single && (period + 0.01 < kShortestPeriod || period > kLongestPeriod)) {
    return fmt::format("the pulses are {:.2f} samples apart, and a period must be {} to {}", period,
                       kShortestPeriod, kLongestPeriod);
  }
  if (train->places > kMostPulses) {
    return fmt::format("the train has {} pulses, and may have {}", train->places, kMostPulses);
  }

  WindowSetup setup;
  const PulseExtent extent = measure_extent(captures, search, *train);
  const auto room =
      static_cast<std::int64_t>(is_single ? kLongestPeriod : std::max(period, kShortestPeriod));
  const std::int64_t last = is_single ? shortest_capture(search, *train) : INT32_MAX;
  const Range pulse = pulse_window(extent, room, last, setup.remarks);
  const Range noise = noise_window(extent, pulse, room, last, setup.remarks);
  if (pulse.length() < 1 || pulse.end < std::min(extent.half_height_end, last) ||
      noise.length() < kShortestNoiseWindow) {
    return fmt::format(
        "pulses {:.0f} samples wide at half height leave no room for a pulse window and a noise "
        "window on a flat baseline",
        search.width_samples);
  }
  std::int64_t delay = std::min(pulse.begin, noise.begin);
  const std::int64_t end = std::max(pulse.end, noise.end);
  // The board reports no period with under 32 samples left in its trace.
  delay = std::min(delay, last - static_cast<std::int64_t>(kShortestPeriod));
  if (delay > kLongestDelay) {
    return fmt::format("the train needs a delay of {} samples, and the longest is {}", delay,
                       kLongestDelay);
  }
  const auto window = [&](Range range) {
    return Window{static_cast<std::uint32_t>(range.begin - delay),
                  static_cast<std::uint32_t>(range.end - delay)};
  };
  setup.delay_samples = static_cast<std::uint32_t>(delay);
  setup.period_samples =
      std::max(kShortestPeriod, is_single ? static_cast<double>(end - delay) : period);
  setup.period_error_samples = is_single ? NAN : train->period_error_samples;
  setup.pulses = static_cast<std::uint32_t>(train->places);
  setup.noise = window(noise);
  setup.pulse = window(pulse);
  setup.first_peak_samples = extent.peak;
  if (!is_single) remark_on_filling(search, *train, setup.remarks);
  remark_on_pulses(captures, *train, extent, setup.remarks);
  return setup;
}

}  // namespace daqloop::host::digitizer
