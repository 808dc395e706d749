#include "daqloop/testbench/digitizer/parameters.hpp"

#include <algorithm>
#include <bit>

#include "daqloop/testbench/digitizer/foreign.hpp"
#include "daqloop/testbench/digitizer/recorded.hpp"
#include "daqloop/testbench/digitizer/simulated.hpp"
#include "daqloop/testbench/digitizer/user_units.hpp"
#include "daqloop/testbench/foreign/parameters.hpp"
#include "daqloop/testbench/loop/board_plan.hpp"
#include "daqloop/testbench/loop/estimators.hpp"
#include "daqloop/testbench/loop/parameters.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using P = Parameter;
using enum Owner;

constexpr std::int64_t kHeaderBytes = 24;
constexpr std::int64_t kLongestRecordBytes = 1040;

ParameterTable run_parameters() {
  return {
      P::integer("run.samples", run, 2'000'000, 1, 1'000'000'000'000, "For each channel."),
      P::choice("source.kind", source, {"beamline", "stress"},
                "Pulse trains with their truth, or random traces for the exact checks alone."),
      P::path("source.recording", source, "A file to play in place of either."),
  };
}

ParameterTable board_parameters() {
  return {
      P::choice("board.mode", board_register, {"suppressed", "peaks", "energy", "raw"},
                "What the board sends."),
      P::integer("board.adc_bits", converter, 12, 8, 16, "AdcBits."),
      P::integer("board.lanes", converter, 8, 2, 16,
                 "Lanes: a converter's samples in a clock; a power of two."),
      P::integer("board.converters", converter, 4, 1, 8, "Converters."),
      P::flag("board.interleaved", converter, false,
              "Interleaved: each pair of converters is one channel of twice the rate."),
      P::number("board.sample_rate_mhz", converter, 2000, 10, 8000, "Of one converter."),
      P::map("board.enabled", board_register, 1, 0, 1, "1 or 0: for all channels, or for each."),
      P::integer("board.first_timestamp", board_register, 0, 0, (std::int64_t{1} << 48) - 1,
                 "That of the first sample."),
      P::integer("board.channel_fifo_depth", rtl, 2048, 512, 32768, "FifoDepth: a power of two."),
      P::integer("board.max_payload_bytes", rtl, 9624, kHeaderBytes + kLongestRecordBytes, 9654,
                 "MaxPayloadBytes: the largest UDP payload, with its 24-byte header."),
      P::integer("board.pending_ends", rtl, 16, 1, 64,
                 "PendingEnds: how many can await their acknowledgement."),
      P::integer(
          "board.datagram_bytes", board_register, 0, 0, 9630,
          "Of records: 1040 or more, or 0 for the most that fit. 1448 suits a 1500-byte MTU."),
      P::integer("board.datagrams_per_frame", board_register, 64, 1, 65535, "Data datagrams."),
      P::number("board.stop_at_us", rtl, 0, 0, 1e9,
                "Stops the run in mid-trace, at the next 10 µs; 0 for after the source's end. No "
                "pulse may come near or after it."),
  };
}

ParameterTable raw_parameters() {
  return {
      P::integer("raw.samples", board_register, 16'000, 1, (1 << 24) - 1,
                 "Captured from a gate on."),
      P::integer("raw.every_gates", board_register, 64, 1, 65535,
                 "One gate in this many is captured."),
      P::flag("energy.find_windows", host, false,
              "Finds the energy windows in the first channel's captures, and writes windows.toml."),
  };
}

ParameterTable check_parameters() {
  return {
      P::number("check.allowed_left_out_percent", check, 0, 0, 100,
                "Peaks that may be beyond the two of their clock."),
      P::number("check.window_area_percent", check, 0.1, 0, 100,
                "The share of the true area by which found windows may be off."),
      P::number(
          "check.minimum_turns_percent", check, 0, 0, 100,
          "A channel that drops must get this share of the busiest one's turns on the link; 0 "
          "for no check."),
  };
}

void validate_converters(const Parameters& parameters) {
  for (const char* name : {"board.lanes", "board.channel_fifo_depth"}) {
    if (!std::has_single_bit(parameters.integer_as<std::uint64_t>(name))) {
      throw parameters.error(name, "must be a power of two");
    }
  }
  if (parameters.flag("board.interleaved") && parameters.integer("board.converters") % 2 != 0) {
    throw parameters.error("board.converters", "must be even for board.interleaved");
  }
}

void validate_board(const Parameters& parameters) {
  validate_converters(parameters);
  const std::int64_t room = parameters.integer("board.max_payload_bytes") - kHeaderBytes;
  if (const std::int64_t bytes = datagram_bytes(parameters);
      bytes < kLongestRecordBytes || bytes > room) {
    throw parameters.error("board.datagram_bytes",
                           fmt::format("must be from {}, for the longest record, to {}, for "
                                       "board.max_payload_bytes",
                                       kLongestRecordBytes, room));
  }
  validate_framing(parameters);
}

