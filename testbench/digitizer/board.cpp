#include "daqloop/testbench/digitizer/board.hpp"

#include <cmath>

#include "daqloop/testbench/digitizer/parameters.hpp"
#include "daqloop/testbench/loop/parameters.hpp"

namespace daqloop::testbench::digitizer {
namespace {

using reference::digitizer::BoardSettings;

// As in docs/digitizer/board.md. Only polarity and calibration differ between channels.
std::vector<RegisterWrite> register_writes(const BoardSettings& board) {
  const Settings& all = board.channels.at(0);
  std::vector<RegisterWrite> writes{
      {0x10C, board.datagram_bytes},
      {0x110, board.datagrams_per_frame},
      {0x200, static_cast<std::uint32_t>(board.format.mode)},
      {0x204, board.enabled},
      {0x20C, static_cast<std::uint32_t>(board.format.first_timestamp)},
      {0x210, static_cast<std::uint32_t>(board.format.first_timestamp >> 32)},
      {0x220, all.block_bits},
      {0x224, all.gain},
      {0x228, all.minimum},
      {0x22C, (all.baseline_is_fixed ? 1U << 24 : 0) | all.fixed_baseline},
      {0x240, all.consecutive},
      {0x244, all.pre},
      {0x248, all.post},
      {0x24C, all.merge_gap},
      {0x250, board.raw.samples},
      {0x254, board.raw.every},
      {0x260, all.smoothing},
      {0x264, all.hysteresis},
      {0x280, all.delay},
      {0x284, all.period},
      {0x288, all.pulses},
      {0x28C, all.noise.stop << 16 | all.noise.start},
      {0x290, all.pulse.stop << 16 | all.pulse.start}};
  std::uint32_t negative = 0;
  for (std::uint32_t channel = 0; channel < board.channels.size(); ++channel) {
    const Settings& own = board.channels[channel];
    writes.push_back({0x2C0 + 4 * channel, own.shift << 24 | own.factor});
    if (own.negative) negative |= 1U << channel;
  }
  writes.push_back({0x208, negative});
  return writes;
}

// The nearest value beyond each end of each range on that page.
std::vector<RegisterWrite> refused_writes(const BoardSettings& board) {
  const std::uint32_t beyond_channels = 1U << board.channels.size();
  const std::map<std::uint32_t, std::vector<std::uint32_t>> values = {
      {0x10C, {1039}},
      {0x110, {0, 65536}},
      {0x200, {0, 5}},
      {0x204, {beyond_channels}},
      {0x208, {beyond_channels}},
      {0x210, {65536}},
      {0x220, {4, 11}},
      {0x224, {4096}},
      {0x228, {65536}},
      {0x22C, {1U << 25}},
      {0x240, {0, 17}},
      {0x244, {256}},
      {0x248, {256}},
      {0x24C, {board.channels.at(0).clock_samples - 1, 256}},
      {0x250, {0, 1U << 24}},
      {0x254, {0, 65536}},
      {0x260, {2, 65}},
      {0x264, {65536}},
      {0x280, {1U << 24}},
      {0x284, {(32U << 16) - 1}},
      {0x288, {0, 65536}},
      {0x28C, {0, 4097U << 16}},
      {0x290, {0, 4097U << 16}},
      {0x2C0, {1U << 24, 1U << 24 | 1U << 20, 1, 63U << 24 | 1}}};
  std::vector<RegisterWrite> writes;
  for (const auto& [address, wrong] : values) {
    for (const std::uint32_t value : wrong) writes.push_back({address, value});
  }
  return writes;
}

BoardSettings after_reset(const Parameters& parameters, const BoardSettings& board) {
  const Settings channel{.merge_gap = std::max(16U, board.channels.at(0).clock_samples),
                         .smoothing = 3};
  return {.channels = std::vector(board.channels.size(), channel),
          .enabled = (1U << board.channels.size()) - 1,
          .datagram_bytes = parameters.integer_as<std::uint32_t>("board.max_payload_bytes") - 24};
}

}  // namespace

sim::BoardRecipe board_recipe() {
  return {.top = "digitizer_board", .folders = {"stream", "net", "digitizer"}};
}

BoardSettings board_settings(const Parameters& parameters, const Digitizer& digitizer,
                             const Subject& subject) {
  const auto word = [&](const char* name) { return parameters.integer_as<std::uint32_t>(name); };
  BoardSettings board{.format = {digitizer.mode, digitizer.bits,
                                 parameters.integer_as<std::uint64_t>("board.first_timestamp")},
                      .lanes = word("board.lanes"),
                      .interleaved = digitizer.interleaved,
                      .enabled = digitizer.enabled,
                      .raw = {word("raw.samples"), word("raw.every_gates")},
                      .datagram_bytes = datagram_bytes(parameters),
                      .datagrams_per_frame = word("board.datagrams_per_frame"),
                      .follows_board = runs_rtl(parameters)};
  for (const auto& channel : subject.channels) board.channels.push_back(channel.settings);
  return numbered(parameters, std::move(board));
}

BoardPlan board_plan(const Parameters& parameters, const BoardSettings& board) {
  BoardPlan plan = framed_plan(parameters, board_recipe(),
                               {{"board.adc_bits", "AdcBits"},
                                {"board.lanes", "Lanes"},
                                {"board.converters", "Converters"},
                                {"board.interleaved", "Interleaved"},
                                {"board.channel_fifo_depth", "FifoDepth"},
                                {"board.max_payload_bytes", "MaxPayloadBytes"},
                                {"board.pending_ends", "PendingEnds"}});
  plan.fifo_depth = parameters.integer_as<std::uint32_t>("board.channel_fifo_depth");
  // Rounded down, so that the link never has more time than it would have.
  plan.stimulus_period_ps =
      static_cast<std::uint64_t>(1e6 * board.lanes / parameters.number("board.sample_rate_mhz"));
  for (const RegisterWrite& write : register_writes(board)) plan.setup.push_back(write);
  plan.after_reset = register_writes(after_reset(parameters, board));
  plan.out_of_range = refused_writes(board);
  return plan;
}

}  // namespace daqloop::testbench::digitizer
