#include "daqloop/host/digitizer/analyzer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace daqloop::host::digitizer {
namespace {

struct Maximum {
  double time_samples = 0;
  double amplitude_codes = 0;
};

// The maximum near `top`, from four levels in a row. It is that of a parabola fitted to their
// square roots, which is close to a pulse's shape and, unlike a logarithm, bears levels near the
// baseline. The outer level lowers the noise but feels a tail most, so it gets a small weight.
Maximum interpolate(double outer, double before, double top, double after) {
  constexpr double kOuterWeight = 1.0 / 32;
  constexpr double kResolvedNeighbour = 1.0 / 8;
  if (!(top > 0) || std::isnan(before) || std::isnan(after)) return {0, top};
  const auto root = [](double level) { return level > 0 ? std::sqrt(level) : 0.0; };
  // An outer level that does not fall away belongs to noise, or to another pulse.
  const double weight = outer > 0 && outer < top ? kOuterWeight * outer : 0;
  double left = root(before);
  double middle = root(top);
  double right = root(after);
  // Least squares moves four points onto a parabola by sharing out their third difference.
  const double share = (right - 3 * middle + 3 * left - root(outer)) * weight / (top + 19 * weight);
  left -= 3 * share;
  middle += 3 * share;
  right -= share;

  const double curvature = 2 * middle - left - right;
  if (!(curvature > 0)) return {0, top};
  const double slope = (right - left) / 2;
  const double time = std::clamp(slope / curvature, -1.0, 1.0);
  // After a step, a parabola would overshoot a top that may well be flat.
  if (std::min(before, after) < kResolvedNeighbour * top) return {time, top};
  const double height = middle + time * (slope - curvature * time / 2);
  return {time, height * height};
}

// Of the pattern's offsets over `count` positions from `first`, which may be negative.
double offset_sum(const std::vector<double>& offsets, std::int64_t first, std::int64_t count) {
  const auto size = static_cast<std::int64_t>(offsets.size());
  double sum = 0;
  for (std::int64_t p = first; p < first + count; ++p) sum += offsets[(p % size + size) % size];
  return sum;
}

double since_gate(std::uint32_t age) { return age == kNoGate ? NAN : static_cast<double>(age); }

}  // namespace

Analyzer::Analyzer(const Settings& settings, OffsetPattern pattern, PatternOrigin origin)
    : settings_(settings),
      calibration_(std::ldexp(1.0 * settings.factor * settings.noise.length() / kEnergySteps,
                              -static_cast<int>(settings.shift))),
      origin_(std::move(origin)),
      sample_offsets_(std::move(pattern.offsets_codes)) {
  if (sample_offsets_.empty()) sample_offsets_ = {0};
  const std::int64_t width = settings.smoothing;
  for (std::int64_t phase = 0; phase < std::ssize(sample_offsets_); ++phase) {
    const auto smoothed = [&](std::int64_t step) {
      return offset_sum(sample_offsets_, phase + step - width / 2, width);
    };
    peak_offsets_.push_back({smoothed(-2), smoothed(-1), smoothed(0), smoothed(1)});
    const auto mean = [&](Window window) {
      return offset_sum(sample_offsets_, phase + window.start, window.length()) / window.length();
    };
    energy_offsets_.push_back(calibration_ * settings.pulse.length() *
                              (mean(settings.pulse) - mean(settings.noise)));
  }
}

std::size_t Analyzer::phase_of(std::uint64_t position) const {
  return (position - (origin_ ? origin_(position) : 0)) % sample_offsets_.size();
}

void Analyzer::measure(std::span<const Record> records, std::span<const std::uint16_t> samples,
                       std::vector<Measurement>& measurements) {
  std::size_t expected_samples = 0;
  for (const Record& record : records) expected_samples += record.samples;
  if (expected_samples != samples.size()) {
    throw std::invalid_argument("the samples are not those of the records");
  }
  for (const Record& record : records) {
    const bool follows = open_ && (record.flags & kContinued) != 0 &&
                         record.position == open_->position + open_->samples;
    if (!follows) finish(measurements);
    if (!open_) open_ = {.position = record.position, .baseline = record.baseline / kBaselineSteps};
    OpenRecord& open = *open_;
    open.flags = (open.flags & ~kContinues) | (follows ? record.flags & ~kContinued : record.flags);
    extend(open, record, samples.first(record.samples));
    samples = samples.subspan(record.samples);
    if ((record.flags & kContinues) == 0) finish(measurements);
  }
}

void Analyzer::finish(std::vector<Measurement>& measurements) {
  if (open_) measurements.push_back(conclude(*open_));
  open_.reset();
}