void validate_mode(const Parameters& parameters, const Digitizer& digitizer) {
  if (digitizer.mode != Mode::raw) {
    refuse_all(parameters, raw_parameters(), "needs board.mode = \"raw\"");
  }
  if (digitizer.mode != Mode::peaks) {
    parameters.refuse({"check.allowed_left_out_percent"}, "needs board.mode = \"peaks\"");
  }
  if (!parameters.flag("energy.find_windows") || source_kind(parameters) != SourceKind::beamline) {
    parameters.refuse({"check.window_area_percent"},
                      "needs energy.find_windows and the simulated beamline");
  }
  if (parameters.is_set("records.merge_gap_samples") &&
      parameters.integer("records.merge_gap_samples") < digitizer.clock_samples) {
    throw parameters.error(
        "records.merge_gap_samples",
        fmt::format("must be at least the {} samples of a clock", digitizer.clock_samples));
  }
}

void validate_source(const Parameters& parameters, const Digitizer& digitizer) {
  const SourceKind kind = source_kind(parameters);
  if (kind == SourceKind::recording) {
    parameters.refuse({"run.samples", "source.kind"}, "does not go with source.recording");
  } else {
    refuse_all(parameters, input_parameters(), "needs source.recording", "input.polarity");
  }
  if (kind == SourceKind::beamline) {
    return validate_simulated(parameters, digitizer);
  }
  refuse_all(parameters, simulated_parameters(), "needs the simulated beamline", "check.physics");
  (void)wanted_estimators(parameters, {}, {});
  // A recording's levels are in its own unit, which is not known yet.
  const Coding coding{.bits = digitizer.bits};
  if (kind == SourceKind::recording) return validate_without_levels(parameters, digitizer.channels);
  for (std::size_t channel = 0; channel < digitizer.channels; ++channel) {
    (void)algorithm_settings(parameters, coding, digitizer.clock_samples, channel,
                             digitizer.channels);
  }
}

}  // namespace

ParameterTable parameters() {
  ParameterTable table;
  for (const ParameterTable& part :
       {run_parameters(), simulated_parameters(), input_parameters(), board_parameters(),
        framing_parameters(), algorithm_parameters(board_register), raw_parameters(),
        user_unit_parameters(), check_parameters(), foreign_parameters()}) {
    table.insert(table.end(), part.begin(), part.end());
  }
  return table;
}

void validate(const Parameters& given) {
  Parameters parameters = given;
  apply_user_units(parameters);
  if (foreign::is_foreign(parameters)) {
    validate_converters(parameters);
    (void)wanted_estimators(parameters, {}, {});
    return validate_foreign(parameters);
  }
  refuse_foreign_limits(parameters);
  validate_board(parameters);
  const Digitizer digitizer = digitizer_of(parameters);
  validate_mode(parameters, digitizer);
  validate_source(parameters, digitizer);
}

SourceKind source_kind(const Parameters& parameters) {
  if (replays_recording(parameters)) return SourceKind::recording;
  return parameters.text("source.kind") == "stress" ? SourceKind::stress : SourceKind::beamline;
}

Digitizer digitizer_of(const Parameters& parameters) {
  const std::string& mode = parameters.text("board.mode");
  const std::uint32_t ways = parameters.flag("board.interleaved") ? 2 : 1;
  Digitizer digitizer{.mode = mode == "raw"      ? Mode::raw
                              : mode == "peaks"  ? Mode::peaks
                              : mode == "energy" ? Mode::energy
                                                 : Mode::suppressed,
                      .bits = parameters.integer_as<std::uint32_t>("board.adc_bits"),
                      .channels = parameters.integer_as<std::uint32_t>("board.converters") / ways,
                      .clock_samples = parameters.integer_as<std::uint32_t>("board.lanes") * ways,
                      .interleaved = ways == 2,
                      .sample_period_ns = 1e3 / parameters.number("board.sample_rate_mhz") / ways,
                      .enabled = 0};
  for (std::uint32_t channel = 0; channel < digitizer.channels; ++channel) {
    const double value = for_channel(parameters, "board.enabled", channel, digitizer.channels);
    if (value != 0 && value != 1) throw parameters.error("board.enabled", "takes only 1 and 0");
    if (value == 1) digitizer.enabled |= 1U << channel;
  }
  if (digitizer.enabled == 0) throw parameters.error("board.enabled", "leaves no channel");
  return digitizer;
}

std::uint32_t datagram_bytes(const Parameters& parameters) {
  const std::int64_t bytes = parameters.integer("board.datagram_bytes");
  return static_cast<std::uint32_t>(
      bytes > 0 ? bytes : parameters.integer("board.max_payload_bytes") - kHeaderBytes);
}

}  // namespace daqloop::testbench::digitizer
