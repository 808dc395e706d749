#include <algorithm>

#include "daqloop/testbench/digitizer/estimators.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench::digitizer {
namespace {

// It needs nothing from the board, so what the firmware finds selects nothing.
class FitExaminer : public Examiner {
 public:
  explicit FitExaminer(const Experiment& experiment)
      : takes_strays_(experiment.digitizer.mode != Mode::energy),
        clipped_code_(experiment.plan.negative ? 0 : experiment.plan.full_scale),
        traits_(experiment),
        fitter_(experiment),
        tallies_(experiment, kCeres) {
    for (const std::size_t index : experiment.enabled_channels()) {
      channels_.push_back({index, TruthQueue(experiment.plan, index)});
    }
  }

  void expect(const sim::digitizer::Stretch& stretch) override {
    const auto end = static_cast<double>(stretch.position + stretch.samples());
    const Reach window = tallies_.window();
    for (Channel& channel : channels_) {
      const std::vector<std::uint16_t>& codes = stretch.codes[channel.index];
      channel.codes.insert(channel.codes.end(), codes.begin(), codes.end());
      for (const KnownPulse* pulse = nullptr;
           (pulse = channel.truth.at(0)) != nullptr &&
           (stretch.ends_trace || pulse->position + window.after < end);
           channel.truth.pop()) {
        if (takes_strays_ || !pulse->is_stray) {
          tallies_.add(channel.index, *pulse, fit(channel, *pulse));
        }
      }
      const std::size_t passed = channel.index_of(end - window.length() - 1);
      channel.codes.erase(channel.codes.begin(),
                          channel.codes.begin() + static_cast<std::ptrdiff_t>(passed));
      channel.position += passed;
    }
  }

  void conclude(Findings& findings) override { tallies_.conclude(spent_s_, findings); }

 private:
  struct Channel {
    std::size_t index;
    TruthQueue truth;
    std::uint64_t position = 0;  ///< Of the first of the codes.
    std::vector<std::uint16_t> codes = {};

    [[nodiscard]] std::size_t index_of(double place) const {
      return static_cast<std::size_t>(std::clamp(std::ceil(place) - static_cast<double>(position),
                                                 0.0, static_cast<double>(codes.size())));
    }
    [[nodiscard]] std::span<const std::uint16_t> around(double place, Reach reach) const {
      return std::span(codes)
          .first(index_of(place + reach.after))
          .subspan(index_of(place - reach.before));
    }
  };

  // It fails where the firmware's result would: on a clipped pulse, or if it lies on none.
  PulseEstimate fit(const Channel& channel, const KnownPulse& pulse) {
    const Reach on = traits_.tolerance(pulse);
    if (std::ranges::count(channel.around(pulse.position, on), clipped_code_) > 0) return {};
    const Reach window = tallies_.window();
    const PulseFitter::Samples samples = fitter_.samples(
        channel.index, pulse, channel.position + channel.index_of(pulse.position - window.before),
        channel.around(pulse.position, window));
    const Stopwatch stopwatch(Stopwatch::Kind::this_thread);
    const PulseFitter::Pulse found = fitter_.fit(samples, true);
    spent_s_ += stopwatch.elapsed_s();
    if (!(found.time >= -on.before && found.time <= on.after)) return {};
    return {found.time, found.amplitude, found.amplitude * traits_.shape().area_samples()};
  }

  bool takes_strays_;
  std::uint16_t clipped_code_;
  PulseTraits traits_;
  PulseFitter fitter_;
  PulseTallies tallies_;
  std::vector<Channel> channels_;
  double spent_s_ = 0;
};

}  // namespace

std::unique_ptr<Examiner> fit_examiner(const Experiment& experiment) {
  return std::make_unique<FitExaminer>(experiment);
}

}  // namespace daqloop::testbench::digitizer
