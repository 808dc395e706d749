#include "daqloop/reference/jungfrau/conversion.hpp"

#include <algorithm>
#include <cmath>

namespace daqloop::reference::jungfrau {
namespace {

constexpr double kSaturatedValue = kSaturated<double>;
constexpr double kInvalidValue = kInvalid<double>;
constexpr double kRounding = 0x1p-24 * (1 + 1e-6);  // Of one float operation, with second orders.

int adc_of(std::uint16_t word) { return word % 0x4000; }
bool is_broken(std::uint16_t word) { return word / 0x4000 == 2 || word == 0x4000; }
std::size_t stage_of(std::uint16_t word) { return std::min(word / 0x4000, 2); }

// The two ends of a type are its markers.
double held_to(double count, std::uint32_t bits) {
  const double end = bits == 16 ? 0x1p15 : 0x1p31;
  if (count >= end - 1) return kSaturatedValue;
  return count <= -end ? kInvalidValue : count;
}

double held_to_float(double value) {
  if (std::abs(value) <= std::numeric_limits<float>::max()) return value;
  return value > 0 ? kSaturatedValue : kInvalidValue;
}

double median_of_finite(std::vector<float> values) {
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return NAN;
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// A row or column of the tile: the module's that it shows, and which of how many places it is.
struct Place {
  std::size_t source = 0;
  std::size_t part = 0;
  std::size_t parts = 1;
};

std::vector<Place> places(std::size_t size, bool widened) {
  std::vector<Place> all;
  for (std::size_t i = 0; i < size; ++i) {
    const bool on_border = (i % 256 == 0 || i % 256 == 255) && i != 0 && i != size - 1;
    const std::size_t parts = widened && on_border ? 2 : 1;
    for (std::size_t part = 0; part < parts; ++part) all.push_back({i, part, parts});
  }
  return all;
}

}  // namespace

double convert(std::uint16_t word, std::size_t pixel, const Calibration& calibration,
               const Processing& processing) {
  if (calibration.mask[pixel] != 0 || is_broken(word) || word == 0xFFFF) return kInvalidValue;
  if (word == 0xC000 || (processing.high_gain && word == 0x3FFF)) return kSaturatedValue;
  const double pedestal = calibration.pedestal_adu[stage_of(word)][pixel];
  if (!std::isfinite(pedestal)) return kInvalidValue;
  if (processing.unit == Unit::adc) return adc_of(word) - pedestal;

  const double adu_per_unit = calibration.gain_adu_per_kev[stage_of(word)][pixel] *
                              (processing.unit == Unit::kev ? 1 : processing.photon_energy_kev);
  const auto factor = static_cast<float>(1 / adu_per_unit);
  if (factor == 0 || !std::isfinite(factor)) return kInvalidValue;
  return held_to_float((adc_of(word) - pedestal) / adu_per_unit);
}

Converter::Converter(Calibration calibration, const Processing& processing)
    : calibration_(std::move(calibration)), processing_(processing) {}

void Converter::add(Words frame) {
  if (frames_++ == 0) sum_ = {std::vector<double>(kPixels), std::vector<double>(kPixels)};
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const double value = convert(frame[pixel], pixel, calibration_, processing_);
    double& sum = sum_.values[pixel];
    if (!std::isfinite(value)) {
      sum += value;  // NaN outweighs infinity, as invalid does saturated.
      continue;
    }
    const double slack = 3 * kRounding * std::abs(value);
    if (processing_.unit == Unit::photons) {
      const double count = std::round(value);
      sum += held_to(count, 32);
      if (std::abs(value - count) + slack >= 0.5)
        sum_.tolerances[pixel] += std::round(value + slack) - std::round(value - slack);
    } else {
      sum = held_to_float(sum + value);
      sum_.tolerances[pixel] += slack + (frames_ > 1 ? kRounding * std::abs(sum) : 0);
    }
    if (processing_.tracking_frames > 0) track(frame[pixel], pixel);
  }
}

void Converter::track(std::uint16_t word, std::size_t pixel) {
  if (stage_of(word) != 0) return;
  float& pedestal = calibration_.pedestal_adu[0][pixel];
  const float difference = static_cast<float>(adc_of(word)) - pedestal;
  if (std::abs(difference) <= processing_.tracking_sigmas * calibration_.noise_adu[0][pixel])
    pedestal += difference / static_cast<float>(processing_.tracking_frames);
}

ModuleImage Converter::take_image() {
  frames_ = 0;
  for (std::size_t pixel = 0; pixel < sum_.values.size(); ++pixel) {
    double& value = sum_.values[pixel];
    if (!std::isfinite(value)) sum_.tolerances[pixel] = 0;
    if (processing_.unit == Unit::photons) value = held_to(value, processing_.count_bits);
  }
  return std::move(sum_);
}

std::vector<double> tile_of(std::span<const double> values, const Processing& processing,
                            std::uint64_t image) {
  const bool widened = processing.double_pixels != DoublePixels::keep;
  const std::vector<Place> rows = places(kRows, widened);
  const std::vector<Place> columns = places(kColumns, widened);
  const std::size_t width = columns.size() + processing.gap_columns;
  std::vector<double> tile((rows.size() + processing.gap_rows) * width, kInvalidValue);
  for (std::size_t y = 0; y < rows.size(); ++y) {
    for (std::size_t x = 0; x < columns.size(); ++x) {
      const double value = values[rows[y].source * kColumns + columns[x].source];
      const std::size_t parts = rows[y].parts * columns[x].parts;
      double& place = tile[y * width + x];
      if (parts == 1) {
        place = value;
      } else if (processing.double_pixels == DoublePixels::split) {
        const auto turn = (rows[y].part * columns[x].parts + columns[x].part + image) % parts;
        const auto n = static_cast<double>(parts);
        place = processing.unit == Unit::photons
                    ? std::floor((value + static_cast<double>(turn)) / n)
                    : value / n;
      }
    }
  }
  return tile;
}

std::vector<std::uint32_t> pixels_of_tile(const Processing& processing) {
  const bool widened = processing.double_pixels != DoublePixels::keep;
  const std::vector<Place> columns = places(kColumns, widened);
  std::vector<std::uint32_t> pixels;
  for (const Place& row : places(kRows, widened)) {
    for (const Place& column : columns)
      pixels.push_back(static_cast<std::uint32_t>(row.source * kColumns + column.source));
    pixels.insert(pixels.end(), processing.gap_columns, kPixels);
  }
  pixels.insert(pixels.end(), processing.gap_rows * (columns.size() + processing.gap_columns),
                kPixels);
  return pixels;
}

DarkMaps::DarkMaps() : wrong_stage_(kPixels) { moments_.fill(std::vector<Moments>(kPixels)); }

void DarkMaps::add(Words frame, std::size_t stage) {
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const std::uint16_t word = frame[pixel];
    if (word == 0xFFFF) continue;
    if (is_broken(word) || word == 0xC000 || stage_of(word) < stage) {
      wrong_stage_[pixel] |= kDead;
    } else if (stage_of(word) > stage) {
      wrong_stage_[pixel] |= kHot;
    } else {
      Moments& moments = moments_[stage][pixel];
      const double step = adc_of(word) - moments.mean;
      moments.mean += step / ++moments.count;
      moments.squares += step * (adc_of(word) - moments.mean);
    }
  }
}

Calibration DarkMaps::maps(const MaskRules& rules) const {
  Calibration maps{.mask = wrong_stage_};
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    for (const auto& [count, mean, squares] : moments_[stage]) {
      maps.pedestal_adu[stage].push_back(count > 0 ? static_cast<float>(mean) : NAN);
      maps.noise_adu[stage].push_back(
          count > 1 ? static_cast<float>(std::sqrt(squares / (count - 1))) : NAN);
    }
  }
  const double usual_pedestal = median_of_finite(maps.pedestal_adu[0]);
  const double usual_noise = median_of_finite(maps.noise_adu[0]);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const Moments& moments = moments_[0][pixel];
    if (usual_noise > 0 && moments.count >= 16 && moments.squares == 0) maps.mask[pixel] |= kDead;
    if (maps.pedestal_adu[0][pixel] > usual_pedestal + rules.hot_adu) maps.mask[pixel] |= kHot;
    if (maps.noise_adu[0][pixel] > rules.noisy_ratio * (usual_noise == 0 ? 1 : usual_noise))
      maps.mask[pixel] |= kNoisy;
  }
  return maps;
}

}  // namespace daqloop::reference::jungfrau
