#include "daqloop/kernels/jungfrau/darks.hpp"

#include <cmath>

#include "daqloop/kernels/jungfrau/backends.hpp"
#include "daqloop/kernels/require.hpp"

namespace daqloop::kernels::jungfrau {
namespace {

constexpr std::uint64_t kSamplesThatShowStuck = 16;
constexpr double kStepAdu = 1;  // Stands for the noise of a module that has none.

float mean_of(const DarkSums& sums) {
  if (sums.count == 0) return kInvalid<float>;
  return static_cast<float>(static_cast<double>(sums.sum) / static_cast<double>(sums.count));
}

float deviation_of(const DarkSums& sums) {
  if (sums.count < 2) return kInvalid<float>;
  const __uint128_t spread =
      __uint128_t{sums.count} * sums.squares - __uint128_t{sums.sum} * sums.sum;
  const auto count = static_cast<double>(sums.count);
  return static_cast<float>(std::sqrt(static_cast<double>(spread) / (count * (count - 1))));
}

double median_of(std::vector<float> values) {
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return kInvalid<double>;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// The sums are far larger than the cache, so memory sets its pace, not arithmetic.
class CpuDarkRun final : public DarkRun {
 public:
  void add(Words frame, std::size_t stage) override {
    check_dark_frame(frame, stage);
    DarkSums* sums = &sums_[stage * kPixels];
    std::uint8_t* mask = mask_.data();
    for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
      add_dark_word(frame[pixel], static_cast<std::uint32_t>(stage), sums[pixel], mask[pixel]);
    }
  }

  Calibration maps(const MaskRules& rules) override { return dark_maps(sums_, mask_, rules); }

 private:
  std::vector<DarkSums> sums_{kStages * kPixels};
  Bytes mask_ = Bytes(kPixels);
};

}  // namespace

std::size_t usual_stage(Words module) {
  std::size_t valid = 0;
  std::size_t switched = 0;
  std::size_t switched_twice = 0;
  for (const std::uint32_t word : module) {
    if (is_invalid(word)) continue;
    ++valid;
    switched += word >> 14 & 1;
    switched_twice += word >> 15;
  }
  const std::array words = {valid - switched, switched - switched_twice, switched_twice};
  return std::ranges::max_element(words) - words.begin();
}

std::unique_ptr<DarkRun> make_dark_run(Backend backend) {
  return backend == Backend::cuda ? make_cuda_dark_run() : std::make_unique<CpuDarkRun>();
}

void check_dark_frame(Words frame, std::size_t stage) {
  require(frame.size() == kPixels, "a dark frame is not the size of a module");
  require_within("stage", stage, 0, kStages - 1);
}

Calibration dark_maps(std::span<const DarkSums> sums, ByteView mask, const MaskRules& rules) {
  Calibration maps{.mask = {mask.begin(), mask.end()}};
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    const std::span<const DarkSums> of_stage = sums.subspan(stage * kPixels, kPixels);
    maps.pedestal_adu[stage].resize(kPixels);
    maps.noise_adu[stage].resize(kPixels);
    std::ranges::transform(of_stage, maps.pedestal_adu[stage].begin(), mean_of);
    std::ranges::transform(of_stage, maps.noise_adu[stage].begin(), deviation_of);
  }
  const double hot_adu = median_of(maps.pedestal_adu[0]) + rules.hot_adu;
  const double usual_noise_adu = median_of(maps.noise_adu[0]);
  const bool has_noise = usual_noise_adu > 0;
  const double noisy_adu = (has_noise ? usual_noise_adu : kStepAdu) * rules.noisy_ratio;
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    const float noise_adu = maps.noise_adu[0][pixel];
    if (has_noise && sums[pixel].count >= kSamplesThatShowStuck && noise_adu == 0)
      maps.mask[pixel] |= kDead;
    if (maps.pedestal_adu[0][pixel] > hot_adu) maps.mask[pixel] |= kHot;
    if (noise_adu > noisy_adu) maps.mask[pixel] |= kNoisy;
  }
  return maps;
}

}  // namespace daqloop::kernels::jungfrau
