#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "daqloop/testbench/jungfrau/estimators.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench::jungfrau {

CountTallies::CountTallies(const Experiment& experiment, const Texts& estimators,
                           kernels::Backend backend, int threads)
    : experiment_(experiment) {
  for (const std::string& name : estimators)
    entries_.push_back({name, make_counter(name, experiment, backend, threads)});
  // Double pixels get another flux than the one that a study names.
  for (std::uint32_t pixel = 0; pixel < kPixels; ++pixel) {
    if (sim::jungfrau::area_of(pixel) == 1) single_pixels_.push_back(pixel);
  }
  image_.assign(experiment.sensors.size(), std::vector<Truth>(single_pixels_.size()));
}

void CountTallies::expect(std::size_t module, std::span<const std::uint32_t> photons) {
  const Sensor& sensor = experiment_.sensors[module];
  for (std::size_t place = 0; place < single_pixels_.size(); ++place) {
    const std::size_t pixel = single_pixels_[place];
    const std::size_t stage = sensor.stage_of(pixel, photons[pixel]);
    Truth& truth = image_[module][place];
    ++readings_[stage];
    photons_ += photons[pixel];
    truth.photons += photons[pixel];
    if (stage == kStages || sensor.defect(pixel) != 0) {
      truth.variance = NAN;
      continue;
    }
    const sim::jungfrau::Response& response = sensor.response(stage, pixel);
    const double photon_adu = response.gain_adu_per_kev * experiment_.plan.photon_energy_kev;
    truth.variance += response.variance_adu2() / (photon_adu * photon_adu);
  }
}

void CountTallies::see(std::uint64_t frame, Words words, bool is_last) {
  const bool ends_image =
      is_last || (frame + 1) % experiment_.setup.processing.frames_per_image == 0;
  for (Entry& entry : entries_) {
    const Stopwatch stopwatch;
    entry.counter->add(frame, words, ends_image);
    entry.tally.seconds += stopwatch.elapsed_s();
    for (std::size_t module = 0; ends_image && module < image_.size(); ++module)
      tally(entry, module);
  }
  if (!ends_image) return;
  ++images_;
  for (std::vector<Truth>& module : image_) std::ranges::fill(module, Truth{});
}

// Rounding uses that photons are whole, which takes it beyond the reach of the bound.
void CountTallies::tally(Entry& entry, std::size_t module) const {
  const std::vector<double> values = entry.counter->take(module);
  const bool has_bound = !entry.counter->rounds();
  for (std::size_t place = 0; place < single_pixels_.size(); ++place) {
    const Truth& truth = image_[module][place];
    entry.tally.add(values[single_pixels_[place]], truth.photons,
                    has_bound ? std::sqrt(truth.variance) : NAN);
  }
}

void CountTallies::conclude(Findings& findings) const {
  for (const Entry& entry : entries_) findings.estimates[{entry.name, "photons"}] = entry.tally;
  const auto readings =
      static_cast<double>(std::accumulate(readings_.begin(), readings_.end(), std::uint64_t{0}));
  for (std::size_t stage = 0; stage <= kStages; ++stage) {
    const std::string name = stage < kStages ? fmt::format("stage{}", stage) : "saturated";
    findings.metrics[name + "_readings_percent"] =
        100 * static_cast<double>(readings_[stage]) / readings;
  }
  const auto values = static_cast<double>(images_ * image_.size() * single_pixels_.size());
  findings.metrics["poisson_limit_photons"] = std::sqrt(photons_ / values);
}

}  // namespace daqloop::testbench::jungfrau
