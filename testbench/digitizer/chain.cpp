#include "daqloop/testbench/digitizer/chain.hpp"

#include <bit>

#include "daqloop/sim/digitizer/stress.hpp"
#include "daqloop/testbench/digitizer/board.hpp"
#include "daqloop/testbench/digitizer/examine_exact.hpp"
#include "daqloop/testbench/digitizer/examiners.hpp"
#include "daqloop/testbench/digitizer/foreign.hpp"
#include "daqloop/testbench/digitizer/judge.hpp"
#include "daqloop/testbench/digitizer/live.hpp"
#include "daqloop/testbench/digitizer/parameters.hpp"
#include "daqloop/testbench/digitizer/player.hpp"
#include "daqloop/testbench/digitizer/process.hpp"
#include "daqloop/testbench/digitizer/recorded.hpp"
#include "daqloop/testbench/digitizer/simulated.hpp"
#include "daqloop/testbench/digitizer/simulated_source.hpp"
#include "daqloop/testbench/digitizer/study_verdict.hpp"
#include "daqloop/testbench/digitizer/user_units.hpp"
#include "daqloop/testbench/foreign/parameters.hpp"

namespace daqloop::testbench::digitizer {
namespace {

// A bit for each channel. Left to the seed, the first two differ.
std::uint32_t negative_channels(const Parameters& parameters) {
  const std::string& polarity = parameters.text("input.polarity");
  if (polarity != "auto") return polarity == "negative" ? UINT32_MAX : 0;
  Random random(parameters.integer_as<std::uint64_t>("run.seed"), "polarities");
  return static_cast<std::uint32_t>(random.bits() << 2 | (1 + random.below(2)));
}

Subject stress_subject(const Parameters& parameters, const Digitizer& digitizer) {
  const sim::digitizer::StressSettings stress{
      .seed = parameters.integer_as<std::uint64_t>("run.seed"),
      .samples = parameters.integer_as<std::uint64_t>("run.samples"),
      .channels = digitizer.channels,
      .adc_bits = digitizer.bits,
      .clock_samples = digitizer.clock_samples,
      .negative = negative_channels(parameters)};
  const auto coding = [&](std::size_t channel) {
    return Coding{digitizer.bits, (stress.negative >> channel & 1) != 0};
  };
  Subject subject{.signal = std::make_unique<sim::digitizer::StressSignal>(stress),
                  .units = Units{.coding = coding(std::countr_zero(digitizer.enabled)),
                                 .sample_period_ns = digitizer.sample_period_ns}};
  for (std::size_t channel = 0; channel < digitizer.channels; ++channel) {
    subject.channels.push_back({algorithm_settings(
        parameters, coding(channel), digitizer.clock_samples, channel, digitizer.channels)});
    // The board has one register for it, whatever each channel's polarity.
    subject.channels.back().settings.fixed_baseline = subject.channels[0].settings.fixed_baseline;
  }
  return subject;
}

Subject subject_of(Parameters& parameters, const Digitizer& digitizer) {
  switch (source_kind(parameters)) {
    case SourceKind::beamline: return simulated_subject(parameters, digitizer);
    case SourceKind::stress: return stress_subject(parameters, digitizer);
    default: return recorded_subject(parameters.text("source.recording"), parameters, digitizer);
  }
}

void add_common_examiners(const Parameters& parameters, const Digitizer& digitizer,
                          Subject& subject) {
  const Units& units = subject.units;
  const std::size_t first = std::countr_zero(digitizer.enabled);
  subject.examiners.push_back(delivery_examiner(parameters, digitizer));
  if (parameters.flag("run.pictures")) {
    subject.examiners.push_back(picture_examiner(first, subject.channels[first].settings, units));
  }
  if (parameters.flag("energy.find_windows")) {
    std::optional<WindowTruth> truth;
    if (source_kind(parameters) == SourceKind::beamline) {
      const BeamlinePlan plan = beamline_plan(parameters, digitizer);
      truth = {plan.shape(), plan.pulse_period, parameters.number("check.window_area_percent")};
    }
    subject.examiners.push_back(
        window_examiner(first, parameters.integer("raw.samples"), units, truth));
  }
}

Bench prepare(Parameters& parameters, kernels::Backend backend, FrameBook& frames) {
  foreign::refuse_foreign(parameters);
  apply_user_units(parameters);
  const Digitizer digitizer = digitizer_of(parameters);
  if (parameters.integer("records.merge_gap_samples") < digitizer.clock_samples) {
    parameters.set("records.merge_gap_samples", std::int64_t{digitizer.clock_samples},
                   "a clock's samples");
  }
  Subject subject = subject_of(parameters, digitizer);
  const reference::digitizer::BoardSettings board = board_settings(parameters, digitizer, subject);

  auto kernels = std::make_unique<KernelExaminer>(backend, digitizer, subject.channels);
  auto model = std::make_unique<reference::digitizer::DigitizerBoardModel>(
      board, std::bind_front(&KernelExaminer::see_reference, kernels.get()));
  subject.examiners.insert(subject.examiners.begin(), std::move(kernels));
  add_common_examiners(parameters, digitizer, subject);

  const host::ReceiverSettings receiver =
      framed_receiver(parameters, host::digitizer::header_layout(),
                      std::size_t{board.datagram_bytes} * board.datagrams_per_frame);
  auto judge = std::make_unique<DigitizerJudge>(
      host::digitizer::WireSettings{digitizer.mode, digitizer.bits, digitizer.channels,
                                    board.format.first_timestamp},
      subject.channels, receiver.assembly, subject.units, frames, std::move(subject.examiners),
      parameters.flag("run.pictures"));
  auto player = std::make_unique<Player>(
      std::move(subject.signal),
      sim::digitizer::BusLayout{digitizer.bits, board.lanes,
                                parameters.integer_as<std::uint32_t>("board.converters"),
                                digitizer.interleaved},
      1U << board.channels[0].block_bits, parameters.integer_as<std::uint64_t>("run.seed"),
      Player::Hooks{std::bind_front(&DigitizerJudge::expect, judge.get()),
                    std::bind_front(&reference::BoardModel::owes_data, model.get())});
  return {.source = std::move(player),
          .board = board_plan(parameters, board),
          .model = std::move(model),
          .receiver = receiver,
          .judge = std::move(judge),
          .items = "bytes"};
}

void run(const Trial& trial, Result& result) {
  apply_user_units(trial.parameters);
  if (foreign::is_foreign(trial.parameters)) return run_foreign(trial, result);
  run_framed_loop(prepare, trial, result);
  if (!trial.parameters.texts("run.estimators").empty())
    blame_settings(trial.parameters, result.findings);
}

}  // namespace

Chain chain() {
  return {"digitizer",
          board_recipe(),
          parameters,
          validate,
          run,
          process_parameters,
          process,
          {},
          prepare,
          live(prepare, subject_of),
          foreign::board_or(board_recipe())};
}

}  // namespace daqloop::testbench::digitizer
