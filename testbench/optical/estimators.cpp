#include "daqloop/testbench/optical/estimators.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>

#include "daqloop/testbench/loop/estimators.hpp"
#include "daqloop/testbench/optical/simulated_examiners.hpp"
#include "daqloop/testbench/optical/yardstick.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench::optical {
namespace {

// In the order of kQuantities. A Ceres fit gives the first two.
enum Quantity : std::uint8_t { kActivation, kRise, kApd50, kApd80, kVelocity };
constexpr std::array kQuantities = {"activation_ms", "rise_ms", "apd50_ms", "apd80_ms",
                                    "velocity_cm_s"};
using Values = std::array<double, kQuantities.size()>;
constexpr Values kNoValues = {NAN, NAN, NAN, NAN, NAN};

// The truth alone decides which there are, so an estimator gains nothing by giving no value.
class TrueBeats {
 public:
  struct Entry {
    std::size_t pixel;
    std::int64_t beat;
    Values truth;
    [[nodiscard]] std::pair<std::size_t, std::int64_t> key() const { return {pixel, beat}; }
  };

  TrueBeats(const Heart& heart, const host::optical::MapSettings& maps) : heart_(heart) {
    const sim::optical::HeartPlan& plan = heart.plan();
    const Mask tissue = sound_pixels(heart, 0);
    const double rise_ms =
        plan.potential.rise_ms(maps.rise_from_percent / 100, maps.rise_to_percent / 100);
    for (std::size_t pixel = 0; pixel < tissue.size(); ++pixel) {
      if (tissue[pixel] == 0) continue;
      const Heart::Pixel& own = heart.pixels()[pixel];
      const std::int64_t last =
          heart.nearest_beat(pixel, static_cast<double>(plan.frames) * plan.frame_ms);
      for (std::int64_t beat = heart.nearest_beat(pixel, 0); beat <= last; ++beat) {
        if (!is_well_inside(heart, pixel, beat)) continue;
        const auto stretched = [&](double apd_ms) {
          return plan.durations().stretched_ms(apd_ms, heart.stretch(pixel, beat));
        };
        entries_.push_back(
            {pixel,
             beat,
             {heart.activation_ms(pixel, beat), rise_ms, stretched(plan.durations().apd50_ms),
              stretched(plan.durations().apd80_ms),
              100 * plan.pixel_mm / std::hypot(own.right_ms, own.down_ms)}});
      }
    }
  }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// For each entry. Of two upstrokes for one beat, a user could not tell which is right.
  [[nodiscard]] std::vector<Values> values_in(const std::vector<Beat>& beats) const {
    std::vector<Values> values(entries_.size(), kNoValues);
    std::vector<bool> is_taken(entries_.size());
    for (const Beat& beat : beats) {
      for (std::size_t pixel = 0; pixel < beat.activation_ms.size(); ++pixel) {
        const float time_ms = beat.activation_ms[pixel];
        if (!std::isfinite(time_ms)) continue;
        const std::pair key(pixel, heart_.nearest_beat(pixel, time_ms));
        const auto entry = std::ranges::lower_bound(entries_, key, {}, &Entry::key);
        if (entry == entries_.end() || entry->key() != key) continue;
        const auto index = static_cast<std::size_t>(entry - entries_.begin());
        values[index] =
            is_taken[index]
                ? kNoValues
                : Values{
                      time_ms, beat.rise_ms[pixel], beat.apd50_ms[pixel], beat.apd80_ms[pixel],
                      std::hypot(beat.velocity_right_cm_s[pixel], beat.velocity_down_cm_s[pixel])};
        is_taken[index] = true;
      }
    }
    return values;
  }