// Fills `levels_`, and gives the first of the highest samples if it beats the top so far.
std::optional<std::size_t> Analyzer::scan(OpenRecord& open, std::uint64_t position,
                                          std::span<const std::uint16_t> codes) {
  if (levels_.size() < codes.size() + 4) levels_.resize(codes.size() + 4);
  std::copy(open.last_levels.begin(), open.last_levels.end(), levels_.begin());
  double* levels = &levels_[2];
  const double baseline = open.baseline;
  double area = open.area;
  double top_rank = open.top.rank;
  std::size_t top = codes.size();
  std::size_t phase = phase_of(position);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    double level = codes[i] - baseline;
    double rank = HUGE_VAL;
    // The ADC clips after its offset is added, so a clipped sample has none, and is the highest.
    if (codes[i] < settings_.full_scale) [[likely]] {
      rank = level -= sample_offsets_[phase];
    }
    phase = phase + 1 == sample_offsets_.size() ? 0 : phase + 1;
    levels[i] = level;
    area += level;
    top = rank > top_rank ? i : top;
    top_rank = std::max(top_rank, rank);
  }
  levels[codes.size()] = levels[codes.size() + 1] = NAN;
  open.area = area;
  open.top.rank = top_rank;
  return top < codes.size() ? std::optional(top) : std::nullopt;
}

void Analyzer::extend(OpenRecord& open, const Record& part, std::span<const std::uint16_t> codes) {
  if (codes.empty()) return;
  const std::uint64_t before = open.samples;
  const auto flat_begin = [&](std::size_t i) {
    while (i > 0 && codes[i - 1] == codes[i]) --i;
    return i == 0 && codes[0] == open.last_code ? open.flat_begin : before + i;
  };
  const auto flat_end = [&](std::size_t i, std::uint16_t code) {
    while (i < codes.size() && codes[i] == code) ++i;
    return before + i;
  };
  Top& top = open.top;
  if (const std::optional<std::size_t> highest = scan(open, part.position, codes)) {
    top.index = before + *highest;
    top.flat_begin = flat_begin(*highest);
    top.flat_end = flat_end(*highest, codes[*highest]);
    top.gate_to_record = since_gate(part.age) - static_cast<double>(before);
    std::copy_n(&levels_[*highest], top.around.size(), top.around.begin());
  } else {
    for (std::uint64_t index = before; index <= top.index + 2; ++index) {
      top.around[index + 2 - top.index] = levels_[index + 2 - before];
    }
    if (top.flat_end == before) top.flat_end = flat_end(0, open.last_code);
  }
  open.samples += codes.size();
  if ((part.flags & kContinues) == 0) return;
  open.last_levels = {levels_[codes.size()], levels_[codes.size() + 1]};
  open.flat_begin = flat_begin(codes.size() - 1);
  open.last_code = codes.back();
}

Measurement Analyzer::conclude(const OpenRecord& open) const {
  Measurement result{.position = open.position, .samples = open.samples, .flags = open.flags};
  if (open.samples == 0) return result;
  const Top& top = open.top;
  const auto [first, before, highest, after, last] = top.around;
  const bool is_clipped = top.rank == HUGE_VAL;
  if (is_clipped) result.flags |= kClipped;
  if (is_clipped || top.flat_end - top.flat_begin > 2) {
    result.time_samples = static_cast<double>(top.flat_begin + top.flat_end - 1) / 2;
    result.amplitude_codes = highest;
  } else {
    // The outer level comes from the side on which the maximum lies.
    const bool is_late = after > before;
    const Maximum maximum = is_late ? interpolate(last, after, highest, before)
                                    : interpolate(first, before, highest, after);
    result.time_samples =
        static_cast<double>(top.index) + (is_late ? -1 : 1) * maximum.time_samples;
    result.amplitude_codes = maximum.amplitude_codes;
  }
  result.flight_samples = top.gate_to_record + result.time_samples;
  result.energy = open.area * calibration_;
  return result;
}

void Analyzer::measure(std::span<const Peak> peaks, std::vector<Measurement>& measurements) const {
  const double per_sample = 1.0 / settings_.smoothing;
  for (const Peak& peak : peaks) {
    const double baseline = peak.baseline / kBaselineSteps;
    const auto& offsets = peak_offsets_[phase_of(peak.position)];
    const auto level = [&](std::size_t i) {
      return (peak.sums[i] - offsets[i]) * per_sample - baseline;
    };
    const bool is_clipped = (peak.flags & kClipped) != 0;
    const Maximum maximum = is_clipped ? Maximum{0, peak.sums[2] * per_sample - baseline}
                                       : interpolate(level(0), level(1), level(2), level(3));
    measurements.push_back({.position = peak.position,
                            .time_samples = maximum.time_samples,
                            .flight_samples = since_gate(peak.age) + maximum.time_samples,
                            .amplitude_codes = maximum.amplitude_codes,
                            .flags = peak.flags});
  }
}

void Analyzer::measure(std::span<const Energy> energies,
                       std::vector<Measurement>& measurements) const {
  for (const Energy& energy : energies) {
    const double offset = energy_offsets_[phase_of(energy.position)];
    measurements.push_back({.position = energy.position,
                            .energy = static_cast<double>(energy.value) / kEnergySteps - offset,
                            .pulse_number = energy.pulse_number,
                            .flags = energy.flags});
  }
}

}  // namespace daqloop::host::digitizer
