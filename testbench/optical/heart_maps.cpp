#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <set>

#include "daqloop/testbench/optical/heart_checks.hpp"

namespace daqloop::testbench::optical {
namespace {

using daqloop::optical::kReachPixels;
using host::optical::Polarity;
using sim::optical::HeartPlan;
using sim::optical::Wave;

constexpr double kRmsLimits = 2;
constexpr double kWildLimits = 10;
constexpr double kWildPercent = 0.01;

// Counts items, and keeps the first that is wrong.
class Tally {
 public:
  template <class Describe>
  void add(bool is_right, Describe describe) {
    ++count_;
    if (!is_right && wrong_++ == 0) first_ = ", first " + describe();
  }
  [[nodiscard]] Check check(const char* name, const char* wrong_items) const {
    return {name, CheckKind::physics, count_, static_cast<double>(wrong_), 0, wrong_items + first_};
  }

 private:
  std::uint64_t count_ = 0;
  std::uint64_t wrong_ = 0;
  std::string first_;
};

std::string place(const HeartPlan& plan, std::size_t pixel, double time_ms) {
  return fmt::format("at row {}, column {}, {:.1f} ms", pixel / plan.columns, pixel % plan.columns,
                     time_ms);
}

double last_frame_ms(const HeartPlan& plan) {
  return static_cast<double>(plan.frames - 1) * plan.frame_ms;
}

// The rest that an action potential must have on either side to be surely found.
double margin_ms(const HeartPlan& plan) { return 3 * plan.durations.rise_ms + 8 * plan.frame_ms; }

bool is_well_inside(const Heart& heart, std::size_t pixel, std::int64_t beat) {
  const double start_ms = heart.activation_ms(pixel, beat);
  const double end_ms = start_ms + heart.potential().end_ms(heart.stretch(pixel, beat));
  const double margin = margin_ms(heart.plan());
  return start_ms >= margin && end_ms + margin <= last_frame_ms(heart.plan());
}

double apd_ms(const Heart& heart, std::size_t pixel, std::int64_t beat, double usual_ms) {
  return heart.plan().durations.stretched_ms(usual_ms, heart.stretch(pixel, beat));
}

// Without one of the right size for each, the rest could not be read.
bool has_its_maps(const Beat& beat, std::size_t pixels) {
  return std::ranges::all_of(
      std::array{&beat.activation_ms, &beat.apd50_ms, &beat.apd80_ms, &beat.rise_ms,
                 &beat.amplitude, &beat.velocity_right_cm_s, &beat.velocity_down_cm_s},
      [&](const std::vector<float>* map) { return map->size() == pixels; });
}

int finite_values(const Beat& beat, std::size_t pixel) {
  return static_cast<int>(std::ranges::count_if(
      std::array{beat.activation_ms[pixel], beat.apd50_ms[pixel], beat.apd80_ms[pixel],
                 beat.rise_ms[pixel], beat.amplitude[pixel]},
      [](float value) { return std::isfinite(value); }));
}

// How many whole beats there may be: those that are well inside, up to those barely so.
std::pair<std::size_t, std::size_t> whole_beats(const Heart& heart, const Mask& tissue) {
  const HeartPlan& plan = heart.plan();
  const double video_ms = last_frame_ms(plan);
  std::size_t least = 0;
  std::size_t most = 0;
  const auto first = static_cast<std::int64_t>(-plan.first_beat_ms / plan.cycle_ms) - 1;
  for (std::int64_t beat = first; beat <= std::llround(video_ms / plan.cycle_ms); ++beat) {
    bool is_sure = true;
    bool is_possible = true;
    for (std::size_t pixel = 0; pixel < tissue.size() && is_possible; ++pixel) {
      if (tissue[pixel] == 0) continue;
      const double start_ms = heart.activation_ms(pixel, beat);
      const double end_ms = start_ms + apd_ms(heart, pixel, beat, plan.durations.apd50_ms);
      is_sure = is_sure && is_well_inside(heart, pixel, beat);
      is_possible = start_ms >= 0 && end_ms <= video_ms;
    }
    least += is_sure && is_possible ? 1 : 0;
    most += is_possible ? 1 : 0;
  }
  // Where a spiral's turn ends is a matter of choice.
  if (plan.wave == Wave::spiral) return {least - std::min<std::size_t>(least, 1), most + 1};
  return {least, most};
}

void examine_beats(const Heart& heart, const Observation& seen, Findings& findings) {
  const bool brightens = heart.plan().change_share > 0;
  const bool is_right =
      seen.summary.polarity == (brightens ? Polarity::positive : Polarity::negative) &&
      !seen.summary.polarity_in_doubt;
  findings.checks.push_back({"polarity", CheckKind::physics, 1, is_right ? 0.0 : 1.0, 0,
                             fmt::format("1 unless beats are found, beyond doubt, to {}",
                                         brightens ? "brighten" : "dim")});

  const auto [least, most] = whole_beats(heart, sound_pixels(heart, 0));
  const auto whole = static_cast<std::size_t>(std::ranges::count_if(seen.beats, &Beat::whole));
  const auto outside = [least = least, most = most](std::size_t count) {
    return std::abs(static_cast<double>(count) -
                    static_cast<double>(std::clamp(count, least, most)));
  };
  findings.checks.push_back(
      {"beat_count", CheckKind::physics, least,
       std::max(outside(whole), outside(seen.summary.beats)), 0,
       fmt::format("{} whole beats are counted and {} mapped, and the video holds {}{}",
                   seen.summary.beats, whole, least,
                   most == least ? "" : fmt::format(" to {}", most))});
  findings.metrics["true_beats"] = static_cast<double>(least);
}

// Every action potential has its values once, and nothing else has any.
void examine_coverage(const Heart& heart, const Observation& seen, Findings& findings) {
  const HeartPlan& plan = heart.plan();
  const Mask tissue = sound_pixels(heart, 0);
  const bool is_paced = plan.wave != Wave::spiral;
  std::vector<std::optional<std::int64_t>> true_beats(seen.beats.size());
  Tally missing;
  Tally stray;
  for (std::size_t pixel = 0; pixel < tissue.size(); ++pixel) {
    const bool is_background = heart.pixels()[pixel].kind == Heart::Kind::background;
    if (tissue[pixel] == 0 && !is_background) continue;
    std::set<std::int64_t> activated;
    std::set<std::int64_t> mapped;
    for (std::size_t index = 0; index < seen.beats.size(); ++index) {
      const Beat& beat = seen.beats[index];
      const int values = finite_values(beat, pixel);
      bool is_right = values == 0 && std::isnan(beat.velocity_right_cm_s[pixel]) &&
                      std::isnan(beat.velocity_down_cm_s[pixel]);
      if (!is_background && std::isfinite(beat.activation_ms[pixel])) {
        const std::int64_t number = heart.nearest_beat(pixel, beat.activation_ms[pixel]);
        const bool fits_its_beat = !is_paced || true_beats[index].value_or(number) == number;
        if (fits_its_beat) true_beats[index] = number;
        is_right = activated.insert(number).second && fits_its_beat;
        if (values == 5) mapped.insert(number);
      }
      stray.add(is_right, [&] { return place(plan, pixel, beat.time_ms); });
    }
    if (is_background) continue;
    const std::int64_t last = heart.nearest_beat(pixel, last_frame_ms(plan));
    for (std::int64_t beat = heart.nearest_beat(pixel, 0); beat <= last; ++beat) {
      if (!is_well_inside(heart, pixel, beat)) continue;
      missing.add(mapped.contains(beat),
                  [&] { return place(plan, pixel, heart.activation_ms(pixel, beat)); });
    }
  }
  findings.checks.push_back(missing.check("map_coverage", "action potentials that lack a value"));
  findings.checks.push_back(
      stray.check("stray_values", "values on the background, given twice or in another beat"));
}

void examine_durations(const Heart& heart, const PhysicsLimits& limits, const Observation& seen,
                       Findings& findings) {
  const HeartPlan& plan = heart.plan();
  const Mask sound = sound_pixels(heart, kReachPixels);
  const double rise_ms =
      heart.potential().rise_ms(seen.maps.rise_from_percent / 100, seen.maps.rise_to_percent / 100);
  Errors activation("activation", "ms", limits.activation_ms);
  Errors apd50("apd50", "ms", limits.apd_ms);
  Errors apd80("apd80", "ms", limits.apd_ms);
  Errors rise("rise", "percent", limits.rise_percent);
  Errors amplitude("amplitude", "percent", limits.amplitude_percent);
  for (const Beat& beat : seen.beats) {
    for (std::size_t pixel = 0; pixel < sound.size(); ++pixel) {
      const double time_ms = beat.activation_ms[pixel];
      if (sound[pixel] == 0 || !std::isfinite(time_ms)) continue;
      const std::int64_t number = heart.nearest_beat(pixel, time_ms);
      const double codes = heart.pixels()[pixel].resting_codes * std::abs(plan.change_share) *
                           heart.unbleached(time_ms);
      activation.add(time_ms - heart.activation_ms(pixel, number));
      apd50.add(beat.apd50_ms[pixel] - apd_ms(heart, pixel, number, plan.durations.apd50_ms));
      apd80.add(beat.apd80_ms[pixel] - apd_ms(heart, pixel, number, plan.durations.apd80_ms));
      rise.add(100 * (beat.rise_ms[pixel] / rise_ms - 1));
      amplitude.add(100 * (beat.amplitude[pixel] / codes - 1));
    }
  }
  for (const Errors* errors : {&activation, &apd50, &apd80, &rise, &amplitude})
    errors->conclude(findings);
  findings.metrics["true_rise_ms"] = rise_ms;
}

// The map has the same wave all round, as far as the fit of the velocity reaches.
bool is_surrounded(const Heart& heart, const Beat& beat, std::size_t pixel, std::size_t reach) {
  const HeartPlan& plan = heart.plan();
  const std::size_t row = pixel / plan.columns;
  const std::size_t column = pixel % plan.columns;
  if (std::min({row, column, plan.rows - 1 - row, plan.columns - 1 - column}) < reach) return false;
  for (std::size_t y = row - reach; y <= row + reach; ++y) {
    for (std::size_t x = column - reach; x <= column + reach; ++x) {
      const float apart_ms = beat.activation_ms[y * plan.columns + x] - beat.activation_ms[pixel];
      if (!(std::abs(apart_ms) < plan.cycle_ms / 2)) return false;
    }
  }
  return true;
}

void examine_velocity(const Heart& heart, const PhysicsLimits& limits, const Observation& seen,
                      Findings& findings) {
  const int reach = seen.maps.velocity_radius_pixels;
  const Mask sound = sound_pixels(heart, kReachPixels + reach);
  Errors speed("velocity", "percent", limits.velocity_percent);
  Errors direction("direction", "degrees", limits.direction_degrees);
  Tally missing;
  for (const Beat& beat : seen.beats) {
    for (std::size_t pixel = 0; pixel < sound.size(); ++pixel) {
      if (sound[pixel] == 0) continue;
      const Heart::Pixel& truth = heart.pixels()[pixel];
      const double right = beat.velocity_right_cm_s[pixel];
      const double down = beat.velocity_down_cm_s[pixel];
      const double true_cm_s =
          100 * heart.plan().pixel_mm / std::hypot(truth.right_ms, truth.down_ms);
      speed.add(100 * (std::hypot(right, down) / true_cm_s - 1));
      direction.add(180 / std::numbers::pi *
                    std::atan2(truth.right_ms * down - truth.down_ms * right,
                               truth.right_ms * right + truth.down_ms * down));
      if (!is_surrounded(heart, beat, pixel, reach)) continue;
      missing.add(std::isfinite(right + down),
                  [&] { return place(heart.plan(), pixel, beat.activation_ms[pixel]); });
    }
  }
  findings.checks.push_back(
      missing.check("velocity_coverage", "pixels amid a wave that lack a velocity"));
  speed.conclude(findings);
  direction.conclude(findings);
}

}  // namespace

Mask sound_pixels(const Heart& heart, int reach_pixels) {
  const HeartPlan& plan = heart.plan();
  const auto reach = static_cast<std::size_t>(reach_pixels);
  // In a spiral's core, neighbours are more than half a rise time apart by their angle alone.
  const double core_pixels =
      plan.wave == Wave::spiral ? plan.cycle_ms / (std::numbers::pi * plan.durations.rise_ms) : 0;
  Mask sound = heart.mask();
  for (std::size_t pixel = 0; pixel < sound.size(); ++pixel) {
    const Heart::Pixel& truth = heart.pixels()[pixel];
    if (truth.kind < Heart::Kind::dead && truth.radius_pixels >= std::max(1.0, core_pixels))
      continue;
    const std::size_t row = pixel / plan.columns;
    const std::size_t column = pixel % plan.columns;
    const std::size_t left = column - std::min(column, reach);
    const std::size_t width = std::min(plan.columns, column + reach + 1) - left;
    for (std::size_t y = row - std::min(row, reach); y < std::min(plan.rows, row + reach + 1); ++y)
      std::fill_n(&sound[y * plan.columns + left], width, 0);
  }
  return sound;
}

void Errors::add(double error) {
  if (std::isnan(error)) return;
  moments_.add(error);
  if (std::abs(error) > kWildLimits * limit_) ++wild_;
}

void Errors::conclude(Findings& findings) const {
  const std::uint64_t count = moments_.count();
  const double wild_percent = 100 * static_cast<double>(wild_) / static_cast<double>(count);
  findings.checks.push_back({name_ + "_bias", CheckKind::physics, count, std::abs(moments_.mean()),
                             limit_,
                             fmt::format("mean error: {:+.3g} {}", moments_.mean(), unit_)});
  findings.checks.push_back({name_ + "_spread", CheckKind::physics, count, moments_.rms(),
                             kRmsLimits * limit_, "rms error in " + unit_});
  findings.checks.push_back(
      {name_ + "_outliers", CheckKind::physics, count, wild_percent, kWildPercent,
       fmt::format("% of values that are off by more than {:g} {}", kWildLimits * limit_, unit_)});
  findings.metrics[fmt::format("{}_bias_{}", name_, unit_)] = moments_.mean();
  findings.metrics[fmt::format("{}_error_rms_{}", name_, unit_)] = moments_.rms();
}

void examine_maps(const Heart& heart, const PhysicsLimits& limits, const Observation& seen,
                  Findings& findings) {
  examine_beats(heart, seen, findings);
  const std::size_t pixels = heart.pixels().size();
  if (!std::ranges::all_of(seen.beats,
                           [&](const Beat& one) { return has_its_maps(one, pixels); })) {
    findings.checks.push_back(
        {"map_coverage", CheckKind::physics, 0, NAN, 0, "a map does not have the image's size"});
    return;
  }
  examine_coverage(heart, seen, findings);
  examine_durations(heart, limits, seen, findings);
  examine_velocity(heart, limits, seen, findings);
}

}  // namespace daqloop::testbench::optical