  /// None at all if one is not finite: a mean of the others would flatter.
  const std::vector<UpstrokeBounds>& bounds(std::size_t reach_pixels) {
    const auto [place, is_new] = bounds_.try_emplace(reach_pixels);
    std::vector<UpstrokeBounds>& all = place->second;
    if (!is_new) return all;
    for (const Entry& entry : entries_)
      all.push_back(upstroke_bounds(heart_, entry.pixel, entry.beat, reach_pixels));
    if (!std::ranges::all_of(all, [](UpstrokeBounds one) { return std::isfinite(one.rise_share); }))
      std::ranges::fill(all, UpstrokeBounds{NAN, NAN});
    return all;
  }

 private:
  const Heart& heart_;
  std::vector<Entry> entries_;
  std::map<std::size_t, std::vector<UpstrokeBounds>> bounds_;
};

struct Estimate {
  std::vector<Values> values;  // For each true beat.
  std::size_t quantities = kQuantities.size();
  double seconds = 0;
};

// The aligned filter runs again too, so that all are timed alike.
Estimate mapped(const std::string& estimator, const Observation& seen, const TrueBeats& truth) {
  const Stopwatch stopwatch;
  std::optional<VideoStore> filtered;
  if (estimator != "raw") {
    host::optical::VideoFilter::Plan plan = seen.filter;
    if (estimator == "unaligned") plan.settings.max_delay_steps = 0;
    filtered.emplace(seen.raw.rows(), seen.raw.columns(), sizeof(float), seen.room);
    host::optical::VideoFilter(plan, seen.raw, seen.mask, *filtered, {}).finish();
  }
  std::vector<Beat> beats;
  host::optical::map_beats(filtered ? *filtered : seen.raw, seen.mask, seen.maps, seen.room,
                           [&](const Beat& beat) { beats.push_back(beat); });
  const double seconds = stopwatch.elapsed_s();
  return {.values = truth.values_in(beats), .seconds = seconds};
}

// The host's maps say where to fit, since the truth must not.
Estimate fitted(const VideoStore& video, const Observation& seen, const TrueBeats& truth) {
  Estimate estimate{.values = truth.values_in(seen.beats), .quantities = kRise + 1};
  const UpstrokeFitter fitter(seen);
  const Stopwatch stopwatch;
  for (std::size_t index = 0; index < estimate.values.size(); ++index) {
    Values& values = estimate.values[index];
    const UpstrokeFitter::Fit fit =
        fitter.fit(video, truth.entries()[index].pixel, values[kActivation]);
    values = {fit.activation_ms, fit.rise_ms};
  }
  estimate.seconds = stopwatch.elapsed_s();
  return estimate;
}

}  // namespace

Texts map_estimators(const Parameters& parameters) {
  return wanted_estimators(
      parameters, {"aligned", "unaligned", "raw", "ceres-aligned", "ceres-raw"}, {"aligned"});
}

void tally_estimators(const Heart& heart, const Texts& estimators, const Observation& seen,
                      Findings& findings) {
  TrueBeats truth(heart, seen.maps);
  for (const std::string& name : estimators) {
    const bool is_raw = name.ends_with("raw");
    const Estimate estimate = name.starts_with("ceres")
                                  ? fitted(is_raw ? seen.raw : seen.filtered, seen, truth)
                                  : mapped(name, seen, truth);
    const std::vector<UpstrokeBounds>& bounds =
        truth.bounds(is_raw ? 0 : daqloop::optical::kReachPixels);
    for (std::size_t quantity = 0; quantity < estimate.quantities; ++quantity) {
      Tally tally{.seconds = estimate.seconds};
      for (std::size_t index = 0; index < bounds.size(); ++index) {
        const double value = estimate.values[index][quantity];
        const double right = truth.entries()[index].truth[quantity];
        if (quantity == kActivation) {
          tally.add_error(value - right, bounds[index].activation_ms);
        } else {
          tally.add(value, right, quantity == kRise ? right * bounds[index].rise_share : NAN);
        }
      }
      findings.estimates[{name, kQuantities[quantity]}] = tally;
    }
  }
}

}  // namespace daqloop::testbench::optical
