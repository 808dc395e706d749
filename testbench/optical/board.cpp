#include "daqloop/testbench/optical/board.hpp"

#include <cmath>

namespace daqloop::testbench::optical {
namespace {

using reference::optical::BoardSettings;

constexpr std::uint32_t kPixelsPerDatagram = 0x10C;
constexpr std::uint32_t kRows = 0x110;
constexpr std::uint32_t kColumns = 0x200;
constexpr std::uint32_t kPixelBits = 0x204;

std::vector<RegisterWrite> register_writes(const BoardSettings& board) {
  return {{kPixelsPerDatagram, board.pixels_per_datagram},
          {kRows, board.rows},
          {kColumns, board.columns},
          {kPixelBits, board.pixel_bits}};
}

}  // namespace

sim::BoardRecipe board_recipe() {
  return {.top = "optical_board", .folders = {"stream", "net", "optical"}};
}

sim::optical::BusSettings bus_settings(const Parameters& parameters, const Subject& subject) {
  const auto count = [&](const char* name) { return parameters.integer_as<std::size_t>(name); };
  sim::optical::BusSettings bus{
      .frames = subject.frames,
      .rows = subject.rows,
      .columns = subject.columns,
      .bits = subject.bits,
      .line_blanking_cycles = count("camera.line_blanking_cycles"),
      .idle_probability = parameters.number("camera.idle_percent") / 100,
      .glitch_probability = parameters.number("camera.glitch_percent") / 100,
      .stray_words = count("camera.stray_words"),
      .seed = count("run.seed")};
  if (!parameters.flag("camera.real_time")) {
    bus.frame_blanking_cycles = count("camera.frame_blanking_cycles");
    return bus;
  }
  const auto period_cycles = static_cast<std::size_t>(
      std::llround(parameters.number("camera.clock_mhz") * 1e6 / subject.frame_rate_hz));
  if (period_cycles < bus.frame_cycles()) {
    throw parameters.error(
        "camera.real_time",
        fmt::format("a frame takes {} cycles of camera.clock_mhz, and its period has {}",
                    bus.frame_cycles(), period_cycles));
  }
  bus.frame_blanking_cycles = period_cycles - bus.frame_cycles();
  return bus;
}

BoardSettings board_settings(const Parameters& parameters, const Subject& subject) {
  const auto word = [&](const char* name) { return parameters.integer_as<std::uint32_t>(name); };
  return numbered(parameters,
                  BoardSettings{.rows = static_cast<std::uint32_t>(subject.rows),
                                .columns = static_cast<std::uint32_t>(subject.columns),
                                .pixel_bits = static_cast<std::uint32_t>(subject.bits),
                                .pixels_per_datagram = word("board.pixels_per_datagram")});
}

BoardPlan board_plan(const Parameters& parameters, const BoardSettings& board) {
  BoardPlan plan = camera_plan(parameters, board_recipe(), "camera.clock_mhz");
  const std::uint32_t most_pixels =
      (parameters.integer_as<std::uint32_t>("board.max_payload_bytes") - 24) / 2;
  plan.after_reset = register_writes({.pixels_per_datagram = most_pixels});
  // Both ends of each range come first, and must read back too.
  for (const BoardSettings& settings : {BoardSettings{kLongestSide, kLongestSide, 16, most_pixels},
                                        BoardSettings{1, 1, 8, 1}, board}) {
    for (const RegisterWrite& write : register_writes(settings)) plan.setup.push_back(write);
  }
  plan.out_of_range = {{kPixelsPerDatagram, 0},
                       {kPixelsPerDatagram, most_pixels + 1},
                       {kRows, 0},
                       {kRows, kLongestSide + 1},
                       {kColumns, 0},
                       {kColumns, kLongestSide + 1},
                       {kPixelBits, 0},
                       {kPixelBits, 12},
                       {kPixelBits, 24}};
  return plan;
}

}  // namespace daqloop::testbench::optical
