#include "daqloop/testbench/digitizer/recorded.hpp"

#include "daqloop/testbench/digitizer/examiners.hpp"
#include "daqloop/testbench/digitizer/recording_plan.hpp"
#include "daqloop/testbench/digitizer/recording_scale.hpp"
#include "daqloop/testbench/narrator.hpp"

namespace daqloop::testbench::digitizer {
namespace {

class Replay : public sim::digitizer::Signal {
 public:
  Replay(Recording recording, const ChannelPlan& plan, const Digitizer& digitizer)
      : recording_(std::move(recording)),
        coding_(plan.units.coding),
        flat_code_(plan.median_code),
        channels_(digitizer.channels) {
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      if (digitizer.is_enabled(channel)) enabled_.push_back(channel);
    }
    if (enabled_.empty()) throw std::logic_error("a replay needs an enabled channel");
    recording_.rewind(recording_.channels().front());
  }

  bool next(sim::digitizer::Stretch& stretch) override {
    const Piece* piece = recording_.next();
    if (piece == nullptr) return false;
    stretch = {.position = piece->position, .ends_trace = piece->ends_trace()};
    stretch.codes.assign(channels_, std::vector(piece->samples, flat_code_));
    std::vector<std::uint16_t>& played =
        stretch.codes[enabled_[piece->trace_number % enabled_.size()]];
    played.clear();
    encode(recording_.levels(), coding_, played);
    recording_.add_gates(stretch.gates);
    return true;
  }

 private:
  Recording recording_;
  Coding coding_;
  std::uint16_t flat_code_;
  std::size_t channels_;
  std::vector<std::size_t> enabled_;
};

}  // namespace

ParameterTable input_parameters() {
  using P = Parameter;
  return {
      P::choice("input.format", Owner::input, format_names(),
                "For a file whose signature and extension do not tell it."),
      P{"input.dataset", Owner::input, std::string(), 0, 0,
        "The waveforms in an HDF5 file, where the choice is not plain."},
      P::integer("input.channel", Owner::input, -1, -1, INT32_MAX,
                 "One channel of the file, by its own number; -1 for all."),
      P::choice("input.polarity", Owner::input, {"auto", "positive", "negative"},
                "The way that pulses point."),
      P::number("input.sample_period_ns", Owner::input, 0, 0, 1e12,
                "For a file that states none; 0 for the file's."),
      P::number("input.gate_period_samples", Owner::input, 0, 0, 1e12,
                "From gate to gate in a long trace; 0 for one gate, at its first sample."),
  };
}

Subject recorded_subject(const std::filesystem::path& file, Parameters& parameters,
                         const Digitizer& digitizer) {
  Recording recording(file, parameters, true);
  const ChannelPlan plan =
      plan_channel(recording, recording.channels().front(), parameters, digitizer.bits);
  write_back({&plan, 1}, parameters);

  Subject subject{.units = plan.units};
  for (std::size_t channel = 0; channel < digitizer.channels; ++channel) {
    subject.channels.push_back(
        {plan.settings(digitizer.clock_samples, channel, digitizer.channels)});
  }
  std::vector<std::string> notes = recording.notes();
  notes.insert(notes.end(), plan.notes.begin(), plan.notes.end());
  subject.examiners.push_back(narrator<Examiner>(std::move(notes)));
  subject.signal = std::make_unique<Replay>(std::move(recording), plan, digitizer);
  return subject;
}

}  // namespace daqloop::testbench::digitizer
